"""Projection matrices at a byte a number, which halves a model's file."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gaitid.arrays import Floats, Ints

_LARGEST_CODE = 127


@dataclass(repr=False)
class Quantized:
    """Matrices of shape (..., rows, columns), with a scale for each column."""

    codes: Ints
    scales: Floats  # (..., 1, columns)

    @classmethod
    def of(cls, matrices: Floats) -> Self:
        largest = np.abs(matrices).max(-2, keepdims=True).astype(np.float32)
        scales = largest.clip(1e-30) / _LARGEST_CODE
        return cls(np.rint(matrices / scales).astype(np.int8), scales)

    def __getitem__(self, index: Any) -> Floats:
        """Whole matrices as float32. The index must leave the last two axes alone."""
        return self.codes[index] * self.scales[index]
