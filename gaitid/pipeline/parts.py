"""How `fused` and `net` cut their blocks into body parts, and how much each part counts.

`benchmarks/tune_weights.py` chooses those of `fused`, on CASIA-B people 001-074.
"""

import numpy as np

from gaitid.arrays import Floats, Names
from gaitid.features.blocks import Blocks, take
from gaitid.features.strips import BANDS, edges_and_pairs

# The crown alone, then overlapping pairs of bands from the head down, then the soles alone.
_STRIPS = [(0, 1), *((band, band + 2) for band in range(BANDS - 1)), (BANDS - 1, BANDS)]
GALLERY_WEIGHTS = {
    "strips": [1.2, 0.8, 0.7, 0.7, 0.7, 0.6, 0.6, 0.6, 0.7, 0.7, 0.8, 0.9, 1.2, 1.0, 2.6, 3.0, 1.2],
    "angles": [0.7],
    "body": [0.5],
    "symmetry": [0.6],
}
MODEL_WEIGHTS = {
    "strips": [1.1, 1.0, 0.8, 0.8, 0.7, 0.6, 0.8, 0.9, 1.1, 0.7, 0.7, 1.3, 1.6, 1.0, 0.7, 2.5, 1.9],
    "angles": [0.7],
    "body": [0.5],
    "symmetry": [0.6],
}
NET_WEIGHTS = MODEL_WEIGHTS | {
    "strips": [weight / 2 for weight in MODEL_WEIGHTS["strips"]] * 2,
    "learned": [0.5] * BANDS,  # 30% in all, the best share on people 051-074
}
_OTHER_BLOCK = [0.4]


def _strips(block: Floats) -> list[Floats]:
    band = block.shape[1] // BANDS
    return [block[:, a * band : b * band] for a, b in _STRIPS]


def _cut(name: str, blocks: Blocks) -> list[Floats]:
    block = blocks[name]
    if name == "learned":  # its second half is the mirror image
        return np.split(block, 2 * BANDS, axis=1)[:BANDS]
    if name != "strips":
        return [block]
    # Edges and pairs do a little better apart. Only `net` spends the time and the space on that.
    kinds = edges_and_pairs(block) if "learned" in blocks else [block]
    return [part for kind in kinds for part in _strips(kind)]


def cut_parts(blocks: Blocks) -> list[Floats]:
    """Strips and learned bands give a part each, and every other block is one part."""
    return [part for name in blocks for part in _cut(name, blocks)]


def part_owners(blocks: Blocks) -> Names:
    """The block that each part is cut from."""
    first = take(blocks, slice(1))
    return np.array([name for name in first for _ in _cut(name, first)])


def part_weights(blocks: list[str], trained: bool) -> Floats:
    table = NET_WEIGHTS if "learned" in blocks else MODEL_WEIGHTS if trained else GALLERY_WEIGHTS
    weights = np.concatenate([table.get(name, _OTHER_BLOCK) for name in blocks], dtype=np.float32)
    return weights / weights.sum()
