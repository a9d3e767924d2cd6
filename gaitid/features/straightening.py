"""Frames as `strips`, `stride` and `learned` take them: straightened, and each with a weight."""

import numpy as np

from gaitid.arrays import Floats, Image, compiled, median
from gaitid.preprocessing.runs import CENTRE, SIZE

WIDTH = 48  # the middle columns, which hold the body
PADDED_HEIGHT, PADDED_WIDTH = SIZE + 2, WIDTH + 2  # a margin of one pixel for the gradients
_HEAD_ROWS, _LEG_ROWS = (0, 9), (44, 64)  # each is centred on its own
_SHEAR_TOP, _SHEAR_ROWS = 12, 28  # the rows over which the one centre gives way to the other
_OUTLIER = 1.5  # times the median difference of the head: such a frame has half the weight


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
    result = np.zeros((len(frames), PADDED_HEIGHT, PADDED_WIDTH), np.float32)
    row = np.zeros(3 * SIZE, np.float32)  # blank on both sides, so that any shift stays inside
    for t in range(len(frames)):
        head, legs = _centre_of_rows(frames[t], *_HEAD_ROWS), _centre_of_rows(frames[t], *_LEG_ROWS)
        for y in range(SIZE):
            share = min(max((y - _SHEAR_TOP) / _SHEAR_ROWS, 0.0), 1.0)
            start = SIZE + head * (1 - share) + legs * share - PADDED_WIDTH / 2
            right_weight = np.float32((start - int(start)) / 255)
            left_weight = np.float32(1 / 255) - right_weight
            for x in range(SIZE):
                row[SIZE + x] = frames[t, y, x]
            source = row[int(start) :]
            for x in range(PADDED_WIDTH):
                result[t, y + 1, x] = left_weight * source[x] + right_weight * source[x + 1]
    return result


def frame_weights(straight: Floats) -> Floats:
    """Trust frames less the more their head differs from the walk's, as when it is missing."""
    heads = straight[:, : 1 + SIZE // 4].reshape(len(straight), -1)
    error = np.abs(heads - heads.mean(0)).sum(1)
    return 1 / (1 + (error / (_OUTLIER * median(error) + 1e-6)) ** 4)
