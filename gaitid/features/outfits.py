"""Paint coats and bags onto a cleaned walk, to show a classifier what clothes can change.

Sizes are in pixels of the cleaned frame, and the walker faces left. An outfit is one span of
columns in each row of each frame. No real coat or bag went into it.
"""

import zlib
from dataclasses import replace

import numpy as np

from gaitid.arrays import Floats, Image, compiled
from gaitid.features.outline import CHIN, HIP, KNEE, SHOULDER, Outline, find_outline
from gaitid.preprocessing.cleanup import CleanWalk
from gaitid.preprocessing.runs import CENTRE, SIZE

Spans = tuple[Floats, Floats]  # left and right edges, (frames, 64); empty where left >= right
_ROWS = np.arange(SIZE) + 0.5

# Pairs are the lowest and the highest value that is drawn.
_COLLAR_ROW, _HEM_ROW = (6, 11), (HIP + 1, KNEE + 1)
_MAX_PADDING = {5: 0, CHIN + 1: 3.5, SHOULDER + 2: 2.5, 22: 3.5, HIP: 3.5, KNEE + 1: 3.5}  # by row
_BULK = 0.2, 1  # the share of that padding
_HEM_FOLLOWS_LEGS = 0, 0.8
_COAT_SWAY = 0.5  # a standard deviation
_BAG_ROW, _BAG_BEHIND_AXIS = (17, 44), (-8, 10)  # of its centre
_BAG_HALF_HEIGHT, _BAG_HALF_WIDTH = (4, 7.5), (2.5, 7)
_HAND_ROW, _BAG_SWING = HIP + 5, (0, 4)  # a bag below that row swings with the arm


def _ramp(start: float, end: float) -> Floats:
    """For each row: 0 above `start`, rising to 1 at `end`."""
    return np.clip((_ROWS - start) / (end - start), 0, 1)


def _coat(walk: CleanWalk, outline: Outline, rng: np.random.Generator) -> Spans:
    """Pad the trunk from the collar down, and let the hips' outline hang to a hem."""
    worn = (rng.uniform(*_COLLAR_ROW) < _ROWS) & (rng.uniform(*_HEM_ROW) > _ROWS)
    bulk, follows = rng.uniform(*_BULK), rng.uniform(*_HEM_FOLLOWS_LEGS)
    below_hip = _ramp(HIP - 1, HIP + 1)
    edges = []
    for outward, edge in ((-1, outline.left), (1, outline.right)):
        hip = np.median(edge[:, HIP - 3 : HIP + 1].mean(1))
        skirt = hip + follows * outward * np.maximum(outward * (edge - hip), 0)
        paddings = bulk * rng.uniform(0, list(_MAX_PADDING.values()))
        padding = np.interp(_ROWS, list(_MAX_PADDING), paddings)
        sway = rng.normal(0, _COAT_SWAY) * np.cos(walk.phase + rng.uniform(0, 2 * np.pi))
        cloth = (1 - below_hip) * edge + below_hip * skirt + outward * padding
        edges.append(worn * (cloth + np.outer(sway, _ramp(SHOULDER, HIP))))
    return edges[0], edges[1]


def _bag(walk: CleanWalk, outline: Outline, rng: np.random.Generator) -> Spans:
    """A rounded box, anywhere from the back to the hand."""
    row, half_height = rng.uniform(*_BAG_ROW), rng.uniform(*_BAG_HALF_HEIGHT)
    centres = np.full((len(walk.frames), 1), CENTRE + rng.uniform(*_BAG_BEHIND_AXIS))
    if row > _HAND_ROW:
        cycles = walk.frequency * np.arange(len(centres)) + rng.random()
        centres[:, 0] += rng.uniform(*_BAG_SWING) * np.cos(2 * np.pi * cycles)
    shape = np.cbrt(np.maximum(1 - np.abs((_ROWS - row) / half_height) ** 3, 0))
    reach = rng.uniform(*_BAG_HALF_WIDTH) * shape
    return centres - reach, centres + reach


OUTFITS = (_coat, _bag, _coat, _bag)


@compiled
def _median_column(frame: Image) -> float:
    columns = np.zeros(SIZE, np.int32)
    for y in range(SIZE):
        for x in range(SIZE):
            columns[x] += frame[y, x]
    rest = columns.sum() / 2
    for x in range(SIZE):
        if columns[x] > rest:
            return x + rest / columns[x]
        rest -= columns[x]
    return CENTRE


@compiled
def _paint(frames: Image, left: Floats, right: Floats, dither: Floats) -> Image:
    """Add the spans, and centre each frame again, as cleanup would have done.

    Whole-pixel shifts keep edges sharp, and `dither`, in 0..1, makes them right on average.
    """
    result = np.zeros_like(frames)
    for t in range(len(frames)):
        frame = frames[t].copy()
        for y in range(SIZE):
            for x in range(max(int(left[t, y]), 0), min(int(right[t, y]) + 1, SIZE)):
                covered = min(right[t, y], x + 1) - max(left[t, y], x)
                frame[y, x] = max(frame[y, x], int(255 * covered))
        shift = int(np.floor(_median_column(frame) - _median_column(frames[t]) + dither[t]))
        for y in range(SIZE):
            source, target = frame[y, max(shift, 0) :], result[t, y, max(-shift, 0) :]
            for x in range(SIZE - abs(shift)):
                target[x] = source[x]
    return result


def painted_copies(walk: CleanWalk) -> list[CleanWalk]:
    """The walk in each of `OUTFITS`. Sizes are random, but the same walk always gets the same."""
    rng = np.random.default_rng(zlib.crc32(walk.frames.data))
    outline = find_outline(walk.frames)
    copies = []
    for outfit in OUTFITS:
        left, right = outfit(walk, outline, rng)
        frames = _paint(walk.frames, left, right, dither=rng.random(len(left)))
        copies.append(replace(walk, frames=frames))
    return copies
