"""Selection and scaling, block by block, fitted on training or gallery walks only."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gaitid.arrays import Floats, Ints
from gaitid.choices import SELECTIONS, Method
from gaitid.errors import require_one_of
from gaitid.features.blocks import BLOCKS, Blocks

_CLIP = 4  # deviations: one wild measurement must not outvote the rest


@dataclass
class Preparation:
    """A block that is not in `columns` is kept whole, and one not in `means` unscaled."""

    columns: dict[str, Ints]
    means: dict[str, Floats]
    deviations: dict[str, Floats]

    @classmethod
    def fit(cls, method: Method, blocks: Blocks, people: Ints) -> Self:
        require_one_of("selection", method.select, SELECTIONS)
        fitted = cls({}, {}, {})
        for name, block in blocks.items():
            if BLOCKS[name].has_bands and method.by_parts:
                continue
            values = block.astype(np.float32)
            if method.select != "none":
                from gaitid.features.selection import FeatureSelector

                fitted.columns[name] = (
                    FeatureSelector(method.select, method.keep).fit(values, people).ranking_
                )
                values = values[:, fitted.columns[name]]
            if method.scale and not (method.by_parts and BLOCKS[name].is_image):
                deviations = values.std(0)
                # Pixels share a unit, and the faint ones far from the body are mostly noise.
                floor = 0.1 * deviations.mean() if BLOCKS[name].is_image else 0
                fitted.means[name] = values.mean(0)
                fitted.deviations[name] = np.where(deviations > 1e-7, deviations + floor, np.inf)
        return fitted

    def apply(self, blocks: Blocks) -> Blocks:
        prepared = {}
        for name, values in blocks.items():
            if name in self.columns:
                values = values[:, self.columns[name]]
            if name in self.means:
                values = ((values - self.means[name]) / self.deviations[name]).clip(-_CLIP, _CLIP)
            prepared[name] = values
        return prepared
