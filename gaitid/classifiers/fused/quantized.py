"""Projection matrices at a byte a number, which keeps models and galleries small."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gaitid.arrays import Bools, Floats, Ints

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

    def columns(self, chosen: Bools | Ints) -> Self:
        return type(self)(self.codes[:, chosen], self.scales[:, chosen])

    def beside(self, other: Self) -> Self:
        """One matrix with the columns of both."""
        codes = np.concatenate([self.codes.T, other.codes.T]).T  # a column stays in one piece
        return type(self)(codes, np.hstack([self.scales, other.scales]))

    def after(self, vectors: Floats) -> Floats:
        """The product `vectors @ matrix`."""
        return (vectors @ self.codes.astype(np.float32)) * self.scales

    def __getitem__(self, index: Any) -> Floats:
        """Whole matrices as float32. The index must leave the last two axes alone."""
        return self.codes[index] * self.scales[index]
