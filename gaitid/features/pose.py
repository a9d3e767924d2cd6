"""Cut silhouettes into body parts, and measure each part's angle in every frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gaitid.arrays import Bools, Floats, Image, Ints, compiled
from gaitid.choices import DEFAULT_SKELETON
from gaitid.errors import UnusableWalk
from gaitid.features.legs import FINGERTIPS, find_legs
from gaitid.features.outline import ANKLE, HIP, KNEE, SHOULDER, Outline, find_outline
from gaitid.features.radon import peak_angles
from gaitid.features.skeleton import skeletonise
from gaitid.features.summary import bridge
from gaitid.preprocessing.checks import require_clean_frames
from gaitid.preprocessing.runs import BODY_LEVEL, SIZE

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
_MAX_TRUNK_ANGLE, _MAX_LEG_ANGLE = 45, 75  # degrees
_LEG_TOP = HIP - 6  # the legs run on straight up to this row, so that their skeletons reach the hip
_HIGHEST_SOLE = KNEE + 7  # row
_FOOT_HEIGHT = 4  # rows from the ankle to the sole
_TOE_DROP = 0.6  # the toe is the foot's farthest point forward, plus this much of downward


@dataclass(repr=False)
class Pose:
    """What `measure_pose` finds in each frame. Lengths are pixels of the 64x64 frame.

    Attributes
    ----------
    angles : dict of (frames,) arrays
        Degrees from straight down, forward positive, of `head_neck`, `neck_torso`, `front_thigh`,
        `rear_thigh`, `front_shin` and `rear_shin`. `front_foot` and `rear_foot` are the slope from
        ankle to toe, in degrees below level.
    skeletons : (3, frames, 64, 64) boolean array
        Of the trunk, the front leg and the rear leg.
    left, right : (frames, 64) arrays
        The outer contour in each row.
    filled : (frames, 64) array
        The body's width in each row, without the gaps.
    centroid : (frames, 2) array
        The mean x and y of the contour.
    """

    angles: dict[str, Floats]
    skeletons: Bools
    left: Floats
    right: Floats
    filled: Floats
    centroid: Floats

    def __repr__(self) -> str:
        return f"<Pose: {len(self.left)} frames>"


def _centroids(outline: Outline) -> Floats:
    seen = outline.last >= 0
    sums = ((outline.left + outline.right) / 2 * seen).sum(1), seen @ (np.arange(SIZE) + 0.5)
    return np.column_stack(sums) / seen.sum(1, keepdims=True).clip(1)


@compiled
def _layers(frames: Image, legs: Ints) -> Bools:
    """Masks of the trunk and of each leg, so that one part's skeleton cannot pull at another's."""
    layers = np.zeros((3, *frames.shape), np.bool_)
    for t in range(len(frames)):
        for y in range(FINGERTIPS):
            for x in range(SIZE):
                layers[TRUNK, t, y, x] = frames[t, y, x] > BODY_LEVEL
        for y in range(_LEG_TOP, SIZE):
            for leg in range(2):
                for x in range(legs[t, max(y, HIP), leg, 0], legs[t, max(y, HIP), leg, 1]):
                    layers[FRONT + leg, t, y, x] = True
    return layers


@compiled
def _foot_angles(leg: Ints) -> Floats:
    """The slope from ankle to toe, or NaN. `leg` holds one leg's spans: (frames, 64, 2)."""
    result = np.full(len(leg), np.nan)
    for t in range(len(leg)):
        firsts, ends = leg[t, :, 0], leg[t, :, 1]
        sole = SIZE - 1
        while sole >= _HIGHEST_SOLE and ends[sole] == 0:
            sole -= 1
        ankle = sole - _FOOT_HEIGHT
        if sole < _HIGHEST_SOLE or ends[ankle] == 0:
            continue
        farthest = 0.0
        for y in range(ankle, sole + 1):
            ahead, below = (firsts[ankle] + ends[ankle]) / 2 - firsts[y], y - ankle
            if ends[y] and ahead + _TOE_DROP * below > farthest:
                farthest = ahead + _TOE_DROP * below
                result[t] = np.degrees(np.arctan2(below, ahead))
    return result


def measure_pose(frames: ArrayLike, skeleton: str = DEFAULT_SKELETON) -> Pose:
    """Measure the angle of each body part, and the outline, in every frame.

    A part's angle is the peak of its skeleton's Radon transform (Fathima et al. 2016). The thighs
    are cut out along the line from hip to knee, so that a coat or a bag does not turn them. The
    hip is placed by the swing of the knees, so in a still pose or under ten frames the thighs are
    taken as they look.

    Parameters
    ----------
    frames : (frames, 64, 64) array
        Cleaned frames of a person who faces left, as in `clean_walk(...).frames`.
    skeleton : {"morphological", "thinning"}
        See `skeletonise`.

    Returns
    -------
    Pose
        `angles` maps each part to its degrees from straight down, forward positive: (frames,).
    """
    clean = require_clean_frames(frames)
    if not clean.any():
        raise UnusableWalk("no frame shows a silhouette")
    outline = find_outline(clean)
    legs = find_legs(clean, outline)
    layers = _layers(clean, legs)
    skeletons = skeletonise(layers.reshape(-1, SIZE, SIZE), skeleton).reshape(layers.shape)
    angles = {}
    for name, (layer, top, bottom) in PARTS.items():
        limit = _MAX_TRUNK_ANGLE if layer == TRUNK else _MAX_LEG_ANGLE
        angles[name] = bridge(peak_angles(skeletons[layer, :, top:bottom], limit))
    angles["front_foot"] = bridge(_foot_angles(legs[:, :, 0]))
    angles["rear_foot"] = bridge(_foot_angles(legs[:, :, 1]))
    return Pose(angles, skeletons, outline.left, outline.right, outline.filled, _centroids(outline))
