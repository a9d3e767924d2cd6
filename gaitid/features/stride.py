"""Stride features: how the edges of each band change through a stride.

They are the edges of `strips` at eight phases, less their mean over the stride. So they hold what
moves and when, and little of the body's shape, or of what a camera or a coat adds to that.
"""

from functools import cache
from itertools import product

import numpy as np

from gaitid.arrays import Floats, Ints
from gaitid.features.edges import (
    BANDS,
    CELL_COLUMNS,
    DIRECTIONS,
    MIRRORED_DIRECTIONS,
    MOTIONS,
    Edges,
    linear_pooling,
)
from gaitid.features.stride_phase import stride_phase

_PHASES = np.arange(0, 360, 45)  # degrees
_SHARPNESS = 5.0  # a frame counts half at 30 degrees from a phase, which is two frames
_COLUMNS = ("front", "middle", "back")
_SHAPE = (BANDS, len(_PHASES), len(MOTIONS), len(DIRECTIONS), len(_COLUMNS))


def stride_features(edges: Edges, cycle: float | None) -> Floats:
    """Describe a walk by one vector, band after band."""
    gaps = stride_phase(edges.straight, cycle) - np.radians(_PHASES)[:, None]
    by_phase = edges.means(np.exp(_SHARPNESS * np.cos(gaps)))
    both_rows = (by_phase[..., 0, :] + by_phase[..., 1, :]).reshape(-1, CELL_COLUMNS)
    pooled = np.sqrt(both_rows @ linear_pooling(CELL_COLUMNS, len(_COLUMNS))).reshape(_SHAPE)
    return (pooled - pooled.mean(1, keepdims=True)).ravel()


@cache
def stride_names() -> list[str]:
    return [
        f"band{band:02d}.phase{phase:03d}_edge_{direction:03d}_{motion}_{column}"
        for band, phase, motion, direction, column in product(
            range(BANDS), _PHASES, MOTIONS, DIRECTIONS, _COLUMNS
        )
    ]


@cache
def stride_mirror() -> Ints:
    """The order of columns that gives a walk's mirror image, which is half a stride later."""
    columns = np.arange(np.prod(_SHAPE)).reshape(_SHAPE)
    return np.roll(columns, len(_PHASES) // 2, 1)[..., MIRRORED_DIRECTIONS, ::-1].ravel()
