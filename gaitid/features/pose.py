"""Cut silhouettes into body parts, and measure each part's angle and width in every frame.

A silhouette shows a front and a rear leg, not a left and a right one. The front leg is the one
nearer the image's left edge, where the cleaned walker is heading.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gaitid.arrays import Bools, Floats, Image, Ints, compiled
from gaitid.choices import DEFAULT_SKELETON
from gaitid.errors import UnusableWalk
from gaitid.features.radon import peak_angles
from gaitid.features.skeleton import skeletonise
from gaitid.preprocessing.checks import require_clean_frames
from gaitid.preprocessing.runs import BODY_LEVEL, CENTRE, SIZE

# Rows of 64, from the fractions of height 0.13, 0.18, 0.47, 0.715 and 0.96.
CHIN, SHOULDER, HIP, KNEE, ANKLE = 8, 12, 30, 46, 61
_FINGERTIPS = KNEE - 4
_THINNEST_LEG = 0.45  # of a row's widest run: hands hang beside the thighs, and are much thinner
TRUNK, FRONT, REAR = range(3)
# Each part's layer and rows. Below the hip, the thighs start where they have left the trunk,
# and the shins stop above the shoes, which would bend the line.
PARTS = {
    "head_neck": (TRUNK, 0, SHOULDER),
    "neck_torso": (TRUNK, SHOULDER, HIP),
    "front_thigh": (FRONT, HIP + 3, KNEE),
    "rear_thigh": (REAR, HIP + 3, KNEE),
    "front_shin": (FRONT, KNEE, ANKLE - 3),
    "rear_shin": (REAR, KNEE, ANKLE - 3),
}


@dataclass
class Pose:
    """Per-frame measurements, in degrees and in pixels at height 64."""

    skeletons: Bools  # (3, frames, 64, 64): trunk, front leg, rear leg
    angles: dict[str, Floats]  # the six parts, then `front_foot` and `rear_foot`
    left: Floats  # (frames, 64): the outer contour in each row
    right: Floats
    ink: Floats  # (frames, 64): the body's pixels in each row, without the gaps
    leg_spans: Ints  # (frames, 64, 4): first and end column of the front leg, then of the rear
    leg_widths: Floats  # (64,): the width of one leg in each row
    centroid: Floats  # (frames, 2): x and y of the contour's mean


@compiled
def _scan_rows(frames: Image) -> tuple[Floats, Floats, Floats, Ints]:
    """Per row: the outer edges, the filled width, and the first and last column of the body."""
    count, height, width = frames.shape
    left, right = np.full((count, height), CENTRE), np.full((count, height), CENTRE)
    filled, extents = np.zeros((count, height)), np.empty((count, height, 2), np.int64)
    for t in range(count):
        for y in range(height):
            row, total = frames[t, y], np.int32(0)
            first, last = np.int32(width), np.int32(-1)
            for x in range(width):
                total += row[x]
                first = min(first, np.int32(x) if row[x] > BODY_LEVEL else np.int32(width))
                last = max(last, np.int32(x) if row[x] > BODY_LEVEL else np.int32(-1))
            filled[t, y], extents[t, y, 0], extents[t, y, 1] = total / 255, first, last
            if last >= 0:
                # Grey levels place the edges to a fraction of a pixel.
                before = row[first - 1] / 255 if first else 0
                after = row[last + 1] / 255 if last + 1 < width else 0
                left[t, y] = first + 1 - (row[first] / 255 + before)
                right[t, y] = last + row[last] / 255 + after
    return left, right, filled, extents


def _centroids(left: Floats, right: Floats, seen: Bools) -> Floats:
    """The mean x and y of the outer contour, over the rows that show the body."""
    sums = ((left + right) / 2 * seen).sum(1), seen @ (np.arange(SIZE) + 0.5)
    return np.column_stack(sums) / seen.sum(1, keepdims=True).clip(1)


@compiled
def _leg_runs(frames: Image, extents: Ints) -> Ints:
    """Per row: the first and the last run of pixels that is wide enough to be a leg."""
    spans = np.zeros((len(frames), SIZE, 4), np.int64)
    starts, ends = np.empty(SIZE, np.int64), np.empty(SIZE, np.int64)
    for t in range(len(frames)):
        for y in range(HIP, SIZE):
            x, last = extents[t, y, 0], extents[t, y, 1]
            count, widest = 0, 0
            while x <= last:
                starts[count] = x
                while x <= last and frames[t, y, x] > BODY_LEVEL:
                    x += 1
                ends[count], widest = x, max(widest, x - starts[count])
                count += 1
                while x <= last and frames[t, y, x] <= BODY_LEVEL:
                    x += 1
            for run in range(count):
                if y >= _FINGERTIPS or ends[run] - starts[run] >= _THINNEST_LEG * widest:
                    if spans[t, y, 1] == 0:
                        spans[t, y, 0], spans[t, y, 1] = starts[run], ends[run]
                    spans[t, y, 2], spans[t, y, 3] = starts[run], ends[run]
    return spans


def _one_leg_widths(ink: Floats) -> Floats:
    """A leg tapers from where the two are still one (hip) to where they are apart (calf)."""
    calf = np.percentile(ink[:, KNEE + 2 : KNEE + 8].mean(1), 75) / 2
    return np.interp(
        np.arange(64), [HIP, KNEE, ANKLE - 4, ANKLE], calf * np.array([1.5, 1.1, 0.8, 2])
    )


def _split_legs(spans: Ints, widths: Floats) -> Ints:
    """Where the legs overlap, each keeps one leg's width from its own side."""
    merged = spans[..., 0] == spans[..., 2]
    width = np.round(widths).astype(int)
    result = spans.copy()
    result[..., 1] = np.where(
        merged, np.minimum(spans[..., 0] + width, spans[..., 1]), spans[..., 1]
    )
    result[..., 2] = np.where(
        merged, np.maximum(spans[..., 3] - width, spans[..., 2]), spans[..., 2]
    )
    return result


@compiled
def _layers(frames: Image, spans: Ints) -> Bools:
    layers = np.zeros((3, *frames.shape), np.bool_)
    for t in range(len(frames)):
        for y in range(frames.shape[1]):
            for x in range(frames.shape[2] if y < _FINGERTIPS else 0):
                layers[TRUNK, t, y, x] = frames[t, y, x] > BODY_LEVEL
            # The legs run on straight above the hip, so that thinning does not shorten them.
            row = spans[t, max(y, HIP)]
            if y >= HIP - 6:
                layers[FRONT, t, y, row[0] : row[1]] = True
                layers[REAR, t, y, row[2] : row[3]] = True
    return layers


@compiled
def _foot_angles(spans: Ints) -> Floats:
    """The slope from ankle to toe, in degrees below level. `spans` is one leg's (frames, 64, 2)."""
    result = np.full(len(spans), np.nan)
    for t in range(len(spans)):
        sole = 63
        while sole > KNEE + 6 and spans[t, sole, 1] == 0:
            sole -= 1
        if sole == KNEE + 6:
            continue
        ankle = sole - 4
        ankle_x = (spans[t, ankle, 0] + spans[t, ankle, 1]) / 2
        toe_x, toe_y, farthest = 0.0, 0.0, 0.0
        for y in range(ankle, sole + 1):
            ahead = ankle_x - spans[t, y, 0]
            if spans[t, y, 1] and spans[t, ankle, 1] and ahead + 0.6 * (y - ankle) > farthest:
                toe_x, toe_y, farthest = ahead, y - ankle, ahead + 0.6 * (y - ankle)
        if farthest:
            result[t] = np.degrees(np.arctan2(toe_y, toe_x))
    return result


def _bridge(curve: Floats) -> Floats:
    """Fill the frames where a part was not seen from those where it was."""
    seen = np.flatnonzero(~np.isnan(curve))
    return (
        np.interp(np.arange(len(curve)), seen, curve[seen]) if len(seen) else np.zeros(len(curve))
    )


def measure_pose(frames: ArrayLike, skeleton: str = DEFAULT_SKELETON) -> Pose:
    """Measure the angle of each body part, and the outline, in every frame.

    A part's angle is the peak of its skeleton's Radon transform (Fathima et al. 2016).

    Parameters
    ----------
    frames : (frames, 64, 64) array
        Cleaned frames of a person who faces left, as in `clean_walk(...).frames`.
    skeleton : "morphological" or "thinning"
        See `skeletonise`.

    Returns
    -------
    Pose
        `angles` maps each part to its degrees from straight down, forward positive: (frames,).
    """
    frames = require_clean_frames(frames)
    if not frames.any():
        raise UnusableWalk("no frame shows a silhouette")
    left, right, ink, extents = _scan_rows(frames)
    centroid = _centroids(left, right, extents[..., 1] >= 0)
    widths = _one_leg_widths(ink)
    spans = _split_legs(_leg_runs(frames, extents), widths)
    layers = _layers(frames, spans)
    skeletons = skeletonise(layers.reshape(-1, 64, 64), skeleton).reshape(layers.shape)
    angles = {
        name: peak_angles(skeletons[layer, :, top:bottom], 45 if layer == TRUNK else 75)
        for name, (layer, top, bottom) in PARTS.items()
    }
    angles["front_foot"] = _foot_angles(np.ascontiguousarray(spans[..., :2]))
    angles["rear_foot"] = _foot_angles(np.ascontiguousarray(spans[..., 2:]))
    bridged = {name: _bridge(curve) for name, curve in angles.items()}
    return Pose(skeletons, bridged, left, right, ink, spans, widths, centroid)
