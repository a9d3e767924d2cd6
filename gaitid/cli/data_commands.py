"""Commands that turn a data set into files: walks, features and models."""

from pathlib import Path
from typing import Annotated

import typer

from gaitid.cli.arguments import Data, OutFile, OutFolder, require_output
from gaitid.cli.options import BATCH, FEATURES, SELECTION, command
from gaitid.cli.terminal import print_notes, progress_bars, say
from gaitid.errors import require_one_of
from gaitid.pipeline.settings import Settings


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


@command("layout", *BATCH, "force")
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


@command(*FEATURES, "model", "layout", *BATCH, "force")
def extract(data: Data, out: OutFile, settings: Settings) -> None:
    """Write named features, a row per walk, as .csv or .npz."""
    from gaitid.models import extraction
    from gaitid.outputs import prepare_file
    from gaitid.reports.feature_files import FORMATS, is_feature_file, write_features

    require_one_of("file type", out.suffix.lower(), FORMATS)
    require_output(out, data, *filter(None, [settings.model]))
    prepare_file(out, is_feature_file, settings.force)
    with progress_bars() as progress:
        table = extraction.extract(data, settings.without_painting(), progress)
    write_features(table, out, settings.force)
    say(
        f"Wrote {len(table.names):,} features ({', '.join(table.features)}) of "
        f"{len(table.walks):,} walks to {out}"
    )
    print_notes(
        "Skipped in whole or part",
        [f"{path}: {why}" for path, why in (*table.skipped, *table.damaged)],
    )


@command(*FEATURES, *SELECTION, "minutes", "device", "partition", "layout", *BATCH, "force")
def train(data: Data, out: OutFile, settings: Settings) -> None:
    """Learn a model that works for people it never saw."""
    from gaitid.models import training
    from gaitid.models.model import is_model_file
    from gaitid.outputs import prepare_file

    require_output(out, data)
    prepare_file(out, is_model_file, settings.force)
    with progress_bars() as progress:
        model = training.train(data, settings, progress)
    model.save(out, settings.force)
    say(f"Wrote a {settings.method} model trained on {len(model.subjects)} people to {out}")
