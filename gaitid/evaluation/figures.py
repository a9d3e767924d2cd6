"""From saved scores to the figures of `results.json`. Rates are percentages."""

import platform
from collections import Counter
from importlib.metadata import version
from typing import Any

import numpy as np

from gaitid.arrays import Bools, Floats
from gaitid.datasets.layouts import CASIA_B
from gaitid.evaluation.matching import Columns, Evaluation, same_view
from gaitid.evaluation.protocols import TRAINING_PEOPLE
from gaitid.pipeline.settings import matches_list
from gaitid.pipeline.table import FeatureTable

_RESAMPLES, _RANKS, _LISTED = 1000, 20, 10
_PACKAGES = ("gaitid", "numpy", "scipy", "scikit-learn", "numba")
_CONDITION_ORDER = ("nm", "bg", "cl", "fn", "fs", "fq", "fb")


def percent(share: Any) -> Any:
    """Round shares to percentages. A figure with nothing behind it becomes None."""
    if np.ndim(share):
        return [percent(item) for item in share]
    return None if np.isnan(share) else round(100 * float(share), 2)


def _mean_of_cells(hits: Floats, counts: Floats) -> Floats:
    """Average accuracy over the last axis, leaving out the cells that have no probe."""
    with np.errstate(invalid="ignore"):
        return np.nansum(hits / counts, axis=-1) / (counts > 0).sum(-1)


def interval(hits: Floats, counts: Floats) -> list[float]:
    """A 95% interval for the mean over cells, from arrays of (people, cells).

    It resamples people, since one person's walks succeed and fail together.
    """
    draws = np.random.default_rng(0).multinomial(
        len(hits), np.full(len(hits), 1 / len(hits)), _RESAMPLES
    )
    return percent(np.nanquantile(_mean_of_cells(draws @ hits, draws @ counts), [0.025, 0.975]))


def accuracy(scores: Columns, right: Bools, rows: Bools) -> dict[str, Any]:
    """The view matrix, gallery view by probe view, and its means with intervals."""
    views = len(scores["views"])
    people, person = np.unique(scores["subject"][rows], return_inverse=True)
    cell = (person * views + scores["gallery_view"][rows]) * views + scores["probe_view"][rows]
    hits, counts = (
        np.bincount(cell, weights, len(people) * views**2).reshape(-1, views**2).astype(float)
        for weights in (right[rows], None)
    )
    matrix = _mean_of_cells(hits.sum(0)[:, None], counts.sum(0)[:, None]).reshape(views, views)
    figures: dict[str, Any] = {"matrix": percent(matrix), "per_view": percent(np.diag(matrix))}
    diagonal = np.eye(views, dtype=bool).ravel()
    for name, cells in (("same_view", diagonal), ("cross_view", ~diagonal)):
        figures[name] = percent(_mean_of_cells(hits.sum(0)[cells], counts.sum(0)[cells]))
        figures[f"{name}_probes"] = int(counts[:, cells].sum())
        if figures[name] is not None:
            figures[f"{name}_interval"] = interval(hits[:, cells], counts[:, cells])
    return figures


def _kind_of_views(scores: Columns, rows: Bools) -> str:
    same = (scores["probe_view"] == scores["gallery_view"])[rows].all()
    return "same_view" if same else "cross_view"


def _error_rates(scores: Columns, classifier: str) -> dict[str, Any]:
    if not scores[f"{classifier}.own_histogram"].any():
        return {"equal_error_rate": None, "roc": {"false_accepts": [], "accepts": []}}
    false_accepts, accepts = (
        np.append(0, counts[::-1].cumsum()) / max(counts.sum(), 1)
        for counts in (scores[f"{classifier}.{kind}_histogram"] for kind in ("impostor", "own"))
    )
    equal = np.interp(0, false_accepts - (1 - accepts), false_accepts)
    points = np.unique(
        np.searchsorted(false_accepts, np.append(0, np.geomspace(1e-4, 1, 60)), "right") - 1
    )
    roc = {"false_accepts": percent(false_accepts[points]), "accepts": percent(accepts[points])}
    return {"equal_error_rate": percent(equal), "roc": roc}


def _classifier_figures(evaluation: Evaluation, classifier: str) -> dict[str, Any]:
    scores, settings = evaluation.scores, evaluation.settings
    subjects, rank = scores["subjects"].tolist(), scores[f"{classifier}.rank"]
    right, same = rank == 1, same_view(scores)
    strangers = scores.get(f"{classifier}.stranger_scores")
    accepted = None
    if strangers is not None:
        threshold = np.quantile(strangers, 1 - settings.false_accept_rate, method="higher")
        accepted = right & (scores[f"{classifier}.own_score"] > threshold)
    untuned = ~np.array([matches_list(name, TRAINING_PEOPLE) for name in subjects])[
        scores["subject"]
    ]

    conditions = {}
    names = scores["conditions"].tolist()
    for code in sorted(
        np.unique(scores["condition"]), key=lambda c: (*_CONDITION_ORDER, names[c]).index(names[c])
    ):
        rows = scores["condition"] == code
        own = conditions[names[code] or "all"] = accuracy(scores, right, rows)
        chosen = rows & same if (rows & same).any() else rows
        own["identified_at_false_accept_rate"] = (
            percent(accepted[chosen].mean()) if accepted is not None and same[rows].any() else None
        )
        own["rank_curve_of"] = _kind_of_views(scores, chosen)
        ranks = np.arange(1, min(_RANKS, len(np.unique(scores["subject"]))) + 1)
        own["rank_curve"] = percent(
            ((rank[chosen, None] <= ranks) & (rank[chosen, None] > 0)).mean(0)
        )
        if evaluation.table.origin == CASIA_B and 0 < untuned[rows].mean() < 1:
            own["people_075_124"] = accuracy(scores, right, rows & untuned)

    truth, predicted = scores["subject"][same], scores[f"{classifier}.top"][same, 0]
    probes, misses = Counter(truth.tolist()), Counter(truth[~right[same]].tolist())
    hardest = sorted(misses, key=lambda person: -misses[person] / probes[person])[:_LISTED]
    wrong = ~right[same] & (predicted >= 0)
    confusions = Counter(zip(truth[wrong].tolist(), predicted[wrong].tolist(), strict=True))
    return {
        "conditions": conditions,
        "error_rates_of": _kind_of_views(scores, same),
        **_error_rates(scores, classifier),
        "hardest_people": [
            {"subject": subjects[p], "misses": misses[p], "probes": probes[p]} for p in hardest
        ],
        "confusions": [
            {"subject": subjects[a], "predicted": subjects[b], "count": count}
            for (a, b), count in confusions.most_common(_LISTED)
        ],
    }


def describe_data(table: FeatureTable) -> dict[str, Any]:
    """What was read, how damaged it was, and what was skipped."""
    dropped: Counter[str] = Counter()
    for quality in table.quality:
        dropped.update(quality["dropped"])
    return {
        "layout": table.layout,
        "synthetic": table.synthetic,
        "people": len({walk.subject for walk in table.walks}),
        "walks": len(table.walks),
        "frames": sum(quality["frames"] for quality in table.quality),
        "broken_frames": sum(quality["broken"] for quality in table.quality),
        "dropped_frames": dict(dropped),
        "walks_without_cycle": sum(quality["cycle"] is None for quality in table.quality),
        "skipped": [item._asdict() for item in (*table.skipped, *table.damaged)],
    }


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}


def summarise(evaluation: Evaluation) -> dict[str, Any]:
    """Every figure of an evaluation, as `results.json` holds them."""
    settings = evaluation.settings
    return {
        "views": evaluation.scores["views"].tolist(),
        "classifiers": {
            name: _classifier_figures(evaluation, name) for name in settings.classifiers
        },
        "people_tested": len(np.unique(evaluation.scores["subject"])),
        "people_without_gallery": evaluation.not_enrolled,
        "people_trained_on": evaluation.trained_on,
        "data": describe_data(evaluation.table),
        "settings": settings.as_plain() | {"preset": settings.preset._asdict()},
        "versions": versions(),
    }
