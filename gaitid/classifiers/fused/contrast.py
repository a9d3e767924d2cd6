"""Sharpen scores by how the enrolled people resemble one another.

Across views, a person of common build draws the probes of everyone who is like them. Ridge
regression on the gallery takes from each score what the look-alikes explain as well.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import inv

from gaitid.arrays import Bools, Floats

_RIDGE, _RIDGE_PER_PERSON = 2.0, 0.04


@dataclass(repr=False)
class Contrast:
    """The inverse of the people's similarities, with a ridge on their diagonal."""

    inverse: Floats  # (people, people)
    ridge: float
    gain: float  # keeps a person's own score at its level

    @classmethod
    def fit(cls, similarities: Floats, trust: float = 1.0) -> Self:
        """`similarities` is (people, people). With less `trust` in them, it changes less."""
        ridge = (_RIDGE + _RIDGE_PER_PERSON * len(similarities)) / trust
        inverse = _ridge_inverse(similarities, ridge)
        contrasted = float(np.einsum("ij,ij->i", similarities, inverse).sum())
        return cls(inverse, ridge, (float(np.trace(similarities)) + 1e-6) / (contrasted + 1e-6))

    def updated(self, kept: Bools, similarities: Floats) -> Self:
        """`similarities` is (new people, kept and new people). Both steps are block inversions."""
        inverse = self.inverse
        if not kept.all():
            across = inverse[np.ix_(kept, ~kept)]
            gone = np.linalg.solve(inverse[np.ix_(~kept, ~kept)], across.T)
            inverse = inverse[np.ix_(kept, kept)] - across @ gone
        to_old, to_new = np.split(similarities, [len(inverse)], axis=1)
        explained = to_old @ inverse
        corner = _ridge_inverse(to_new - explained @ to_old.T, self.ridge)
        edge = -corner @ explained
        grown = np.block([[inverse - explained.T @ edge, edge.T], [edge, corner]])
        return replace(self, inverse=grown)

    def apply(self, scores: Floats) -> Floats:
        return self.gain * (scores @ self.inverse)


def _ridge_inverse(similarities: Floats, ridge: float) -> Floats:
    # All in one array, which is 0.4 GB for 10,000 people. numpy's inverse would take eight.
    matrix = np.add(similarities, similarities.T, dtype=np.float32, order="F")
    matrix /= 2
    matrix[np.diag_indices(len(matrix))] += ridge
    return inv(matrix, overwrite_a=True, check_finite=False)
