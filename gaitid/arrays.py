"""Names for the array types in signatures, quick forms of numpy's functions, and compiled loops."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

# The element type is stated for the reader: numpy's stubs lose it in most expressions.
Image = NDArray[Any]  # uint8, 0 for background and 255 for the body
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[Any]
Names = NDArray[Any]  # strings


def chunks(rows: Ints, size: int = 192) -> list[Ints]:
    """The rows in pieces, so that the arrays made from each stay small."""
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def rows_of(labels: Ints) -> list[Ints]:
    """The rows of each label, in order. Labels run from 0."""
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])


def percentiles(values: Floats, *percents: float) -> list[Floats]:
    """Along the first axis, as `np.percentile` gives them, which takes ten times as long."""
    ordered, last = np.sort(values, axis=0), len(values) - 1
    places = [divmod(percent / 100 * last, 1) for percent in percents]
    return [
        (1 - share) * ordered[int(row)] + share * ordered[min(int(row) + 1, last)]
        for row, share in places
    ]


def median(values: Floats) -> Floats:
    return percentiles(values, 50)[0]


def _converted(values: Floats, source: type, target: type) -> Floats:
    """Between half and single precision, OpenCV converts twenty times as fast as numpy."""
    if values.dtype != source or values.size < 1000:  # it would take a few for one colour
        return values.astype(target)
    import cv2

    depth = cv2.CV_16F if target is np.float16 else cv2.CV_32F
    return cv2.add(values.reshape(len(values), -1), (0,), dtype=depth).reshape(values.shape)


def as_float32(values: Floats) -> Floats:
    return _converted(values, np.float16, np.float32)


def as_float16(values: Floats) -> Floats:
    return _converted(values, np.float32, np.float16)


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a loop with numba on its first call, and keep the result on disk."""
    import numba

    loop = numba.njit(nogil=True, error_model="numpy", fastmath={"contract"})(function)
    with suppress(RuntimeError):  # no folder can be written, so each run compiles anew
        loop.enable_caching()
    return cast(Function, loop)
