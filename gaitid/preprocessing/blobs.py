"""Decide which blobs are the walker: keep detached heads and feet, drop specks and passers-by."""

import numpy as np

from gaitid.arrays import Bools, Floats, Ints, compiled

TOP, BOTTOM, LEFT, RIGHT, AREA, MEAN_X = range(6)  # columns of `runs.measure`
_CANDIDATES = 4
_LIMB = 0.02  # of the body's area: a smaller blob cannot make the body taller
_SPECK = 0.002


@compiled
def follow(blobs: Floats, starts: Ints) -> Ints:
    """Pick one anchor blob a frame: the path of large blobs that jumps least (Viterbi)."""
    frames = len(starts) - 1
    choices = np.empty((frames, _CANDIDATES), np.int64)
    for t in range(frames):
        order = np.argsort(-blobs[starts[t] : starts[t + 1], AREA], kind="mergesort")
        for k in range(_CANDIDATES):
            choices[t, k] = starts[t] + order[min(k, len(order) - 1)]
    gains = np.zeros((frames, _CANDIDATES))
    came_from = np.zeros((frames, _CANDIDATES), np.int64)
    for t in range(frames):
        for k in range(_CANDIDATES):
            here, best = blobs[choices[t, k]], -np.inf if t else 0.0
            for j in range(_CANDIDATES if t else 0):
                before = blobs[choices[t - 1, j]]
                jump = max(0.0, here[LEFT] - before[RIGHT], before[LEFT] - here[RIGHT])
                if gains[t - 1, j] - 20 * jump > best:
                    best, came_from[t, k] = gains[t - 1, j] - 20 * jump, j
            gains[t, k] = best + np.sqrt(here[AREA])
    anchors = np.empty(frames, np.int64)
    k = int(np.argmax(gains[-1]))
    for t in range(frames - 1, -1, -1):
        anchors[t], k = choices[t, k], came_from[t, k]
    return anchors


@compiled
def gather(blobs: Floats, starts: Ints, anchors: Ints) -> Bools:
    """Mark the blobs that belong to each frame's anchor."""
    kept = np.zeros(len(blobs), np.bool_)
    for t, anchor in enumerate(anchors):
        kept[anchor] = True
        top, bottom, left, right, area, axis = blobs[anchor]
        for _ in range(3):  # a head may hang on a torso that hangs on the legs
            for b in range(starts[t], starts[t + 1]):
                blob, height = blobs[b], bottom - top
                if kept[b] or blob[AREA] < _LIMB * area:
                    continue
                gap = max(blob[TOP] - bottom, top - blob[BOTTOM])
                # Feet swing wide of the body's axis; heads and torsos stay on it.
                low = blob[TOP] > top + 0.45 * height
                reach = 0.4 * height if low else max(0.2 * height, 0.3 * (right - left))
                # The wider the gap, the more of a body the blob has to be.
                bridged = gap < height * min(0.7, 0.04 + 3 * (blob[AREA] / area - _LIMB))
                aside = max(blob[LEFT] - right, left - blob[RIGHT]) > 0.15 * height
                if bridged and not aside and abs(blob[MEAN_X] - axis) < reach:
                    kept[b] = True
                    top, bottom = min(top, blob[TOP]), max(bottom, blob[BOTTOM])
                    left, right = min(left, blob[LEFT]), max(right, blob[RIGHT])
                    area += blob[AREA]
        margin = 0.03 * (bottom - top)
        for b in range(starts[t], starts[t + 1]):
            blob = blobs[b]
            inside = blob[TOP] >= top and blob[BOTTOM] <= bottom + margin
            # Above the shoulders the body is no wider than a head.
            beside_head = blob[BOTTOM] < top + 5 * margin and abs(blob[MEAN_X] - axis) > 3 * margin
            near = blob[RIGHT] > left - margin and blob[LEFT] < right + margin
            if inside and near and not beside_head and blob[AREA] >= _SPECK * area:
                kept[b] = True
    return kept
