"""Strips as the built-in model takes them: with fewer columns, and cut into parts of unit length.

What a change of view keeps is mostly the height at which an edge lies, not its column. Coarse
columns also carry better from simulated masks to real ones.
"""

from functools import cache

import numpy as np

from gaitid.arrays import Floats, Ints, as_float32
from gaitid.features.blocks import BLOCKS
from gaitid.features.strips import edges_and_pairs, strip_mirror

BLOCK = "strips"  # the one block that the built-in model knows
_COLUMNS = ((12, 5), (6, 4))  # of edges and of pairs: as measured, and as kept


def _linear_pooling(columns: int, kept: int) -> Floats:
    """A matrix that shares each column between the two nearest of those kept."""
    places = np.linspace(0, kept - 1, columns, dtype=np.float32)
    return (1 - np.abs(places[:, None] - np.arange(kept, dtype=np.float32))).clip(0)


def coarse_parts(strips: Floats) -> list[Floats]:
    """From the block `strips` to (walks, features) for each part: those of edges, then of pairs."""
    parts = []
    for kind, (columns, kept) in zip(edges_and_pairs(strips), _COLUMNS, strict=True):
        sums = np.square(as_float32(kind))  # strips are square roots of sums
        pooled = (sums.reshape(-1, columns) @ _linear_pooling(columns, kept)).reshape(len(kind), -1)
        for part in BLOCKS[BLOCK].cut(pooled):
            parts.append(np.sqrt(part / (part.sum(1, keepdims=True) + 1e-3)))
    return parts


@cache
def coarse_mirror() -> list[Ints]:
    """For each part, the order of its features that gives the mirror image."""
    mirror, orders = strip_mirror(), []
    for places, (columns, kept) in zip(
        edges_and_pairs(np.arange(len(mirror))[None]), _COLUMNS, strict=True
    ):
        # A row of cells becomes another row, back to front.
        rows = np.searchsorted(places[0], mirror[places[0, ::columns]]) // columns
        order = (kept * rows[:, None] + np.arange(kept)[::-1]).reshape(1, -1)
        orders += [part[0] - part.min() for part in BLOCKS[BLOCK].cut(order)]
    return orders
