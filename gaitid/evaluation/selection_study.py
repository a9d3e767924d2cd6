"""Guo and Nixon's experiment: recognition against the number of selected features."""

import os
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from gaitid.arrays import Bools, Floats, Ints
from gaitid.choices import CRITERIA, METHODS, Method
from gaitid.classifiers.preparation import Preparation
from gaitid.classifiers.registry import FittedClassifier, require_capacity
from gaitid.datasets.catalogue import known_set
from gaitid.datasets.walk import Dataset
from gaitid.errors import GaitError, require_one_of
from gaitid.evaluation.matching import split_rows
from gaitid.evaluation.metrics import interval, percent
from gaitid.evaluation.protocols import Plan, make_plan
from gaitid.evaluation.results import describe_data, versions
from gaitid.features.blocks import BLOCKS, feature_names
from gaitid.pipeline.batch import open_dataset
from gaitid.pipeline.settings import Settings, matches_list, split_list
from gaitid.pipeline.table import FeatureTable, measure_dataset
from gaitid.pipeline.workers import Progress, no_progress, run_all

_SIZES = (2, 4, 6, 8, 10, 12, 15, 20, 25, 30, 36, 50, 75, 100, 150, 200, 300, 500, 1000, 2000)
_DEFAULT_CRITERIA = "jmi,cife,anova,correlation"
_DEFAULT_MOST = 200
_LEVEL = 0.01  # a curve has levelled off once it is this near its last rate
Task = tuple[str, str, Floats, Ints, Floats, Ints]  # block, criterion, training half, test half
Curve = tuple[Ints, Bools]  # the ranking, and for each size which probes were recognised


def side_view(dataset: Dataset) -> Dataset:
    """Keep the view nearest to the side, which is the one that the paper used."""
    side = known_set(dataset.layout).side_view
    views = Counter(walk.view for walk in dataset.walks)
    best = min(views, key=lambda v: (abs(int(v) - side) if v.isdecimal() else 360, -views[v]))
    return replace(dataset, walks=[walk for walk in dataset.walks if walk.view == best])


def _paper_walks(dataset: Dataset, settings: Settings) -> Dataset:
    dataset = side_view(dataset)
    normal = [walk for walk in dataset.walks if matches_list(walk.condition, "nm,fn")]
    return replace(dataset, walks=normal) if normal and not settings.conditions else dataset


def _sizes(available: int, keep: int | None) -> list[int]:
    most = min(keep or _DEFAULT_MOST, available)
    return [size for size in _SIZES if size < most - 2] + [most]


def _curve(keep: int | None, task: Task) -> Curve:
    block, criterion, training, people, tested, truth = task
    sizes = _sizes(training.shape[1], keep)
    preparation = Preparation.fit(Method((block,), criterion, sizes[-1]), {block: training}, people)
    training, tested = (preparation.apply({block: half})[block] for half in (training, tested))
    right = []
    for size in sizes:
        machine = FittedClassifier("svm-ovo", training[:, :size], people, projected=False)
        right.append(machine.scores(tested[:, :size]).argmax(1) == truth)
    return preparation.columns[block], np.array(right)


def _first_size(sizes: list[int], reached: Bools) -> int | None:
    return sizes[reached.argmax()] if reached.any() else None


def _block_figures(block: str, sizes: list[int], runs: list[Curve], truth: Ints) -> dict[str, Any]:
    names, rates = feature_names(block), np.array([right.mean(1) for _, right in runs])
    # Features are ordered by their reciprocal rank, summed over the splits.
    merit = sum(np.bincount(r, 1 / np.arange(1, len(r) + 1), len(names)) for r, _ in runs)
    ranked = np.argsort(-np.asarray(merit), kind="stable")[: sizes[-1]]
    mean = rates.mean(0)
    hits = np.bincount(truth, np.concatenate([right[-1] for _, right in runs]))
    return {
        "mean": percent(mean),
        "deviation": percent(rates.std(0)),
        "interval": interval(hits[:, None], np.bincount(truth)[:, None]),  # with the most features
        "features_needed": {str(goal): _first_size(sizes, mean >= goal / 100) for goal in (90, 95)},
        "levels_off": _first_size(sizes, mean >= mean[-1] - _LEVEL),
        "ranking": [names[column] for column in ranked],
        "columns": ranked.tolist(),
    }


def _halves(table: FeatureTable, plan: Plan) -> list[tuple[Ints, Ints, Ints, Ints]]:
    """For each split: the training rows and their people, then the test rows and theirs."""
    subjects, halves = table.labels("subject"), []
    for split in range(len(plan.splits)):
        gallery, probes = split_rows(table, plan, split, np.empty(0, int))
        probes = probes[probes < len(subjects)]
        names, people = np.unique(subjects[gallery], return_inverse=True)
        if len(names) < 2 or not len(probes):
            raise GaitError("too few usable walks are left to test two people; see gaitid check")
        halves.append((gallery, people, probes, np.searchsorted(names, subjects[probes])))
    return halves


def study_selection(
    data: str | os.PathLike[str], settings: Settings | None = None, progress: Progress = no_progress
) -> dict[str, Any]:
    """Rank features on half of each person's walks and test on the rest, ten times over.

    This is the experiment of Guo and Nixon (2007), with their polynomial one-against-one SVM.

    Parameters
    ----------
    data : path
        A folder or an archive of walks. The view nearest the side is used, and normal walks
        unless `conditions` says otherwise.
    settings : Settings, optional
        `select` may list several criteria, and `keep` is the most features to try. The blocks are
        the paper's `body` and `symmetry`, unless `method` or `blocks` name others.
    progress : callable, optional
        Told the task, and how many of how many steps are done.

    Returns
    -------
    dict
        What the `results.json` of `gaitid select` holds. `["blocks"][BLOCK]` has the `sizes`, and
        under `["criteria"][NAME]` the `mean` percentage recognised at each, and the `ranking`.
    """
    settings = settings or Settings()
    criteria = split_list(settings.select or _DEFAULT_CRITERIA)
    for criterion in criteria:
        require_one_of("selection", criterion, CRITERIA)
    blocks = settings.blocks or ("body,symmetry" if METHODS[settings.method].by_parts else None)
    settings = replace(settings, blocks=blocks, protocol="half-split", classifier="svm-ovo")
    settings = settings.without_painting()
    dataset = _paper_walks(open_dataset(data, settings), settings)
    plan = make_plan(dataset.walks, dataset.layout, settings)
    require_capacity("svm-ovo", len(plan.tested), len(plan.splits[0].gallery))
    table = measure_dataset(dataset, settings, progress)

    halves = _halves(table, plan)
    tasks = [
        (block, criterion, np.array(values[gallery]), people, np.array(values[probes]), truth)
        for (block, values), criterion in product(table.blocks.items(), criteria)
        for gallery, people, probes, truth in halves
    ]
    runs: dict[tuple[str, str], list[Curve]] = {}
    for done, run in enumerate(run_all(partial(_curve, settings.keep), tasks, settings)):
        runs.setdefault(tasks[done][:2], []).append(run)
        progress("Selecting and testing", done + 1, len(tasks))

    results, tested = {}, np.concatenate([truth for *_, truth in halves])
    for block, values in table.blocks.items():
        sizes = _sizes(values.shape[1], settings.keep)
        figures = {
            criterion: _block_figures(block, sizes, runs[block, criterion], tested)
            for criterion in criteria
        }
        results[block] = {"features": values.shape[1], "sizes": sizes, "criteria": figures}
        if BLOCKS[block].is_image:
            results[block]["mean_image"] = (
                values.mean(0, dtype=float).reshape(64, 64).round(3).tolist()
            )
    return {
        "blocks": results,
        "view": table.walks[0].view,
        "conditions": sorted(set(table.labels("condition").tolist())),
        "splits": len(halves),
        "data": describe_data(table),
        "settings": settings.as_plain(),
        "versions": versions(),
    }
