"""Turn per-frame curves into a few numbers that do not depend on where the walk starts."""

import numpy as np

from gaitid.arrays import Floats


def waves(phase: Floats, harmonics: int) -> Floats:
    """The columns cos 1, sin 1, cos 2, sin 2, ... of each phase."""
    turns = phase[:, None] * np.arange(1, harmonics + 1)
    return np.exp(1j * turns).view(float)  # the real and imaginary parts alternate


def fourier_fit(curves: Floats, phase: Floats, harmonics: int) -> Floats:
    """Fit (frames, curves) over the step. Row 0 is the mean, the rest weigh `waves`.

    Least squares lets a walk end in mid-step; a light penalty keeps very short walks finite.
    """
    design = np.column_stack([np.ones(len(phase)), waves(phase, harmonics)])
    penalty = np.diag([0.0] + [0.5] * 2 * harmonics)
    return np.linalg.solve(design.T @ design + penalty, design.T @ curves)


def bridge(curve: Floats) -> Floats:
    """Fill the frames where a part was not seen, which are NaN, from those where it was."""
    seen = np.flatnonzero(~np.isnan(curve))
    if not len(seen):
        return np.zeros(len(curve))
    return np.interp(np.arange(len(curve)), seen, curve[seen])
