"""The arguments that several commands take, and the checks on where they write."""

from pathlib import Path
from typing import Annotated

import typer

from gaitid.errors import GaitError

Data = Annotated[
    Path, typer.Argument(metavar="DATA", help="A folder, archive or CSV list of walks.")
]
OutFolder = Annotated[Path, typer.Option("--out", help="The folder to write to.")]
OutFile = Annotated[Path, typer.Option("--out", help="The file to write.")]


def require_output(out: Path, *inputs: Path, folder: bool = False) -> None:
    """Refuse a place that cannot be written, or that is input, before any work is done."""
    existing = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    if existing.is_dir() != (folder or existing != out.absolute()):
        kind = "folder" if existing.is_dir() else "file"
        raise GaitError(f"cannot write {out}: {existing} is a {kind}; give another path")
    for source in inputs:
        if not folder and out.exists() and out.resolve().is_relative_to(source.resolve()):
            raise GaitError(
                f"{out} is part of the input, and would be overwritten; give another path"
            )
