"""Blocks: the named groups of features that methods are made of. To add one, add a record."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from gaitid.arrays import Bools, Floats, Ints, as_float16, as_float32
from gaitid.choices import DEFAULT_SKELETON
from gaitid.errors import GaitError, require_one_of
from gaitid.features import learned, stride, strips
from gaitid.features.angles import angle_features, size_features
from gaitid.features.body import body_features
from gaitid.features.contour import contour_features, contour_names
from gaitid.features.edges import BANDS, Edges
from gaitid.features.learned import Network
from gaitid.features.outfits import OUTFITS, painted_copies
from gaitid.features.pose import Pose, measure_pose
from gaitid.features.symmetry import symmetry_signature
from gaitid.preprocessing.checks import require_clean_frames
from gaitid.preprocessing.cleanup import CleanWalk, clean_walk
from gaitid.preprocessing.cycle import whole_cycles
from gaitid.preprocessing.energy import fdei_silhouettes, frame_difference_energy_images

_LARGE = 4096  # features
Blocks = dict[str, Floats]  # block name to an array of (walks, features), or to one vector


@dataclass
class Measuring:
    """One walk, with the work that its blocks share."""

    walk: CleanWalk
    skeleton: str = DEFAULT_SKELETON
    network: Network | None = None

    @cached_property
    def pose(self) -> Pose:
        return measure_pose(self.walk.frames, self.skeleton)

    @cached_property
    def edges(self) -> Edges:
        return Edges(self.walk.frames)

    @cached_property
    def copies(self) -> list[Measuring]:
        return [replace(self, walk=copy) for copy in painted_copies(self.walk)]

    @property
    def cycles(self) -> slice:
        return whole_cycles(len(self.walk.frames), self.walk.cycle)


class PartWeights(NamedTuple):
    """How much each of a block's parts counts in `fused`. benchmarks/tune_weights.py fits them."""

    alone: Sequence[float]  # from a gallery alone
    with_model: Sequence[float]


_ONE_SMALL_PART = PartWeights([0.4], [0.4])


def _whole(block: Floats) -> list[Floats]:
    return [block]


@dataclass(frozen=True)
class Block:
    """How a block is measured, named, mirrored, cut into body parts and weighed."""

    measure: Callable[[Measuring], dict[str, float] | Floats]
    names: Callable[[], list[str]] | None = None  # None if `measure` names its values itself
    mirror: Callable[[], Ints] | None = None  # the order of columns that gives the mirror image
    cut: Callable[[Floats], list[Floats]] = _whole
    weights: PartWeights = _ONE_SMALL_PART
    is_image: bool = False  # its columns are the pixels of a 64x64 picture
    from_network: bool = False
    describes_outline: bool = False  # alone it tells views, and people, apart with no scaling
    takes_energy_images: bool = False  # a ready-made mean frame serves it as well as frames
    uses_skeleton: bool = False
    paintable: bool = False  # the papers' methods also measure it on painted copies of the walk

    @property
    def has_bands(self) -> bool:
        """Matching by parts neither selects nor scales such a block: its projections do that."""
        return self.cut is not _whole


def _pixel_names() -> list[str]:
    return [f"y{y:02d}_x{x:02d}" for y in range(64) for x in range(64)]


def _mean_fdei(one: Measuring) -> Floats:
    images = frame_difference_energy_images(one.walk.frames, one.walk.deis, one.walk.clusters)
    return images[one.cycles].mean(0)


def _fdei_angles(one: Measuring) -> dict[str, float]:
    walk = one.walk
    frames = fdei_silhouettes(walk.frames, walk.deis, walk.clusters, walk.broken)
    return angle_features(walk, measure_pose(frames, one.skeleton))


# The crown alone, then overlapping pairs of bands from the head down, then the soles alone.
_STRIP_BANDS = [(max(n - 1, 0), min(n + 1, BANDS)) for n in range(BANDS + 1)]
_STRIPS_ALONE = (
    1.3, 0.8, 0.7, 0.8, 0.7, 0.7, 0.6, 0.6, 0.7, 0.8, 0.9, 0.9, 1.2, 1.0, 2.6, 2.6, 1.3,
)  # fmt: skip
_STRIPS_WITH_MODEL = (
    1.1, 1.0, 0.8, 0.8, 0.7, 0.6, 0.8, 0.9, 1.1, 0.7, 0.7, 1.3, 1.8, 0.9, 0.7, 2.7, 1.7,
)  # fmt: skip
# Hands and feet move most. With a model, these have a third of the vote.
_STRIDE = tuple(0.12 * n for n in (3, 3, 4, 4, 3, 2, 2, 4, 6, 7, 7, 5, 5, 5, 6, 9, 10))


def _cut_strips(block: Floats) -> list[Floats]:
    band = block.shape[1] // BANDS
    return [block[:, top * band : bottom * band] for top, bottom in _STRIP_BANDS]


def _cut_learned(block: Floats) -> list[Floats]:
    bands_then_mirrored = np.split(block, 2 * BANDS, axis=1)
    return bands_then_mirrored[:BANDS]


BLOCKS = {
    "angles": Block(
        lambda one: angle_features(one.walk, one.pose),
        weights=PartWeights([0.7], [0.7]),
        uses_skeleton=True,
        paintable=True,
    ),
    "fdei_angles": Block(_fdei_angles, uses_skeleton=True, paintable=True),
    "contour": Block(
        lambda one: contour_features(one.walk.frames, one.walk.phase), contour_names, paintable=True
    ),
    "size": Block(lambda one: size_features(one.walk)),
    "body": Block(
        lambda one: body_features(one.walk, one.pose),
        weights=PartWeights([0.5], [0.6]),
        uses_skeleton=True,
        paintable=True,
    ),
    "symmetry": Block(
        lambda one: symmetry_signature(one.walk.frames[one.cycles]),
        _pixel_names,
        weights=PartWeights([0.7], [0.6]),
        is_image=True,
        paintable=True,
    ),
    "gei": Block(
        lambda one: one.walk.frames.mean(0, dtype=np.float32) / 255,
        _pixel_names,
        is_image=True,
        takes_energy_images=True,
    ),
    "fdei": Block(_mean_fdei, _pixel_names, is_image=True, paintable=True),
    "strips": Block(
        lambda one: strips.strip_features(one.edges),
        strips.strip_names,
        strips.strip_mirror,
        _cut_strips,
        PartWeights(_STRIPS_ALONE, _STRIPS_WITH_MODEL),
        describes_outline=True,
    ),
    "stride": Block(
        lambda one: stride.stride_features(one.edges, one.walk.cycle),
        stride.stride_names,
        stride.stride_mirror,
        _cut_strips,
        PartWeights(_STRIDE, _STRIDE),
    ),
    "learned": Block(
        lambda one: learned.learned_features(one.walk.frames, learned.require_network(one.network)),
        learned.learned_names,
        learned.learned_mirror,
        _cut_learned,
        weights=PartWeights([], [0.4] * BANDS),  # 17% of the vote
        from_network=True,
    ),
}


def _vector(record: Block, one: Measuring) -> Floats:
    values = record.measure(one)
    if isinstance(values, dict):
        return np.array(list(values.values()), np.float32)
    # The large blocks lie within 0..20, where half precision is finer than their noise.
    return (as_float16 if values.size >= _LARGE else as_float32)(values.ravel())


def _measure_copies(record: Block, one: Measuring) -> Floats:
    return np.concatenate([_vector(record, copy) for copy in one.copies])


def _copy_names(block: str) -> list[str]:
    return [f"copy{n}.{name}" for n in range(len(OUTFITS)) for name in feature_names(block)]


# A block's painted copies travel beside it as one more block, which only enrollment reads.
_PAINTED = {name: f"painted_{name}" for name, record in BLOCKS.items() if record.paintable}
BLOCKS |= {
    painted: Block(partial(_measure_copies, BLOCKS[name]), partial(_copy_names, name))
    for name, painted in _PAINTED.items()
}


def with_painted(names: Sequence[str]) -> tuple[str, ...]:
    """These blocks, and after them the blocks that hold their painted copies."""
    return (*names, *(_PAINTED[name] for name in names if name in _PAINTED))


def unpainted(names: Iterable[str]) -> list[str]:
    """The blocks that describe the walks themselves."""
    return [name for name in names if name not in _PAINTED.values()]


def copies_of(blocks: Blocks, name: str) -> Floats:
    """A block as measured on painted copies: (walks, outfits, features), perhaps of no outfit."""
    walks, features = blocks[name].shape
    if _PAINTED.get(name) not in blocks:
        return np.empty((walks, 0, features), np.float32)
    return blocks[_PAINTED[name]].reshape(walks, -1, features).astype(np.float32)


def take(blocks: Blocks, rows: Bools | Ints | slice) -> Blocks:
    """The same rows of every block."""
    return {name: np.asarray(block[rows]) for name, block in blocks.items()}


def needs_network(names: Iterable[str]) -> bool:
    return any(BLOCKS[name].from_network for name in names)


def outline_block(names: Iterable[str]) -> str | None:
    """The block that describes the whole outline, if one of them does."""
    return next((name for name in names if BLOCKS[name].describes_outline), None)


def extract_blocks(
    walk: CleanWalk,
    blocks: Sequence[str],
    skeleton: str = DEFAULT_SKELETON,
    network: Network | None = None,
) -> dict[str, Floats]:
    """Measure one cleaned walk.

    Parameters
    ----------
    walk : CleanWalk
        As `clean_walk` gives it.
    blocks : list of str
        Names of blocks, such as `["angles", "symmetry"]`; docs/methods.md gives their sources.
    skeleton : {"morphological", "thinning"}
        The skeleton on which angles are measured.
    network : Network, optional
        `Model.network`, which the block `learned` needs.

    Returns
    -------
    dict of (features,) arrays
        A vector for each block, with the columns that `feature_names` lists. Angles are degrees,
        and lengths are fractions of the body's height. `size` is in pixels, and is empty for
        aligned input, which has no true size.
    """
    if not isinstance(walk, CleanWalk):
        raise GaitError(f"expected a CleanWalk, not {type(walk).__name__}; call clean_walk first")
    one = Measuring(replace(walk, frames=require_clean_frames(walk.frames)), skeleton, network)
    vectors = {}
    for name in [blocks] if isinstance(blocks, str) else blocks:
        require_one_of("block", name, BLOCKS)
        vectors[name] = _vector(BLOCKS[name], one)
    return vectors


@cache
def feature_names(block: str) -> list[str]:
    """Name a block's columns.

    Parameters
    ----------
    block : str
        A block's name, such as `angles`.

    Returns
    -------
    list of str
        One name a column, such as `angles.front_thigh_angle.mean`.
    """
    require_one_of("block", block, BLOCKS)
    record = BLOCKS[block]
    if record.names:
        names = record.names()
    else:  # the names stand beside their formulas, so any walk will tell them
        any_walk = clean_walk(np.pad(np.ones((1, 40, 10)), ((0, 0), (9, 9), (30, 30))))
        names = list(record.measure(Measuring(any_walk)))
    return [f"{block}.{name}" for name in names]
