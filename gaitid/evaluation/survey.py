"""What `gaitid check` finds: the layout, the gaps, the damage and what each protocol would use."""

import os
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from gaitid.choices import PROTOCOLS
from gaitid.datasets.catalogue import DISTRACTOR
from gaitid.datasets.walk import Dataset, Skipped, Walk, natural_order
from gaitid.errors import GaitError, UnusableWalk
from gaitid.evaluation.protocols import make_plan
from gaitid.models.fitting import require_trainable
from gaitid.pipeline.batch import damage_note, open_dataset, run_batch
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.stages import Stages, quality
from gaitid.pipeline.workers import Progress, no_progress


def _qualities(stages: Stages, walk: Walk) -> list[dict[str, Any]]:
    return [quality(clean) for clean in stages.clean(walk)]


def _missing(walks: list[Walk]) -> list[str]:
    """The walks that most people have, and someone lacks."""
    present = {(walk.subject, walk.sequence.lower(), walk.view) for walk in walks}
    subjects = dict.fromkeys(w.subject for w in walks if not w.subject.startswith(DISTRACTOR))
    kinds = Counter(item[1:] for item in present)
    usual = sorted(kind for kind, count in kinds.items() if count > len(subjects) / 2)
    return [
        "/".join(filter(None, (s, *kind)))
        for s, kind in product(subjects, usual)
        if (s, *kind) not in present
    ]


def _protocol_use(dataset: Dataset, settings: Settings, protocol: str) -> str:
    settings = replace(
        settings,
        protocol=protocol,
        partition=settings.partition if protocol in ("cross-view", "pooled") else None,
        gallery=None if protocol == "half-split" else settings.gallery,
    )
    try:
        plan = make_plan(dataset.walks, dataset.layout, settings)
        if plan.training:
            require_trainable([w for w in dataset.walks if w.subject in plan.training], settings)
    except GaitError as error:
        return f"cannot run: {error}"
    split = plan.splits[0]
    people = {subject for subject, *_ in split.gallery}
    probes = sum(subject in people for subject, *_ in split.probes)
    use = f"enrolls {len(split.gallery)} walks of {len(people)} people and tests {probes} probes"
    if plan.training:
        use = f"trains on {len(plan.training)} people; {use}"
    if len(plan.splits) > 1:
        use += f", in the first of {len(plan.splits)} splits"
    return use


def check(
    data: str | os.PathLike[str], settings: Settings | None = None, progress: Progress = no_progress
) -> dict[str, Any]:
    """Read every walk, and report on the whole. It fills the cache of cleaned walks as it goes.

    Parameters
    ----------
    data : path
        A folder, an archive or a CSV list of walks.
    settings : Settings, optional
        The layout, the filters and the cleanup; and `gallery`, `probes` or `partition` to try.
    progress : callable, optional
        Told the task, and how many of how many steps are done.

    Returns
    -------
    dict
        The `layout`, and an `example` path with its labels; the counts `walks`, `frames` and
        `broken_frames`; the lists `subjects`, `sequences`, `views` and `conditions`; the `missing`
        walks that most people have; the `problems`, each a path and a reason; and under
        `protocols`, what each one would use, or why it cannot run.
    """
    settings = settings or Settings()
    dataset = open_dataset(data, settings)
    problems, totals = list(dataset.skipped), Counter[str]()
    step = partial(_qualities, Stages(settings, walks=dataset.walks))
    for walk, result in run_batch(step, dataset.walks, settings, progress, "Reading walks"):
        if isinstance(result, UnusableWalk):
            problems.append(Skipped(walk.path, str(result)))
            continue
        totals.update(walks=1, frames=result["frames"], broken_frames=result["broken"])
        problems += damage_note(walk, result["dropped"])
        if result["cycle"] is None:
            problems.append(
                Skipped(walk.path, f"used, but its {result['frames']} frames show no gait cycle")
            )
    return {
        "layout": dataset.layout,
        "example": dataset.example(),
        "synthetic": dataset.synthetic,
        **totals,
        **{
            f"{field}s": sorted(
                {getattr(walk, field) for walk in dataset.walks} - {""}, key=natural_order
            )
            for field in ("subject", "sequence", "view", "condition")
        },
        "missing": _missing(dataset.walks),
        "problems": problems,
        "protocols": {name: _protocol_use(dataset, settings, name) for name in PROTOCOLS},
    }
