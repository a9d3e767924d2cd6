"""Commands that look a data set over, and measure recognition on it."""

from typing import Annotated

import typer

from gaitid.cli.arguments import Data, OutFolder, require_output
from gaitid.cli.options import BATCH, FEATURES, SELECTION, command
from gaitid.cli.terminal import print_notes, print_report, progress_bars, say
from gaitid.pipeline.settings import Settings


@command(*BATCH, "gallery", "probes", "partition")
def check(
    data: Data,
    settings: Settings,
    everything: Annotated[bool, typer.Option("--all", help="List every problem.")] = False,
) -> None:
    """Show what was found, and what is missing or broken."""
    from gaitid.evaluation import survey

    with progress_bars() as progress:
        found = survey.check(data, settings, progress)
    say(f"Layout: {found['layout']}" + " (synthetic walkers)" * found["synthetic"])
    for label, key in (
        ("People", "subjects"),
        ("Sequences", "sequences"),
        ("Views", "views"),
        ("Conditions", "conditions"),
    ):
        names = (
            found[key]
            if everything or len(found[key]) <= 14
            else [*found[key][:5], "...", found[key][-1]]
        )
        say(
            f"{label}: {len(found[key])} ({', '.join(names)})"
            if names
            else f"{label}: not labelled"
        )
    say(
        f"Walks: {found['walks']:,} usable, with {found['frames']:,} frames, "
        f"{found['broken_frames']:,} of them broken"
    )
    limit = None if everything else 10
    print_notes("Missing walks", found["missing"], limit)
    print_notes("Problems", [f"{path}: {why}" for path, why in found["problems"]], limit)
    print_notes("Protocols", [f"{name}: {use}" for name, use in found["protocols"].items()])


@command(
    *FEATURES,
    "classifier",
    *SELECTION,
    "protocol",
    "model",
    "minutes",
    "device",
    "partition",
    "gallery",
    "probes",
    "false_accept_rate",
    *BATCH,
    "force",
)
def evaluate(data: Data, out: OutFolder, settings: Settings) -> None:
    """Measure recognition per clothing set and per view."""
    from gaitid.evaluation import matching
    from gaitid.reports.files import prepare_results

    require_output(out, folder=True)
    names = ("results.json", "report.html", "scores.npz", "predictions.csv")
    prepare_results(out, "evaluate", settings.force, names)
    with progress_bars() as progress:
        result = matching.evaluate(data, settings, progress)
    from gaitid.reports.evaluation_report import write_evaluation

    print_report(write_evaluation(result, out), out)
    print_notes("People with no gallery walk, not tested", result.not_enrolled, None)
