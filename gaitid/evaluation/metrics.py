"""From saved scores to figures. Rates are percentages.

A cell is a gallery view and a probe view. A figure is the mean over cells of each cell's mean, as
GaitSet and OpenGait average, and it is of one kind: `same_view`, `cross_view` or `pooled`.
"""

from collections import Counter
from typing import Any

import numpy as np

from gaitid.arrays import Bools, Floats, Ints
from gaitid.datasets.catalogue import KnownSet
from gaitid.datasets.walk import natural_order
from gaitid.evaluation.matching import ALL_VIEWS, same_view
from gaitid.evaluation.protocols import glob_pattern
from gaitid.evaluation.score_columns import Columns

KINDS = ("same_view", "cross_view", "pooled")
_RESAMPLES, _RANKS, _LISTED = 1000, 20, 10
Figures = dict[str, Any]


def percent(share: Any) -> Any:
    """Round shares to percentages. A figure with nothing behind it becomes None."""
    if np.ndim(share):
        return [percent(item) for item in share]
    return None if np.isnan(share) else round(100 * float(share), 2) + 0.0  # and never -0.0


def _mean_of_cells(sums: Floats, counts: Floats) -> Floats:
    """Average over the last axis, leaving out the cells that have no probe."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.nansum(sums / counts, axis=-1) / (counts > 0).sum(-1)


def interval(sums: Floats, counts: Floats) -> list[float]:
    """A 95% interval for the mean over cells, from arrays of (people, cells).

    It resamples people, since one person's walks succeed and fail together.
    """
    people = len(sums)
    # How many times each person is drawn, in each resampling.
    times = np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), _RESAMPLES)
    return percent(np.nanquantile(_mean_of_cells(times @ sums, times @ counts), [0.025, 0.975]))


def kind_of_rows(scores: Columns) -> Ints:
    """Each row's place in `KINDS`."""
    across = scores["gallery_view"] != scores["probe_view"]
    return np.where(scores["gallery_view"] == ALL_VIEWS, 2, across)


class Cells:
    """Some rows of one kind, sorted into people and cells. Methods take values for all rows."""

    def __init__(self, scores: Columns, rows: Bools) -> None:
        self.rows = np.flatnonzero(rows)
        gallery, probe = scores["gallery_view"][rows], scores["probe_view"][rows]
        # A pooled gallery is one cell: its figures are plain means over the probes.
        pairs = np.where(gallery == ALL_VIEWS, 0, gallery * len(scores["views"]) + probe)
        self._cell = np.unique(pairs, return_inverse=True)[1]
        self._person = np.unique(scores["subject"][rows], return_inverse=True)[1]
        self._sizes = np.bincount(self._cell)
        self._weights = 1 / (self._sizes[self._cell] * len(self._sizes))

    @property
    def people(self) -> int:
        return int(self._person.max()) + 1

    def mean(self, values: Floats) -> float:
        return percent(self._weights @ values[self.rows])

    def interval(self, values: Floats) -> list[float]:
        shape = self.people, len(self._sizes)
        place = np.ravel_multi_index((self._person, self._cell), shape)
        sums = np.bincount(place, values[self.rows], shape[0] * shape[1])
        counts = np.bincount(place, minlength=len(sums)).astype(float)
        return interval(sums.reshape(shape), counts.reshape(shape))

    def rank_curve(self, ranks: Ints, length: int) -> list[float]:
        """The share found within rank 1, 2, ... `length`. Rank 0 is never found."""
        shares = np.bincount(ranks[self.rows].clip(max=length + 1), self._weights, length + 2)
        return percent(shares[1 : length + 1].cumsum())


def condition_rows(scores: Columns, known: KnownSet) -> dict[str, Bools]:
    """The rows of each condition, in the order in which the data set's papers give them."""
    if known.condition_globs:
        groups = {}
        for name, globs in known.condition_globs.items():
            matches = glob_pattern(globs).fullmatch
            groups[name] = np.array([bool(matches(s)) for s in scores["sequences"].tolist()])[
                scores["sequence"]
            ]
        return {name: rows for name, rows in groups.items() if rows.any()}
    names, usual = scores["conditions"].tolist(), list(known.conditions)
    present = [names[code] for code in np.unique(scores["condition"])]
    present.sort(key=lambda name: ([*usual, name].index(name), natural_order(name)))
    return {name or "all": scores["condition"] == names.index(name) for name in present}


def per_probe(scores: Columns, classifier: str) -> tuple[str, dict[str, Floats]]:
    """Each row's part in rank-k, mAP and mINP, and whether those rank `walks` or `people`.

    Where people are ranked, a probe has one right answer, so that mAP and mINP are both the mean
    of 1 / rank.
    """
    if f"{classifier}.walk_rank" in scores:
        unit, rank = "walks", scores[f"{classifier}.walk_rank"]
        precision = scores[f"{classifier}.average_precision"]
        penalty = scores[f"{classifier}.inverse_negative_penalty"]
    else:
        unit, rank = "people", scores[f"{classifier}.rank"]
        precision = penalty = (rank > 0) / rank.clip(1)
    within = {f"rank_{k}": (rank > 0) & (rank <= k) for k in (1, 5, 10)}
    return unit, within | {"mAP": precision, "mINP": penalty}


def view_tables(scores: Columns, right: Bools, rows: Bools) -> Figures:
    """Rank-1 by gallery view and probe view, its diagonal, and each probe view's other cells."""
    views = len(scores["views"])
    # A pooled gallery, whose view is -1, gets the last row.
    cell = scores["gallery_view"][rows] % (views + 1) * views + scores["probe_view"][rows]
    hits, counts = (
        np.bincount(cell, weights, (views + 1) * views).reshape(views + 1, views)
        for weights in (right[rows], None)
    )
    matrix = _mean_of_cells(hits[:, :, None], counts[:, :, None])
    other_views = ~np.eye(views + 1, views, dtype=bool)
    return {
        "matrix": percent(matrix[:views]),
        "per_view": percent(np.diag(matrix)),
        "per_probe_view": percent(_mean_of_cells((hits * other_views).T, (counts * other_views).T)),
    }


def cells_by_kind(scores: Columns, rows: Bools) -> dict[str, Cells]:
    kinds = kind_of_rows(scores)
    chosen = {kind: rows & (kinds == number) for number, kind in enumerate(KINDS)}
    return {kind: Cells(scores, these) for kind, these in chosen.items() if these.any()}


def rank_1(cells: dict[str, Cells], right: Bools) -> Figures:
    """For each kind: rank-1 or None, the number of probes, and the interval."""
    figures: Figures = {}
    for kind in KINDS:
        figures[kind], figures[f"{kind}_probes"] = None, 0
        if kind in cells:
            figures[kind] = cells[kind].mean(right)
            figures[f"{kind}_probes"] = len(cells[kind].rows)
            figures[f"{kind}_interval"] = cells[kind].interval(right)
    return figures


def ranking(scores: Columns, classifier: str, cells: dict[str, Cells]) -> dict[str, Figures]:
    """For each kind: rank-1, -5 and -10, mAP, mINP, and the rank curve over people."""
    values = per_probe(scores, classifier)[1]
    length = min(_RANKS, len(np.unique(scores["subject"])))
    return {
        kind: {name: these.mean(column) for name, column in values.items()}
        | {"rank_curve": these.rank_curve(scores[f"{classifier}.rank"], length)}
        for kind, these in cells.items()
    }


def identified(scores: Columns, classifier: str, rows: Bools, rate: float) -> float | None:
    """The share that rank first and pass the score which only `rate` of strangers reach."""
    strangers = scores.get(f"{classifier}.stranger_scores")
    rows = rows & same_view(scores)
    if strangers is None or not rows.any():
        return None
    threshold = np.quantile(strangers, 1 - rate, method="higher")
    first = scores[f"{classifier}.rank"][rows] == 1
    return percent(np.mean(first & (scores[f"{classifier}.own_score"][rows] > threshold)))


def error_rates(scores: Columns, classifier: str) -> Figures:
    """The equal error rate and the ROC, from each probe's score for each enrolled person."""
    true, impostor = (scores[f"{classifier}.{kind}_histogram"] for kind in ("own", "impostor"))
    figures = {
        "error_rates_of": KINDS[kind_of_rows(scores)[same_view(scores)][0]],
        "impostor_scores": int(impostor.sum()),
        "impostors_sampled": bool(scores["impostor_share"] < 1),
    }
    if not true.any() or not impostor.any():
        return figures | {"equal_error_rate": None, "roc": {"false_accepts": [], "accepts": []}}
    # Lower the threshold, one bin at a time.
    accepts = np.append(0, true[::-1].cumsum()) / true.sum()
    false_accepts = np.append(0, impostor[::-1].cumsum()) / impostor.sum()
    equal = np.interp(0, false_accepts - (1 - accepts), false_accepts)
    shown = np.append(0, np.geomspace(1e-4, 1, 60))
    points = np.unique(np.searchsorted(false_accepts, shown, "right") - 1)
    roc = {"false_accepts": percent(false_accepts[points]), "accepts": percent(accepts[points])}
    return figures | {"equal_error_rate": percent(equal), "roc": roc}


def mistakes(scores: Columns, classifier: str) -> Figures:
    """Who is missed most often, and who is taken for whom, among the rows of the error rates."""
    rows, subjects = same_view(scores), scores["subjects"].tolist()
    truth, predicted = scores["subject"][rows], scores[f"{classifier}.top"][rows, 0]
    missed = scores[f"{classifier}.rank"][rows] != 1
    probes, misses = Counter(truth.tolist()), Counter(truth[missed].tolist())
    hardest = sorted(misses, key=lambda person: -misses[person] / probes[person])[:_LISTED]
    wrong = missed & (predicted >= 0)
    confusions = Counter(zip(truth[wrong].tolist(), predicted[wrong].tolist(), strict=True))
    return {
        "hardest_people": [
            {"subject": subjects[p], "misses": misses[p], "probes": probes[p]} for p in hardest
        ],
        "confusions": [
            {"subject": subjects[a], "predicted": subjects[b], "count": count}
            for (a, b), count in confusions.most_common(_LISTED)
        ],
    }
