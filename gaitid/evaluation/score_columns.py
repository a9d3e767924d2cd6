"""What is kept of the scores: all of them would not fit in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gaitid.arrays import Floats, Ints
from gaitid.evaluation.ranking import best_candidates, ranks_of, retrieval

_HISTOGRAM_LEVELS = np.union1d(np.linspace(0, 1, 2001), 1 - np.geomspace(1e-6, 1e-2, 200))
Columns = dict[str, Any]


def rank_people(scores: Floats, people: Ints, columns: Ints) -> Columns:
    """Keep what the figures need of (probes, people). `columns` are the right ones, or -1."""
    top, top_scores = best_candidates(scores)
    return {
        "top": np.where(top < 0, -1, people[top]).astype(np.int32),
        "top_scores": top_scores,
        "rank": ranks_of(scores, columns),
        "own_score": np.where(columns < 0, 0, scores[np.arange(len(scores)), columns]),
        "rival_score": np.where(top[:, 0] == columns, top_scores[:, 1], top_scores[:, 0]),
    }


def rank_walks(scores: Floats, bounds: Ints, columns: Ints) -> Columns:
    starts, ends = bounds[columns], np.where(columns < 0, bounds[columns], bounds[columns + 1])
    names = ("walk_rank", "average_precision", "inverse_negative_penalty")
    return dict(zip(names, retrieval(scores, starts, ends), strict=True))


def sample_impostors(scores: Floats, columns: Ints, share: float, seed: Sequence[int]) -> Floats:
    """Each row's scores against the wrong people: all of them, or a random share."""
    people = scores.shape[1]
    steps = np.arange(1, people)[None]
    if share < 1 and people > 1:
        size = len(scores), int(np.ceil(share * (people - 1)))
        steps = np.random.default_rng(seed).integers(1, people, size)
    return np.take_along_axis(scores, (columns[:, None] + steps) % people, axis=1).ravel()


def histograms(true_scores: Floats, impostor_scores: Floats) -> Columns:
    """Count both kinds in bins that follow their quantiles, and so are fine where it matters."""
    kinds = {"own": np.sort(true_scores), "impostor": np.sort(impostor_scores)}
    quantiles = [
        values[(_HISTOGRAM_LEVELS * (len(values) - 1)).astype(int)]
        for values in kinds.values()
        if len(values)
    ]
    edges = np.unique(np.concatenate(quantiles or [[0.0]]))
    edges = np.append(edges, np.nextafter(edges[-1], np.inf))
    counts = {f"{kind}_histogram": np.diff(np.searchsorted(v, edges)) for kind, v in kinds.items()}
    return counts | {"histogram_edges": edges}
