"""The generalised symmetry map of Guo and Nixon (2007), after Reisfeld and Hayfron-Acquah.

Each pair of edge points (i, j), at distance d along a line at angle alpha, adds to its midpoint

    exp(-(d - mu)^2 / (2 sigma^2)) * (1 - cos(theta_i + theta_j - 2 alpha))
        * (1 - cos(theta_i - theta_j)) * log(1 + M_i) * log(1 + M_j)

where M and theta are the Sobel magnitude and direction. Edge points are the body's outline pixels.
"""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from gaitid.arrays import Floats, Image, Ints, compiled
from gaitid.preprocessing.checks import require_clean_frames, require_number
from gaitid.preprocessing.runs import BODY_LEVEL, SIZE

MU, SIGMA = 10.0, 8.0  # pixels
_REACH = 3  # sigmas past mu, where the distance weight is 1%
_BLUR = 0.7  # pixels
# A point's place is y * _STRIDE + x. Then the difference of two places names their offset, and
# their sum names their midpoint on a grid of half pixels.
_STRIDE = 2 * SIZE
_LANES = np.uint64(8)  # numbers in one step of vector code


@lru_cache(8)
def _pair_table(mu: float, sigma: float) -> Floats:
    """For each offset between places: the distance weight, over the squared distance."""
    distance = np.hypot(*np.mgrid[0:SIZE, -SIZE:SIZE])
    weight = np.exp(-((distance - mu) ** 2) / (2 * sigma**2)) * (distance <= mu + _REACH * sigma)
    return (weight / distance.clip(1) ** 2).ravel().astype(np.float32)


@compiled
def _find_edge_points(padded: Ints, places: Ints, points: Floats, row_ends: Ints) -> None:
    """Write each outline pixel's place, and its x, y, cos theta, sin theta and log(1 + M)."""
    on_outline, columns = np.empty(SIZE, np.uint8), np.empty(SIZE + 1, np.uint32)
    count = 0
    for y in range(SIZE):
        up, row, down = padded[y], padded[y + 1], padded[y + 2]
        for x in range(SIZE):
            darkest = min(up[x + 1], down[x + 1], row[x], row[x + 2])
            on_outline[x] = (row[x + 1] > BODY_LEVEL) & (darkest <= BODY_LEVEL)
        found = np.uint32(0)
        for x in range(SIZE):  # with no branch, which the processor would often guess wrong
            columns[found] = x
            found += on_outline[x]
        for x in columns[:found]:
            gx = up[x + 2] - up[x] + 2 * (row[x + 2] - row[x]) + down[x + 2] - down[x]
            gy = down[x] - up[x] + 2 * (down[x + 1] - up[x + 1]) + down[x + 2] - up[x + 2]
            magnitude = np.sqrt(np.float32(gx * gx + gy * gy))
            if magnitude > 0:
                places[count] = y * _STRIDE + x
                points[0, count], points[1, count] = x, y
                points[2, count] = np.float32(gx) / magnitude
                points[3, count] = np.float32(gy) / magnitude
                points[4, count] = np.log(np.float32(1) + magnitude / np.float32(255))
                count += 1
        row_ends[y] = count


@compiled
def _add_pairs(
    places: Ints, points: Floats, row_ends: Ints, table: Floats, reach: int, total: Floats
) -> None:
    """Add every pair of points that lie at most `reach` rows apart to its midpoint.

    The first inner loop compiles to vector code, since it takes no angle and no table: with d the
    distance, d^2 cos 2 alpha is dx^2 - dy^2, and d^2 sin 2 alpha is 2 dx dy.
    """
    xs, ys, cos, sin, strength = points[0], points[1], points[2], points[3], points[4]
    terms, one, two = np.empty(len(xs), np.float32), np.float32(1), np.float32(2)
    for i in range(row_ends[-1]):
        place, x_i, y_i = places[i], xs[i], ys[i]
        cos_i, sin_i, strength_i = cos[i], sin[i], strength[i]
        first, end = np.uint64(i + 1), np.uint64(row_ends[min(place // _STRIDE + reach, SIZE - 1)])
        # A few terms too many cost less than finishing one by one.
        for j in range(first, end + (first - end) % _LANES):
            dx, dy = xs[j] - x_i, ys[j] - y_i
            cos_cos, sin_sin = cos_i * cos[j], sin_i * sin[j]
            cos_of_sum, sin_of_sum = cos_cos - sin_sin, sin_i * cos[j] + cos_i * sin[j]
            along_line = cos_of_sum * (dx * dx - dy * dy) + sin_of_sum * two * dx * dy
            mirrored, opposed = dx * dx + dy * dy - along_line, one - cos_cos - sin_sin
            terms[j] = mirrored * opposed * strength_i * strength[j]
        for j in range(first, end):
            weight = table[np.uint32(places[j] - place + SIZE)]
            total[np.uint32(place + places[j])] += weight * terms[j]


@compiled
def _sum_over_frames(frames: Image, table: Floats, reach: int) -> Floats:
    total = np.zeros(_STRIDE * _STRIDE, np.float32)
    padded = np.zeros((SIZE + 2, SIZE + 2), np.int16)
    places, row_ends = np.empty(SIZE * SIZE, np.uint32), np.empty(SIZE, np.uint32)
    points = np.zeros((5, SIZE * SIZE + int(_LANES)), np.float32)
    for frame in frames:
        for y in range(SIZE):
            for x in range(SIZE):
                padded[y + 1, x + 1] = frame[y, x]
        _find_edge_points(padded, places, points, row_ends)
        _add_pairs(places, points, row_ends, table, reach, total)
    return total.reshape(_STRIDE, _STRIDE)


def symmetry_map(frames: ArrayLike, mu: float = MU, sigma: float = SIGMA) -> Floats:
    """Measure how symmetric the outline is about each pixel (Guo and Nixon 2007).

    Parameters
    ----------
    frames : (frames, 64, 64) array
        Cleaned frames, from 0 to 255 or from 0 to 1, as in `clean_walk(...).frames`.
    mu, sigma : float
        The distance between two edge points that counts most, and its spread, in pixels.

    Returns
    -------
    (64, 64) array
        The mean map of the frames. It is high along the middle of limbs and trunk.
    """
    clean = require_clean_frames(frames)
    require_number("mu", mu, 0, 1000)
    require_number("sigma", sigma, 0.01, 1000)
    table = _pair_table(float(mu), float(sigma))
    half_pixels = _sum_over_frames(clean, table, int(mu + _REACH * sigma))
    share = np.array([0.5, 1, 0.5])  # a midpoint between pixels is shared out
    pixels = cv2.sepFilter2D(half_pixels, -1, share, share, borderType=cv2.BORDER_CONSTANT)
    return pixels[::2, ::2] / len(clean)


def symmetry_signature(frames: Image, mu: float = MU, sigma: float = SIGMA) -> Floats:
    """The map as a feature: slightly blurred, and square-rooted to even out its noise."""
    blurred = cv2.GaussianBlur(symmetry_map(frames, mu, sigma), (0, 0), _BLUR)
    return np.sqrt(np.maximum(blurred, 0))
