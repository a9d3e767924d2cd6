"""What an evaluation gives: its scores, and all the figures that derive from them."""

import hashlib
import html
import platform
from collections import Counter
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

from gaitid.datasets.catalogue import known_set
from gaitid.datasets.walk import Dataset
from gaitid.evaluation import embeddings, metrics
from gaitid.evaluation.metrics import Figures
from gaitid.evaluation.protocols import Plan
from gaitid.evaluation.score_columns import Columns
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.table import FeatureTable

KIND_NAMES = {"same_view": "same view", "cross_view": "across views", "pooled": "pooled gallery"}
MEASURES = {
    "rank_1": "Rank-1",
    "rank_5": "Rank-5",
    "rank_10": "Rank-10",
    "mAP": "mAP",
    "mINP": "mINP",
}
_PACKAGES = ("gaitid", "numpy", "scipy", "scikit-learn", "numba")


@dataclass(repr=False)
class Evaluation:
    """What `evaluate` gives. `summarise` turns it into figures, and a notebook shows those.

    Attributes
    ----------
    scores : dict of arrays
        What `scores.npz` holds, with a row per probe, gallery view and split. `subject`,
        `sequence`, `condition`, `probe_view` and `gallery_view` index the lists of names
        `subjects`, `sequences`, `conditions` and `views`; a pooled gallery's view is -1.

        Under `NAME.`, each classifier has `top` (five people, -1 for none), `top_scores`, `rank`
        (among people; 0 for unranked), `own_score` (for the right person), `rival_score`, and for
        the error rates `own_histogram`, `impostor_histogram` and `histogram_edges`. `knn` and
        `lmnn` have `stranger_scores`: the best scores of people who were left out of the gallery.
        `rvm` and `rvm-em` have `top_probabilities`, for the people in `top`. On embeddings, `knn`
        has `walk_rank`, `average_precision` and `inverse_negative_penalty`.
    not_enrolled : list of str
        People who were not tested, for want of a gallery walk.
    trained_on : list of str
        The people whom the model learned from.
    metric : str or None
        The distance, where vectors were matched as they came and not by gaitid's method.
    built_in_model : str or None
        The built-in model's name, if it took part.
    """

    settings: Settings
    table: FeatureTable
    plan: Plan
    classifiers: list[str]
    scores: Columns
    not_enrolled: list[str]
    trained_on: list[str]
    metric: str | None = None
    built_in_model: str | None = None

    def __repr__(self) -> str:
        people = len(np.unique(self.scores["subject"]))
        return (
            f"<Evaluation: {self.plan.protocol}, {people:,} people; {', '.join(self.classifiers)}>"
        )

    def _repr_html_(self) -> str:
        return summarise(self)._repr_html_()


class Results(dict[str, Any]):
    """The dict that `results.json` holds. It prints as a table of its main figures."""

    def rows(self) -> list[dict[str, Any]]:
        """A row per classifier, condition and kind of views, as `pandas.DataFrame` takes them."""
        return [
            {"classifier": name, "condition": condition, "views": KIND_NAMES[kind]}
            | {measure: values[measure] for measure in MEASURES}
            for name, result in self["classifiers"].items()
            for condition, entry in result["conditions"].items()
            for kind, values in entry["ranking"].items()
        ]

    def _cells(self) -> list[list[str]]:
        rows = self.rows()
        return [list(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]

    def __repr__(self) -> str:
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join(
            "  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells
        )

    def _repr_html_(self) -> str:
        header, *rows = ([html.escape(cell) for cell in row] for row in self._cells())
        body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows)
        return f"<table><tr><th>{'</th><th>'.join(header)}</th></tr>{body}</table>"


def describe_data(table: FeatureTable) -> Figures:
    """What was read, how damaged it was, and what was skipped."""
    counts = {
        "layout": table.layout,
        "example": Dataset(table.layout, table.walks, []).example(),
        "synthetic": table.synthetic,
        "people": len({walk.subject for walk in table.walks}),
        "walks": len(table.walks),
    }
    if not table.quality:  # embeddings come without frames
        return counts | {"skipped": [item._asdict() for item in table.skipped]}
    dropped: Counter[str] = Counter()
    for quality in table.quality:
        dropped.update(quality["dropped"])
    return counts | {
        "frames": sum(quality["frames"] for quality in table.quality),
        "broken_frames": sum(quality["broken"] for quality in table.quality),
        "dropped_frames": dict(dropped),
        "walks_without_cycle": sum(quality["cycle"] is None for quality in table.quality),
        "skipped": [item._asdict() for item in (*table.skipped, *table.damaged)],
    }


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}


def _describe_gallery(plan: Plan) -> Figures:
    """Its size, and a hash by which `compare` can tell whether two runs enrolled the same walks."""
    digest = hashlib.sha256()
    for split in plan.splits:
        walks = {
            (subject.lstrip("0"), name.lower(), view.lstrip("0"))
            for subject, name, view in split.gallery
        }
        digest.update(ascii(sorted(walks)).encode())
    first = plan.splits[0].gallery
    people = {subject for subject, *_ in first}
    return {"people": len(people), "walks": len(first), "digest": digest.hexdigest()[:16]}


def _kinds_in_order(evaluation: Evaluation) -> list[str]:
    """The kind that a paper on this data would report comes first."""
    across = (
        evaluation.plan.protocol == "cross-view" or known_set(evaluation.table.layout).across_views
    )
    return (
        ["pooled", "cross_view", "same_view"] if across else ["pooled", "same_view", "cross_view"]
    )


def _untuned_rows(evaluation: Evaluation) -> np.ndarray | None:
    """The rows of people on whom none of gaitid's settings were chosen, if that is only some."""
    known = known_set(evaluation.table.origin)
    if evaluation.metric or not (known.tuned_on_training and known.training):
        return None
    tuned = np.array(list(map(known.training.includes, evaluation.scores["subjects"].tolist())))
    return ~tuned[evaluation.scores["subject"]]


def _conditions(evaluation: Evaluation) -> dict[str, dict[str, Figures]]:
    """For each classifier, the figures of each condition."""
    scores, rate = evaluation.scores, evaluation.settings.false_accept_rate
    untuned = _untuned_rows(evaluation)
    results: dict[str, dict[str, Figures]] = {name: {} for name in evaluation.classifiers}
    for condition, rows in metrics.condition_rows(
        scores, known_set(evaluation.table.layout)
    ).items():
        cells = metrics.cells_by_kind(scores, rows)
        main = next(kind for kind in _kinds_in_order(evaluation) if kind in cells)
        for name in evaluation.classifiers:
            right, ranking = scores[f"{name}.rank"] == 1, metrics.ranking(scores, name, cells)
            entry = results[name][condition] = {
                **metrics.rank_1(cells, right),
                "rank_curve_of": main,
                **ranking[main],
                "ranking": ranking,
                **metrics.view_tables(scores, right, rows),
                "identified_at_false_accept_rate": metrics.identified(scores, name, rows, rate),
            }
            if untuned is not None and 0 < untuned[rows].mean() < 1:
                entry["people_075_124"] = metrics.rank_1(
                    metrics.cells_by_kind(scores, rows & untuned), right
                ) | metrics.view_tables(scores, right, rows & untuned)
    return results


def summarise(evaluation: Evaluation) -> Results:
    """Work out every figure of an evaluation, as `results.json` holds them.

    Parameters
    ----------
    evaluation : Evaluation
        From `evaluate`.

    Returns
    -------
    dict
        Percentages under `["classifiers"][NAME]["conditions"][CONDITION]`: rank-1 as `same_view`,
        `cross_view` or `pooled`, each with a 95% interval over people, and `rank_5`, `rank_10`,
        `mAP` and `mINP`. docs/evaluation.md names the rest. It prints as a table, and its `rows()`
        gives that table's rows.
    """
    scores = evaluation.scores
    present = {metrics.KINDS[kind] for kind in np.unique(metrics.kind_of_rows(scores))}
    return Results(
        views=scores["views"].tolist(),
        kinds=[kind for kind in _kinds_in_order(evaluation) if kind in present],
        classifiers={
            name: {
                "conditions": conditions,
                "ranked": metrics.per_probe(scores, name)[0],
                **metrics.error_rates(scores, name),
                **metrics.mistakes(scores, name),
            }
            for name, conditions in _conditions(evaluation).items()
        },
        plan=evaluation.plan.note,
        gallery=_describe_gallery(evaluation.plan),
        metric=evaluation.metric,
        people_tested=len(np.unique(scores["subject"])),
        people_without_gallery=evaluation.not_enrolled,
        people_trained_on=evaluation.trained_on,
        built_in_model=evaluation.built_in_model,
        data=describe_data(evaluation.table),
        settings=_settings_used(evaluation),
        versions=versions(),
    )


def _settings_used(evaluation: Evaluation) -> Figures:
    settings = evaluation.settings
    plain = settings.as_plain() | {
        "protocol": evaluation.plan.protocol,
        "classifier": ",".join(evaluation.classifiers),
        "metric": evaluation.metric,
    }
    if embeddings.BLOCK in evaluation.table.blocks:  # gaitid's method had no part in them
        return plain | dict.fromkeys(settings.shaping_features()) | {"method": "embeddings"}
    return plain | {"preset": settings.preset._asdict()}
