"""Gaits drawn from measured ones: the angle of each body segment through a gait cycle.

The curves are the mean, and the main ways in which people differ from it, of 16 adults in the
motion capture of Schreiber and Moissenet (Scientific Data, 2019; CC BY 4.0).
`benchmarks/gait_curves.py` derives them.

Angles are degrees, in the walker's frame of forward, left and up. Pitch turns a hanging limb
forward, roll turns it outward, and yaw turns the toes outward.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from gaitid.arrays import Floats

GROUPS = {
    "leg": ["thigh_pitch", "thigh_roll", "shin_pitch", "shin_roll", "foot_pitch", "foot_yaw"],
    "arm": ["arm_pitch", "arm_roll", "forearm_pitch", "forearm_roll"],
    "trunk": [
        "pelvis_pitch",
        "pelvis_roll",
        "pelvis_yaw",
        "chest_pitch",
        "chest_roll",
        "chest_yaw",
    ],
}
CURVES = [name for names in GROUPS.values() for name in names]
CURVES_FILE = Path(__file__).with_name("gait_curves.json")
_HARMONICS = 5
_MEASURED_SPREAD = 0.7  # the rest comes from where the markers were put
_ASYMMETRY = {"leg": 0.25, "arm": 0.5, "trunk": 0.0}  # as shares of the spread between people
_WALK_SPREAD = {"leg": 0.2, "arm": 0.3, "trunk": 0.3}  # likewise

# Posture, which is added to the curves: its mean, and its spread between people and between walks.
_POSTURE = {
    "thigh_pitch": (5.0, 1.0, 0.3),
    "thigh_roll": (-2.3, 0.3, 0.2),
    "shin_pitch": (1.0, 1.0, 0.3),
    "shin_roll": (-1.0, 0.5, 0.2),
    "foot_pitch": (0.0, 2.0, 0.5),
    "foot_yaw": (0.0, 4.0, 0.7),
    "arm_pitch": (3.0, 2.0, 0.7),
    "arm_roll": (5.0, 1.5, 0.4),
    "forearm_pitch": (-7.0, 3.0, 1.5),
    "forearm_roll": (-1.0, 2.0, 1.0),
    "pelvis_pitch": (-1.0, 1.0, 0.3),
    "chest_pitch": (5.0, 1.0, 0.6),
    "chest_roll": (0.0, 1.2, 0.4),
    "chest_yaw": (0.0, 2.0, 0.7),
    "neck_pitch": (-8.0, 6.0, 2.0),
    "head_pitch": (-2.0, 6.0, 4.0),
    "head_roll": (0.0, 2.5, 1.2),
    "head_yaw": (0.0, 3.0, 4.0),
    "shoulder_roll": (-10.0, 4.0, 0.8),
    "shoulder_yaw": (0.0, 5.0, 0.8),
}
_WAVES = (0, 1, 1, 0.7, 0.7, 0.4, 0.4, 0.2, 0.2, 0.1, 0.1)  # for each term of `fourier_basis`
_WAVE_DEGREES = {
    "thigh_pitch": 0.8,
    "shin_pitch": 1.2,
    "foot_pitch": 2.5,
    "foot_yaw": 2.0,
    "arm_pitch": 1.5,
    "arm_roll": 1.0,
    "forearm_pitch": 2.5,
    "forearm_roll": 2.0,
}
_CYCLE_SECONDS = (1.05, 0.07, 0.025)
_SWING_SPREAD = (0.05, 0.02)  # of each curve's range, between people and between walks
_SWING = {"leg": 1.08, "arm": 1.45, "trunk": 1.2}  # against that of the barefoot laboratory walks


def fourier_basis(phase: Floats) -> Floats:
    """A row for each phase in radians: 1, then the cosine and the sine of each harmonic."""
    waves = [wave(n * phase) for n in range(1, _HARMONICS + 1) for wave in (np.cos, np.sin)]
    return np.column_stack([np.ones(len(phase)), *waves])


@cache
def _measured() -> dict[str, tuple[Floats, Floats]]:
    groups = json.loads(CURVES_FILE.read_text(encoding="utf-8"))
    return {name: (np.array(g["mean"]), np.array(g["modes"])) for name, g in groups.items()}


@dataclass
class Gait:
    """How one person moves in one walk."""

    curves: dict[str, Floats]  # Fourier coefficients, (2, terms), for the left and right side
    posture: dict[str, float]
    cycle_seconds: float

    def angles(self, phase: Floats) -> dict[str, Floats]:
        """Each angle as (frames, 2), for the left and right side. The trunk's is the first."""
        bases = np.array([fourier_basis(phase), fourier_basis(phase + np.pi)])
        angles = {name: np.full((len(phase), 2), value) for name, value in self.posture.items()}
        for name, coefficients in self.curves.items():
            angles[name] = angles.get(name, 0) + np.einsum("sft,st->fs", bases, coefficients)
        return angles


def draw_gait(person: np.random.Generator, walk: np.random.Generator) -> Gait:
    """Draw a gait. `person` gives what the person always does, and `walk` what changes."""
    curves: dict[str, Floats] = {}
    for group, (mean, modes) in _measured().items():
        amounts = (
            person.normal(size=len(modes))
            + _ASYMMETRY[group] * person.normal(size=(2, len(modes)))
            + _WALK_SPREAD[group] * walk.normal(size=len(modes))
        )
        sides = mean + _MEASURED_SPREAD * np.tensordot(amounts, modes, 1)
        swing = person.normal(0, _SWING_SPREAD[0], len(mean)) + walk.normal(0, _SWING_SPREAD[1])
        sides[..., 1:] *= _SWING[group] * np.exp(swing)[:, None]
        # So few people show only a few ways to differ. Small random waves stand for the others.
        waves = (
            person.normal(size=mean.shape)
            + _ASYMMETRY[group] * person.normal(size=sides.shape)
            + _WALK_SPREAD[group] * walk.normal(size=mean.shape)
        )
        sides += np.outer([_WAVE_DEGREES.get(name, 0.5) for name in GROUPS[group]], _WAVES) * waves
        curves |= dict(zip(GROUPS[group], sides.swapaxes(0, 1), strict=True))

    def draw(mean: float, between_people: float, between_walks: float) -> float:
        return mean + person.normal(0, between_people) + walk.normal(0, between_walks)

    posture = {name: draw(*spreads) for name, spreads in _POSTURE.items()}
    return Gait(curves, posture, draw(*_CYCLE_SECONDS))
