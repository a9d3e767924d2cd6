"""Strips as the built-in model takes them: with fewer columns, and cut into parts of unit length.

What a change of view keeps is mostly the height at which an edge lies, not its column. Coarse
columns also carry better from simulated masks to real ones.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from gaitid.arrays import Floats, Ints, as_float32
from gaitid.features.blocks import BLOCKS
from gaitid.features.edges import linear_pooling
from gaitid.features.stride import stride_mirror
from gaitid.features.strips import edges_and_pairs, strip_mirror

BLOCK, STRIDE_BLOCK = "strips", "stride"  # what the built-in model knows; it needs the first
_COLUMNS = ((12, 5), (6, 4))  # of edges and of pairs: as measured, and as kept


def coarse_parts(strips: Floats) -> list[Floats]:
    """From the block `strips` to (walks, features) for each part: those of edges, then of pairs."""
    parts = []
    for kind, (columns, kept) in zip(edges_and_pairs(strips), _COLUMNS, strict=True):
        sums = np.square(as_float32(kind))  # strips are square roots of sums
        pooled = (sums.reshape(-1, columns) @ linear_pooling(columns, kept)).reshape(len(kind), -1)
        for part in BLOCKS[BLOCK].cut(pooled):
            parts.append(np.sqrt(part / (part.sum(1, keepdims=True) + 1e-3)))
    return parts


def _order_by_part(block: str, order: Ints) -> list[Ints]:
    """From an order of a block's columns to one for each of its parts."""
    return [part[0] - part.min() for part in BLOCKS[block].cut(order.reshape(1, -1))]


@cache
def coarse_mirror() -> list[Ints]:
    """For each part, the order of its features that gives the mirror image."""
    mirror, orders = strip_mirror(), []
    for places, (columns, kept) in zip(
        edges_and_pairs(np.arange(len(mirror))[None]), _COLUMNS, strict=True
    ):
        # A row of cells becomes another row, back to front.
        rows = np.searchsorted(places[0], mirror[places[0, ::columns]]) // columns
        orders += _order_by_part(BLOCK, kept * rows[:, None] + np.arange(kept)[::-1])
    return orders


def _stride_parts(stride: Floats) -> list[Floats]:
    return BLOCKS[STRIDE_BLOCK].cut(as_float32(stride))


@cache
def _stride_mirror() -> list[Ints]:
    return _order_by_part(STRIDE_BLOCK, stride_mirror())


class Cutting(NamedTuple):
    parts: Callable[[Floats], list[Floats]]
    mirror: Callable[[], list[Ints]]


CUTTINGS = {
    BLOCK: Cutting(coarse_parts, coarse_mirror),
    STRIDE_BLOCK: Cutting(_stride_parts, _stride_mirror),  # its columns are coarse as they come
}
