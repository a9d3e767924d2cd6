"""Linear algebra that both kinds of model are fitted with."""

import numpy as np

from gaitid.arrays import Floats, Ints
from gaitid.features.information import class_means

_DIAGONAL_SHRINKAGE = 0.1


def principal_axes(centred: Floats, count: int, seed: int) -> Floats:
    """The widest directions as columns, by two rounds of randomised subspace iteration.

    This is Halko, Martinsson and Tropp's (2011), without scikit-learn's costly factorisations.
    """
    size = min(count, *centred.shape)
    axes = np.random.default_rng(seed).standard_normal((centred.shape[1], size), np.float32)
    for _ in range(2):
        spread = (centred.T @ (centred @ axes)).astype(np.float64)
        variances, rotation = np.linalg.eigh(spread.T @ spread)
        lengths = np.sqrt(variances.clip(1e-13 * variances[-1] + 1e-30))
        axes = (spread @ (rotation / lengths)).astype(np.float32)
    return axes[:, ::-1]


def nearest_mean_weights(vectors: Floats, classes: Ints) -> Floats:
    """Linear discriminant analysis: `x @ weights[:-1] + weights[-1]` is each class's log odds."""
    vectors = vectors.astype(np.float64)
    means = class_means(vectors, classes)
    deviations = vectors - means[classes]
    within = deviations.T @ deviations
    within += np.diag(_DIAGONAL_SHRINKAGE * np.diag(within) + 1e-9)
    weights = np.linalg.solve(within / len(vectors), means.T)
    return np.vstack([weights, -(means.T * weights).sum(0) / 2])
