"""Blocks: the named groups of features that methods are made of."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property

import numpy as np

from gaitid.arrays import Bools, Floats, Image, Ints
from gaitid.choices import BLOCKS, DEFAULT_SKELETON
from gaitid.errors import require_one_of
from gaitid.features.angles import angle_features, size_features
from gaitid.features.body import body_features
from gaitid.features.learned import (
    Network,
    learned_features,
    learned_mirror,
    learned_names,
    require_network,
)
from gaitid.features.parts import Pose, measure_pose
from gaitid.features.strips import strip_features, strip_mirror, strip_names
from gaitid.features.symmetry import symmetry_signature
from gaitid.preprocessing.cleanup import CleanWalk, clean_walk
from gaitid.preprocessing.cycle import whole_cycles
from gaitid.preprocessing.energy import frame_difference_energy_images

IMAGE_BLOCKS = ("symmetry", "gei", "fdei")
# The blocks that go band by band, each with the order of columns that mirrors it.
MIRRORS: dict[str, Callable[[], Ints]] = {"strips": strip_mirror, "learned": learned_mirror}
Blocks = dict[str, Floats]  # block name to an array of (walks, features), or to one vector


def take(blocks: Blocks, rows: Bools | Ints | slice) -> Blocks:
    return {name: np.asarray(block[rows]) for name, block in blocks.items()}


class _Measurer:
    """Computes one walk's blocks, and shares the work that they have in common."""

    def __init__(self, walk: CleanWalk, skeleton: str, network: Network | None = None) -> None:
        self.walk, self.skeleton, self.network = walk, skeleton, network
        self.cycles = whole_cycles(len(walk.frames), walk.cycle)

    @cached_property
    def pose(self) -> Pose:
        return measure_pose(self.walk.frames, self.skeleton)

    def measure(self, block: str) -> dict[str, float] | Floats | Image:
        walk = self.walk
        match block:
            case "angles":
                return angle_features(walk, self.pose)
            case "size":
                return size_features(walk)
            case "body":
                return body_features(walk, self.pose)
            case "symmetry":
                return symmetry_signature(walk.frames[self.cycles])
            case "gei":
                return walk.frames.mean(0, dtype=np.float32) / 255
            case "fdei":
                images = frame_difference_energy_images(walk.frames, walk.deis, walk.clusters)
                return images[self.cycles].mean(0)
            case "learned":
                return learned_features(walk.frames, require_network(self.network))
        require_one_of("block", block, BLOCKS)
        return strip_features(walk.frames)


def extract_blocks(
    walk: CleanWalk,
    blocks: Sequence[str],
    skeleton: str = DEFAULT_SKELETON,
    network: Network | None = None,
) -> dict[str, Floats]:
    """One vector per block. `size` is empty for aligned input, which has no true size."""
    measurer = _Measurer(walk, skeleton, network)
    vectors = {}
    for block in blocks:
        values = measurer.measure(block)
        flat = list(values.values()) if isinstance(values, dict) else values.ravel()
        # The large blocks lie within 0..20, where half precision is far finer than their noise.
        vectors[block] = np.asarray(flat, np.float32 if isinstance(values, dict) else np.float16)
    return vectors


@cache
def feature_names(block: str) -> list[str]:
    """The name of each column of a block, such as `angles.front_thigh_angle.mean`."""
    if block in IMAGE_BLOCKS:
        names = [f"y{y:02d}_x{x:02d}" for y in range(64) for x in range(64)]
    elif block == "strips":
        names = strip_names()
    elif block == "learned":
        names = learned_names()
    else:  # names stand beside their formulas, so any walk will tell them
        any_walk = clean_walk(np.pad(np.ones((1, 40, 10)), ((0, 0), (9, 9), (30, 30))))
        names = list(_Measurer(any_walk, DEFAULT_SKELETON).measure(block))
    return [f"{block}.{name}" for name in names]
