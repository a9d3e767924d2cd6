"""The outer contour from head to toe, in bands of two rows.

Fathima et al. (2016) name the contour's width as a feature vector. Bands this fine keep the head
and the shins apart from the rows that a coat covers.
"""

from functools import cache

import numpy as np

from gaitid.arrays import Floats, Image
from gaitid.features.outline import find_outline
from gaitid.features.summary import fourier_fit
from gaitid.preprocessing.runs import SIZE


def contour_features(frames: Image, phase: Floats) -> Floats:
    """Each band's curves, as a mean and a first harmonic over the step, in body heights."""
    outline = find_outline(frames)
    rows = np.stack([outline.left, outline.right, outline.filled]) / SIZE
    left, right, filled = (rows[..., ::2] + rows[..., 1::2]) / 2
    # How far the middle moves forward from one band to the next: the lean of the body's axis.
    lean = -np.diff(left + right) / 2
    return fourier_fit(np.hstack([right - left, filled, lean]), phase, 1).T.ravel()


@cache
def contour_names() -> list[str]:
    tops = range(0, SIZE, 2)
    curves = [("width", tops), ("filled", tops), ("lean", tops[1:])]
    return [
        f"{curve}_y{top:02d}.{statistic}"
        for curve, rows in curves
        for top in rows
        for statistic in ("mean", "cos1", "sin1")
    ]
