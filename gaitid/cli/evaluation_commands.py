"""Commands that look a data set over, and measure recognition on it."""

from pathlib import Path
from typing import Annotated

import typer

from gaitid.cli.arguments import Data, OutFolder, require_output
from gaitid.cli.options import BATCH, FEATURES, SELECTION, command
from gaitid.cli.terminal import abridged, print_notes, print_report, progress_bars, say
from gaitid.errors import GaitError
from gaitid.pipeline.settings import Settings

WalksOrEmbeddings = Annotated[
    Path,
    typer.Argument(
        metavar="DATA", help="A folder, an archive or a CSV list of walks, or embeddings as .npz."
    ),
]


@command(*BATCH, "layout", "gallery", "probes", "partition")
def check(
    data: Data,
    settings: Settings,
    everything: Annotated[bool, typer.Option("--all", help="List every problem.")] = False,
) -> None:
    """Show what was found, and what is missing or broken."""
    from gaitid.evaluation import survey

    with progress_bars() as progress:
        found = survey.check(data, settings, progress)
    say(f"Layout: {found['layout']}{' (synthetic walkers)' if found['synthetic'] else ''}")
    say(f"Example: {found['example']}")
    for label, names in (
        ("People", found["subjects"]),
        ("Sequences", found["sequences"]),
        ("Views", found["views"]),
        ("Conditions", found["conditions"]),
    ):
        listed = ", ".join(names) if everything else abridged(names)
        say(f"{label}: {len(names)} ({listed})" if names else f"{label}: not labelled")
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
    "metric",
    "layout",
    *BATCH,
    "force",
)
def evaluate(data: WalksOrEmbeddings, out: OutFolder, settings: Settings) -> None:
    """Measure recognition, on walks or on your own embeddings."""
    from gaitid.evaluation import running
    from gaitid.reports.files import prepare_results

    require_output(out, folder=True)
    names = ("results.json", "report.html", "scores.npz", "predictions.csv", "probabilities.csv")
    prepare_results(out, "evaluate", settings.force, names)
    with progress_bars() as progress:
        result = running.evaluate(data, settings, progress)
    from gaitid.reports.evaluation_report import write_evaluation

    print_report(write_evaluation(result, out), out)
    print_notes("People with no gallery walk, not tested", result.not_enrolled, None)


@command("force")
def compare(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="DIR...", help="Results of gaitid evaluate; the baseline first."),
    ],
    out: OutFolder,
    settings: Settings,
    classifier: Annotated[
        str,
        typer.Option(help="Those to take from each folder, as a comma list. Default: its first."),
    ] = "",
) -> None:
    """Put results side by side, and test each difference."""
    from gaitid.evaluation import comparison
    from gaitid.reports.comparison_report import write_comparison

    require_output(out, folder=True)
    if any(out.resolve() == folder.resolve() for folder in folders):
        raise GaitError(f"{out} is one of the inputs, and would be overwritten; give another path")
    results = comparison.compare(folders, classifier)
    print_report(write_comparison(results, out, settings.force), out)
