"""Commands over data set folders."""

from pathlib import Path
from typing import Annotated

import typer

from gaitid.cli.options import BATCH, FEATURES, SELECTION, app, command
from gaitid.cli.terminal import print_notes, print_report, progress_bars, say
from gaitid.errors import GaitError, require_one_of
from gaitid.pipeline.settings import Settings

Data = Annotated[Path, typer.Argument(metavar="DATA", help="A folder or an archive of walks.")]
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


@command("views", "seed", "jobs")
def synth(
    dest: Annotated[Path, typer.Argument(metavar="DEST", help="A new folder.")],
    settings: Settings,
    count: Annotated[int, typer.Option("--subjects", help="How many people.")] = 12,
) -> None:
    """Draw synthetic walkers, laid out as CASIA-B."""
    from gaitid.pipeline.export import synthesise

    with progress_bars() as progress:
        synthesise(dest, count, settings, progress)
    say(f"Drew {count} synthetic walkers in {dest}")


@command(*BATCH, "gallery", "probes", "partition")
def check(
    data: Data,
    settings: Settings,
    everything: Annotated[bool, typer.Option("--all", help="List every problem.")] = False,
) -> None:
    """Show what was found, and what is missing or broken."""
    from gaitid.pipeline import survey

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


@command(*BATCH, "force")
def preprocess(
    data: Data,
    out: OutFolder,
    settings: Settings,
    file_format: Annotated[str, typer.Option("--format", help="npz or png.")] = "npz",
) -> None:
    """Write cleaned, aligned 64x64 walks."""
    from gaitid.pipeline import export

    require_output(out, folder=True)
    with progress_bars() as progress:
        written, skipped = export.preprocess(data, out, settings, file_format, progress)
    say(f"Wrote {written:,} cleaned walks to {out}")
    print_notes("Skipped in whole or part", [f"{path}: {why}" for path, why in skipped])


@command(*FEATURES, "model", *BATCH, "force")
def extract(data: Data, out: OutFile, settings: Settings) -> None:
    """Write named features, a row per walk, as .csv or .npz."""
    from gaitid.outputs import prepare_file
    from gaitid.pipeline import extraction
    from gaitid.reports.features import FORMATS, is_feature_file, write_features

    require_one_of("file type", out.suffix.lower(), FORMATS)
    require_output(out, data, *filter(None, [settings.model]))
    prepare_file(out, is_feature_file, settings.force)
    with progress_bars() as progress:
        table = extraction.extract(data, settings, progress)
    write_features(table, out, settings.force)
    say(
        f"Wrote {len(table.names):,} features ({', '.join(table.blocks)}) of {len(table.walks):,} "
        f"walks to {out}"
    )
    print_notes(
        "Skipped in whole or part",
        [f"{path}: {why}" for path, why in (*table.skipped, *table.damaged)],
    )


@command(*FEATURES, *SELECTION, *BATCH, "force")
def select(data: Data, out: OutFolder, settings: Settings) -> None:
    """Rank features, and plot recognition against their number.

    It takes the view nearest the side and normal walks, unless --views or --conditions say
    otherwise. --select may be a comma list. By default it studies body and symmetry.
    """
    from gaitid.pipeline.selection_study import study_selection
    from gaitid.reports.files import prepare_results, write_results
    from gaitid.reports.selection import selection_report

    require_output(out, folder=True)
    prepare_results(out, "select", settings.force)
    with progress_bars() as progress:
        results = study_selection(data, settings, progress)
    report = selection_report(results)
    write_results(out, "select", report, results, force=settings.force)
    print_report(report, out)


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
    from gaitid.pipeline import evaluation
    from gaitid.reports.files import prepare_results

    require_output(out, folder=True)
    names = ("results.json", "report.html", "scores.npz", "predictions.csv")
    prepare_results(out, "evaluate", settings.force, names)
    with progress_bars() as progress:
        result = evaluation.evaluate(data, settings, progress)
    from gaitid.reports.evaluation import write_evaluation

    print_report(write_evaluation(result, out), out)
    print_notes("People with no gallery walk, not tested", result.not_enrolled, None)


@command("skeleton", "seed", *BATCH, "force")
def reproduce(data: Data, out: OutFolder, settings: Settings) -> None:
    """Run both papers' experiments, each beside the paper's figure."""
    from gaitid.pipeline import reproduction
    from gaitid.reports.files import prepare_results, write_results
    from gaitid.reports.reproduction import reproduction_report

    require_output(out, folder=True)
    prepare_results(out, "reproduce", settings.force)
    with progress_bars() as progress:
        results = reproduction.reproduce(data, settings, progress)
    report = reproduction_report(results)
    write_results(out, "reproduce", report, results, force=settings.force)
    print_report(report, out)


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


@command(*FEATURES, *SELECTION, "minutes", "device", "partition", *BATCH, "force")
def train(data: Data, out: OutFile, settings: Settings) -> None:
    """Learn a model that works for people it never saw."""
    from gaitid.outputs import prepare_file
    from gaitid.pipeline import training
    from gaitid.pipeline.model import is_model_file

    require_output(out, data)
    prepare_file(out, is_model_file, settings.force)
    with progress_bars() as progress:
        model = training.train(data, settings, progress)
    model.save(out, settings.force)
    say(f"Wrote a {settings.method} model trained on {len(model.subjects)} people to {out}")


cache = typer.Typer(help="Show or clear the cache.", rich_markup_mode=None)
app.add_typer(cache, name="cache")


@cache.command()
def info() -> None:
    """Show where the cache is, and its size."""
    from gaitid.pipeline.cache import SHELVES, cache_folder, entries, size_limit

    say(f"Folder: {cache_folder()}")
    for shelf in SHELVES:
        sizes = [size for _, size, _ in entries(shelf)]
        say(
            f"{shelf.removeprefix('gaitid-').capitalize()}: {len(sizes):,} entries, "
            f"{sum(sizes) / 1e6:,.1f} MB"
        )
    say(f"Limit: {size_limit() / 1e9:g} GB (set GAITID_CACHE_GB to change it)")


@cache.command()
def clear() -> None:
    """Remove every cached walk, feature and network."""
    from gaitid.pipeline.cache import cache_folder, clear_cache

    clear_cache()
    say(f"Cleared the cache in {cache_folder()}")
