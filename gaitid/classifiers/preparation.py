"""Selection and scaling, block by block, fitted on training or gallery walks only."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gaitid.arrays import Floats, Ints
from gaitid.choices import SELECTIONS, Method
from gaitid.classifiers.clothing import nuisance
from gaitid.errors import require_one_of
from gaitid.features.blocks import BLOCKS, Blocks, copies_of, unpainted

_CLIP = 4  # deviations: one wild measurement must not outvote the rest
# Pixels share a unit, and the faint ones far from the body are mostly noise. So each pixel's
# deviation is raised by a multiple of the mean one.
_PIXEL_FLOOR, _PAINTED_PIXEL_FLOOR = 0.1, 2.0
_MIN_NUISANCE = 0.05  # of a feature's variance: few walks can make it look perfectly steady


@dataclass
class Preparation:
    """A block that is not in `columns` is kept whole, and one not in `means` unscaled."""

    columns: dict[str, Ints]
    means: dict[str, Floats]
    deviations: dict[str, Floats]

    @classmethod
    def fit(cls, method: Method, blocks: Blocks, people: Ints) -> Self:
        """Where a block comes with painted copies, both steps favour what those leave unchanged."""
        require_one_of("selection", method.select, SELECTIONS)
        fitted = cls({}, {}, {})
        for name in unpainted(blocks):
            record = BLOCKS[name]
            if record.has_bands and method.by_parts:
                continue
            values, copies = blocks[name].astype(np.float32), copies_of(blocks, name)
            if method.select != "none":
                columns = fitted.columns[name] = _select(method, values, copies, people)
                values, copies = values[:, columns], copies[..., columns]
            if method.scale and not (method.by_parts and record.is_image):
                fitted.means[name] = values.mean(0)
                fitted.deviations[name] = _deviations(values, copies, people, record.is_image)
        return fitted

    def apply(self, blocks: Blocks) -> Blocks:
        """Select and scale. Features are the last axis of each block."""
        prepared = {}
        for name, values in blocks.items():
            if name in self.columns:
                values = values[..., self.columns[name]]
            if name in self.means:
                values = ((values - self.means[name]) / self.deviations[name]).clip(-_CLIP, _CLIP)
            prepared[name] = values
        return prepared


def _select(method: Method, values: Floats, copies: Floats, people: Ints) -> Ints:
    from gaitid.features.selection import FeatureSelector

    rows = np.vstack([values, *copies.swapaxes(0, 1)])
    labels = np.tile(people, 1 + copies.shape[1])
    return FeatureSelector(method.select, method.keep).fit(rows, labels).ranking_


def _deviations(values: Floats, copies: Floats, people: Ints, is_image: bool) -> Floats:
    """Each feature's unit: its spread, or with copies the spread that is no sign of who walks."""
    spread = values.std(0)
    deviations, pixel_floor = spread, _PIXEL_FLOOR
    if copies.size:
        variances = np.square(nuisance(values, copies, people)).sum(0)
        deviations, pixel_floor = (
            np.sqrt(variances + _MIN_NUISANCE * spread**2),
            _PAINTED_PIXEL_FLOOR,
        )
    if is_image:
        deviations = deviations + pixel_floor * deviations.mean()
    return np.where(spread > 1e-7, deviations, np.inf)
