"""Strips as the built-in model takes them: with fewer columns, and cut into parts of unit length.

What a change of view keeps is mostly the height at which an edge lies, not its column. Coarse
columns also carry better from simulated masks to real ones.
"""

import numpy as np

from gaitid.arrays import Floats
from gaitid.features.blocks import BLOCKS
from gaitid.features.strips import BANDS, edges_and_pairs

_COLUMNS = ((12, 5), (6, 4))  # of edges and of pairs: as measured, and as kept


def _linear_pooling(columns: int, kept: int) -> Floats:
    """A matrix that shares each column between the two nearest of those kept."""
    places = np.linspace(0, kept - 1, columns, dtype=np.float32)
    return (1 - np.abs(places[:, None] - np.arange(kept, dtype=np.float32))).clip(0)


def coarse_parts(strips: Floats) -> list[Floats]:
    """From the block `strips` to an array of (walks, features) for each body part."""
    sums = np.square(strips, dtype=np.float32)  # strips are square roots of sums
    kinds = [
        (kind.reshape(-1, columns) @ _linear_pooling(columns, kept)).reshape(len(sums), BANDS, -1)
        for kind, (columns, kept) in zip(edges_and_pairs(sums), _COLUMNS, strict=True)
    ]
    bands = np.sqrt(np.concatenate(kinds, axis=2)).reshape(len(sums), -1)
    return [
        part / np.sqrt(np.einsum("ij,ij->i", part, part) + 1e-3)[:, None]
        for part in BLOCKS["strips"].cut(bands)
    ]
