"""Tell whether the passes of one clip are one walker, so that no passer-by gets their name."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from gaitid.arrays import Floats
from gaitid.features.strips import strip_distance, strip_features
from gaitid.preprocessing.cleanup import CleanWalk
from gaitid.preprocessing.quality import walk_fault

_OTHER_CLOTHES = 35  # grey levels, in any band but the feet's, where shadows interfere
_OTHER_WALKER = 2.3  # times the distance between the two halves of one pass


@dataclass
class PassLook:
    """What is compared of a pass. One that cannot be used has no `strips`."""

    clip: dict[str, Any]
    strips: Floats | None = None
    halves_distance: float = 0.0


def describe_pass(walk: CleanWalk) -> PassLook:
    if walk_fault(walk):
        return PassLook(walk.clip)
    halves = map(strip_features, np.array_split(walk.frames, 2))
    return PassLook(walk.clip, strip_features(walk.frames), strip_distance(*halves))


def _are_two_people(a: PassLook, b: PassLook) -> bool:
    if a.clip["start"] <= b.clip["end"] and b.clip["start"] <= a.clip["end"]:
        return True
    if a.strips is None or b.strips is None:
        return False
    if np.abs(a.clip["colours"] - b.clip["colours"])[:-1].max() > _OTHER_CLOTHES:
        return True
    usual = (a.halves_distance + b.halves_distance) / 2
    return strip_distance(a.strips, b.strips) > _OTHER_WALKER * usual


def several_people(passes: Sequence[PassLook]) -> bool:
    """Are any two of the passes there at once, dressed unlike, or walking unlike?"""
    return any(_are_two_people(a, b) for a, b in combinations(passes, 2))
