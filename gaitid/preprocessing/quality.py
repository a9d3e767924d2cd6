"""Judge whether a cleaned walk shows a person walking, well enough to be matched."""

import cv2
import numpy as np

from gaitid.arrays import Floats, Image
from gaitid.preprocessing.cleanup import CleanWalk

MIN_FRAMES = 15
_MAX_FRAMES = 300  # enough to judge by
_MIN_OVERLAP = 0.62  # intersection over union of successive frames
_MAX_DAMAGE = 0.2  # the share of the body that repair had to add
_MIN_FILL, _MAX_FILL = 0.05, 0.45  # the share of the frame that a person covers
_UPPER_BODY, _SHINS = slice(0, 32), slice(44, 64)  # rows

# Levels of `_motion`, from CASIA-A, -B (people 001-074) and -C. Legs that are seen from the side
# give 0.7 or more and from the front 0.15 to 0.5, which a flickering outline can reach too.
_MIN_MOTION, _CLEAR_MOTION = 0.13, 0.6
_MIN_SMOOTHNESS = 1.1  # correlation of successive frames times sqrt(frames); flicker gives about 0
_MIN_LEG_RATIO = 1.5  # motion of the shins over that of the upper body; flicker gives about 1


def walk_fault(walk: CleanWalk) -> str | None:
    """Say why a walk cannot be matched, or give None if it can.

    The reason starts with `too short`, `too broken` or `nobody walks`.
    """
    if len(walk.frames) < MIN_FRAMES:
        return f"too short: {len(walk.frames)} usable frames, and a step takes {MIN_FRAMES}"
    masks = walk.frames > 127
    # At 10 frames a second the legs are somewhere else in every frame, but the trunk is not.
    overlap = max(_median_overlap(masks), _median_overlap(masks[:, _UPPER_BODY]))
    if overlap < _MIN_OVERLAP or walk.damage > _MAX_DAMAGE:
        return "too broken: the silhouettes do not hold together"
    if not _MIN_FILL < masks.mean() < _MAX_FILL or not _legs_walk(walk):
        return "nobody walks: the shape does not move like a person"
    return None


def _median_overlap(masks: Image) -> float:
    shared = (masks[1:] & masks[:-1]).sum((1, 2))
    either = (masks[1:] | masks[:-1]).sum((1, 2))
    return float(np.median(shared / either.clip(1)))


def _legs_walk(walk: CleanWalk) -> bool:
    """Do the legs change shape, in a way that noise along a still outline does not?"""
    # A repeated frame would make flicker look smooth.
    is_new = np.append(True, walk.fingerprints[1:] != walk.fingerprints[:-1])
    frames = walk.frames[is_new]
    frames = frames[max(len(frames) - _MAX_FRAMES, 0) // 2 :][:_MAX_FRAMES]
    blurred = np.array([cv2.GaussianBlur(frame, (0, 0), 1.5) for frame in frames], np.float32) / 255
    mean = blurred.mean(0)
    changes, outline = blurred - mean, np.hypot(*np.gradient(mean))
    deformations = _without_rigid_motion(changes, mean)
    leg_motion = _motion(deformations, outline, _SHINS)
    if leg_motion < _MIN_MOTION:
        return False
    legs = deformations[:, _SHINS]
    smoothness = (legs[1:] * legs[:-1]).sum() / np.square(legs).sum()
    return bool(
        leg_motion > _CLEAR_MOTION
        or smoothness > _MIN_SMOOTHNESS / np.sqrt(len(frames))
        or _motion(changes, outline, _SHINS)
        > _MIN_LEG_RATIO * _motion(changes, outline, _UPPER_BODY)
    )


def _without_rigid_motion(changes: Floats, mean: Floats) -> Floats:
    """Take out what a still shape can do: shift, lean, stretch, and gain or lose a rim.

    To first order each of these adds a fixed image, made of the mean frame's gradients.
    """
    slope_y, slope_x = np.gradient(mean)
    y, x = np.indices(mean.shape, np.float32)
    affine = [slope * factor for slope in (slope_x, slope_y) for factor in (1, x, y)]
    rims = [np.hypot(slope_x, slope_y), abs(slope_x) + abs(slope_y)]
    basis = np.linalg.qr(np.reshape(affine + rims, (-1, mean.size)).T)[0]
    flat = changes.reshape(len(changes), -1)
    return (flat - flat @ basis @ basis.T).reshape(changes.shape)


def _motion(changes: Floats, outline: Floats, rows: slice) -> float:
    """The root mean square change in those rows, per unit length of outline."""
    squares = np.square(changes[:, rows]).sum() / len(changes)
    return float(np.sqrt(squares / max(outline[rows].sum(), 1)))
