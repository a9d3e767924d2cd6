"""A small space in which one person's walks vary equally in every direction."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from gaitid.arrays import Floats
from gaitid.classifiers.base import typical_square
from gaitid.features.information import class_means
from gaitid.features.validation import probe_data, training_data
from gaitid.preprocessing.checks import require_count, require_number


class Whitener(TransformerMixin, BaseEstimator):
    """Whiten by the shrunk within-person scatter, keep the widest `dimensions`, and scale to one.

    It works with one walk a person too, where it is a plain principal component analysis.

    Parameters
    ----------
    dimensions : int
        How many directions to keep.
    shrinkage : float
        The scatter is Sw + shrinkage * mean variance * I, where Sw is that within people.
    """

    def __init__(self, dimensions: int = 60, shrinkage: float = 1.0) -> None:
        self.dimensions = dimensions
        self.shrinkage = shrinkage

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from X, (walks, features), and y, each walk's person."""
        require_count("dimensions", self.dimensions)
        require_number("shrinkage", self.shrinkage, 0)
        X, _, labels = training_data(self, X, y)
        self.centre_ = X.mean(0)
        span = np.linalg.svd(X - self.centre_, full_matrices=False)[2].T
        reduced = (X - self.centre_) @ span
        within = reduced - class_means(reduced, labels)[labels]
        variances, axes = np.linalg.eigh(within.T @ within / len(X))
        floor = self.shrinkage * variances.mean() + 1e-6 * typical_square(X)
        whitening = axes / np.sqrt(variances.clip(0) + floor)
        widest = np.linalg.svd(reduced @ whitening, full_matrices=False)[2][: self.dimensions].T
        self.projection_ = span @ whitening @ widest
        self.radius_ = np.sqrt(typical_square(X @ self.projection_))
        return self

    def transform(self, X: Any) -> Floats:
        """Give rows of unit length, with up to `dimensions + 1` columns."""
        X = probe_data(self, X)
        # The extra coordinate keeps walks near the centre apart when all get one length.
        lifted = np.column_stack(
            [(X - self.centre_) @ self.projection_, np.full(len(X), self.radius_ / 4)]
        )
        return lifted / np.linalg.norm(lifted, axis=1, keepdims=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
