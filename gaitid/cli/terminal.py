"""Tables, notes and progress bars in the terminal."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from gaitid.pipeline.workers import LONG_TASK, Progress
from gaitid.reports.document import Report, Table, show

_LISTED = 10


def printable(text: str) -> str:
    """Keep a name from moving the cursor, or from failing in the terminal's encoding."""
    plain = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    return plain.encode(encoding, "backslashreplace").decode(encoding)


def say(text: str) -> None:
    print(printable(text))


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def abridged(names: Sequence[str], most: int = 14) -> str:
    return ", ".join(names if len(names) <= most else [*names[:5], "...", names[-1]])


def print_table(table: Table) -> None:
    """By hand, since rich takes over thirty times as long for a thousand answers."""
    from rich.cells import cell_len

    lines = [[printable(show(cell)) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    is_text = [isinstance(cell, str) for cell in (table.rows[0] if table.rows else table.header)]
    print()
    say(table.title)
    for line in lines:
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [
            cell + pad if left else pad + cell
            for cell, pad, left in zip(line, pads, is_text, strict=True)
        ]
        print("  " + "  ".join(cells).rstrip())


def print_report(report: Report, out: Any) -> None:
    say(report.title)
    for line in (report.summary, *report.notes):
        say(line)
    for table in report.tables:
        if table.name == "skipped":
            print_notes("Skipped in whole or part", [f"{path}: {why}" for path, why in table.rows])
        elif not table.folded:
            print_table(table)
    print()
    say(f"Report: {out / 'report.html'}")


def print_notes(title: str, notes: Sequence[str], limit: int | None = _LISTED) -> None:
    if notes:
        print()
        say(f"{title}: {len(notes)}")
        for note in notes[:limit]:
            say(f"  {note}")
        if limit and len(notes) > limit:
            say(f"  and {len(notes) - limit} more, which gaitid check --all lists")


def _progress_lines() -> Progress:
    shown: set[int] = set()

    def update(task: str, done: int, total: int) -> None:
        if task == LONG_TASK and (tenth := 10 * done // total) not in shown:
            shown.add(tenth)
            print(f"{task}: {done / total:.0%}", file=sys.stderr, flush=True)

    return update


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Bars on a terminal. A log or a pipe gets only a line for each tenth of a long training."""
    if not sys.stderr.isatty():
        yield _progress_lines()
        return
    from rich import progress
    from rich.console import Console

    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    tasks: dict[str, progress.TaskID] = {}
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bars:

        def update(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(task, total=total)
            bars.update(tasks[task], completed=done)

        yield update
