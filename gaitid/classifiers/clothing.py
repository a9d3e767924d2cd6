"""A space in which clothes count for little, learned from painted copies of the gallery's walks.

`X` is (walks, features), and `copies` is (walks, outfits, features).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gaitid.arrays import Floats, Ints
from gaitid.features.information import class_means

# Chosen on CASIA-B's people 001-074.
_OUTFIT_WEIGHT = 1.0  # of the change that an outfit makes, against that between a person's walks
_SHRINKAGE = 0.2  # of the mean variance
_SATURATION = 1.5  # root mean squares: a larger value counts hardly more
_DIMENSIONS = 100
_LIFT = 0.25  # of the walks' typical length


def nuisance(X: Floats, copies: Floats, people: Ints) -> Floats:
    """Rows N of what does not tell people apart, such that N'N is its covariance.

    That is the scatter of each person's walks, plus that of the changes that outfits make.
    """
    within = X - class_means(X, people)[people]
    changes = (copies - X[:, None]).reshape(-1, X.shape[1])
    return np.vstack(
        [within / len(within) ** 0.5, changes * (_OUTFIT_WEIGHT / len(changes)) ** 0.5]
    )


def _principal_axes(rows: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues of rows'rows that are not zero, largest first, and their axes as columns."""
    wide = rows.shape[0] < rows.shape[1]
    values, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    kept = np.flatnonzero(values > 1e-6 * values[-1])[::-1]
    values, vectors = values[kept], vectors[:, kept]
    return values, rows.T @ (vectors / np.sqrt(values)) if wide else vectors


@dataclass
class ClothingSpace:
    """Whiten by the nuisance, limit each feature's say, and keep the widest directions."""

    centre: Floats
    axes: Floats  # (features, axes) of the nuisance
    damping: Floats  # the share of each axis that is taken out
    saturation: float = 1.0
    widest: Floats | None = None
    lift: float = 1.0

    @classmethod
    def fit(cls, X: Floats, copies: Floats, people: Ints) -> Self:
        variances, axes = _principal_axes(nuisance(X, copies, people))
        # (S + ridge I)^(-1/2), up to a factor. This root leaves each feature in its place.
        ridge = _SHRINKAGE * variances.sum() / X.shape[1]
        space = cls(X.mean(0), axes, 1 - np.sqrt(ridge / (variances + ridge)))
        space.saturation = _SATURATION * float(np.sqrt(np.mean(space._whitened(X) ** 2))) or 1.0
        limited = space._limited(X)
        space.widest = _principal_axes(limited)[1][:, :_DIMENSIONS]
        space.lift = _LIFT * float(np.linalg.norm(limited @ space.widest) / len(X) ** 0.5) or 1.0
        return space

    def _whitened(self, X: Floats) -> Floats:
        centred = X - self.centre
        return centred - (centred @ self.axes * self.damping) @ self.axes.T

    def _limited(self, X: Floats) -> Floats:
        """Real clothes differ from painted ones, and must not outvote the rest where they do."""
        return np.tanh(self._whitened(X) / self.saturation)

    def transform(self, X: Floats) -> Floats:
        """Rows of unit length. An extra coordinate keeps walks near the centre apart."""
        lifted = np.column_stack([self._limited(X) @ self.widest, np.full(len(X), self.lift)])
        return lifted / np.linalg.norm(lifted, axis=1, keepdims=True)
