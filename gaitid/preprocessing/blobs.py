"""Decide which blobs are the walker: keep detached heads and feet, drop specks and passers-by."""

import numpy as np

from gaitid.arrays import Bools, Floats, Ints, compiled
from gaitid.preprocessing.runs import AREA, BOTTOM, LEFT, MEAN_X, RIGHT, TOP

_CANDIDATES = 4  # the largest blobs of a frame, one of which is the walker
_JUMP_COST = 20  # per pixel between successive blobs, against the root of a blob's area
_CHAIN = 3  # a head may hang on a torso that hangs on the legs
# Shares of the body's area.
_LIMB = 0.02  # a smaller blob cannot make the body taller
_SPECK = 0.002  # a smaller blob is dropped, wherever it lies
# In body heights.
_LEGS_START = 0.45  # below the top
_FOOT_REACH, _TRUNK_REACH = 0.4, 0.2  # from the body's axis
_MAX_SIDE_GAP = 0.15
_MIN_BRIDGE, _MAX_BRIDGE, _BRIDGE_PER_AREA = 0.04, 0.7, 3  # the gap above or below the body
_MARGIN = 0.03


@compiled
def _largest(blobs: Floats, starts: Ints) -> Ints:
    """Each frame's candidates. Where it has too few, the smallest is repeated."""
    candidates = np.empty((len(starts) - 1, _CANDIDATES), np.int64)
    for t in range(len(candidates)):
        order = np.argsort(-blobs[starts[t] : starts[t + 1], AREA], kind="mergesort")
        for k in range(_CANDIDATES):
            candidates[t, k] = starts[t] + order[min(k, len(order) - 1)]
    return candidates


@compiled
def follow(blobs: Floats, starts: Ints) -> Ints:
    """Pick one anchor blob a frame: the path of large blobs that jumps least (Viterbi).

    `blobs` are boxes from `runs.measure`, and frame `t` has `starts[t]:starts[t + 1]` of them.
    """
    candidates = _largest(blobs, starts)
    gains, came_from = np.zeros(candidates.shape), np.zeros_like(candidates)
    gains[0] = np.sqrt(blobs[candidates[0], AREA])
    for t in range(1, len(candidates)):
        for k in range(_CANDIDATES):
            here, best = blobs[candidates[t, k]], -np.inf
            for j in range(_CANDIDATES):
                before = blobs[candidates[t - 1, j]]
                jump = max(0.0, here[LEFT] - before[RIGHT], before[LEFT] - here[RIGHT])
                gain = gains[t - 1, j] - _JUMP_COST * jump
                if gain > best:
                    best, came_from[t, k] = gain, j
            gains[t, k] = best + np.sqrt(here[AREA])
    anchors = np.empty(len(candidates), np.int64)
    k = int(np.argmax(gains[-1]))
    for t in range(len(candidates) - 1, -1, -1):
        anchors[t], k = candidates[t, k], came_from[t, k]
    return anchors


@compiled
def _is_limb(blob: Floats, body: Floats) -> bool:
    """Is a blob a detached head, trunk or leg of the body found so far?"""
    if blob[AREA] < _LIMB * body[AREA]:
        return False
    height, width = body[BOTTOM] - body[TOP], body[RIGHT] - body[LEFT]
    # Feet swing wide of the body's axis; heads and torsos stay on it.
    if blob[TOP] > body[TOP] + _LEGS_START * height:
        reach = _FOOT_REACH * height
    else:
        reach = max(_TRUNK_REACH * height, 0.3 * width)
    # The wider the gap, the more of a body the blob has to be.
    bridge = min(_MAX_BRIDGE, _MIN_BRIDGE + _BRIDGE_PER_AREA * (blob[AREA] / body[AREA] - _LIMB))
    return (
        max(blob[TOP] - body[BOTTOM], body[TOP] - blob[BOTTOM]) < bridge * height
        and max(blob[LEFT] - body[RIGHT], body[LEFT] - blob[RIGHT]) <= _MAX_SIDE_GAP * height
        and abs(blob[MEAN_X] - body[MEAN_X]) < reach
    )


@compiled
def _is_fragment(blob: Floats, body: Floats) -> bool:
    """Is a blob a small piece within the body's box, such as a hand?"""
    margin = _MARGIN * (body[BOTTOM] - body[TOP])
    level = blob[TOP] >= body[TOP] and blob[BOTTOM] <= body[BOTTOM] + margin
    near = blob[RIGHT] > body[LEFT] - margin and blob[LEFT] < body[RIGHT] + margin
    # Above the shoulders the body is no wider than a head.
    above_shoulders = blob[BOTTOM] < body[TOP] + 5 * margin
    beside_head = above_shoulders and abs(blob[MEAN_X] - body[MEAN_X]) > 3 * margin
    return level and near and not beside_head and blob[AREA] >= _SPECK * body[AREA]


@compiled
def gather(blobs: Floats, starts: Ints, anchors: Ints) -> Bools:
    """Mark the blobs that belong to each frame's anchor."""
    kept = np.zeros(len(blobs), np.bool_)
    for t, anchor in enumerate(anchors):
        kept[anchor] = True
        body = blobs[anchor].copy()  # it grows, but keeps the anchor's axis
        for _ in range(_CHAIN):
            for b in range(starts[t], starts[t + 1]):
                blob = blobs[b]
                if not kept[b] and _is_limb(blob, body):
                    kept[b] = True
                    body[TOP], body[LEFT] = min(body[TOP], blob[TOP]), min(body[LEFT], blob[LEFT])
                    body[BOTTOM] = max(body[BOTTOM], blob[BOTTOM])
                    body[RIGHT] = max(body[RIGHT], blob[RIGHT])
                    body[AREA] += blob[AREA]
        for b in range(starts[t], starts[t + 1]):
            kept[b] |= _is_fragment(blobs[b], body)
    return kept
