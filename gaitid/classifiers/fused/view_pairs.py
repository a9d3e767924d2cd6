"""Match body part by body part, in one discriminant projection per pair of views.

It is learned from people who are not enrolled, and it estimates each walk's view for itself.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import cholesky, orthogonal_procrustes, solve_triangular

from gaitid.arrays import Floats, Ints, as_float32
from gaitid.classifiers.fused.discriminants import nearest_mean_weights, principal_axes
from gaitid.classifiers.fused.quantized import Quantized
from gaitid.features.information import class_means

_COMPONENTS, _DIMENSIONS, _VIEW_COMPONENTS = 512, 72, 24
_KEPT, _SHARED = 272, 18  # the components and the shared projections that are stored of a part
_SHRINKAGE, _BETWEEN_SHRINKAGE = 0.03, 0.5
_VIEW_REACH, _FAR_VIEW_WEIGHT = 12.6, 0.03  # degrees, and the least that any view counts
Matrices = Quantized | Floats  # models of formats 1 and 2 hold float16


def _discriminant(total: Floats, between: Floats) -> Floats:
    """Shrinkage LDA. `between` has a row per person, and `total` is the whole scatter matrix."""
    within = total - between.T @ between
    floor = _SHRINKAGE * np.trace(within) + 1e-4 * np.trace(total) + 1e-12
    within[np.diag_indices_from(within)] += floor / len(within)
    root = cholesky(within, lower=True, check_finite=False)
    people = solve_triangular(root, between.T, lower=True, check_finite=False)
    if people.shape[1] > len(people):
        variances, axes = np.linalg.eigh(people @ people.T)
        axes *= np.sqrt(variances.clip(0))
    else:
        variances, turn = np.linalg.eigh(people.T @ people)
        axes = people @ turn
    # Halfway between counting all directions alike and counting them by how far people spread.
    axes = (axes / np.sqrt(variances.clip(0) + _BETWEEN_SHRINKAGE * variances.mean() + 1e-12))[
        :, -_DIMENSIONS:
    ]
    return solve_triangular(root, axes, lower=True, trans="T", check_finite=False)


def _fit_pairs(reduced: Floats, people: Ints, views: Ints, closeness: Floats) -> Floats:
    """A projection for each pair of views (a, b <= a), with the views near them weighed in."""
    count, size = len(closeness), reduced.shape[1]
    scatters = np.stack([reduced[views == v].T @ reduced[views == v] for v in range(count)])
    sums, walks = (
        np.zeros((count, people.max() + 1, size), np.float32),
        np.zeros((count, people.max() + 1), np.float32),
    )
    np.add.at(sums, (views, people), reduced)
    np.add.at(walks, (views, people), 1)
    projections = []
    for a, b in zip(*np.tril_indices(count), strict=True):
        weights = (np.maximum(closeness[a], closeness[b]) + _FAR_VIEW_WEIGHT).astype(np.float32)
        between = np.tensordot(weights, sums, 1) / np.sqrt(weights @ walks)[:, None]
        projection = _discriminant(np.tensordot(weights, scatters, 1), between)
        # Scaled so that the typical person lies at a distance of one from the centre.
        typical = np.linalg.norm(between @ projection) / np.sqrt((weights @ walks).sum())
        projections.append(projection / max(typical, 1e-4 * np.abs(projection).max(), 1e-30))
    return np.array(projections, np.float32)


def _fit_part(
    part: Floats, people: Ints, views: Ints, closeness: Floats, seed: int
) -> tuple[Floats, Floats]:
    """A body part's axes, and its projection for each pair of views.

    The leading principal axes stay, since the view is estimated from them. The others give way to
    the mixes of them that the projections use most, which loses less than dropping the faintest.
    """
    centred = part - class_means(part, views)[views]
    axes = principal_axes(centred, _COMPONENTS, seed)
    reduced = centred @ axes
    projections = _fit_pairs(reduced, people, views, closeness)
    if axes.shape[1] <= _KEPT:
        return axes, projections
    first, rest = slice(_VIEW_COMPONENTS), slice(_VIEW_COMPONENTS, None)
    spreads = reduced[:, rest].std(0)[:, None] + 1e-6
    effects = spreads * projections[:, rest]
    stacked = np.hstack(list(effects))
    mixes = np.linalg.eigh(stacked @ stacked.T)[1][:, _VIEW_COMPONENTS - _KEPT :]
    # In this unit the new components are about as large as the old, and are rounded as finely.
    unit = float(np.median(spreads))
    axes = np.hstack([axes[:, first], axes[:, rest] @ (mixes * unit / spreads)])
    projections = np.concatenate([projections[:, first], mixes.T @ effects / unit], axis=1)
    return axes, projections


def shared_projections(projections: Floats, count: int) -> tuple[Floats, Floats]:
    """A few projections, and for each pair of views the mix of them that comes nearest to its own.

    Turning a projection changes no cosine. Turned alike, those of nearby pairs differ little.
    """
    usual = projections[len(projections) // 2]
    for _ in range(2):
        projections = np.array([one @ orthogonal_procrustes(one, usual)[0] for one in projections])
        usual = projections.mean(0)
    flat = projections.reshape(len(projections), -1)
    mixes = np.linalg.eigh(flat @ flat.T)[1][:, -count:]
    return np.tensordot(mixes.T, projections, 1), mixes


@dataclass
class ViewPairs:
    """Each list has an entry per body part."""

    axes: list[Matrices]  # (features, components)
    view_means: list[Floats]  # (views, components)
    projections: list[Matrices]  # (shared projections, components, dimensions)
    view_weights: Floats  # a linear estimator of the view; the last row is its bias
    closeness: Floats  # (views, views)
    # (pairs of views, shared projections). Formats 1 and 2 have none, but a projection per pair.
    mixes: list[Floats] = field(default_factory=list)
    # Parts with one projection for all views: those of a network, in a model of format 2.
    view_free: list[int] = field(default_factory=list)

    @classmethod
    def fit(
        cls,
        parts: Sequence[Floats],
        people: Ints,
        views: Ints,
        degrees: Floats,
        seed: int,
        tick: Callable[[int], None],
    ) -> Self:
        """`degrees` gives each view's angle, or NaN if it has none. `tick` is told of progress."""
        closeness = np.nan_to_num(
            np.exp(-(np.subtract.outer(degrees, degrees) ** 2) / (2 * _VIEW_REACH**2))
        )
        np.fill_diagonal(closeness, 1)
        model = cls([], [], [], np.empty(0), closeness)
        leading = []
        for number, stored in enumerate(parts):
            part = as_float32(stored)
            axes, projections = _fit_part(part, people, views, closeness, seed)
            model.axes.append(Quantized.of(axes))
            shared, mixes = shared_projections(projections, _SHARED)
            model.projections.append(Quantized.of(shared))
            model.mixes.append(mixes)
            reduced = part @ model.axes[-1][:]
            model.view_means.append(class_means(reduced, views))
            leading.append(reduced[:, :_VIEW_COMPONENTS])
            tick(number + 1)
        model.view_weights = nearest_mean_weights(np.hstack(leading), views)
        return model

    def projection(self, part: int, a: int, b: int) -> Floats:
        pair = 0 if part in self.view_free else max(a, b) * (max(a, b) + 1) // 2 + min(a, b)
        if self.mixes:
            return np.tensordot(self.mixes[part][pair], self._shared[part], 1)
        return np.asarray(self.projections[part][pair], np.float32)

    @cached_property
    def _shared(self) -> list[Floats]:
        return [projections[:] for projections in self.projections]

    @cached_property
    def _axes(self) -> list[Floats]:
        return [np.asarray(axes[:], np.float32) for axes in self.axes]

    def components(self, parts: Sequence[Floats]) -> Floats:
        """As (walks, components), part after part."""
        return np.hstack([part @ axes for part, axes in zip(parts, self._axes, strict=True)])

    def about_views(self, components: Floats) -> tuple[list[Floats], Ints]:
        """Estimate each walk's view, and give each part's components less that view's mean."""
        ends = np.cumsum([means.shape[1] for means in self.view_means])
        parts = np.split(as_float32(components), ends[:-1], axis=1)
        leading = np.hstack([part[:, :_VIEW_COMPONENTS] for part in parts])
        views = (leading @ self.view_weights[:-1] + self.view_weights[-1]).argmax(1)
        for part, means in zip(parts, self.view_means, strict=True):
            part -= means[views]
        return parts, views
