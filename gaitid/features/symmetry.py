"""The generalised symmetry map of Guo and Nixon (2007), after Reisfeld and Hayfron-Acquah.

Each pair of edge points (i, j), at distance d along a line at angle alpha, adds to its midpoint

    exp(-(d - mu)^2 / (2 sigma^2)) * (1 - cos(theta_i + theta_j - 2 alpha))
        * (1 - cos(theta_i - theta_j)) * log(1 + M_i) * log(1 + M_j)

where M and theta are the Sobel magnitude and direction. Edge points are the body's outline pixels.
"""

from functools import cache

import cv2
import numpy as np

from gaitid.arrays import Floats, Image, compiled

MU, SIGMA = 10.0, 8.0
_REACH = 3  # sigmas past mu, where the distance weight is 1%


@cache
def _pair_table(mu: float, sigma: float) -> Floats:
    """The distance weight, cos(2 alpha) and sin(2 alpha) for each offset `dy * 128 + dx + 64`."""
    dy, dx = np.mgrid[0:64, -64:64]
    distance, double = np.hypot(dy, dx), 2 * np.arctan2(dy, dx)
    weight = np.exp(-((distance - mu) ** 2) / (2 * sigma**2)) * (distance <= mu + _REACH * sigma)
    table = [weight, weight * np.cos(double), weight * np.sin(double), 0 * weight]
    return np.stack(table, axis=-1).reshape(-1, 4).astype(np.float32)


@compiled
def _accumulate(frames: Image, table: Floats, reach: int) -> Floats:
    """Sum the pairs on a grid of half pixels, where every midpoint has a cell of its own."""
    total = np.zeros(128 * 128, np.float32)
    padded = np.zeros((66, 66), np.int16)
    outline = np.zeros(64, np.uint8)
    places, row_ends = np.empty(4096, np.uint32), np.empty(64, np.uint32)
    cos, sin, strength = np.empty((3, 4096), np.float32)
    one = np.float32(1)
    for frame in frames:
        count = 0
        for y in range(64):
            for x in range(64):
                padded[y + 1, x + 1] = frame[y, x]
        for y in range(64):
            up, row, down = padded[y], padded[y + 1], padded[y + 2]
            for x in range(64):
                outline[x] = (row[x + 1] > 127) & (
                    min(up[x + 1], down[x + 1], row[x], row[x + 2]) < 128
                )
            for x in range(64):
                if outline[x]:
                    gx = up[x + 2] - up[x] + 2 * (row[x + 2] - row[x]) + down[x + 2] - down[x]
                    gy = down[x] - up[x] + 2 * (down[x + 1] - up[x + 1]) + down[x + 2] - up[x + 2]
                    size = np.sqrt(np.float32(gx * gx + gy * gy))
                    if size > 0:
                        places[count], strength[count] = y * 128 + x, np.log(one + size / 255)
                        cos[count], sin[count] = gx / size, gy / size
                        count += 1
            row_ends[y] = count
        for i in range(count):
            place, ci, si, weight = places[i], cos[i], sin[i], strength[i]
            for j in range(np.uint32(i + 1), row_ends[min(place // 128 + reach, 63)]):
                pair = np.uint32(places[j] - place + 64)
                cc, ss = ci * cos[j], si * sin[j]
                mirrored = (
                    table[pair, 0]
                    - (cc - ss) * table[pair, 1]
                    - (si * cos[j] + ci * sin[j]) * table[pair, 2]
                )
                total[np.uint32(place + places[j])] += (
                    mirrored * (one - cc - ss) * weight * strength[j]
                )
    return total.reshape(128, 128)


def symmetry_map(frames: Image, mu: float = MU, sigma: float = SIGMA) -> Floats:
    """The mean map of uint8 frames (frames, 64, 64). A midpoint between pixels is shared out."""
    fine = _accumulate(
        np.ascontiguousarray(frames), _pair_table(mu, sigma), int(mu + _REACH * sigma)
    )
    share = np.array([0.5, 1, 0.5])
    return cv2.sepFilter2D(fine, -1, share, share, borderType=cv2.BORDER_CONSTANT)[::2, ::2] / len(
        frames
    )


def symmetry_signature(frames: Image) -> Floats:
    """The map as a feature: slightly blurred, and square-rooted to even out its noise."""
    return np.sqrt(np.maximum(cv2.GaussianBlur(symmetry_map(frames), (0, 0), 0.7), 0))
