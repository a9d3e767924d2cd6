"""Write results: CSV that no spreadsheet runs, one-file pages, and sets that appear whole."""

import csv
import hashlib
import io
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TextIO

from gaitid.outputs import require_replaceable
from gaitid.reports.document import Report
from gaitid.reports.latex import latex_table
from gaitid.storage import remove_abandoned, replacing, write_whole

_LISTING = ".gaitid-results"  # JSON: the command, and the hashes of each file that it wrote
_NOT_IN_NAMES = r"[^\w]+"
_FORMULA_SIGNS = frozenset("=+-@")
# What could end a row, move a terminal's cursor or reverse the text. A tab does none of that.
_CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def _as_text(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    if not cell.isprintable():
        cell = _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], cell)
    is_formula = cell.lstrip()[:1] in _FORMULA_SIGNS or cell.startswith("\t")
    return f"'{cell}" if is_formula else cell


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_as_text, header))
    writer.writerows(map(_as_text, row) for row in rows)


def open_text(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")


def csv_bytes(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    write_csv(text, header, rows)
    return text.getvalue().encode(errors="backslashreplace")


def _exports(report: Report) -> dict[str, bytes]:
    """Each table as CSV and LaTeX, and each figure as SVG and PDF."""
    files: dict[str, bytes] = {}

    def stem(folder: str, name: str, suffix: str) -> str:
        # A condition's name is the user's text, and may hold a slash or differ only in case.
        stem = first = f"{folder}/{re.sub(_NOT_IN_NAMES, '-', name.lower()).strip('-')[:80]}"
        number = 1
        while stem + suffix in files:
            number += 1
            stem = f"{first}-{number}"
        return stem

    for table in report.tables:
        name = stem("tables", table.name, ".csv")
        files[f"{name}.csv"] = csv_bytes(table.header, table.rows)
        files[f"{name}.tex"] = latex_table(table, name.partition("/")[2]).encode()
    for figure in report.figures:
        name = stem("figures", figure.title, ".svg")
        files |= {f"{name}.svg": figure.svg, f"{name}.pdf": figure.pdf}
    return files


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _earlier_files(out: Path, command: str) -> set[str]:
    """The files that this command left in the folder, and that nobody has changed since."""
    try:
        listing = json.loads((out / _LISTING).read_bytes())
        digests = listing["files"] if listing["command"] == command else {}
    except OSError, ValueError, KeyError, TypeError:
        return set()
    return {
        name
        for name in digests
        if (out / name).is_file()
        and (out / name).resolve().is_relative_to(out.resolve())
        and _digest((out / name).read_bytes()) in digests[name]
    }


def prepare_results(
    out: Path, command: str, force: bool, names: Iterable[str] = ("results.json", "report.html")
) -> set[str]:
    """Refuse to replace files that are not this command's. Return those that are."""
    earlier = _earlier_files(out, command)
    for name in set(names) - earlier:
        require_replaceable(out / name, lambda _: False, force)
    for folder in {out, out / "tables", out / "figures", *((out / name).parent for name in names)}:
        remove_abandoned(folder)
    return earlier


def write_results(
    out: Path,
    command: str,
    report: Report,
    results: Any,
    extra: dict[str, bytes] | None = None,
    force: bool = False,
) -> None:
    """Write every file under a scratch name first, so that a failure leaves the old set."""
    files = {
        "results.json": json.dumps(results, indent=1, allow_nan=False).encode(),
        "report.html": report.page().encode(errors="backslashreplace"),
        **_exports(report),
        **(extra or {}),
    }
    earlier = prepare_results(out, command, force, files)
    # The old hashes stay too: after a kill among the renames, either version may be there.
    digests = {name: [_digest((out / name).read_bytes())] for name in earlier}
    for name, content in files.items():
        digests.setdefault(name, []).append(_digest(content))
    with ExitStack() as stack:
        for name, content in files.items():
            stack.enter_context(replacing(out / name, private=False)).write_bytes(content)
        write_whole(out / _LISTING, json.dumps({"command": command, "files": digests}).encode())
        # Without its results.json, which is renamed last, a set is plainly unfinished.
        (out / "results.json").unlink(missing_ok=True)
    for name in earlier - set(files):
        (out / name).unlink(missing_ok=True)
