"""Tell whether the passes of one clip are one walker, so that no passer-by gets their name."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np

from gaitid.arrays import Floats
from gaitid.features.edges import Edges
from gaitid.features.strips import strip_distance, strip_features
from gaitid.preprocessing.cleanup import CleanWalk
from gaitid.preprocessing.quality import walk_fault

_OTHER_CLOTHES = 30  # grey levels, in two of the four bands; twice this in one
_OTHER_WALKER = 2.3  # times the distance between the two halves of one pass
_SAME_VIEW = 15  # degrees; further apart, one person's shapes differ as two people's do


@dataclass
class PassLook:
    """What is compared of a pass. One that cannot be used has no `strips`."""

    clip: dict[str, Any]
    strips: Floats | None = None
    halves_distance: float = 0.0


def describe_pass(walk: CleanWalk) -> PassLook:
    """Measure what `several_people` compares."""
    if walk.clip.get("fault") or walk_fault(walk):
        return PassLook(walk.clip)
    halves = (strip_features(Edges(half)) for half in np.array_split(walk.frames, 2))
    return PassLook(walk.clip, strip_features(Edges(walk.frames)), strip_distance(*halves))


def _colour_distance(a: dict[str, Any], b: dict[str, Any]) -> float:
    """In grey levels, allowing for a change of exposure that adds light or multiplies it."""
    first, second = a["colours"], b["colours"]
    relit = second, second + a["light"] - b["light"], second * (a["light"] + 1) / (b["light"] + 1)
    bands = np.sort(np.abs(first - np.array(relit)).max(2))
    # One band alone can differ through an open coat, or a shadow at the feet.
    return float(np.maximum(bands[:, -2], bands[:, -1] / 2).min())


def _shape_ratio(a: PassLook, b: PassLook) -> float | None:
    """How much more two passes differ than their own halves do. None if they cannot be compared."""
    if a.strips is None or b.strips is None:
        return None
    views = a.clip["view"], b.clip["view"]
    if None not in views and abs(views[0] - views[1]) > _SAME_VIEW:
        return None
    usual = (a.halves_distance + b.halves_distance) / 2
    return strip_distance(a.strips, b.strips) / max(usual, 1e-6)


def _are_two_people(first: list[PassLook], second: list[PassLook]) -> bool:
    a, b = first[0].clip, second[0].clip
    if a["start"] <= b["end"] and b["start"] <= a["end"]:
        return True
    if any(all(one.strips is None for one in track) for track in (first, second)):
        return False
    ratios = [_shape_ratio(*pair) for pair in product(first, second)]
    least = min((ratio for ratio in ratios if ratio is not None), default=0.0)
    return _colour_distance(a, b) > _OTHER_CLOTHES or least > _OTHER_WALKER


def several_people(passes: Sequence[PassLook]) -> bool:
    """Are any two of the tracks there at once, dressed unlike, or walking unlike?

    Someone who only stands there is not counted.
    """
    tracks = defaultdict(list)
    for one in passes:
        if not one.clip.get("fault", "").startswith("nobody walks"):
            tracks[one.clip["track"]].append(one)
    return any(_are_two_people(a, b) for a, b in combinations(tracks.values(), 2))
