"""73 body-model features. They follow the kinds in Guo and Nixon (2007), after Wagg and Nixon.

The paper does not publish its list, so this one is our own. Angles are degrees, and lengths are
fractions of the body's height.
"""

import numpy as np

from gaitid.arrays import Floats, percentiles
from gaitid.features.outline import ANKLE, CHIN, HIP, KNEE, SHOULDER
from gaitid.features.pose import Pose
from gaitid.features.summary import fourier_fit, waves
from gaitid.preprocessing.cleanup import CleanWalk
from gaitid.preprocessing.direction import sole_speed
from gaitid.preprocessing.runs import SIZE

_SAMPLES = 10  # per joint and cycle
_LEG_ROWS = np.linspace(HIP + 3, ANKLE - 2, 10).round().astype(int)
# The rows over which each measure is averaged.
_CROWN, _TEMPLES, _HEAD = slice(0, 2), slice(3, 6), slice(1, CHIN - 1)
_FOREHEAD, _JAW = slice(0, 3), slice(5, 8)
_NECK, _AROUND_NECK, _NECK_TO_CHEST = slice(CHIN, SHOULDER - 1), slice(6, 13), slice(6, 18)
_SHOULDERS, _CHEST, _CHEST_AXIS = slice(SHOULDER, SHOULDER + 2), slice(15, 19), slice(15, 20)
_UPPER_BACK, _WAIST, _LOWER_BACK = slice(16, 20), slice(22, 26), slice(24, 28)
_HIPS, _HIP_AXIS, _HANDS = slice(HIP - 1, HIP + 2), slice(HIP - 2, HIP + 2), slice(22, 36)
_THIGHS, _MID_THIGH, _KNEES = slice(HIP + 6, KNEE), slice(38, 42), slice(KNEE - 1, KNEE + 1)
_MID_SHIN, _ANKLES = slice(52, 57), slice(ANKLE - 4, ANKLE)


def _joint_rotations(walk: CleanWalk, pose: Pose) -> dict[str, float]:
    """Sample hip, knee and ankle: first the front leg over a step, then the rear leg."""
    features: dict[str, float] = {}
    thigh, shin, foot = (
        np.column_stack([pose.angles[f"front_{part}"], pose.angles[f"rear_{part}"]])
        for part in ("thigh", "shin", "foot")
    )
    places = waves(np.linspace(0, 2 * np.pi, _SAMPLES // 2, endpoint=False), 3)
    joints = {"hip": thigh, "knee": thigh - shin, "ankle": foot + shin}
    fit = fourier_fit(np.hstack(list(joints.values())), walk.phase, 3)
    sampled = (fit[0] + places @ fit[1:]).T.reshape(len(joints), _SAMPLES)
    for (joint, curves), samples in zip(joints.items(), sampled, strict=True):
        features |= {f"{joint}_rotation_{n:02d}": value for n, value in enumerate(samples)}
        features[f"{joint}_rotation_mean"] = curves.mean()
        features[f"{joint}_rotation_amplitude"] = curves.std() * np.sqrt(2)
    return features


def _neck_row(filled: Floats) -> Floats:
    """The narrowest row below the head, as a soft minimum."""
    widths = filled[:, _AROUND_NECK]
    weights = np.exp(widths.min(1, keepdims=True) - widths)
    return _AROUND_NECK.start + weights @ np.arange(widths.shape[1]) / weights.sum(1)


def _shoulder_row(filled: Floats) -> Floats:
    """The row where the shoulders would start if they were square."""
    chest = filled[:, _UPPER_BACK].mean(1, keepdims=True).clip(1)
    return _NECK_TO_CHEST.stop - np.minimum(filled[:, _NECK_TO_CHEST] / chest, 1).sum(1)


def _shape(pose: Pose) -> dict[str, Floats]:
    """Per-frame lengths in pixels, each to be averaged over the step. A leg is half of a row."""
    filled, middle = pose.filled, (pose.left + pose.right) / 2

    def width(rows: slice) -> Floats:
        return filled[:, rows].mean(1)

    def ahead(rows: slice, of_rows: slice) -> Floats:
        return middle[:, of_rows].mean(1) - middle[:, rows].mean(1)

    lengths = {f"leg_width_{n:02d}": filled[:, row] / 2 for n, row in enumerate(_LEG_ROWS)}
    return lengths | {
        "knee_width": width(_KNEES) / 2,
        "ankle_width": filled[:, ANKLE - 1] / 2,
        "foot_length": filled[:, ANKLE:].max(1) / 2,
        "crown_width": width(_CROWN),
        "head_width": width(_TEMPLES),
        "head_height": _neck_row(filled),
        "head_offset": ahead(_HEAD, _CHEST_AXIS),
        "head_tilt": ahead(_FOREHEAD, _JAW),
        "neck_width": filled[:, _AROUND_NECK].min(1),
        "neck_offset": ahead(_NECK, _CHEST_AXIS),
        "shoulder_drop": _shoulder_row(filled),
        "shoulder_width": width(_SHOULDERS),
        "chest_width": width(_CHEST),
        "waist_width": width(_WAIST),
        "hip_width": width(_HIPS),
        "torso_lean": ahead(_CHEST_AXIS, _HIP_AXIS),
        "back_curve": pose.right[:, _UPPER_BACK].mean(1) - pose.right[:, _LOWER_BACK].mean(1),
        "thigh_offset": ahead(_MID_THIGH, _HIP_AXIS),
        "shin_offset": ahead(_MID_SHIN, _MID_THIGH),
    }


def _motion(walk: CleanWalk, pose: Pose) -> dict[str, float]:
    contour = pose.right - pose.left
    mass_y = pose.filled @ np.arange(SIZE) / pose.filled.sum(1).clip(1)
    head_x = (pose.left + pose.right)[:, _HEAD].mean(1) / 2
    _, cosines, sines = fourier_fit(np.column_stack([mass_y, head_x]), walk.phase, 1)
    vertical, sway = np.hypot(cosines, sines)
    pixels = {
        "speed": abs(sole_speed(walk.frames)),
        "step_length": percentiles(contour[:, _ANKLES].mean(1), 90)[0],
        "vertical_motion": vertical,
        "head_sway": sway,
        "arm_swing_front": pose.left[:, _HANDS].min(1).std(),
        "arm_swing_rear": pose.right[:, _HANDS].max(1).std(),
        "leg_gap": (contour - pose.filled)[:, _THIGHS].mean(),
    }
    return {"gait_frequency": walk.frequency} | {name: n / SIZE for name, n in pixels.items()}


def body_features(walk: CleanWalk, pose: Pose) -> dict[str, float]:
    """Joint rotations over the cycle (36), sizes (29) and motion (8), by name."""
    shape = _shape(pose)
    means = fourier_fit(np.column_stack(list(shape.values())), walk.phase, 2)[0] / SIZE
    return _joint_rotations(walk, pose) | dict(zip(shape, means, strict=True)) | _motion(walk, pose)
