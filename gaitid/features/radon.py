"""The Radon transform of sparse masks, and the angle of the line at its peak.

Angles are degrees from straight down, positive where the lower end lies to the left: forward,
for a person who faces left. The transform at an angle sums the mask along lines at that angle.
"""

import numpy as np

from gaitid.arrays import Bools, Floats, compiled

_BINS = 96  # holds the diagonal of a 64x64 image


@compiled
def _project(ys: Floats, xs: Floats, cos: float, sin: float, profile: Floats) -> None:
    """Share each point between the two nearest lines. Coordinates are from the middle line."""
    for i in range(len(ys)):
        place = xs[i] * cos + ys[i] * sin + len(profile) // 2
        line = int(place)
        profile[line] += line + 1 - place
        profile[line + 1] += place - line


def radon(mask: Bools, degrees: Floats) -> Floats:
    """The transform, of shape (96, angles). Line 48 runs through the middle pixel."""
    ys, xs = (np.argwhere(mask) - np.array(mask.shape) // 2).T.astype(float)
    result = np.zeros((len(degrees), _BINS))
    for profile, angle in zip(result, np.radians(degrees), strict=True):
        _project(ys, xs, np.cos(angle), np.sin(angle), profile)
    return result.T


@compiled
def _peak_angles(masks: Bools, degrees: Floats, stride: int) -> Floats:
    result = np.full(len(masks), np.nan)
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    ys, xs = np.empty(masks[0].size), np.empty(masks[0].size)
    profile, peaks = np.zeros(2 * _BINS), np.empty(len(degrees))
    for frame in range(len(masks)):
        count = 0
        for y in range(masks.shape[1]):
            words = masks[frame, y].view(np.uint64)
            for word in range(len(words)):
                for x in range(8 * word, 8 * word + (8 if words[word] else 0)):
                    ys[count], xs[count] = y, x
                    count += masks[frame, y, x]
        if count < 3:
            continue
        y_, x_ = ys[:count], xs[:count]
        y_ -= y_.mean()
        x_ -= x_.mean()
        reach = int(np.sqrt((y_ * y_ + x_ * x_).max())) + 3
        lines = profile[: 2 * reach]
        peaks[:] = 0
        # Every `stride`-th angle first, then all angles around the best of those.
        first, last, step = 0, len(degrees), stride
        for _ in range(2):
            for a in range(first, last, step):
                _project(y_, x_, cos[a], sin[a], lines)
                peak = 0.0
                for line in range(1, len(lines) - 1):
                    # A skeleton wavers by a pixel, so the peak is taken over a soft line.
                    peak = max(peak, lines[line] + 0.6 * (lines[line - 1] + lines[line + 1]))
                lines[:] = 0
                peaks[a] = peak
            best = int(np.argmax(peaks))
            first, last, step = max(best - stride + 1, 0), min(best + stride, len(degrees)), 1
        # Short lines give a flat peak, whose middle is the steadier estimate.
        total, moment, floor = 0.0, 0.0, 0.93 * peaks.max()
        for a in range(first, last):
            total += max(peaks[a] - floor, 0)
            moment += max(peaks[a] - floor, 0) * degrees[a]
        result[frame] = moment / total
    return result


def peak_angles(masks: Bools, limit: float = 75) -> Floats:
    """The angle at each Radon peak, for masks of (frames, rows, 64). Too few pixels give NaN."""
    return _peak_angles(np.ascontiguousarray(masks), np.arange(-limit, limit + 1, 5.0), 3)
