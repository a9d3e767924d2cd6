"""The synthetic walker: a jointed 3D body with its own proportions and gait, seen in perspective.

Metres throughout. The body's axes are forward, left and up. Each limb is the convex hull between
two elliptical cross-sections.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from gaitid.arrays import Floats, Image
from gaitid.errors import GaitError, require_one_of

IMAGE_SIZE = (240, 320)
_CAMERA_DISTANCE, _CAMERA_HEIGHT, _FOCAL_LENGTH = 6.5, 1.3, 520.0
_RING = np.linspace(0, 2 * np.pi, 12, endpoint=False)

# Typical value and spread between people. Sizes are fractions of stature, angles are degrees.
_TRAITS = {
    "stature": (1.70, 0.08),
    "cycle": (26.0, 1.6),  # frames
    "thigh": (0.245, 0.008),
    "shin": (0.245, 0.008),
    "foot": (0.105, 0.009),
    "head_depth": (0.057, 0.006),
    "head_width": (0.047, 0.005),
    "head_height": (0.130, 0.010),
    "head_forward": (0.010, 0.014),
    "neck": (0.031, 0.005),
    "shoulder_drop": (0.185, 0.012),
    "shoulders": (0.108, 0.013),
    "chest": (0.067, 0.010),
    "waist": (0.061, 0.010),
    "hips": (0.066, 0.009),
    "thigh_radius": (0.046, 0.005),
    "knee_radius": (0.033, 0.004),
    "ankle_radius": (0.025, 0.005),
    "arm": (0.165, 0.007),
    "arm_radius": (0.025, 0.004),
    "elbow_gap": (0.015, 0.009),
    "stance_width": (0.046, 0.009),
    "lean": (2.0, 2.5),
    "hip_swing": (21.0, 2.5),
    "hip_mean": (7.0, 2.0),
    "knee_swing": (56.0, 6.0),
    "knee_stance": (14.0, 4.0),
    "ankle_swing": (12.0, 3.0),
    "left_arm_swing": (16.0, 5.0),
    "right_arm_swing": (16.0, 5.0),
    "elbow": (18.0, 6.0),
}
Traits = dict[str, float]


@dataclass
class SyntheticWalk:
    """Frames, and the truth behind them."""

    frames: Image  # (frames, 240, 320)
    # Degrees from straight down, forward positive, of shape (frames, 2) for left and right.
    thighs: Floats
    shins: Floats
    knees: Floats  # (frames, 2): how far ahead of the hip each knee is
    ankles: Floats
    cycle: float  # frames
    height: float  # pixels, standing at the middle of the path
    speed: float  # pixels a frame, seen from the side


def _traits(person: int, sequence: int, seed: int) -> Traits:
    """A person's traits, with the small change that each walk brings."""
    own = np.random.default_rng([seed, person]).normal(size=len(_TRAITS)).clip(-2, 2)
    today = np.random.default_rng([seed, person, sequence + 1]).normal(size=len(_TRAITS))
    return {
        name: mean + spread * (own[n] + today[n] * (0.2 if spread > 1 else 0.04))
        for n, (name, (mean, spread)) in enumerate(_TRAITS.items())
    }


def _bump(phase: Floats, centre: float, width: float) -> Floats:
    return np.exp((np.cos(phase - 2 * np.pi * centre) - 1) / (2 * np.pi * width) ** 2)


def _along(start: Floats, degrees: Floats | float, length: float) -> Floats:
    angle = np.radians(degrees)
    return start + length * np.stack([np.sin(angle), 0 * angle, -np.cos(angle)], axis=-1)


def _section(centre: Floats, depth: float, width: float, tilt: Floats | float = 0.0) -> Floats:
    """An ellipse around each centre, square to a limb at `tilt`: (frames, points, 3)."""
    angle = np.radians(np.broadcast_to(tilt, len(centre)))[:, None]
    ahead = depth * np.cos(_RING)
    aside = np.broadcast_to(width * np.sin(_RING), (len(centre), len(_RING)))
    return centre[:, None] + np.stack([ahead * np.cos(angle), aside, ahead * np.sin(angle)], -1)


def _legs(t: Traits, phase: Floats) -> tuple[list[list[Floats]], dict[str, list[Floats]]]:
    chains = []
    truth: dict[str, list[Floats]] = {name: [] for name in ("thighs", "shins", "knees", "ankles")}
    for side, own in ((1, phase), (-1, phase + np.pi)):
        thigh = t["hip_mean"] + t["hip_swing"] * np.cos(own + 0.2)
        bend = 3 + t["knee_stance"] * _bump(own, 0.15, 0.08)
        shin = thigh - bend - t["knee_swing"] * _bump(own, 0.72, 0.11)
        foot = (
            90 + shin + t["ankle_swing"] * (_bump(own, 0.42, 0.13) - 1.3 * _bump(own, 0.65, 0.07))
        )
        hip = np.zeros((len(own), 3)) + np.array([0, side * t["stance_width"], 0])
        knee = _along(hip, thigh, t["thigh"])
        ankle = _along(knee, shin, t["shin"])
        sole = _along(ankle, foot - 90, 0.02)
        radii = t["thigh_radius"], t["knee_radius"], t["ankle_radius"]
        chains += [
            [_section(hip, radii[0], radii[0], thigh), _section(knee, radii[1], radii[1], thigh)],
            [_section(knee, radii[1], radii[1], thigh), _section(knee, radii[1], radii[1], shin)],
            [_section(knee, radii[1], radii[1], shin), _section(ankle, radii[2], radii[2], shin)],
            [
                _section(_along(sole, foot, -0.025), 0.022, 0.022, foot),
                _section(_along(sole, foot - 5, t["foot"]), 0.010, 0.024, foot),
            ],
        ]
        for name, values in zip(truth, (thigh, shin, knee[:, 0], ankle[:, 0]), strict=True):
            truth[name].append(values)
    return chains, truth


def _upper_body(t: Traits, phase: Floats, condition: str) -> list[list[Floats]]:
    crown = 1 - t["thigh"] - t["shin"] - 0.04
    padding = 0.016 if condition == "cl" else 0.0

    def spine(height: float, ahead: float = 0.0) -> Floats:
        point = np.array([np.tan(np.radians(t["lean"])) * height + ahead, 0, height])
        return np.tile(point, (len(phase), 1))

    shoulder = crown - t["shoulder_drop"]
    trunk = [
        _section(spine(-0.03), t["hips"] * 0.9 + padding, t["hips"] * 1.4 + padding),
        _section(spine(0.10), t["waist"] + padding, t["waist"] * 1.35 + padding),
        _section(spine(shoulder - 0.07), t["chest"] + padding, t["shoulders"] * 0.85 + padding),
        _section(spine(shoulder), t["chest"] * 0.7 + padding, t["shoulders"] + padding),
        _section(spine(shoulder + 0.03), t["neck"] + padding / 2, t["neck"]),
        _section(spine(crown - 0.08, t["head_forward"]), t["neck"], t["neck"]),
    ]
    if condition == "cl":
        trunk.insert(0, _section(spine(-0.16), t["hips"] + 0.03, t["hips"] * 1.5 + padding))
    head = [
        _section(
            spine(crown - t["head_height"] * drop, t["head_forward"] + ahead),
            t["head_depth"] * size,
            t["head_width"] * size,
        )
        for drop, size, ahead in ((0, 0.4, 0), (0.15, 0.85, 0), (0.45, 1, 0), (1, 0.6, 0.015))
    ]
    chains = [trunk, head]
    for side, name in ((1, "left_arm_swing"), (-1, "right_arm_swing")):
        upper = -side * t[name] * np.cos(phase + 0.2) - 3
        top = spine(shoulder - 0.01) + np.array([0, side * t["shoulders"], 0])
        elbow = _along(top, upper, t["arm"]) + np.array([0, side * t["elbow_gap"], 0])
        hand = _along(elbow, upper + t["elbow"] + 0.3 * np.maximum(upper, 0), t["arm"] * 1.15)
        radius = t["arm_radius"] + padding / 2
        joints = ((top, radius), (elbow, radius * 0.9), (hand, 0.014))
        chains.append([_section(joint, size, size, upper) for joint, size in joints])
    if condition == "bg":
        aside = np.array([0, 0.12, 0])
        chains.append([_section(spine(z, -0.06) + aside, 0.08, 0.035) for z in (-0.02, 0.12)])
    return chains


def _break(frames: Image, share: float, rng: np.random.Generator) -> None:
    """Cut bands out of some frames and add specks, as background subtraction does."""
    for frame in frames:
        if rng.random() >= share:
            continue
        _, top, _, height = cv2.boundingRect(frame)
        start = top + int(rng.uniform(0.12, 0.85) * height)
        frame[start : start + int(rng.uniform(0.03, 0.08) * height)] = 0
        y, x = rng.integers(2, np.array(IMAGE_SIZE) - 4)
        frame[y : y + 2, x : x + 2] = 255


def synthetic_walk(
    person: int,
    sequence: int = 0,
    view: float = 90,
    condition: str = "nm",
    frames: int = 56,
    broken: float = 0.0,
    seed: int = 0,
) -> SyntheticWalk:
    """Draw one walk. As in CASIA-B, view 0 faces the camera and view 90 walks to the left.

    Parameters
    ----------
    person, sequence : int
        From 0. A person has one body and gait, and each sequence changes them a little.
    view : float
        The camera's bearing, in degrees.
    condition : {"nm", "bg", "cl"}
        Normal, with a bag, or in a coat.
    frames : int
        The walk's length, at 25 frames a second.
    broken : float
        The share of frames that get a cut and a speck.
    seed : int
        Another seed gives other people.

    Returns
    -------
    SyntheticWalk
        `frames` is (frames, 240, 320) uint8. The other fields hold the true angles and sizes.
    """
    require_one_of("condition", condition, ("nm", "bg", "cl"))
    if min(person, sequence, seed) < 0 or frames < 1 or not np.isfinite(view):
        raise GaitError("person, sequence and seed start at 0, frames at 1, and view is in degrees")
    t = _traits(person, sequence, seed)
    rng = np.random.default_rng([seed, person, sequence + 1, 1])
    phase = rng.uniform(0, 2 * np.pi) + 2 * np.pi * np.arange(frames) / t["cycle"]
    legs, truth = _legs(t, phase)
    chains = legs + _upper_body(t, phase, condition)
    limbs = np.stack([np.hstack(c[n : n + 2]) for c in chains for n in range(len(c) - 1)], axis=1)

    limbs[..., 2] -= limbs[..., 2].min(axis=(1, 2), keepdims=True)
    speed = 4 * (t["thigh"] + t["shin"]) * np.sin(np.radians(t["hip_swing"])) / t["cycle"]
    limbs[..., 0] += speed * (np.arange(frames) - frames / 2)[:, None, None]
    ahead, left, up = np.moveaxis(limbs * t["stature"], -1, 0)
    sin, cos = np.sin(np.radians(view)), np.cos(np.radians(view))
    zoom = _FOCAL_LENGTH / np.maximum(_CAMERA_DISTANCE - ahead * cos - left * sin, 0.5)
    x = IMAGE_SIZE[1] / 2 + (left * cos - ahead * sin) * zoom
    y = IMAGE_SIZE[0] * 0.36 + (_CAMERA_HEIGHT - up) * zoom
    points = np.round(np.stack([x, y], axis=-1) * 16).astype(np.int32)

    images = np.zeros((frames, *IMAGE_SIZE), np.uint8)
    for image, frame in zip(images, points, strict=True):
        for limb in frame:
            cv2.fillConvexPoly(image, cv2.convexHull(limb), 255, shift=4)
    _break(images, broken, np.random.default_rng([seed, person, sequence + 1, int(view)]))
    pixels = t["stature"] * _FOCAL_LENGTH / _CAMERA_DISTANCE
    angles = {name: np.column_stack(values) for name, values in truth.items()}
    return SyntheticWalk(images, **angles, cycle=t["cycle"], height=pixels, speed=speed * pixels)
