"""Sharpen scores by how the enrolled people resemble one another.

Across views, a person of common build draws the probes of everyone who is like them. Ridge
regression on the gallery takes from each score what the look-alikes explain as well.
"""

import numpy as np
from scipy.linalg import inv

from gaitid.arrays import Floats

_RIDGE, _RIDGE_PER_PERSON = 2.0, 0.04


def contrast_matrix(similarities: Floats) -> Floats:
    """`similarities` is (people, people). Scores times the result keep a person's own level."""
    people, self_similarity = len(similarities), float(np.trace(similarities))
    ridge = _RIDGE + _RIDGE_PER_PERSON * people
    # All in one array, which is 0.4 GB for 10,000 people. numpy's inverse would take eight.
    matrix = np.add(similarities, similarities.T, dtype=np.float32, order="F")
    matrix /= 2
    matrix[np.diag_indices(people)] += ridge
    inverse = inv(matrix, overwrite_a=True, check_finite=False)
    inverse *= (self_similarity + 1e-6) / (
        float(np.einsum("ij,ij->i", similarities, inverse).sum()) + 1e-6
    )
    return inverse
