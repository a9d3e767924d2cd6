"""A CSV file that lists walks: a path and its labels on each row."""

import csv
import io
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from gaitid.datasets.archives import ARCHIVE_SUFFIX
from gaitid.datasets.labels import FIELDS, SYNONYMS
from gaitid.datasets.scanning import Found, Scan
from gaitid.datasets.walk import Labels, Skipped, natural_key
from gaitid.errors import GaitError
from gaitid.storage import read_text

SUFFIXES = (".csv", ".tsv")
_NO_FOLDER_NAME = re.compile(r"[/\\]|^\.+$")
_HEADER_WITHIN = 20  # lines; a title may stand above it


def _header(text: str, file: Path) -> tuple[str, int, list[str]]:
    """Find the delimiter, the header's line, and the field of each column ("" for none)."""
    for number, line in enumerate(text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN], 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [cell.strip().lower() for cell in cells]
            # A synonym counts only where the name itself is missing.
            synonyms = {word: field for word, field in SYNONYMS.items() if field not in names}
            fields = [n if n in ("path", *FIELDS) else synonyms.get(n, "") for n in names]
            if "path" in fields and "subject" in fields:
                if twice := next((f for f in fields if f and fields.count(f) > 1), None):
                    raise GaitError(f"{file} has two columns for {twice}; remove one")
                return delimiter, number, fields
    raise GaitError(
        f"{file} has no header with the columns path and subject; "
        "start it with: path,subject,sequence,view,condition"
    )


def _rows(file: Path) -> Iterator[tuple[int, Labels]]:
    text = read_text(file)
    delimiter, header_line, fields = _header(text, file)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            cells = [cell.strip("\0").strip() for cell in cells]
            if reader.line_num <= header_line or not any(cells):
                continue
            if any(cells[len(fields) :]):
                raise csv.Error("more cells than the header has")
            row = {field: cell for field, cell in zip(fields, cells, strict=False) if field}
            if row.get("path", "").lower() == "path":  # the header again, where files were joined
                continue
            for field in ("path", "subject"):
                if not row.get(field):
                    raise csv.Error(f"no {field}")
            for label in (row.get(field, "") for field in FIELDS):
                if _NO_FOLDER_NAME.search(label):  # `preprocess` names folders after labels
                    raise csv.Error(f"the label {label!r} holds a slash, or is only dots")
            yield reader.line_num, row
    except csv.Error as error:
        raise GaitError(f"{file}, line {reader.line_num}: {error}; correct the row") from None


def read_listing(file: Path, scan: Scan) -> list[Labels]:
    """Put each row's walk in `scan.found`, and give their labels. Paths start from the file."""

    @cache
    def walks_in(archive: Path) -> dict[Path, Found]:
        inside = Scan()
        inside.add(archive)
        stacks = {Path(item.path).parent: item for item in inside.found}
        return stacks | {Path(item.path): item for item in inside.found}

    def find(path: Path) -> list[Found]:
        if not path.exists():
            for parent in path.parents:
                if ARCHIVE_SUFFIX.search(parent.name) and parent.is_file():
                    return [item] if (item := walks_in(parent).get(path)) else []
            return []
        alone = Scan()
        alone.add(path)
        scan.synthetic |= alone.synthetic
        return alone.found

    listed: dict[str, tuple[int, Labels]] = {}
    for line, row in _rows(file):
        path = file.parent / os.path.expanduser(row.pop("path").replace("\\", "/"))
        found = find(path)
        if len(found) > 1:
            raise GaitError(f"{file}, line {line}: {path} holds {len(found)} walks; list each one")
        if not found:
            scan.skipped.append(Skipped(str(path), f"no walk is there (line {line} of {file})"))
        elif (earlier := listed.setdefault(found[0].path, (line, row)))[0] == line:
            scan.found += found
        elif earlier[1] != row:
            raise GaitError(
                f"{file}, lines {earlier[0]} and {line}: {path} has two sets of labels; keep one"
            )
    rows = [row for _, row in listed.values()]
    if not rows and not scan.skipped:
        raise GaitError(f"{file} lists no walk below its header")
    _refuse_frames(file, scan.found, rows)
    _refuse_two_spellings(file, {row["subject"] for row in rows})
    return rows


def _refuse_two_spellings(file: Path, subjects: set[str]) -> None:
    """`Alice` and `alice`, or `7` and `007`, may be one person or two."""
    spellings: dict[object, str] = {}
    for name in sorted(unicodedata.normalize("NFC", name) for name in subjects):
        first = spellings.setdefault(natural_key(unicodedata.normalize("NFKC", name)), name)
        if first != name:
            raise GaitError(
                f"{file} has the subjects {first!r} and {name!r}; spell one person one way, "
                "and give two people names that differ more"
            )


def _refuse_frames(file: Path, found: list[Found], rows: list[Labels]) -> None:
    """Pictures of one folder, with the same labels, are the frames of one walk."""
    pictures = Counter(
        (os.path.dirname(item.path), *row.items())
        for item, row in zip(found, rows, strict=True)
        if item.source.kind == "images" and item.source.path.is_file() and not item.source.members
    )
    for (folder, *_), count in pictures.items():
        if count > 1:
            raise GaitError(f"{file}: list a walk's folder, such as {folder}, and not each frame")
