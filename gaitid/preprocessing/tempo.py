"""Bring silhouettes that were taken at another frame rate to about 25 frames a second.

Frames carry no times, so the rate is read from the gait cycle. A walk is left exactly as it is
unless its steps are clearly too quick or too slow for 25 or 30 frames a second.
"""

from dataclasses import replace

import numpy as np

from gaitid.arrays import Image
from gaitid.preprocessing.alignment import AlignedWalk
from gaitid.video.rhythm import USUAL_STEP, find_rhythm, in_between

# Frames in a step. At 25 a second, CASIA's walks take 8 to 18.
_QUICKEST_STEP, _SLOWEST_STEP = 7.5, 23.0
_SHORTEST_STEP = 3.0  # with fewer, a leg cannot be followed from one frame to the next
# From the front, two strides can pass for one slow one, but their rhythm is then less deep.
_MIN_DEPTH_IF_QUICK, _MIN_DEPTH_IF_SLOW = 0.35, 0.68
_MIN_STEPS = 4
_JUDGED_FRAMES = 400


def _stretch_factor(frames: Image) -> float:
    """By how much to multiply the number of frames: a whole number, or one over one."""
    rhythm = find_rhythm(frames[:_JUDGED_FRAMES])
    if rhythm is None or len(frames) < _MIN_STEPS * rhythm.step:
        return 1
    step, depth = rhythm
    if _SHORTEST_STEP < step < _QUICKEST_STEP and depth > _MIN_DEPTH_IF_QUICK:
        return round(USUAL_STEP / step)
    if step > _SLOWEST_STEP and depth > _MIN_DEPTH_IF_SLOW:
        return 1 / round(step / USUAL_STEP)
    return 1


def at_usual_rate(walk: AlignedWalk) -> AlignedWalk:
    """Resample a walk so that a step takes about 13 frames, if it is far from that.

    `numbers` then count at the new rate. A frame that is made in between has the fingerprint of
    the nearest real one.
    """
    factor, count = _stretch_factor(walk.frames), len(walk.frames)
    if factor == 1:
        return walk
    places = np.arange(0, count - 0.999, 1 / factor)
    nearest = places.round().astype(int)
    frames = walk.frames[nearest]
    for n in np.flatnonzero(np.abs(places - nearest) > 0.01):
        before = int(places[n])
        frames[n] = in_between(walk.frames[before], walk.frames[before + 1], places[n] - before)
    return replace(
        walk,
        frames=frames,
        numbers=(factor * np.interp(places, range(count), walk.numbers) + 0.01).astype(np.int64),
        pieces=walk.pieces[nearest],
        boxes=np.column_stack([np.interp(places, range(count), side) for side in walk.boxes.T]),
        fingerprints=walk.fingerprints[nearest],
    )
