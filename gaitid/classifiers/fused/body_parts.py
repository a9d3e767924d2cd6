"""Cut blocks into the body parts that vote, and weigh them, as each block's record says."""

from collections.abc import Callable, Iterable

import numpy as np

from gaitid.arrays import Floats, Ints, as_float32
from gaitid.features.blocks import BLOCKS, Blocks

PEOPLE_TO_SCALE = 10  # in a smaller gallery, angles and lengths have no known spread


def cut_parts(blocks: Blocks, **other_cuts: Callable[[Floats], list[Floats]]) -> list[Floats]:
    """An array of (walks, features) for each part, block after block."""
    cuts = {name: BLOCKS[name].cut for name in blocks} | other_cuts
    return [part for name, block in blocks.items() for part in cuts[name](block)]


def beside_outline(blocks: Blocks, people: Ints) -> Blocks:
    """What adds to the outline in a gallery's own vote. Other blocks with bands only repeat it."""
    if people.max() + 1 < PEOPLE_TO_SCALE:
        return {}
    return {n: block for n, block in blocks.items() if n in BLOCKS and not BLOCKS[n].has_bands}


def with_mirror_images(blocks: Blocks) -> Blocks:
    """Twice the rows: the walks, and then their mirror images."""
    both = {}
    for name, block in blocks.items():
        both[name] = np.empty((2 * len(block), block.shape[1]), np.float32)
        plain, mirrored = np.split(both[name], 2)
        plain[:] = as_float32(block)
        mirror = BLOCKS[name].mirror
        order = mirror() if mirror else np.arange(block.shape[1])
        plain.take(order, axis=1, out=mirrored, mode="clip")
    return both


def part_weights(blocks: Iterable[str]) -> Floats:
    """Each part's share of a gallery's own vote."""
    weights = np.concatenate([BLOCKS[name].weights.alone for name in blocks], dtype=np.float32)
    return weights / weights.sum()
