"""Commands that show what the stages make of one walk or clip."""

import json
from pathlib import Path
from typing import Annotated

import typer

from gaitid.cli.arguments import OutFile, require_output
from gaitid.cli.options import command
from gaitid.cli.terminal import print_table, say
from gaitid.errors import GaitError, require_one_of
from gaitid.pipeline.settings import Settings


@command("skeleton", "repair", "erosion", "segmenter", "background", "force", name="inspect")
def inspect_(
    walk: Annotated[
        Path, typer.Argument(metavar="WALK", help="One walk's folder, stack or video.")
    ],
    out: OutFile,
    settings: Settings,
    track: Annotated[
        int | None, typer.Option(help="Which track of a video. Default: the first usable one.")
    ] = None,
) -> None:
    """Draw every stage of one walk, as a picture."""
    from gaitid.reports.inspection import inspect_walk

    require_output(out, walk)
    if out.resolve().parent == walk.resolve():
        raise GaitError(f"{out} would be read as one of the walk's frames; give a path outside it")
    inspect_walk(walk, out, settings, track)
    say(f"Wrote {out}")


@command("segmenter", "background", "force")
def tracks(
    clip: Annotated[Path, typer.Argument(metavar="CLIP", help="A video.")],
    settings: Settings,
    out: Annotated[Path | None, typer.Option(help="A folder for a picture of each track.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON line per track.")] = False,
    annotate: Annotated[
        Path | None, typer.Option(help="Write the video back with its tracks (.mp4 or .avi).")
    ] = None,
) -> None:
    """List who walks in a video, and whether each track can be used."""
    from gaitid.outputs import prepare_file
    from gaitid.reports import track_listing
    from gaitid.video.writing import FORMATS, written_by

    if out:
        require_output(out, clip, folder=True)
    if annotate:
        require_one_of("video type", annotate.suffix.lower(), FORMATS)
        require_output(annotate, clip, *filter(None, [settings.background]))
        prepare_file(annotate, lambda old: written_by(old) == track_listing.COMMAND, settings.force)
    found = track_listing.list_tracks(clip, settings)
    if out:
        track_listing.write_pictures(clip, found, out, settings.force)
    if annotate:
        track_listing.annotate_tracks(clip, found, annotate)
    if as_json:
        for track in found:
            print(json.dumps(track.as_plain()))
    else:
        print_table(track_listing.as_table(found))
        for written in filter(None, (out, annotate)):
            say(f"Wrote {written}")
