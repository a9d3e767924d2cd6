"""Whose cadence is the walk's? Outlines change with the view, and the time of a step does not."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gaitid.arrays import Bools, Floats, Ints, rows_of
from gaitid.features.angles import CADENCE_COLUMN
from gaitid.features.blocks import Blocks

PACE_BLOCK = "angles"
# One person's walks differ by about 3%, and people by 6%. At this gap, 6%, the vote is zero.
_EVEN_GAP = 0.085  # octaves
# Small, since a hurry or an unknown frame rate misleads it: it settles only close contests.
_WEIGHT = 0.06


def cadence_octaves(blocks: Blocks) -> Floats:
    """Each walk's cadence as a power of two. NaN if the walk is too short to show one."""
    cadences = blocks[PACE_BLOCK][:, CADENCE_COLUMN]
    return np.log2(np.where(cadences > 0, cadences, np.nan), dtype=np.float32)


def usual_octaves(octaves: Floats, groups: Ints) -> Floats:
    """The median of each group's known ones."""
    known = (octaves[rows][~np.isnan(octaves[rows])] for rows in rows_of(groups))
    return np.array([np.median(own) if len(own) else np.nan for own in known], np.float32)


def cadence_agreement(probes: Floats, enrolled: Floats) -> Floats:
    """From octaves to (probes, enrolled), between -0.5 and 0.5. It is 0 where one is unknown."""
    gaps = probes[:, None] - enrolled
    gaps -= gaps.round()  # a step may pass for a cycle, and a camera run at twice the rate
    return np.nan_to_num(1 / (1 + np.square(gaps / _EVEN_GAP)) - 0.5)


@dataclass
class Pace:
    """Each enrolled person's usual cadence."""

    octaves: Floats

    @classmethod
    def fit(cls, blocks: Blocks, people: Ints) -> Self:
        return cls(usual_octaves(cadence_octaves(blocks), people))

    def updated(self, kept: Bools, blocks: Blocks, people: Ints) -> Self:
        return type(self)(np.append(self.octaves[kept], self.fit(blocks, people).octaves))

    def votes(self, blocks: Blocks) -> Floats:
        """What to add to the scores, as (probes, people)."""
        return _WEIGHT * cadence_agreement(cadence_octaves(blocks), self.octaves)
