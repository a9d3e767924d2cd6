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

BANDS = 16
_WIDTH, _PADDED = 48, 50
_EDGE_SHAPE = (2, 3, 8, 2, 12)  # phase, motion, direction, row, column
_PAIR_SHAPE = (4, 4, 4, 6)  # offset, first direction, second direction, column
_OFFSETS = ((0, 1), (1, 0), (1, 1), (1, -1))  # at half size, to each side of the cell
_OUTLIER = 1.5


@compiled
def straighten(frames: Image) -> Floats:
    """Centre the head and the legs each on their own, which a bag or a lean would push aside.

    Gives (frames, 66, 50) in 0..1: the middle 48 columns, with a margin of one pixel.
    """
    result = np.zeros((len(frames), 66, _PADDED), np.float32)
    row = np.zeros(192, np.float32)
    for t in range(len(frames)):
        centres = np.full(2, 32.5)
        for part, (top, bottom) in enumerate(((0, 9), (44, 64))):
            mass, moment = np.int32(0), np.int32(0)
            for y in range(top, bottom):
                for x in range(64):
                    mass += frames[t, y, x]
                    moment += np.int32(frames[t, y, x] * x)
            if mass:
                centres[part] = moment / mass + 0.5
        for y in range(64):
            share = min(max((y - 12) / 28, 0.0), 1.0)
            start = 64 + centres[0] * (1 - share) + centres[1] * share - _PADDED / 2
            after = np.float32((start - int(start)) / 255)
            before = np.float32(1 / 255) - after
            for x in range(64):
                row[64 + x] = frames[t, y, x]
            source = row[int(start) :]
            for x in range(_PADDED):
                result[t, y + 1, x] = before * source[x] + after * source[x + 1]
    return result


def frame_weights(straight: Floats) -> Floats:
    """Trust frames less the more their head differs from the walk's, as when it is missing."""
    heads = straight[:, :17].reshape(len(straight), -1)
    error = np.abs(heads - heads.mean(0)).sum(1)
    return 1 / (1 + (error / (_OUTLIER * np.median(error) + 1e-6)) ** 4)


@compiled
def _pool(straight: Floats, weights: Floats, groups: Ints) -> tuple[Floats, Floats]:
    """Sum edges per group of frames, at (32, 48), and pairs of edges over all, at (16, 24)."""
    edges = np.zeros((3, 32, 3, 8, _WIDTH), np.float32)
    pairs = np.zeros((4, 16, 32 * 26), np.float32)
    change = np.empty((66, _PADDED), np.float32)
    rows = np.empty((2, 3, _WIDTH), np.float32)  # for two rows: x slope, y slope, motion
    halves = np.zeros((4, 35 * 26), np.float32)
    sums = np.empty(_WIDTH, np.float32)
    zero, two, quarter = np.float32(0), np.float32(2), np.float32(0.25)
    angles = np.arange(8) * np.pi / 4
    cos, sin = np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)
    for t in range(len(straight)):
        frame, weight = straight[t], np.float32(weights[t])
        after, before = straight[min(t + 1, len(straight) - 1)], straight[max(t - 1, 0)]
        for y in range(66):
            for x in range(_PADDED):
                change[y, x] = after[y, x] - before[y, x]
        for cell in range(32):
            for k in range(2):
                y = 2 * cell + k
                a, b, c = frame[y], frame[y + 1], frame[y + 2]
                for x in range(_WIDTH):
                    rows[k, 0, x] = quarter * (
                        a[x + 2] - a[x] + two * (b[x + 2] - b[x]) + c[x + 2] - c[x]
                    )
                for x in range(_WIDTH):
                    rows[k, 1, x] = quarter * (
                        c[x] - a[x] + two * (c[x + 1] - a[x + 1]) + c[x + 2] - a[x + 2]
                    )
                a, b, c = change[y], change[y + 1], change[y + 2]
                for x in range(_WIDTH):
                    rows[k, 2, x] = (a[x + 1] + c[x + 1] + b[x] + b[x + 1] + b[x + 2]) * np.float32(
                        0.4
                    )
            out = edges[groups[t], cell]
            for d in range(8):
                dx, dy = cos[d], sin[d]
                for x in range(_WIDTH):
                    e0 = max(dx * rows[0, 0, x] + dy * rows[0, 1, x], zero)
                    e1 = max(dx * rows[1, 0, x] + dy * rows[1, 1, x], zero)
                    m0, m1 = rows[0, 2, x], rows[1, 2, x]
                    sums[x] = e0 + e1
                    out[0, d, x] += weight * (e0 + e1)
                    out[1, d, x] += weight * (e0 * max(m0, zero) + e1 * max(m1, zero))
                    out[2, d, x] -= weight * (e0 * min(m0, zero) + e1 * min(m1, zero))
                if d % 2 == 0:
                    half = halves[d // 2, (cell + 1) * 26 + 1 :]
                    for x in range(24):
                        half[x] = quarter * (sums[2 * x] + sums[2 * x + 1])
        for o, (oy, ox) in enumerate(_OFFSETS):
            for n in range(16):
                first, second = (
                    halves[n // 4, 27 - oy * 26 - ox :],
                    halves[n % 4, 27 + oy * 26 + ox :],
                )
                total = pairs[o, n]
                for i in range(32 * 26):
                    total[i] += weight * first[i] * second[i]
    return edges, pairs


def strip_features(frames: Image) -> Floats:
    """Describe cleaned frames (frames, 64, 64) by one vector, band after band."""
    straight = straighten(frames)
    weights = frame_weights(straight)
    spread = leg_spread(frames)
    groups = np.digitize(spread - spread.mean(), spread.std() * np.array([-0.35, 0.35]))
    edges, pairs = _pool(straight, weights, groups)

    # Frames between the two phases count for both. A trace of the rest fills an empty phase.
    shares = np.array([[0.02, 0.5, 1], [1, 0.5, 0.02]])
    shares /= (shares @ np.bincount(groups, weights, 3))[:, None]
    cells = (edges.reshape(-1, 4) @ np.full(4, 1 / 8, np.float32)).reshape(3, -1)
    edge = (shares.astype(np.float32) @ cells).reshape(2, BANDS, 2, 3, 8, 12)
    pair = pairs.reshape(64, BANDS, 2, 26)[..., :24].sum(2).reshape(-1, 4) @ np.ones(4, np.float32)
    bands = [
        edge.transpose(1, 0, 3, 4, 2, 5),
        pair.reshape(64, BANDS, 6).transpose(1, 0, 2) / np.float32(2 * weights.sum()),
    ]
    return np.sqrt(np.hstack([part.reshape(BANDS, -1) for part in bands])).ravel()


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
    distance = min(np.square(first - own).sum() for own in (second, second[strip_mirror()]))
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
    edge = edge[:, :, (4 - np.arange(8)) % 8][..., ::-1]
    flipped = (2 - np.arange(4)) % 4
    pair = pair[[0, 1, 3, 2]][:, flipped][:, :, flipped][..., ::-1]
    pair[0] = pair[0].swapaxes(0, 1).copy()
    band = np.concatenate([edge.ravel(), pair.ravel()])
    return (np.arange(BANDS)[:, None] * len(band) + band).ravel()
