"""Strip features: where the outline runs, which way it moves, and how it bends.

The body is cut into 16 bands of four rows. Each band has

- `edge`: eight edge directions, each as it is, where it gains ground and where it loses it,
  pooled to cells of 2x4 pixels, once for legs apart and once for legs together;
- `pair`: how often two edge directions lie four pixels apart, pooled to cells of 4x8 pixels.

A band's features are contiguous, so a strip of bands is a slice.
"""

from functools import cache
from itertools import product

import numpy as np

from gaitid.arrays import Floats, Ints, compiled
from gaitid.features.edges import (
    BANDS,
    CELL_COLUMNS,
    DIRECTIONS,
    MIRRORED_DIRECTIONS,
    MOTIONS,
    Edges,
    sobel,
)
from gaitid.features.straightening import WIDTH
from gaitid.preprocessing.cycle import leg_spread
from gaitid.preprocessing.runs import SIZE

_PHASE_EDGES = (-0.35, 0.35)  # deviations of leg spread: legs together, between, apart
# How much those three groups count for "apart" and "together". The trace fills an empty phase.
_PHASE_SHARES = ((0.02, 0.5, 1), (1, 0.5, 0.02))

# Phase, motion, direction, row and column.
_EDGE_SHAPE = (2, len(MOTIONS), len(DIRECTIONS), 2, CELL_COLUMNS)
_PAIR_SHAPE = (4, 4, 4, 6)  # offset, first direction, second direction, column
_OFFSETS = ((0, 1), (1, 0), (1, 1), (1, -1))  # at half size, to each side of the cell
# Pairs are found at half size. Those images are flat, with a margin, so an offset is one number.
_HALF_HEIGHT, _HALF_WIDTH = SIZE // 2, WIDTH // 2
_HALF_STRIDE = _HALF_WIDTH + 2
_HALF_PIXELS = _HALF_HEIGHT * _HALF_STRIDE
_HALF_ORIGIN = _HALF_STRIDE + 1


@compiled
def _halve(slopes: Floats, rising: Floats, falling: Floats) -> None:
    """Write the slopes of each sign at half size."""
    zero, quarter = np.float32(0), np.float32(0.25)
    for y in range(_HALF_HEIGHT):
        upper, lower, start = slopes[2 * y], slopes[2 * y + 1], _HALF_ORIGIN + y * _HALF_STRIDE
        rises, falls = rising[start:], falling[start:]
        for x in range(_HALF_WIDTH):
            a, b, c, d = upper[2 * x], upper[2 * x + 1], lower[2 * x], lower[2 * x + 1]
            rises[x] = quarter * (max(a, zero) + max(b, zero) + max(c, zero) + max(d, zero))
            falls[x] = -quarter * (min(a, zero) + min(b, zero) + min(c, zero) + min(d, zero))


@compiled
def _add_pairs(halves: Floats, weight: np.float32, pairs: Floats) -> None:
    """Add the product of every two directions, taken on opposite sides of each pixel."""
    for offset, (dy, dx) in enumerate(_OFFSETS):
        shift = dy * _HALF_STRIDE + dx
        for first in range(len(halves)):
            for second in range(len(halves)):
                behind = halves[first, _HALF_ORIGIN - shift :]
                ahead = halves[second, _HALF_ORIGIN + shift :]
                total = pairs[offset, first, second]
                for i in range(_HALF_PIXELS):
                    total[i] += weight * behind[i] * ahead[i]


@compiled
def _sum_pairs(straight: Floats, weights: Floats) -> Floats:
    """Over all frames, as (offset, first direction, second direction, flat pixel at half size)."""
    pairs = np.zeros((len(_OFFSETS), 4, 4, _HALF_PIXELS), np.float32)
    halves = np.zeros((4, _HALF_PIXELS + 3 * _HALF_STRIDE), np.float32)  # right, down, left, up
    slopes = np.empty((2, SIZE, WIDTH), np.float32)
    for t in range(len(straight)):
        sobel(straight[t], slopes[0], slopes[1])
        for axis in range(2):
            _halve(slopes[axis], halves[axis], halves[axis + 2])
        _add_pairs(halves, np.float32(weights[t]), pairs)
    return pairs


def _pair_cells(pairs: Floats, total_weight: float) -> Floats:
    """Pool to cells of 2x4 pixels at half size, per frame: (BANDS, kinds of pair, columns)."""
    rows = pairs.reshape(-1, BANDS, 2, _HALF_STRIDE)[..., :_HALF_WIDTH].sum(2)
    cells = (rows.reshape(-1, 4) @ np.ones(4, np.float32)).reshape(len(rows), BANDS, -1)
    return cells.transpose(1, 0, 2) / np.float32(2 * total_weight)


def strip_features(edges: Edges) -> Floats:
    """Describe a walk by one vector, band after band."""
    spread = leg_spread(edges.frames)
    groups = np.digitize(spread - spread.mean(), spread.std() * np.array(_PHASE_EDGES))
    pairs = _pair_cells(_sum_pairs(edges.straight, edges.weights), edges.weights.sum())
    kinds = edges.means(np.array(_PHASE_SHARES)[:, groups]), pairs
    return np.sqrt(np.hstack([kind.reshape(BANDS, -1) for kind in kinds])).ravel()


def edges_and_pairs(vectors: Floats) -> list[Floats]:
    """The two kinds of feature apart, each still band after band."""
    kinds = np.split(vectors.reshape(len(vectors), BANDS, -1), [np.prod(_EDGE_SHAPE)], axis=2)
    return [kind.reshape(len(vectors), -1) for kind in kinds]


def leg_motion(vectors: Floats) -> Floats:
    """For each row, how much the lower legs' edges move: 0.3 from the front, 1 from the side."""
    edges = vectors.reshape(len(vectors), BANDS, -1)[:, -4:, : np.prod(_EDGE_SHAPE)]
    energy = np.square(edges, dtype=np.float32).reshape(len(vectors), 8, 3, -1).sum((1, 3))
    return energy[:, 1:].sum(1) / (energy[:, 0] + 1e-9)


def strip_distance(first: Floats, second: Floats) -> float:
    """The squared distance as a share of the squared length, mirrored or not, whichever is less."""
    first, second = first.astype(np.float32), second.astype(np.float32)
    distance = min(np.square(first - side).sum() for side in (second, second[strip_mirror()]))
    return float(2 * distance / (first @ first + second @ second))


@cache
def strip_names() -> list[str]:
    """Directions are those of the brightness gradient, in degrees clockwise from the right."""
    edge = product(("apart", "together"), MOTIONS, DIRECTIONS, "ab", range(CELL_COLUMNS))
    pair = product(("across", "down", "falling", "rising"), *[range(0, 360, 90)] * 2, range(6))
    band = [
        *("edge_{2:0>3}_{1}_{0}_{3}{4:0>2}".format(*item) for item in edge),
        *("pair_{1:0>3}_{2:0>3}_{0}_{3}".format(*item) for item in pair),
    ]
    return [f"band{n:02d}.{name}" for n in range(BANDS) for name in band]


@cache
def strip_mirror() -> Ints:
    """The order of columns that turns a walk's features into those of its mirror image."""
    edge = np.arange(np.prod(_EDGE_SHAPE)).reshape(_EDGE_SHAPE)
    pair = edge.size + np.arange(np.prod(_PAIR_SHAPE)).reshape(_PAIR_SHAPE)
    edge = edge[:, :, MIRRORED_DIRECTIONS][..., ::-1]
    # Directions are mirrored likewise, and the two diagonal offsets change places.
    flipped = (2 - np.arange(4)) % 4
    pair = pair[[0, 1, 3, 2]][:, flipped][:, :, flipped][..., ::-1]
    pair[0] = pair[0].swapaxes(0, 1).copy()  # side by side, the first becomes the second
    band = np.concatenate([edge.ravel(), pair.ravel()])
    return (np.arange(BANDS)[:, None] * len(band) + band).ravel()
