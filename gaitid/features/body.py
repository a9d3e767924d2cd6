"""73 body-model features. They follow the kinds in Guo and Nixon (2007), after Wagg and Nixon.

The paper does not publish its list, so this one is our own. Angles are degrees, and lengths are
fractions of the body's height.
"""

import numpy as np

from gaitid.arrays import Floats
from gaitid.features.outline import ANKLE, CHIN, HIP, KNEE, SHOULDER
from gaitid.features.pose import Pose
from gaitid.features.summary import fourier_fit, waves
from gaitid.preprocessing.cleanup import CleanWalk
from gaitid.preprocessing.direction import sole_speed

_SAMPLES = 10  # per joint and cycle
_LEG_ROWS = np.linspace(HIP + 3, ANKLE - 2, 10).round().astype(int)


def _joint_rotations(walk: CleanWalk, pose: Pose) -> dict[str, float]:
    """Sample hip, knee and ankle: first the front leg over a step, then the rear leg."""
    features: dict[str, float] = {}
    thigh, shin, foot = (
        np.column_stack([pose.angles[f"front_{part}"], pose.angles[f"rear_{part}"]])
        for part in ("thigh", "shin", "foot")
    )
    places = waves(np.linspace(0, 2 * np.pi, _SAMPLES // 2, endpoint=False), 3)
    for joint, curves in (("hip", thigh), ("knee", thigh - shin), ("ankle", foot + shin)):
        fit = fourier_fit(curves, walk.phase, 3)
        samples = (fit[0] + places @ fit[1:]).T.ravel()
        features |= {f"{joint}_rotation_{n:02d}": value for n, value in enumerate(samples)}
        features[f"{joint}_rotation_mean"] = curves.mean()
        features[f"{joint}_rotation_amplitude"] = curves.std() * np.sqrt(2)
    return features


def _shape(pose: Pose) -> dict[str, Floats]:
    """Per-frame lengths in pixels, each to be averaged over the step."""
    filled, middle = pose.filled, (pose.left + pose.right) / 2
    head_x, chest_x = middle[:, 1 : CHIN - 1].mean(1), middle[:, 15:20].mean(1)
    neck = filled[:, 6:13]
    narrow = np.exp(neck.min(1, keepdims=True) - neck)
    upper = np.minimum(filled[:, 6:18] / filled[:, 16:20].mean(1, keepdims=True).clip(1), 1)
    lengths = {f"leg_width_{n:02d}": filled[:, row] / 2 for n, row in enumerate(_LEG_ROWS)}
    return lengths | {
        "knee_width": filled[:, KNEE - 1 : KNEE + 1].mean(1) / 2,
        "ankle_width": filled[:, ANKLE - 1] / 2,
        "foot_length": filled[:, ANKLE:].max(1) / 2,
        "crown_width": filled[:, :2].mean(1),
        "head_width": filled[:, 3:6].mean(1),
        "head_height": 6 + narrow @ np.arange(7) / narrow.sum(1),
        "head_offset": chest_x - head_x,
        "head_tilt": middle[:, 5:8].mean(1) - middle[:, :3].mean(1),
        "neck_width": neck.min(1),
        "neck_offset": chest_x - middle[:, CHIN : SHOULDER - 1].mean(1),
        "shoulder_drop": 18 - upper.sum(1),
        "shoulder_width": filled[:, SHOULDER : SHOULDER + 2].mean(1),
        "chest_width": filled[:, 15:19].mean(1),
        "waist_width": filled[:, 22:26].mean(1),
        "hip_width": filled[:, HIP - 1 : HIP + 2].mean(1),
        "torso_lean": middle[:, HIP - 2 : HIP + 2].mean(1) - chest_x,
        "back_curve": pose.right[:, 16:20].mean(1) - pose.right[:, 24:28].mean(1),
        "thigh_offset": middle[:, HIP - 2 : HIP + 2].mean(1) - middle[:, 38:42].mean(1),
        "shin_offset": middle[:, 38:42].mean(1) - middle[:, 52:57].mean(1),
    }


def _motion(walk: CleanWalk, pose: Pose) -> dict[str, float]:
    contour = pose.right - pose.left
    mass_y = pose.filled @ np.arange(64) / pose.filled.sum(1).clip(1)
    head_x = (pose.left + pose.right)[:, 1 : CHIN - 1].mean(1) / 2
    fit = fourier_fit(np.column_stack([mass_y, head_x]), walk.phase, 1)
    vertical, sway = np.hypot(fit[1], fit[2]) / 64
    return {
        "gait_frequency": walk.frequency,
        "speed": abs(sole_speed(walk.frames)) / 64,
        "step_length": np.percentile(contour[:, ANKLE - 4 : ANKLE].mean(1), 90) / 64,
        "vertical_motion": vertical,
        "head_sway": sway,
        "arm_swing_front": pose.left[:, 22:36].min(1).std() / 64,
        "arm_swing_rear": pose.right[:, 22:36].max(1).std() / 64,
        "leg_gap": (contour - pose.filled)[:, HIP + 6 : KNEE].mean() / 64,
    }


def body_features(walk: CleanWalk, pose: Pose) -> dict[str, float]:
    shape = _shape(pose)
    means = fourier_fit(np.column_stack(list(shape.values())), walk.phase, 2)[0] / 64
    return _joint_rotations(walk, pose) | dict(zip(shape, means, strict=True)) | _motion(walk, pose)
