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

from gaitid.arrays import Floats, Image, Ints, compiled
from gaitid.preprocessing.cycle import leg_spread
from gaitid.preprocessing.runs import CENTRE, SIZE

BANDS = 16
_WIDTH = 48  # the middle columns, which hold the body
_PADDED_HEIGHT, _PADDED_WIDTH = SIZE + 2, _WIDTH + 2  # a margin of one pixel for the gradients
_HEAD_ROWS, _LEG_ROWS = (0, 9), (44, 64)  # each is centred on its own
_SHEAR_TOP, _SHEAR_ROWS = 12, 28  # the rows over which the one centre gives way to the other
_OUTLIER = 1.5  # times the median difference of the head: such a frame has half the weight
_PHASE_EDGES = (-0.35, 0.35)  # deviations of leg spread: legs together, between, apart
# How much those three groups count for "apart" and "together". The trace fills an empty phase.
_PHASE_SHARES = ((0.02, 0.5, 1), (1, 0.5, 0.02))

_DIRECTIONS = 8
_COS = np.cos(np.arange(_DIRECTIONS) * np.pi / 4).astype(np.float32)
_SIN = np.sin(np.arange(_DIRECTIONS) * np.pi / 4).astype(np.float32)
_EDGE_SHAPE = (2, 3, _DIRECTIONS, 2, 12)  # phase, motion, direction, row, column
_PAIR_SHAPE = (4, 4, 4, 6)  # offset, first direction, second direction, column
_OFFSETS = ((0, 1), (1, 0), (1, 1), (1, -1))  # at half size, to each side of the cell
# Pairs are found at half size. Those images are flat, with a margin, so an offset is one number.
_HALF_HEIGHT, _HALF_WIDTH = SIZE // 2, _WIDTH // 2
_HALF_STRIDE = _HALF_WIDTH + 2
_HALF_PIXELS = _HALF_HEIGHT * _HALF_STRIDE
_HALF_ORIGIN = _HALF_STRIDE + 1


@compiled
def _centre_of_rows(frame: Image, top: int, bottom: int) -> float:
    mass, moment = np.int32(0), np.int32(0)
    for y in range(top, bottom):
        for x in range(SIZE):
            mass += frame[y, x]
            moment += np.int32(frame[y, x] * x)
    return moment / mass + 0.5 if mass else CENTRE


@compiled
def straighten(frames: Image) -> Floats:
    """Centre the head and the legs each on their own, which a bag or a lean would push aside.

    Gives (frames, 66, 50) in 0..1: the middle 48 columns, with a margin of one pixel.
    """
    result = np.zeros((len(frames), _PADDED_HEIGHT, _PADDED_WIDTH), np.float32)
    row = np.zeros(3 * SIZE, np.float32)  # blank on both sides, so that any shift stays inside
    for t in range(len(frames)):
        head, legs = _centre_of_rows(frames[t], *_HEAD_ROWS), _centre_of_rows(frames[t], *_LEG_ROWS)
        for y in range(SIZE):
            share = min(max((y - _SHEAR_TOP) / _SHEAR_ROWS, 0.0), 1.0)
            start = SIZE + head * (1 - share) + legs * share - _PADDED_WIDTH / 2
            right_weight = np.float32((start - int(start)) / 255)
            left_weight = np.float32(1 / 255) - right_weight
            for x in range(SIZE):
                row[SIZE + x] = frames[t, y, x]
            source = row[int(start) :]
            for x in range(_PADDED_WIDTH):
                result[t, y + 1, x] = left_weight * source[x] + right_weight * source[x + 1]
    return result


def frame_weights(straight: Floats) -> Floats:
    """Trust frames less the more their head differs from the walk's, as when it is missing."""
    heads = straight[:, : 1 + SIZE // 4].reshape(len(straight), -1)
    error = np.abs(heads - heads.mean(0)).sum(1)
    return 1 / (1 + (error / (_OUTLIER * np.median(error) + 1e-6)) ** 4)


@compiled
def _sobel(frame: Floats, slopes_x: Floats, slopes_y: Floats) -> None:
    """Write the gradient of a padded frame, scaled so that a sharp edge gives 1."""
    two, quarter = np.float32(2), np.float32(0.25)
    for y in range(SIZE):
        up, row, down = frame[y], frame[y + 1], frame[y + 2]
        for x in range(_WIDTH):
            slopes_x[y, x] = quarter * (
                up[x + 2] - up[x] + two * (row[x + 2] - row[x]) + down[x + 2] - down[x]
            )
        for x in range(_WIDTH):
            slopes_y[y, x] = quarter * (
                down[x] - up[x] + two * (down[x + 1] - up[x + 1]) + down[x + 2] - up[x + 2]
            )


@compiled
def _motion(before: Floats, after: Floats, change: Floats, motion: Floats) -> None:
    """Write where the body gains ground (+) and loses it (-), smoothed over a cross of pixels."""
    for y in range(_PADDED_HEIGHT):
        for x in range(_PADDED_WIDTH):
            change[y, x] = after[y, x] - before[y, x]
    for y in range(SIZE):
        up, row, down = change[y], change[y + 1], change[y + 2]
        for x in range(_WIDTH):
            cross = up[x + 1] + down[x + 1] + row[x] + row[x + 1] + row[x + 2]
            motion[y, x] = cross * np.float32(0.4)


@compiled
def _add_edges(
    slopes_x: Floats,
    slopes_y: Floats,
    motion: Floats,
    weight: np.float32,
    edges: Floats,
    halves: Floats,
) -> None:
    """Add a frame to `edges`, two rows at a time, and write four directions to `halves`."""
    zero, quarter = np.float32(0), np.float32(0.25)
    both_rows = np.empty(_WIDTH, np.float32)
    for cell in range(_HALF_HEIGHT):
        y, total = 2 * cell, edges[cell]
        for d in range(_DIRECTIONS):
            cos, sin = _COS[d], _SIN[d]
            for x in range(_WIDTH):
                upper = max(cos * slopes_x[y, x] + sin * slopes_y[y, x], zero)
                lower = max(cos * slopes_x[y + 1, x] + sin * slopes_y[y + 1, x], zero)
                gaining = upper * max(motion[y, x], zero) + lower * max(motion[y + 1, x], zero)
                losing = upper * min(motion[y, x], zero) + lower * min(motion[y + 1, x], zero)
                both_rows[x] = upper + lower
                total[0, d, x] += weight * (upper + lower)
                total[1, d, x] += weight * gaining
                total[2, d, x] -= weight * losing
            if d % 2 == 0:
                half = halves[d // 2, _HALF_ORIGIN + cell * _HALF_STRIDE :]
                for x in range(_HALF_WIDTH):
                    half[x] = quarter * (both_rows[2 * x] + both_rows[2 * x + 1])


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
def _sum_over_frames(straight: Floats, weights: Floats, groups: Ints) -> tuple[Floats, Floats]:
    """Sum edges per group of frames, and pairs of edges over all frames.

    Edges are (group, two rows, motion, direction, column), and pairs are (offset, first
    direction, second direction, flat pixel at half size).
    """
    edges = np.zeros((3, _HALF_HEIGHT, 3, _DIRECTIONS, _WIDTH), np.float32)
    pairs = np.zeros((len(_OFFSETS), 4, 4, _HALF_PIXELS), np.float32)
    halves = np.zeros((4, _HALF_PIXELS + 3 * _HALF_STRIDE), np.float32)
    change = np.empty((_PADDED_HEIGHT, _PADDED_WIDTH), np.float32)
    planes = np.empty((3, SIZE, _WIDTH), np.float32)
    slopes_x, slopes_y, motion = planes[0], planes[1], planes[2]
    last = len(straight) - 1
    for t in range(len(straight)):
        weight = np.float32(weights[t])
        _sobel(straight[t], slopes_x, slopes_y)
        _motion(straight[max(t - 1, 0)], straight[min(t + 1, last)], change, motion)
        _add_edges(slopes_x, slopes_y, motion, weight, edges[groups[t]], halves)
        _add_pairs(halves, weight, pairs)
    return edges, pairs


def _edge_cells(edges: Floats, group_weights: Floats) -> Floats:
    """Average over cells of 2x4 pixels and over each phase's frames: (BANDS, *_EDGE_SHAPE)."""
    shares = np.array(_PHASE_SHARES)
    shares /= (shares @ group_weights)[:, None]
    cells = (edges.reshape(-1, 4) @ np.full(4, 1 / 8, np.float32)).reshape(len(edges), -1)
    phases, motions, directions, rows, columns = _EDGE_SHAPE
    by_phase = shares.astype(np.float32) @ cells
    by_phase = by_phase.reshape(phases, BANDS, rows, motions, directions, columns)
    return by_phase.transpose(1, 0, 3, 4, 2, 5)


def _pair_cells(pairs: Floats, total_weight: float) -> Floats:
    """Pool to cells of 2x4 pixels at half size, per frame: (BANDS, kinds of pair, columns)."""
    rows = pairs.reshape(-1, BANDS, 2, _HALF_STRIDE)[..., :_HALF_WIDTH].sum(2)
    cells = (rows.reshape(-1, 4) @ np.ones(4, np.float32)).reshape(len(rows), BANDS, -1)
    return cells.transpose(1, 0, 2) / np.float32(2 * total_weight)


def strip_features(frames: Image) -> Floats:
    """Describe cleaned frames (frames, 64, 64) by one vector, band after band."""
    straight = straighten(frames)
    weights = frame_weights(straight)
    spread = leg_spread(frames)
    groups = np.digitize(spread - spread.mean(), spread.std() * np.array(_PHASE_EDGES))
    edges, pairs = _sum_over_frames(straight, weights, groups)
    kinds = _edge_cells(edges, np.bincount(groups, weights, 3)), _pair_cells(pairs, weights.sum())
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
    edge = product(
        ("apart", "together"), ("all", "gaining", "losing"), range(0, 360, 45), "ab", range(12)
    )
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
    # A direction of a degrees becomes 180 - a, and the two diagonal offsets change places.
    edge = edge[:, :, (4 - np.arange(8)) % 8][..., ::-1]
    flipped = (2 - np.arange(4)) % 4
    pair = pair[[0, 1, 3, 2]][:, flipped][:, :, flipped][..., ::-1]
    pair[0] = pair[0].swapaxes(0, 1).copy()  # side by side, the first becomes the second
    band = np.concatenate([edge.ravel(), pair.ravel()])
    return (np.arange(BANDS)[:, None] * len(band) + band).ravel()
