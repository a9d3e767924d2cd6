"""Sharpen scores by how the enrolled people resemble one another.

Across views, a person of common build draws the probes of everyone who is like them. Ridge
regression on the gallery takes from each score what the look-alikes explain as well.
"""

import numpy as np

from gaitid.arrays import Floats

_RIDGE, _RIDGE_PER_PERSON = 2.0, 0.04


def contrast_matrix(likeness: Floats) -> Floats:
    """`likeness` is (people, people). Scores times the result keep a person's own level."""
    likeness = (likeness + likeness.T).astype(np.float32) / 2
    ridge = _RIDGE + _RIDGE_PER_PERSON * len(likeness)
    inverse = np.linalg.inv(likeness + ridge * np.eye(len(likeness), dtype=np.float32))
    return inverse * float((np.trace(likeness) + 1e-6) / (np.vdot(likeness, inverse) + 1e-6))
