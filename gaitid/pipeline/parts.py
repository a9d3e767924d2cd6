"""How `fused` cuts its blocks into body parts, and how much each part counts.

`benchmarks/tune_weights.py` chooses the weights, on CASIA-B people 001-074.
"""

import numpy as np

from gaitid.arrays import Floats
from gaitid.features.blocks import Blocks
from gaitid.features.strips import BANDS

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
_OTHER_BLOCK = [0.4]


def cut_parts(blocks: Blocks) -> list[Floats]:
    """Strips give a part each, and every other block is one part."""
    parts = []
    for name, block in blocks.items():
        band = block.shape[1] // BANDS
        parts += (
            [block[:, a * band : b * band] for a, b in _STRIPS] if name == "strips" else [block]
        )
    return parts


def part_weights(blocks: list[str], trained: bool) -> Floats:
    table = MODEL_WEIGHTS if trained else GALLERY_WEIGHTS
    weights = np.concatenate([table.get(name, _OTHER_BLOCK) for name in blocks], dtype=np.float32)
    return weights / weights.sum()
