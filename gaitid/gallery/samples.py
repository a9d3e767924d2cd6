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
from gaitid.datasets.layouts import find_walks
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


NamedSample = tuple[str, str, Sample]  # the path, and the person whom its folders name, or ""


def _sample(stages: Stages, keep: bool, walk: CleanWalk) -> Sample:
    look = describe_pass(walk) if keep and walk.clip else None
    if fault := walk_fault(walk):
        return Sample(fault, clip=walk.clip, look=look)
    silhouettes = dumps(replace(walk, clip={}), compress=True) if keep else b""
    blocks = stages.features_of(walk)
    return Sample(None, blocks, len(walk.frames), walk_digest(walk), silhouettes, walk.clip, look)


def _samples(stages: Stages, keep: bool, walk: Walk) -> list[Sample]:
    return [_sample(stages, keep, clean) for clean in stages.clean(walk)]


def _with_people(path: Path, dataset: Dataset) -> list[Walk]:
    """Outside the CASIA layouts, a walk's person is the first-level folder that it lies in."""
    if dataset.layout not in (WITH_VIEWS, WITHOUT_VIEWS):
        return dataset.walks
    below = [Path(walk.path).relative_to(path).parts for walk in dataset.walks]
    wrapped = len({parts[:1] for parts in below}) == 1 and min(map(len, below)) > 2
    if wrapped and len({walk.subject for walk in dataset.walks}) > 1:
        return dataset.walks
    return [
        replace(
            walk,
            subject=ARCHIVE_SUFFIX.sub("", parts[0])
            if len(parts) > (walk.source.kind != "images")
            else "",
        )
        for walk, parts in zip(dataset.walks, below, strict=True)
    ]


def _from_paths(
    paths: list[Path], stages: Stages, keep: bool, progress: Progress
) -> Iterator[NamedSample]:
    datasets = [find_walks(path, labelled_only=False) for path in paths]
    walks = [walk for pair in zip(paths, datasets, strict=True) for walk in _with_people(*pair)]
    walks = filtered(replace(datasets[0], walks=walks), stages.settings).walks
    step = partial(_samples, stages, keep)
    for walk, result in run_batch(
        step, walks, stages.settings, progress, "Reading walks", need_one=False
    ):
        yield (
            walk.path,
            walk.subject,
            Sample(str(result)) if isinstance(result, UnusableWalk) else result,
        )
    yield from ((path, "", Sample(why)) for dataset in datasets for path, why in dataset.skipped)


def _from_array(frames: Any, stages: Stages, keep: bool) -> NamedSample:
    try:
        walk = clean_walk(frames, *stages.settings.cleanup)
    except UnusableWalk as error:
        return "array", "", Sample(str(error))
    return "array", "", _sample(stages, keep, walk)


def read_samples(
    inputs: Sequence[Any], stages: Stages, keep: bool, progress: Progress
) -> Iterator[NamedSample]:
    """Read each `Input`, in order. With `keep`, samples hold what enrollment needs."""
    for are_paths, group in groupby(inputs, lambda item: isinstance(item, str | os.PathLike)):
        if are_paths:
            yield from _from_paths(list(map(Path, group)), stages, keep, progress)
        else:
            yield from (_from_array(frames, stages, keep) for frames in group)
