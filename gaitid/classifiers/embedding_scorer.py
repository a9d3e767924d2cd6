"""Match vectors as they come: by plain distances, or by a classifier of the user's choice."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gaitid.arrays import Floats, Ints, Names
from gaitid.classifiers.registry import CLASSIFIERS, FittedClassifier
from gaitid.errors import GaitError
from gaitid.features.blocks import Blocks

_TINY = np.finfo(np.float32).tiny


class EmbeddingScorer:
    """A `Scorer` that fits no selection, scaling or projection.

    Vectors are (walks, D), or (walks, D, parts), where the distance is the mean over the parts.
    `classifiers` gives for each name a scikit-learn estimator, or None for gaitid's own of that
    name. `knn` takes each person's nearest walk; the others see all parts side by side.
    """

    def __init__(
        self, blocks: Blocks, subjects: Names, metric: str, classifiers: Mapping[str, Any]
    ) -> None:
        self.people, people = np.unique(subjects, return_inverse=True)
        self.metric = metric
        order = np.argsort(people, kind="stable")
        vectors, people = _vectors(blocks)[order], people[order]
        # Person n has the columns bounds[n]:bounds[n + 1] of `walk_scores`.
        self.bounds: Ints = np.searchsorted(people, np.arange(len(self.people) + 1))
        self._centre = vectors.mean(0)  # subtracted, so that float32 keeps small distances
        self._gallery = self._by_part(vectors, is_gallery=True)
        self.nearest = [
            n for n, given in classifiers.items() if given is None and CLASSIFIERS[n].nearest
        ]
        self._fitted = {
            name: _fit(name, estimator, self._flat(vectors), people)
            for name, estimator in classifiers.items()
            if name not in self.nearest
        }

    def _flat(self, vectors: Floats) -> Floats:
        if self.metric == "cosine":
            vectors = _unit_length(vectors)
        return vectors.reshape(len(vectors), -1).astype(np.float64)

    def _by_part(self, vectors: Floats, is_gallery: bool) -> Floats:
        """(parts, walks, columns), such that a probe's row times a gallery's gives their distance.

        For the Euclidean one it gives the square: |x - y|^2 = -2 x.y + |x|^2 * 1 + 1 * |y|^2.
        """
        if self.metric == "cosine":
            return np.ascontiguousarray(_unit_length(vectors).transpose(2, 0, 1))
        parts = (vectors - self._centre).transpose(2, 0, 1)
        squares = np.square(parts).sum(axis=2, keepdims=True)
        ones = np.ones_like(squares)
        columns = [-2 * parts, ones, squares] if is_gallery else [parts, squares, ones]
        return np.ascontiguousarray(np.concatenate(columns, axis=2))

    def walk_scores(self, blocks: Blocks) -> Floats:
        """(probes, gallery walks): the cosine similarity, or minus the Euclidean distance."""
        probes = self._by_part(_vectors(blocks), is_gallery=False)
        total = None
        for probe_part, gallery_part in zip(probes, self._gallery, strict=True):
            values = probe_part @ gallery_part.T
            if self.metric != "cosine":  # rounding can leave a square just below 0
                np.sqrt(np.abs(values, out=values), out=values)
            total = values if total is None else np.add(total, values, out=total)
        assert total is not None
        total *= (1 if self.metric == "cosine" else -1) / len(probes)
        return total

    def classifier_scores(
        self, blocks: Blocks, walk_scores: Floats | None = None
    ) -> dict[str, Floats]:
        """For each classifier, (probes, people). `walk_scores` saves working them out again."""
        scores = {}
        for name in self.nearest:
            scores[name] = self.walk_scores(blocks) if walk_scores is None else walk_scores
            if self.bounds[-1] > len(self.people):
                scores[name] = np.maximum.reduceat(scores[name], self.bounds[:-1], axis=1)
        for name, fitted in self._fitted.items():
            vectors = self._flat(_vectors(blocks))
            scores[name] = _scores(fitted, vectors, len(self.people))
            if (
                scores[name].shape != (len(vectors), len(self.people))
                or np.isnan(scores[name]).any()
            ):
                raise GaitError(f"the classifier {name} must give a number for each person")
        return scores


def _vectors(blocks: Blocks) -> Floats:
    """All blocks side by side, as (walks, D, parts)."""
    return np.concatenate([np.atleast_3d(b) for b in blocks.values()], axis=1, dtype=np.float32)


def _unit_length(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(_TINY)


def _fit(name: str, estimator: Any, vectors: Floats, people: Ints) -> Any:
    if not people.any():  # one person leaves no choice
        return None
    if estimator is None:
        return FittedClassifier(name, vectors, people, projected=False)
    from sklearn.base import clone

    return clone(estimator).fit(vectors, people)


def _scores(fitted: Any, vectors: Floats, people: int) -> Floats:
    if fitted is None:
        return np.zeros((len(vectors), 1))
    for method in ("scores", "decision_function", "predict_proba"):
        if hasattr(fitted, method):
            scores = np.asarray(getattr(fitted, method)(vectors))
            # Between two people, scikit-learn gives the second one's score alone.
            return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    return (fitted.predict(vectors)[:, None] == np.arange(people)).astype(float)
