"""Stream a data set's walks through cleanup and extraction, by way of the caches."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from gaitid.arrays import Ints
from gaitid.datasets.layouts import find_walks
from gaitid.datasets.reading import Recording
from gaitid.datasets.walk import Dataset, Skipped, Walk
from gaitid.errors import GaitError, RefusedWalk, UnusableWalk
from gaitid.features.blocks import Blocks, extract_blocks
from gaitid.features.learned import Network
from gaitid.pipeline.cache import (
    SHELVES,
    Owner,
    Shelf,
    cache_folder,
    cache_key,
    code_version,
    owner_of,
    trim_cache,
)
from gaitid.pipeline.passers_by import describe_pass, several_people
from gaitid.pipeline.settings import Settings, matches_list, split_list
from gaitid.pipeline.workers import Progress, run_all
from gaitid.preprocessing.cleanup import CleanWalk, clean_masks

Result = TypeVar("Result")
_CHUNK = 24
_REFUSALS_TO_STOP = 8


@dataclass
class Measured:
    """One walk's features, and what is worth knowing of it once its frames are gone."""

    blocks: Blocks
    fingerprints: Ints
    quality: dict[str, Any]  # frames, broken, dropped, direction, cycle


def filtered(dataset: Dataset, settings: Settings) -> Dataset:
    """Keep the walks that `subjects`, `views` and `conditions` ask for."""
    walks = dataset.walks
    for field in ("subject", "view", "condition"):
        if wanted := getattr(settings, f"{field}s"):
            present = list(dict.fromkeys(getattr(walk, field) for walk in walks))
            for item in split_list(wanted):
                if not any(matches_list(label, item) for label in present):
                    found = ", ".join(present if len(present) <= 12 else [*present[:12], "..."])
                    raise GaitError(
                        f"--{field}s {item} matches no walk; the data has: {found or 'none'}"
                    )
            kept = {label for label in present if matches_list(label, wanted)}
            walks = [walk for walk in walks if getattr(walk, field) in kept]
    if settings.background and not any(walk.source.kind == "video" for walk in walks):
        raise GaitError("--background applies to video, and no clip was given; leave it out")
    return replace(dataset, walks=walks)


def open_dataset(path: str | os.PathLike[str], settings: Settings) -> Dataset:
    """Find the walks under a path that the settings ask for."""
    return filtered(find_walks(path), settings)


class Stages:
    """What a worker does with one walk. Each step gives a list, since a video holds many walks.

    If `walks` are of several people, their names are labels. A clip that seems to show more than
    one person is then unusable, since a passer-by would get the folder's name.
    """

    def __init__(
        self, settings: Settings, network: Network | None = None, walks: Sequence[Walk] = ()
    ) -> None:
        self.settings, self.network = settings, network
        self.network_digest = network and network.digest
        self.labelled = len({walk.subject for walk in walks}) > 1
        # Read here, not in the worker, which may have been started under another environment.
        folder = None if settings.no_cache else cache_folder()
        self.working_folder = os.getcwd()
        self.walks, self.features, self.networks = (Shelf(folder, name) for name in SHELVES)
        self.energy_images = settings.preset.blocks == ("gei",)
        if settings.background and not settings.background.is_file():
            raise GaitError(f"--background {settings.background} does not exist; check the path")

    def _walk_key(self, recording: Recording) -> str:
        code = code_version("datasets", "preprocessing")
        return cache_key(recording.digest, code, *self.settings.cleanup, self.energy_images)

    def _owner(self, walk: Walk) -> Owner:
        return owner_of(replace(walk, path=os.path.join(self.working_folder, walk.path)))

    def cleaned_passes(self, recording: Recording) -> Iterator[CleanWalk]:
        for one in recording.passes(self.energy_images):
            yield replace(clean_masks(one.masks, *self.settings.cleanup), clip=one.clip)

    def features_of(self, walk: CleanWalk) -> Blocks:
        return extract_blocks(
            walk, self.settings.preset.blocks, self.settings.skeleton, self.network
        )

    def clean(self, walk: Walk) -> list[CleanWalk]:
        recording = Recording(walk.source, self.settings.background)
        return self._clean(walk, recording, self._walk_key(recording))

    def _clean(self, walk: Walk, recording: Recording, key: str) -> list[CleanWalk]:
        passes = self.walks.get(key, CleanWalk)
        if not passes:
            passes = list(self.cleaned_passes(recording))
            self.walks.put(key, passes, self._owner(walk), compress=True)
        if self.labelled and len(passes) > 1 and several_people(list(map(describe_pass, passes))):
            raise UnusableWalk("seems to show several people; cut the clip down to its walker")
        return passes

    def measure(self, walk: Walk) -> list[Measured]:
        recording = Recording(walk.source, self.settings.background)
        walk_key = self._walk_key(recording)
        shaping = self.settings.preset.blocks, self.settings.skeleton, self.network_digest
        checked = self.labelled and walk.source.kind == "video" and code_version("pipeline")
        key = cache_key(walk_key, code_version("features"), *shaping, checked)
        if measured := self.features.get(key, Measured):
            return measured
        measured = [
            Measured(self.features_of(one), one.fingerprints, quality(one))
            for one in self._clean(walk, recording, walk_key)
        ]
        self.features.put(key, measured, self._owner(walk))
        return measured


def quality(walk: CleanWalk) -> dict[str, Any]:
    return {
        "frames": len(walk.frames),
        "broken": int(walk.broken.sum()),
        "dropped": walk.dropped,
        "direction": walk.direction,
        "cycle": walk.cycle,
    }


def damage_note(walk: Walk, dropped: dict[str, int]) -> list[Skipped]:
    """A line on frames that were faulty as files. Frames cut by the edge are part of any walk."""
    faults = [f"{n} {why}" for why, n in dropped.items() if why in ("unreadable", "blank", "noise")]
    return (
        [Skipped(walk.path, f"used, but frames were skipped: {', '.join(faults)}")]
        if faults
        else []
    )


def _attempt(step: Callable[[Walk], Result], walk: Walk) -> Result | UnusableWalk:
    try:
        return step(walk)
    except UnusableWalk as error:
        return error


def run_batch(
    step: Callable[[Walk], list[Result]],
    walks: Sequence[Walk],
    settings: Settings,
    progress: Progress,
    task: str,
    need_one: bool = True,
) -> Iterator[tuple[Walk, Result | UnusableWalk]]:
    """Run a step on each walk. One that fails is passed on as its error, and the batch goes on.

    A clip's passes become walks of their own. With `need_one`, a batch in which every walk fails
    is an error. Data of the wrong kind stops it after the first few walks in any case.
    """
    failures: list[Skipped] = []
    refusals = 0
    chunk = 1 if any(walk.source.kind == "video" for walk in walks) else _CHUNK
    try:
        outcomes = run_all(partial(_attempt, step), walks, settings, chunk)
        for done, (walk, outcome) in enumerate(zip(walks, outcomes, strict=True), 1):
            if isinstance(outcome, UnusableWalk):
                failures.append(Skipped(walk.path, str(outcome)))
                refusals += isinstance(outcome, RefusedWalk)
                wrong_kind = refusals == done and done in (_REFUSALS_TO_STOP, len(walks))
                if wrong_kind or (need_one and len(failures) == len(walks)):
                    usual = Counter(reason for _, reason in failures).most_common(1)[0][0]
                    raise GaitError(f"{next(p for p, r in failures if r == usual)}: {usual}")
                yield walk, outcome
            else:
                for number, result in enumerate(outcome, 1):
                    suffix = f"#{number}" if len(outcome) > 1 else ""
                    yield replace(walk, sequence=walk.sequence + suffix), result
            progress(task, done, len(walks))
    finally:
        if not settings.no_cache:
            trim_cache()
