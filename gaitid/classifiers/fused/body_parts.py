"""Cut blocks into the body parts that vote, and weigh them, as each block's record says."""

from collections.abc import Iterable

import numpy as np

from gaitid.arrays import Floats, Names
from gaitid.features.blocks import BLOCKS, Blocks, needs_network, take

PEOPLE_TO_SCALE = 10  # in a smaller gallery, angles and lengths have no known spread


def _cut(name: str, blocks: Blocks) -> list[Floats]:
    block = BLOCKS[name]
    if block.cut_beside_network and needs_network(blocks):
        return block.cut_beside_network(blocks[name])
    return block.cut(blocks[name])


def cut_parts(blocks: Blocks) -> list[Floats]:
    """An array of (walks, features) for each part, block after block."""
    return [part for name in blocks for part in _cut(name, blocks)]


def with_mirror_images(blocks: Blocks) -> Blocks:
    """Twice the rows: the walks, and then their mirror images."""
    both = {}
    for name, block in blocks.items():
        both[name] = np.empty((2 * len(block), block.shape[1]), np.float32)
        plain, mirrored = np.split(both[name], 2)
        plain[:] = block
        mirror = BLOCKS[name].mirror
        order = mirror() if mirror else np.arange(block.shape[1])
        plain.take(order, axis=1, out=mirrored, mode="clip")
    return both


def part_owners(blocks: Blocks) -> Names:
    """The block that each part is cut from."""
    first = take(blocks, slice(1))
    return np.array([name for name in first for _ in _cut(name, first)])


def part_weights(blocks: Iterable[str], trained: bool) -> Floats:
    """Each part's share of the vote: with a `trained` model, or from a gallery alone."""
    names = list(blocks)
    kind = "with_network" if needs_network(names) else "with_model" if trained else "alone"
    weights = np.concatenate([getattr(BLOCKS[n].weights, kind) for n in names], dtype=np.float32)
    return weights / weights.sum()
