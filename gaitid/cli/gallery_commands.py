"""Commands that enroll and identify people."""

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gaitid.cli.arguments import require_output
from gaitid.cli.options import FEATURES, FILTERS, app, command, expanded
from gaitid.cli.terminal import abridged, counted, print_notes, print_table, progress_bars, say
from gaitid.errors import GaitError, require_one_of
from gaitid.pipeline.settings import Settings
from gaitid.reports.document import Table

if TYPE_CHECKING:
    from gaitid.gallery.answers import Identification
    from gaitid.gallery.gallery import Gallery

GalleryFile = Annotated[Path, typer.Argument(metavar="GALLERY", help="The gallery's file.")]
Paths = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="Walks, videos or folders of them.")
]
_READING = ("model", *FILTERS, "layout", "segmenter", "background", "jobs")
# A settings file may shape a new gallery. Against an existing one, another value is refused.
_FIXED = (*FEATURES, "select", "keep", "repair", "erosion", "no_cache")
_CSV_COLUMNS = ("walk", "track", "start", "end", "status", "reason", "identity", "threshold")


def _open(path: Path, *arguments: Any) -> Gallery:
    from gaitid.gallery.gallery import Gallery

    return Gallery(expanded(path), *arguments)


@command(*_READING, "force", in_config=_FIXED)
def enroll(
    gallery_file: GalleryFile,
    paths: Paths,
    settings: Settings,
    name: Annotated[
        str | None, typer.Option(help="Who walks. Default: each first-level folder's name.")
    ] = None,
    track: Annotated[
        list[int] | None, typer.Option(help="Take only this pass of the video. May be repeated.")
    ] = None,
) -> None:
    """Add walks to a gallery, which is made if need be."""
    with progress_bars() as progress:
        done = _open(gallery_file, settings, progress).enroll(*paths, name=name, tracks=track or ())
    people = sorted({person for _, person, _ in done.added})
    line = f"Enrolled {counted(len(done.added), 'walk')}"
    if len(people) == 1:
        line += f" of {people[0]}"
    elif people:
        line += f" of {len(people)} people: {abridged(people)}"
    if done.already_there:
        line += f"; {len(done.already_there)} were there already"
    say(line)
    print_notes("Skipped", [f"{path}: {why}" for path, why in done.skipped], None)


def _print_answers(answers: list[Identification]) -> None:
    rows = [
        [
            answer.walk
            + (
                " track {track} (frames {start}-{end})".format(**answer.clip) if answer.clip else ""
            ),
            answer.status,
            answer.identity or "-",
            f"{answer.threshold:.2f}",
            ", ".join(f"{name} {score:.2f}" for name, score in answer.candidates) or answer.reason,
        ]
        for answer in answers
    ]
    header = ["Walk", "Status", "Identity", "Threshold", "Candidates"]
    print_table(Table("", "Answers", header, rows))


def _print_csv(answers: list[Identification]) -> None:
    from gaitid.reports.files import csv_bytes

    most = max(len(answer.candidates) for answer in answers)
    header = [
        *_CSV_COLUMNS,
        *(f"{kind}_{n + 1}" for n in range(most) for kind in ("candidate", "score")),
    ]
    rows = (
        [
            *map(a.as_plain().get, _CSV_COLUMNS),
            *(v for one in a.candidates for v in one),
            *[None] * 2 * (most - len(a.candidates)),
        ]
        for a in answers
    )
    sys.stdout.flush()
    sys.stdout.buffer.write(csv_bytes(header, rows))  # UTF-8, whatever the terminal's own encoding


@command("false_accept_rate", *_READING, "force", in_config=_FIXED)
def identify(
    gallery_file: GalleryFile,
    paths: Paths,
    settings: Settings,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON line per walk.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    same_person: Annotated[
        bool, typer.Option("--same-person", help="All walks and passes are one person: one answer.")
    ] = False,
    annotate: Annotated[
        Path | None, typer.Option(help="Write the video back with names on it (.mp4 or .avi).")
    ] = None,
) -> None:
    """Say who walks, or that it is nobody in the gallery."""
    if as_json and as_csv:
        raise GaitError("--json and --csv exclude each other; pick one")
    if annotate and same_person:
        raise GaitError("--annotate names each track by itself; leave out --same-person")
    if annotate:
        from gaitid.datasets.scanning import kind_of
        from gaitid.outputs import prepare_file
        from gaitid.reports import annotation
        from gaitid.video.writing import written_by

        require_one_of("video type", annotate.suffix.lower(), annotation.CODECS)
        require_output(annotate, *paths, gallery_file, *filter(None, [settings.background]))
        if len(paths) != 1 or kind_of(paths[0].name) != "video":
            raise GaitError("--annotate writes back one video; give exactly one video file")
        prepare_file(annotate, lambda old: written_by(old) == "gaitid identify", settings.force)
    with progress_bars() as progress:
        answers = _open(gallery_file, settings, progress).identify(*paths, same_person=same_person)
    if as_json:
        for answer in answers:
            print(json.dumps(answer.as_plain()))
    else:
        (_print_csv if as_csv else _print_answers)(answers)
    if annotate:
        annotation.annotate(paths[0], answers, annotate)


@command("false_accept_rate", *_READING, in_config=_FIXED)
def verify(
    gallery_file: GalleryFile,
    name: Annotated[str, typer.Argument(metavar="NAME", help="Who it is claimed to be.")],
    paths: Paths,
    settings: Settings,
) -> None:
    """Exit 0 if the walks are that person's, and 1 if not. Their evidence is pooled."""
    (answer,) = _open(gallery_file, settings).verify(name, *paths)
    if answer.status == "unusable":
        raise GaitError(f"cannot verify {answer.walk}: {answer.reason}")
    _print_answers([answer])
    verified = answer.status == "match"
    say(f"{'Match' if verified else 'No match'} for {name}")
    raise typer.Exit(0 if verified else 1)


gallery = typer.Typer(help="List, test or edit a gallery.", rich_markup_mode=None)
app.add_typer(gallery, name="gallery")


@gallery.command("list")
def list_(
    gallery_file: GalleryFile,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Only this person.")] = None,
) -> None:
    """List the enrolled walks."""
    walks = _open(gallery_file).walks(name)
    title = f"People: {len({walk.person for walk in walks})}, walks: {len(walks)}"
    print_table(
        Table("", title, ["ID", "Person", "Frames", "Source"], [[str(w.id), *w[1:]] for w in walks])
    )


@command("false_accept_rate", "model", "jobs", name="test", group=gallery, in_config=_FIXED)
def test_(gallery_file: GalleryFile, settings: Settings) -> None:
    """Leave out walks and people in turn, to see how well the gallery works."""
    trial, threshold = _open(gallery_file, settings).test()
    counts = {
        "Left-out walks that rank their person first": trial.ranked_first,
        "Left-out walks that get the right name": trial.named_rightly,
        "Left-out walks that get a wrong name": trial.named_wrongly,
        "Left-out people's walks that get a name": trial.strangers_named,
    }
    rows: list[Any] = [
        [
            label,
            count.hits,
            count.trials,
            100 * count.hits / count.trials,
            "{:.1%} to {:.1%}".format(*count.interval()),
        ]
        for label, count in counts.items()
        if count.trials
    ]
    aim = f"{100 * settings.false_accept_rate:g}% false accepts"
    title = f"Thresholds up to {threshold:.2f}, aimed at {aim}"
    print_table(Table("", title, ["Trial", "Count", "Of", "%", "95% interval"], rows))
    print()
    if not trial.ranked_first.trials:
        say("Nobody has a second walk, so recognition cannot be tried. Enroll two or more each.")
    if (needed := round(3 / settings.false_accept_rate)) > trial.strangers_named.trials:
        say(f"This gallery cannot confirm the false-accept rate: that takes about {needed} walks.")
    doubtful = [
        f"walk {n} of {who}: {f'more like {other}' if other else 'came back unknown'}"
        for n, who, other in trial.doubtful
    ]
    print_notes("Walks to look at (gallery forget --walk ID removes one)", doubtful, None)
    people_with = defaultdict(list)
    for name, spots in trial.weak_spots.items():
        for spot in spots:
            people_with[spot].append(name)
    weak_spots = [f"{', '.join(names)}: {spot}" for spot, names in people_with.items()]
    print_notes("Weak spots", weak_spots, None)


@gallery.command()
def forget(
    gallery_file: GalleryFile,
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="The person to remove.")
    ] = None,
    walk: Annotated[int | None, typer.Option(metavar="ID", help="Remove only this walk.")] = None,
) -> None:
    """Remove a person or one walk from the gallery and from the cache."""
    count = _open(gallery_file).forget(name, walk)
    say(f"Removed {counted(count, 'walk')} from the gallery and from the cache")
