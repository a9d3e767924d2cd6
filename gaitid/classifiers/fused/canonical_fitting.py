"""Fit `CanonicalViews` to many people, each of whom is seen once in each of `VIEWS`."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.linalg import cholesky, inv, solve

from gaitid.arrays import Floats, chunks
from gaitid.classifiers.fused.canonical_views import (
    VIEW_COMPONENTS,
    VIEWS,
    CanonicalViews,
    part_votes,
)
from gaitid.classifiers.fused.coarse_parts import BLOCK, CUTTINGS
from gaitid.classifiers.fused.discriminants import nearest_mean_weights, principal_axes
from gaitid.classifiers.fused.quantized import Quantized

_COMPONENTS, _DIMENSIONS = 96, 24
_SHRINKAGE = 0.03  # of the mean variance, which is added to each component's
_VIEW_REACH = 16.0  # degrees: nearby views lend their walks, with Gaussian weights
_CORRELATION_POWER = 0.65  # a direction counts by its canonical correlation, to this power
_SAME_VIEW_GAIN = 1.08  # a person's vote within a view, against that with the most alike other view
_FILMING_RIDGE = 0.1  # of each component's variance
_SCALE_POWER = 1.5  # more than 1, since real strangers in one view share their camera too


def canonical_pair(
    first: Floats, second: Floats, cross: Floats, dimensions: int
) -> tuple[Floats, Floats, Floats]:
    """From two covariances and their cross-covariance: each side's axes, and the correlations."""
    whiten_first, whiten_second = inv(cholesky(first)), inv(cholesky(second))
    left, correlations, right = np.linalg.svd(whiten_first.T @ cross @ whiten_second)
    kept = slice(dimensions)
    return whiten_first @ left[:, kept], whiten_second @ right[kept].T, correlations[kept]


def _part_projections(centred: Floats) -> Floats:
    """From (people, views, components) to (views, views, components, dimensions)."""
    people, views, size = centred.shape
    nearness = np.exp(-(np.subtract.outer(VIEWS, VIEWS) ** 2) / (2 * _VIEW_REACH**2))
    nearness /= nearness.sum(1, keepdims=True)
    flat = centred.reshape(people, -1).astype(np.float64)
    products = (flat.T @ flat / people).reshape(views, size, views, size).swapaxes(1, 2)
    covariances = np.tensordot(nearness, products[np.arange(views), np.arange(views)], 1)
    for covariance in covariances:
        covariance += _SHRINKAGE * np.trace(covariance) / size * np.eye(size)
    projections = np.empty((views, views, size, _DIMENSIONS))
    for a, b in zip(*np.tril_indices(views), strict=True):
        # What a walk shares with itself is its camera and its noise, so that is left out.
        pairs = np.outer(nearness[a], nearness[b]) * (1 - np.eye(views))
        cross = np.tensordot(pairs / pairs.sum(), products, 2)
        first, second, correlations = canonical_pair(
            covariances[a], covariances[b], cross, _DIMENSIONS
        )
        gains = correlations**_CORRELATION_POWER
        gains /= np.linalg.norm(gains)
        projections[b, a] = second * gains
        projections[a, b] = first * gains
    return projections


def _pair_scales(model: CanonicalViews, centred: Floats) -> Floats:
    """Far views agree less. Unscaled, whoever is enrolled in a probe's own view would draw it."""
    votes = np.zeros((len(VIEWS), len(VIEWS)), np.float32)
    for a, b in combinations(range(len(VIEWS)), 2):
        cosines = (model.units(centred[:, a], a, b) * model.units(centred[:, b], b, a)).sum(2)
        votes[a, b] = votes[b, a] = model.weights @ part_votes(cosines).mean(1)
    np.fill_diagonal(votes, _SAME_VIEW_GAIN * votes.max(1))
    return (votes.mean() / votes) ** _SCALE_POWER


def _filming_weights(centred: Floats, filming: Floats) -> Floats:
    """Ridge regression from (people, views, parts, components) to (people, views, traits)."""
    walks = centred.reshape(-1, centred[0, 0].size)
    traits = (filming - filming.mean((0, 1))).reshape(len(walks), -1).astype(np.float32)
    products = walks.T @ walks
    variances = np.diag(products)
    ridge = _FILMING_RIDGE * (variances + variances.mean() / 5)
    weights = solve(products + np.diag(ridge), walks.T @ traits, assume_a="pos")
    errors = (walks @ weights - traits).std(0)
    return (weights / errors).reshape(*centred.shape[2:], -1)


def fit_canonical_views(
    features: Floats, filming: Floats, weights: Sequence[float], seed: int = 0, block: str = BLOCK
) -> CanonicalViews:
    """Fit the model.

    Parameters
    ----------
    features : (people, views, features)
        The `block` of a walk in each of `VIEWS`.
    filming : (people, views, traits)
        Numbers that tell how each walk was filmed and cut out.
    weights
        How much each body part counts.
    """
    people, views, _ = features.shape
    walks, cut = features.reshape(people * views, -1), CUTTINGS[block].parts
    batches = list(chunks(np.arange(len(walks))))
    axes, reduced = [], []
    for pieces in zip(*(cut(walks[rows]) for rows in batches), strict=True):
        part = np.vstack(pieces).reshape(people, views, -1)
        centred = (part - part.mean(0)).reshape(len(walks), -1)
        axes.append(
            principal_axes(centred, _COMPONENTS + 32, seed)[:, :_COMPONENTS].astype(np.float16)
        )
        reduced.append(part @ axes[-1].astype(np.float32))
    vectors = np.stack(reduced, axis=2)  # (people, views, parts, components)
    view_means = vectors.mean(0)
    centred = vectors - view_means
    projections = [_part_projections(part) for part in np.moveaxis(centred, 2, 0)]

    view_of_walk = np.tile(np.arange(views), people)
    model = CanonicalViews(
        axes=axes,
        view_means=view_means,
        projections=Quantized.of(np.stack(projections, axis=2, dtype=np.float32)),
        view_weights=np.empty(0),
        pair_scales=np.empty(0),
        filming_weights=_filming_weights(centred, filming),
        weights=np.array(weights, np.float32) / np.float32(sum(weights)),
        block=block,
    )
    mirrored = [model.reduce(cut(walks[rows]), mirrored=True) for rows in batches]
    leading = np.vstack([*vectors, *mirrored])[..., :VIEW_COMPONENTS].reshape(2 * len(walks), -1)
    classes = np.concatenate([view_of_walk, views + view_of_walk])
    model.view_weights = nearest_mean_weights(leading, classes).astype(np.float32)
    model.pair_scales = _pair_scales(model, centred)
    return model
