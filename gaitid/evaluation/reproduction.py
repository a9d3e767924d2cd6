"""Both papers' experiments, on the user's data."""

import os
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from gaitid.arrays import Bools, Floats
from gaitid.datasets.walk import Walk, natural_key
from gaitid.errors import UnusableWalk
from gaitid.evaluation.figures import percent
from gaitid.evaluation.matching import same_view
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
    measured = [(walk, own) for walk, own in batch if not isinstance(own, UnusableWalk)]
    width = min(own.shape[1] for _, own in measured)
    frames = np.concatenate([own[:, :width] for _, own in measured])
    lengths = [len(own) for _, own in measured]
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


def reproduce(
    data: str | os.PathLike[str], settings: Settings | None = None, progress: Progress = no_progress
) -> dict[str, Any]:
    """Run Fathima et al.'s tables and Guo and Nixon's figures."""
    settings = settings or Settings()
    angles = replace(
        settings, method="angles", blocks=None, classifier="knn,rvm,svm", protocol="gallery"
    )
    evaluation = evaluate(data, angles, progress)
    return {
        "fathima": summarise(evaluation)
        | {
            "per_person": {name: _per_person(evaluation, name) for name in angles.classifiers},
            "frame_leak": _frame_leak(data, angles, progress),
        },
        "guo_nixon": study_selection(
            data, replace(settings, blocks="body,symmetry", conditions=None), progress
        ),
    }
