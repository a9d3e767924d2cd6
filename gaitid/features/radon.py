"""The Radon transform of sparse masks, and the angle of the line at its peak.

Angles are degrees from straight down, positive where the lower end lies to the left: forward,
for a person who faces left. The transform at an angle sums the mask along lines at that angle.
"""

import numpy as np
from numpy.typing import ArrayLike

from gaitid.arrays import Bools, Floats, compiled
from gaitid.preprocessing.checks import require_array

_MIN_LINES = 96  # holds the diagonal of a 64x64 image
_MIN_POINTS = 3  # fewer show no line
_ANGLE_STEP = 5.0  # degrees
_COARSE_STRIDE = 3  # the search tries every third angle first
_NEIGHBOUR_WEIGHT = 0.6  # a skeleton wavers by a pixel, so the lines on each side count too
_PLATEAU = 0.93  # of the peak


@compiled
def _project(ys: Floats, xs: Floats, cos: float, sin: float, profile: Floats) -> None:
    """Share each point between the two nearest lines. Coordinates are from the middle line."""
    for i in range(len(ys)):
        place = xs[i] * cos + ys[i] * sin + len(profile) // 2
        line = int(place)
        profile[line] += line + 1 - place
        profile[line + 1] += place - line


def radon(mask: ArrayLike, degrees: ArrayLike) -> Floats:
    """Count a mask's pixels along parallel lines, at each angle (Fathima et al. 2016, eq. 8).

    Parameters
    ----------
    mask : (height, width) array
        Pixels that are not zero count as one.
    degrees : (angles,) array
        The lines' angles from straight down, positive where the lower end lies to the left.

    Returns
    -------
    (lines, angles) array
        Lines are a pixel apart, and line `lines // 2` runs through the middle pixel. A mask of
        up to 64x64 has 96 lines, and a larger one as many as its diagonal needs.

    Examples
    --------
    >>> radon(np.eye(9), [-45, 0]).max(0).round().tolist()
    [9.0, 1.0]
    """
    pixels = require_array("mask", mask, (2,), "(height, width)")
    angles = require_array("degrees", degrees, (0, 1), "(angles,)").astype(float).ravel()
    middle = np.array(pixels.shape) // 2
    lines = max(2 * int(np.hypot(*middle)) + 6, _MIN_LINES)
    ys, xs = np.ascontiguousarray((np.argwhere(pixels) - middle).T, float)
    result = np.zeros((len(angles), lines))
    for profile, angle in zip(result, np.radians(angles), strict=True):
        _project(ys, xs, np.cos(angle), np.sin(angle), profile)
    return result.T


@compiled
def _find_points(mask: Bools, ys: Floats, xs: Floats) -> int:
    """Write the places of a mask's pixels into `ys` and `xs`, and return their count."""
    count = 0
    for y in range(len(mask)):
        words = mask[y].view(np.uint64)  # skips eight blank pixels at a time
        for word in range(len(words)):
            if words[word]:
                for x in range(8 * word, 8 * word + 8):
                    ys[count], xs[count] = y, x
                    count += mask[y, x]
    return count


@compiled
def _fullest_line(ys: Floats, xs: Floats, cos: float, sin: float, profile: Floats) -> float:
    """The transform's highest value at one angle. `profile` is scratch, and is left at zero."""
    _project(ys, xs, cos, sin, profile)
    peak = 0.0
    for line in range(1, len(profile) - 1):
        beside = profile[line - 1] + profile[line + 1]
        peak = max(peak, profile[line] + _NEIGHBOUR_WEIGHT * beside)
    profile[:] = 0
    return peak


@compiled
def _middle_of_plateau(peaks: Floats, degrees: Floats) -> float:
    """A short line gives a flat peak, whose middle is steadier than its highest point."""
    total, moment, floor = 0.0, 0.0, _PLATEAU * peaks.max()
    for a in range(len(peaks)):
        total += max(peaks[a] - floor, 0)
        moment += max(peaks[a] - floor, 0) * degrees[a]
    return moment / total


@compiled
def _peak_angles(masks: Bools, degrees: Floats) -> Floats:
    result = np.full(len(masks), np.nan)
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    all_ys, all_xs = np.empty(masks[0].size), np.empty(masks[0].size)
    scratch, peaks = np.zeros(2 * _MIN_LINES), np.empty(len(degrees))
    for frame in range(len(masks)):
        count = _find_points(masks[frame], all_ys, all_xs)
        if count < _MIN_POINTS:
            continue
        ys, xs = all_ys[:count], all_xs[:count]
        ys -= ys.mean()
        xs -= xs.mean()
        profile = scratch[: 2 * (int(np.sqrt((ys * ys + xs * xs).max())) + 3)]
        peaks[:] = 0
        for a in range(0, len(degrees), _COARSE_STRIDE):
            peaks[a] = _fullest_line(ys, xs, cos[a], sin[a], profile)
        near = _around_best(peaks)
        for a in range(near.start, near.stop):
            if a % _COARSE_STRIDE:
                peaks[a] = _fullest_line(ys, xs, cos[a], sin[a], profile)
        near = _around_best(peaks)
        result[frame] = _middle_of_plateau(peaks[near], degrees[near])
    return result


@compiled
def _around_best(peaks: Floats) -> slice:
    best = int(np.argmax(peaks))
    return slice(max(best - _COARSE_STRIDE + 1, 0), min(best + _COARSE_STRIDE, len(peaks)))


def peak_angles(masks: Bools, limit: float = 75) -> Floats:
    """The angle at each Radon peak, within `limit` degrees, for masks of (frames, rows, 64).

    Too few pixels give NaN.
    """
    return _peak_angles(np.ascontiguousarray(masks), np.arange(-limit, limit + 1, _ANGLE_STEP))
