"""Commands that show what the stages make of one walk or clip."""

from pathlib import Path
from typing import Annotated

import typer

from gaitid.cli.arguments import OutFile, require_output
from gaitid.cli.options import command
from gaitid.cli.terminal import say
from gaitid.errors import GaitError
from gaitid.pipeline.settings import Settings


@command("skeleton", "repair", "erosion", "background", "force", name="inspect")
def inspect_(
    walk: Annotated[
        Path, typer.Argument(metavar="WALK", help="One walk's folder, stack or video.")
    ],
    out: OutFile,
    settings: Settings,
) -> None:
    """Draw every stage of one walk, as a picture."""
    from gaitid.reports.inspection import inspect_walk

    require_output(out, walk)
    if out.resolve().parent == walk.resolve():
        raise GaitError(f"{out} would be read as one of the walk's frames; give a path outside it")
    inspect_walk(walk, out, settings)
    say(f"Wrote {out}")
