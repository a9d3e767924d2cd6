"""Find a data set's walks, and run one step on each. A walk that fails does not stop the rest."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from gaitid.datasets.layouts import find_walks
from gaitid.datasets.walk import Dataset, Skipped, Walk, natural_key
from gaitid.errors import GaitError, RefusedWalk, UnusableWalk
from gaitid.pipeline.cache import trim_cache
from gaitid.pipeline.settings import Settings, matches_list, split_list
from gaitid.pipeline.workers import Progress, run_all

_CHUNK = 24
_REFUSALS_TO_STOP = 8


def _labels_asked_for(labels: list[str], wanted: str, field: str) -> set[str]:
    present = list(dict.fromkeys(labels))
    spellings = defaultdict(list)  # so that a list of thousands of names is quick
    for label in present:
        spellings[natural_key(label)].append(label)
    kept = set()
    for item in split_list(wanted):
        candidates = present if "-" in item else spellings[natural_key(item)]
        if not (matching := [label for label in candidates if matches_list(label, item)]):
            found = ", ".join(present if len(present) <= 12 else [*present[:12], "..."])
            raise GaitError(f"--{field}s {item} matches no walk; the data has: {found or 'none'}")
        kept.update(matching)
    return kept


def filtered(dataset: Dataset, settings: Settings) -> Dataset:
    """Keep the walks that `subjects`, `views` and `conditions` ask for."""
    walks = dataset.walks
    for field in ("subject", "view", "condition"):
        if wanted := getattr(settings, f"{field}s"):
            kept = _labels_asked_for([getattr(walk, field) for walk in walks], wanted, field)
            walks = [walk for walk in walks if getattr(walk, field) in kept]
    if settings.background and not any(walk.source.kind == "video" for walk in walks):
        raise GaitError("--background applies to video, and no clip was given; leave it out")
    return replace(dataset, walks=walks)


def open_dataset(path: str | os.PathLike[str], settings: Settings) -> Dataset:
    """Find the walks under a path that the settings ask for."""
    return filtered(find_walks(path, layout=settings.layout), settings)


def damage_note(walk: Walk, dropped: dict[str, int]) -> list[Skipped]:
    """A line on frames that were faulty as files. Frames cut by the edge are part of any walk."""
    faults = [f"{n} {why}" for why, n in dropped.items() if why in ("unreadable", "blank", "noise")]
    return (
        [Skipped(walk.path, f"used, but frames were skipped: {', '.join(faults)}")]
        if faults
        else []
    )


def _attempt[Result](step: Callable[[Walk], Result], walk: Walk) -> Result | UnusableWalk:
    try:
        return step(walk)
    except UnusableWalk as error:
        return error


def run_batch[Result](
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
