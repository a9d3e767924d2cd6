"""Write results: CSV that no spreadsheet runs, one-file pages, and sets that appear whole."""

import base64
import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TextIO

from gaitid.reports.document import Figure, Report, Table, show
from gaitid.storage import replacing

_LISTING = ".gaitid-results"
_FORMULA_SIGNS = frozenset("=+-@")


def _as_text(cell: Any) -> Any:
    risky = isinstance(cell, str) and (
        cell.lstrip()[:1] in _FORMULA_SIGNS or cell[:1] in ("\t", "\r")
    )
    return f"'{cell}" if risky else cell


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_as_text, header))
    writer.writerows(map(_as_text, row) for row in rows)


def open_text(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")


def _csv_bytes(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    write_csv(text, header, rows)
    return text.getvalue().encode(errors="backslashreplace")


def render_page(report: Report) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gaitid.reports", ""),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"show": show, "base64": lambda data: base64.b64encode(data).decode()}
    environment.tests |= {
        "table": lambda x: isinstance(x, Table),
        "figure": lambda x: isinstance(x, Figure),
    }
    return environment.get_template("report.html").render(report=report)


def write_results(
    out: Path, report: Report, results: Any, extra: dict[str, bytes] | None = None
) -> None:
    """Write every file under a scratch name first, so that a failure leaves the old set."""
    files = {
        "results.json": json.dumps(results, indent=1, allow_nan=False).encode(),
        "report.html": render_page(report).encode(errors="backslashreplace"),
        **{
            f"tables/{table.name}.csv": _csv_bytes(table.header, table.rows)
            for table in report.tables
        },
        **(extra or {}),
    }
    with ExitStack() as stack:
        for name, content in files.items():
            stack.enter_context(replacing(out / name)).write_bytes(content)
        earlier = _listed_files(out)
        # Without its results.json, which is renamed last, a set is plainly unfinished.
        (out / "results.json").unlink(missing_ok=True)
        stack.enter_context(replacing(out / _LISTING)).write_text("\n".join(files))
    for name in earlier - set(files):
        (out / name).unlink(missing_ok=True)


def _listed_files(out: Path) -> set[str]:
    """The files of an earlier run, which must not be left among this one's."""
    names = (out / _LISTING).read_text().split() if (out / _LISTING).is_file() else []
    return {name for name in names if (out / name).resolve().is_relative_to(out.resolve())}


def _prediction_rows(scores: dict[str, Any], classifiers: Sequence[str]) -> Iterator[Any]:
    subjects = [*scores["subjects"].tolist(), ""]  # -1 is no prediction
    labels = [
        [names[code] for code in scores[column].tolist()]
        for column, names in (
            ("subject", subjects),
            ("sequence", scores["sequences"].tolist()),
            ("probe_view", scores["views"].tolist()),
            ("gallery_view", scores["views"].tolist()),
        )
    ]
    for name in classifiers:
        top, rank = scores[f"{name}.top"][:, 0].tolist(), scores[f"{name}.rank"].tolist()
        for *own, split, best, place in zip(
            *labels, scores["split"].tolist(), top, rank, strict=True
        ):
            yield *own, name, split, subjects[best], place or ""


def predictions_csv(scores: dict[str, Any], classifiers: Sequence[str]) -> bytes:
    header = "subject,sequence,probe_view,gallery_view,classifier,split,predicted,true_rank"
    return _csv_bytes(header.split(","), _prediction_rows(scores, classifiers))
