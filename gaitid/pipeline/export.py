"""Write walks to disk: cleaned ones, and synthetic ones."""

import os
import re
import shutil
from functools import partial
from pathlib import Path

import cv2

from gaitid.datasets.walk import Skipped, Walk
from gaitid.errors import GaitError, UnusableWalk, require_one_of
from gaitid.outputs import require_replaceable, zip_comment
from gaitid.packing import pack
from gaitid.pipeline.batch import damage_note, open_dataset, run_batch
from gaitid.pipeline.settings import Settings, matches_list, split_list
from gaitid.pipeline.stages import Stages
from gaitid.pipeline.workers import Progress, no_progress, run_all
from gaitid.preprocessing.cleanup import CleanWalk
from gaitid.simulation.synthetic import VIEWS, write_person
from gaitid.storage import remove_abandoned, replacing, write_whole

_WRITER = "gaitid preprocess"
_FOLDER_MARK = ".gaitid-cleaned"


def _is_cleaned_walk(path: Path) -> bool:
    if path.is_dir():
        return all(re.fullmatch(r"[0-9]{5}\.png", file.name) for file in path.iterdir())
    return zip_comment(path) == _WRITER


def _write_images(walk: CleanWalk, place: Path) -> None:
    with replacing(place, folder=True) as folder:
        for index, frame in zip(walk.numbers, walk.frames, strict=True):
            image = folder / f"{index + 1:05d}.png"
            image.touch(0o600)
            image.write_bytes(cv2.imencode(".png", frame)[1].data)
        shutil.rmtree(place, ignore_errors=True)


def _write_stack(walk: CleanWalk, place: Path) -> None:
    arrays = {"frames": walk.frames, "numbers": walk.numbers, "broken": walk.broken}
    metadata = {"direction": walk.direction, "cycle": walk.cycle}
    write_whole(place, pack(arrays, metadata, compress=True, comment=_WRITER))


def _write_clean(stages: Stages, out: Path, as_images: bool, walk: Walk) -> list[dict[str, int]]:
    passes = stages.clean(walk)
    write, suffix = (_write_images, "") if as_images else (_write_stack, ".npz")
    for number, clean in enumerate(passes, 1):
        sequence = f"{walk.sequence}-pass{number}" if len(passes) > 1 else walk.sequence
        place = Path(f"{out.joinpath(walk.subject, sequence, walk.view)}{suffix}")
        require_replaceable(place, _is_cleaned_walk, stages.settings.force)
        write(clean, place)
    return [clean.dropped for clean in passes]


def preprocess(
    data: str | os.PathLike[str],
    out: str | os.PathLike[str],
    settings: Settings | None = None,
    file_format: str = "npz",
    progress: Progress = no_progress,
) -> tuple[int, list[Skipped]]:
    """Clean every walk under a path, and write each as `out/subject/sequence/view`.

    Parameters
    ----------
    data : path
        A folder or an archive of walks.
    out : path
        A new folder outside `data`, or one that this function wrote before.
    settings : Settings, optional
        The filters and the cleanup. `force` allows a folder that holds other files.
    file_format : {"npz", "png"}
        One stack of (frames, 64, 64) a walk, or a folder of its frames.
    progress : callable, optional
        Told the task, and how many of how many steps are done.

    Returns
    -------
    written : int
    skipped : list of (path, reason)
    """
    settings, source, out = settings or Settings(), Path(data).resolve(), Path(out).absolute()
    require_one_of("format", file_format, ("npz", "png"))
    if out.resolve().is_relative_to(source):
        raise GaitError(f"{out} lies within the input; give a folder outside it")
    if source.is_relative_to(out.resolve()):
        raise GaitError(f"{out} holds the input, which could be overwritten; give a new folder")
    dataset = open_dataset(data, settings)
    remove_abandoned(out, deep=(out / _FOLDER_MARK).exists())
    require_replaceable(out, lambda folder: (folder / _FOLDER_MARK).exists(), settings.force)
    out.mkdir(0o700, parents=True, exist_ok=True)
    (out / _FOLDER_MARK).touch(0o600)
    step = partial(_write_clean, Stages(settings, walks=dataset.walks), out, file_format == "png")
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
    """Draw synthetic walkers, laid out as CASIA-B: ten walks a person and view, as PNG frames.

    Parameters
    ----------
    dest : path
        A new or empty folder.
    subjects : int
        How many people.
    settings : Settings, optional
        `views` in degrees (default: 0 to 180, in steps of 18), `seed` and `jobs`.
    progress : callable, optional
        Told the task, and how many of how many steps are done.
    """
    settings, dest = settings or Settings(), Path(dest).absolute()
    views = [view for view in VIEWS if matches_list(str(view), settings.views or "0-180")]
    asked = split_list(settings.views or "")
    if subjects < 1 or not all(any(matches_list(str(v), item) for v in views) for item in asked):
        raise GaitError(
            f"--subjects must be 1 or more, and --views among {','.join(map(str, VIEWS))}"
        )
    if dest.exists() and (dest.is_file() or any(dest.iterdir())):
        raise GaitError(f"{dest} is not empty; give a new folder")
    remove_abandoned(dest.parent)
    with replacing(dest, private=False, folder=True) as folder:
        draw = partial(write_person, folder, views=views, seed=settings.seed)
        for done, _ in enumerate(run_all(draw, range(1, subjects + 1), settings), 1):
            progress("Drawing synthetic walkers", done, subjects)
