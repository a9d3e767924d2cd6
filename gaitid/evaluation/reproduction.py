"""Both papers' experiments, on the user's data."""

import os
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from gaitid.arrays import Bools, Floats
from gaitid.datasets.walk import Walk, natural_key
from gaitid.errors import UnusableWalk
from gaitid.evaluation.claims import judge_claims
from gaitid.evaluation.matching import same_view
from gaitid.evaluation.metrics import percent
from gaitid.evaluation.protocols import make_plan
from gaitid.evaluation.results import Evaluation, summarise
from gaitid.evaluation.running import evaluate
from gaitid.evaluation.selection_study import side_view, study_selection
from gaitid.features.pose import PARTS, measure_pose
from gaitid.pipeline.batch import open_dataset, run_batch
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.stages import Stages
from gaitid.pipeline.workers import Progress, no_progress


def _per_person(evaluation: Evaluation, classifier: str) -> dict[str, Any]:
    """Same-view accuracy for each person and probe sequence, which stands for the paper's set."""
    scores, rows = evaluation.scores, same_view(evaluation.scores)
    shape = len(scores["subjects"]), len(scores["sequences"])
    hits, counts = np.zeros(shape), np.zeros(shape)
    cells = scores["subject"][rows], scores["sequence"][rows]
    np.add.at(hits, cells, scores[f"{classifier}.rank"][rows] == 1)
    np.add.at(counts, cells, 1)
    people = sorted(np.flatnonzero(counts.any(1)), key=lambda n: natural_key(scores["subjects"][n]))
    sets = counts.any(0)
    with np.errstate(invalid="ignore"):
        return {
            "people": scores["subjects"][people].tolist(),
            "sets": scores["sequences"][sets].tolist(),
            "rates": percent((hits / counts)[people][:, sets]),
            "average": percent((hits.sum(0) / counts.sum(0))[sets]),
        }


def _frame_numbers(stages: Stages, walk: Walk) -> list[Floats]:
    """The paper's numbers in every frame: six angles, width and, where there is one, height."""
    tables = []
    for clean in stages.clean(walk):
        pose = measure_pose(clean.frames, stages.settings.skeleton)
        sizes = (
            [pose.right.max(1) - pose.left.min(1)] if clean.boxes is None else clean.boxes.T[[3, 1]]
        )
        tables.append(np.column_stack([*(pose.angles[part] for part in PARTS), *sizes]))
    return tables


def _frame_leak(
    data: str | os.PathLike[str], settings: Settings, progress: Progress
) -> dict[str, Any]:
    """Classify single frames by their nearest neighbour, split by walk and then by frame."""
    dataset = side_view(open_dataset(data, settings))
    plan = make_plan(dataset.walks, dataset.layout, settings)
    step = partial(_frame_numbers, Stages(settings, walks=dataset.walks))
    batch = run_batch(step, dataset.walks, settings, progress, "Measuring frames")
    measured = [(walk, numbers) for walk, numbers in batch if not isinstance(numbers, UnusableWalk)]
    width = min(numbers.shape[1] for _, numbers in measured)
    frames = np.concatenate([numbers[:, :width] for _, numbers in measured])
    lengths = [len(numbers) for _, numbers in measured]
    subjects = np.repeat([walk.subject for walk, _ in measured], lengths)
    by_walk = np.repeat([plan.is_enrolled(walk, 0) for walk, _ in measured], lengths)

    def recognised(training: Bools) -> float | None:
        if training.all() or not training.any():
            return None
        scaled = frames / (frames[training].std(0) + 1e-9)
        nearest = KDTree(scaled[training]).query(scaled[~training])[1]
        return percent(np.mean(subjects[training][nearest] == subjects[~training]))

    by_frame = np.random.default_rng(settings.seed).permutation(by_walk)
    return {
        "numbers": width,
        "frames": len(frames),
        "by_walk": recognised(by_walk),
        "by_frame": recognised(by_frame),
    }


def _fathima(
    data: str | os.PathLike[str], settings: Settings, progress: Progress
) -> dict[str, Any]:
    evaluation = evaluate(data, settings, progress)
    per_person = {name: _per_person(evaluation, name) for name in settings.classifiers}
    return summarise(evaluation) | {"per_person": per_person}


def _under_clothing(
    data: str | os.PathLike[str], settings: Settings, progress: Progress
) -> dict[str, Any]:
    """Guo and Nixon's two methods in each condition, which they leave to future work."""
    rates: dict[str, Any] = {}
    for method, as_published in product(("body", "symmetry"), (True, False)):
        asked = replace(settings, method=method, classifier="svm-ovo", as_published=as_published)
        results = summarise(evaluate(data, asked, progress))
        for condition, figures in results["classifiers"]["svm-ovo"]["conditions"].items():
            both = rates.setdefault(method, {}).setdefault(condition, {})
            both["as_published" if as_published else "default"] = figures["same_view"]
    return rates


def reproduce(
    data: str | os.PathLike[str], settings: Settings | None = None, progress: Progress = no_progress
) -> dict[str, Any]:
    """Run the experiments of Fathima et al. (2016) and Guo and Nixon (2007), and judge them.

    Parameters
    ----------
    data : path
        A folder or an archive of walks.
    settings : Settings, optional
        The filters, the cleanup and the skeleton.
    progress : callable, optional
        Told the task, and how many of how many steps are done.

    Returns
    -------
    dict
        What the `results.json` of `gaitid reproduce` holds. `fathima` (our default) and
        `fathima_as_published` are as `summarise` gives them, and `guo_nixon` as `study_selection`
        does. `claims` has the paper's figure, the two measured ones and a verdict for each claim.
    """
    settings = replace(settings or Settings(), as_published=None)
    selection = replace(settings, blocks="body,symmetry", conditions=None)
    angles = replace(
        settings, method="angles", blocks=None, classifier="knn,rvm,svm", protocol="gallery"
    )
    as_published = _fathima(data, replace(angles, as_published=True), progress)
    default = _fathima(data, angles, progress)
    study = study_selection(data, selection, progress)
    if len(default["classifiers"]["svm"]["conditions"]) > 1:
        side = replace(angles, views=study["view"] or None)
        study["under_clothing"] = _under_clothing(data, side, progress)
    return {
        "fathima": default | {"frame_leak": _frame_leak(data, angles, progress)},
        "fathima_as_published": as_published,
        "guo_nixon": study,
        "claims": judge_claims(as_published, default, study),
    }
