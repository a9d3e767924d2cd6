"""A walk on its way into or past a gallery: cleaned, measured and judged fit to use, or not.

Nothing here touches the cache, so a probe leaves no trace on the disk.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from gaitid.datasets.archives import ARCHIVE_SUFFIX
from gaitid.datasets.layouts import UNLABELLED, find_walks
from gaitid.datasets.levels import WITH_VIEWS, WITHOUT_VIEWS
from gaitid.datasets.walk import Dataset, Walk
from gaitid.errors import UnusableWalk
from gaitid.features.blocks import Blocks
from gaitid.gallery.store import walk_digest
from gaitid.packing import dumps
from gaitid.pipeline.batch import filtered, run_batch
from gaitid.pipeline.passers_by import PassLook, describe_pass
from gaitid.pipeline.stages import Stages
from gaitid.pipeline.workers import Progress
from gaitid.preprocessing.cleanup import CleanWalk, clean_walk
from gaitid.preprocessing.quality import walk_fault

Input = str | os.PathLike[str] | np.ndarray  # a path, or one walk's frames
ARRAY = "array"  # stands for the path of such frames


@dataclass
class Sample:
    """`fault` says why the walk cannot be judged, if it cannot."""

    fault: str | None = None
    blocks: Blocks = field(default_factory=dict)
    frames: int = 0
    digest: str = ""
    silhouettes: bytes = b""
    clip: dict[str, Any] = field(default_factory=dict)
    look: PassLook | None = None  # only for video to enroll
    named_within: Path | None = None  # the folder whose subfolders were taken for people
    fingerprints: bytes = b""  # of the frames before cleanup


NamedSample = tuple[str, str, Sample]  # the path, and the person whom its folders name, or ""


def _sample(stages: Stages, keep: bool, walk: CleanWalk) -> Sample:
    look = describe_pass(walk) if keep and walk.clip else None
    if fault := walk.clip.get("fault") or walk_fault(walk):
        return Sample(fault, clip=walk.clip, look=look)
    timing = {key: value for key, value in walk.clip.items() if key == "rate"}
    silhouettes = dumps(replace(walk, clip=timing), compress=7) if keep else b""
    return Sample(
        blocks=stages.features_of(walk),
        frames=len(walk.frames),
        digest=walk_digest(walk),
        silhouettes=silhouettes,
        clip=walk.clip,
        look=look,
        fingerprints=walk.fingerprints.tobytes(),
    )


def _samples(stages: Stages, keep: bool, walk: Walk) -> list[Sample]:
    return [_sample(stages, keep, clean) for clean in stages.all_passes(walk)]


def _with_people(path: Path, dataset: Dataset) -> tuple[list[Walk], bool]:
    """Where the layout is not known, a walk's person is the first-level folder that it lies in.

    Also tell whether the names were taken in that way, and so might be one person's walks.
    """
    if dataset.layout not in (WITH_VIEWS, WITHOUT_VIEWS):
        return dataset.walks, False
    below = [Path(walk.path).relative_to(path).parts for walk in dataset.walks]
    wrapped = len({parts[:1] for parts in below}) == 1 and min(map(len, below)) > 2
    if wrapped and len({walk.subject for walk in dataset.walks}) > 1:
        return dataset.walks, False
    walks = []
    for walk, parts in zip(dataset.walks, below, strict=True):
        folders = parts if walk.source.kind == "images" else parts[:-1]
        walks.append(replace(walk, subject=ARCHIVE_SUFFIX.sub("", folders[0]) if folders else ""))
    return walks, True


def _from_paths(
    paths: list[Path], stages: Stages, progress: Progress, keep: bool, need_names: bool
) -> Iterator[NamedSample]:
    settings = stages.settings
    need_labels = need_names or settings.subjects or settings.views or settings.conditions
    layout = settings.layout or (None if need_labels else UNLABELLED)
    datasets = [find_walks(path, labelled_only=False, layout=layout) for path in paths]
    walks: list[Walk] = []
    named_within: dict[str, Path] = {}
    for path, dataset in zip(paths, datasets, strict=True):
        found, guessed = _with_people(path, dataset)
        walks += found
        named_within |= {walk.path: path for walk in found if guessed and need_names}
    walks = filtered(replace(datasets[0], walks=walks), settings).walks
    step = partial(_samples, stages, keep)
    for walk, result in run_batch(step, walks, settings, progress, "Reading walks", need_one=False):
        sample = Sample(str(result)) if isinstance(result, UnusableWalk) else result
        sample.named_within = named_within.get(walk.path)
        yield walk.path, walk.subject, sample
    yield from ((path, "", Sample(why)) for dataset in datasets for path, why in dataset.skipped)


def _from_array(frames: Any, stages: Stages, keep: bool) -> NamedSample:
    try:
        walk = clean_walk(frames, *stages.settings.cleanup)
    except UnusableWalk as error:
        return ARRAY, "", Sample(str(error))
    return ARRAY, "", _sample(stages, keep, walk)


def read_samples(
    inputs: Sequence[Any],
    stages: Stages,
    progress: Progress,
    keep: bool = False,
    need_names: bool = False,
) -> Iterator[NamedSample]:
    """Read each `Input`, in order. With `keep`, samples hold what enrollment needs."""
    for are_paths, group in groupby(inputs, lambda item: isinstance(item, str | os.PathLike)):
        if are_paths:
            yield from _from_paths(list(map(Path, group)), stages, progress, keep, need_names)
        else:
            yield from (_from_array(frames, stages, keep) for frames in group)
