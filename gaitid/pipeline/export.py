"""Write walks to disk: cleaned ones, and synthetic ones."""

import os
import shutil
from functools import partial
from pathlib import Path

import cv2

from gaitid.datasets.synthetic import VIEWS, write_person
from gaitid.datasets.walk import Skipped, Walk
from gaitid.errors import GaitError, UnusableWalk, require_one_of
from gaitid.pipeline.batch import Stages, damage_note, open_dataset, run_batch
from gaitid.pipeline.settings import Settings, matches_list
from gaitid.pipeline.workers import Progress, no_progress, run_all
from gaitid.storage import pack, replacing, write_whole


def _write_clean(stages: Stages, out: Path, as_images: bool, walk: Walk) -> list[dict[str, int]]:
    passes = stages.clean(walk)
    for number, clean in enumerate(passes, 1):
        sequence = walk.sequence + f"-pass{number}" * (len(passes) > 1)
        place = out.joinpath(walk.subject, sequence, walk.view)
        if as_images:
            with replacing(place) as folder:
                folder.mkdir()
                for index, frame in zip(clean.numbers, clean.frames, strict=True):
                    (folder / f"{index + 1:05d}.png").write_bytes(
                        cv2.imencode(".png", frame)[1].data
                    )
                shutil.rmtree(place, ignore_errors=True)
        else:
            arrays = {"frames": clean.frames, "numbers": clean.numbers, "broken": clean.broken}
            facts = {"direction": clean.direction, "cycle": clean.cycle}
            write_whole(Path(f"{place}.npz"), pack(arrays, facts, compress=True))
    return [clean.dropped for clean in passes]


def preprocess(
    data: str | os.PathLike[str],
    out: str | os.PathLike[str],
    settings: Settings | None = None,
    file_format: str = "npz",
    progress: Progress = no_progress,
) -> tuple[int, list[Skipped]]:
    """Write cleaned walks as `out/subject/sequence/view`. Return the count and the skipped."""
    settings, source, out = settings or Settings(), Path(data).resolve(), Path(out).absolute()
    require_one_of("format", file_format, ("npz", "png"))
    if out.resolve().is_relative_to(source):
        raise GaitError(f"{out} lies within the input; give a folder outside it")
    dataset = open_dataset(data, settings)
    mark = out / ".gaitid-cleaned"
    if (out.is_dir() and not mark.exists() and any(out.iterdir())) or source.is_relative_to(
        out.resolve()
    ):
        raise GaitError(f"{out} holds other files, which could be overwritten; give a new folder")
    write_whole(mark, b"")
    step = partial(_write_clean, Stages(settings), out, file_format == "png")
    written, skipped = 0, list(dataset.skipped)
    for walk, result in run_batch(step, dataset.walks, settings, progress, "Cleaning walks"):
        if isinstance(result, UnusableWalk):
            skipped.append(Skipped(walk.path, str(result)))
        else:
            written += 1
            skipped += damage_note(walk, result)
    return written, skipped


def synthesise(
    dest: str | os.PathLike[str],
    subjects: int = 12,
    settings: Settings | None = None,
    progress: Progress = no_progress,
) -> None:
    """Draw synthetic walkers, laid out as CASIA-B, with the settings' `views` and `seed`."""
    settings, dest = settings or Settings(), Path(dest).absolute()
    views = [view for view in VIEWS if matches_list(str(view), settings.views or "0-180")]
    if subjects < 1 or not views:
        raise GaitError(
            f"--subjects must be 1 or more, and --views among {','.join(map(str, VIEWS))}"
        )
    if dest.exists() and (dest.is_file() or any(dest.iterdir())):
        raise GaitError(f"{dest} is not empty; give a new folder")
    with replacing(dest) as folder:
        draw = partial(write_person, folder, views=views, seed=settings.seed)
        for done, _ in enumerate(run_all(draw, range(1, subjects + 1), settings), 1):
            progress("Drawing synthetic walkers", done, subjects)
