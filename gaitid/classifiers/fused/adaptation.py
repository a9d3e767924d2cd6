"""What training on real people adds to the built-in model."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from gaitid.arrays import Floats, Ints, chunks
from gaitid.classifiers.fused.canonical_views import VIEWS, CanonicalViews, Clothing, Embeddings
from gaitid.classifiers.fused.coarse_parts import coarse_parts
from gaitid.classifiers.fused.discriminants import principal_axes
from gaitid.classifiers.fused.quantized import Quantized
from gaitid.features.information import class_means

_PEOPLE_FOR_HALF_THE_MEAN = 2.5
_PEOPLE_FOR_HALF_THE_SCORE = 14.0
_MOST_PEOPLE_FOR_CLOTHING = 30  # with more in every view, the built-in model has little say
_CHANGES = 16  # that are kept for a view
_CHANGE_REACH = 20.0  # degrees: nearby views lend their walks, with Gaussian weights
_LEAST_WEIGHT = 0.05  # views that are further off stay just as they were
_CHANGE_RIDGE = 0.7  # a change of this variance is half taken off; a person's part has about 1
_LEAST_WALKS = 60  # fewer in a view count as if the rest had not changed


def _trust(people: Ints, half: float) -> Floats:
    """From 0 to 1. It starts slowly, so that a stray walk in some view changes little there."""
    odds = np.square(people / half, dtype=np.float32)
    return odds / (1 + odds)


def _mixed(strips: Floats, shares: Floats) -> list[Floats]:
    """Weighted sums of the walks' `coarse_parts`, for `shares` of (sums, walks)."""
    sums = [
        [shares[:, rows] @ part for part in coarse_parts(strips[rows])]
        for rows in chunks(np.arange(len(strips)), 1000)
    ]
    return [np.sum(pieces, axis=0) for pieces in zip(*sums, strict=True)]


def _change_shares(model: CanonicalViews, walks: Embeddings, people: Ints) -> Floats:
    """The main ways in which one person's walks differ, as sums of (views * changes, walks)."""
    groups = np.unique([people, walks.views], axis=1, return_inverse=True)[1].ravel()
    shares = np.zeros((len(VIEWS), _CHANGES, len(people)), np.float32)
    for view, degrees in enumerate(VIEWS):
        weights = np.exp(-np.square((VIEWS[walks.views] - degrees) / _CHANGE_REACH) / 2)
        weights[weights < _LEAST_WEIGHT] = 0
        weights = np.sqrt(weights / max(weights.sum(), _LEAST_WALKS), dtype=np.float32)[:, None]
        vectors = model.side_by_side(walks.vectors, view)
        deviations = weights * (vectors - class_means(vectors, groups)[groups])
        mixes = weights * principal_axes(deviations.T, 2 * _CHANGES, seed=0)[:, :_CHANGES]
        shares[view, : mixes.shape[1]] = (mixes - class_means(mixes, groups)[groups]).T
    return shares.reshape(-1, len(people))


def _clothing(model: CanonicalViews, changes: Floats, view: int) -> Clothing:
    """Ridge regression of a walk on the changes, in the directions that the model matches by."""
    matched = model.side_by_side(changes, view)
    amounts = np.linalg.solve(matched @ matched.T + _CHANGE_RIDGE * np.eye(len(changes)), matched)
    by_part = amounts.T.reshape(len(model.axes), -1, len(changes)).astype(np.float32)
    estimator = (model.projections[view, view] @ by_part).reshape(-1, len(changes))
    return Clothing(changes.reshape(len(changes), -1), estimator)


@dataclass
class Adaptation:
    """What a handful of real people show, as features, which outlive any built-in model.

    Real cameras put everyone to one side of the simulated people, by an amount that differs from
    view to view. And real coats and bags change a walk in other ways than simulated ones do.
    """

    means: list[Floats]  # for each of `coarse_parts`, (views, features)
    people: Ints  # how many were seen in each view
    # For each part, (features, views * changes): how one person's walks of a view differ.
    changes: list[Quantized] = field(default_factory=list)

    @classmethod
    def fit(cls, model: CanonicalViews, strips: Floats, people: Ints) -> Self:
        walks = model.embed(strips)
        members = (np.arange(len(VIEWS))[:, None] == walks.views).astype(np.float32)
        means = _mixed(strips, members / members.sum(1, keepdims=True).clip(1))
        seen = np.bincount(np.unique([walks.views, people], axis=1)[0], minlength=len(VIEWS))
        fitted = cls([part.astype(np.float16) for part in means], seen)
        if seen.min() <= _MOST_PEOPLE_FOR_CLOTHING:
            changes = _mixed(strips, _change_shares(model, walks, people))
            fitted.changes = [Quantized.of(part.T) for part in changes]
        return fitted

    def applied_to(self, model: CanonicalViews) -> CanonicalViews:
        """The model, with each view's centre moved toward these people's, and their clothing."""
        shifts = model.reduce(self.means) - model.view_means
        trust = _trust(self.people, _PEOPLE_FOR_HALF_THE_MEAN)
        # Part of the shift is common to all views, so to move only a few would set them apart.
        trust *= trust.mean() / trust.max()
        adapted = replace(model, view_means=model.view_means + trust[:, None, None] * shifts)
        if self.changes:
            by_view = np.split(model.reduce([part[:].T for part in self.changes]), len(VIEWS))
            adapted.clothing = [_clothing(model, one, view) for view, one in enumerate(by_view)]
        return adapted

    @property
    def view_shares(self) -> Floats:
        """In each view, the share of a score that goes to what was learned from these people."""
        return _trust(self.people, _PEOPLE_FOR_HALF_THE_SCORE)
