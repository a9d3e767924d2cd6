"""The checks at the boundary of public functions. Compiled loops trust what passes them."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaitid.arrays import Image
from gaitid.errors import GaitError
from gaitid.preprocessing.runs import SIZE


class InvalidInput(GaitError, ValueError, TypeError):
    """A wrong argument. It is also the errors that numpy's and scikit-learn's users catch."""


def require_array(name: str, value: Any, dimensions: tuple[int, ...], shape: str) -> NDArray[Any]:
    """Give `value` as an array of finite numbers that is not empty. `shape` is for the message."""
    try:
        array = np.asarray(value)
    except ValueError, TypeError:
        raise InvalidInput(f"{name} must be one array of shape {shape}, with equal sizes") from None
    if array.dtype.kind not in "buif":
        kind = array.dtype if array.ndim else type(value).__name__
        raise InvalidInput(f"{name} must be an array of real numbers, not {kind}")
    if array.ndim not in dimensions or array.size == 0:
        raise InvalidInput(f"{name} must have the shape {shape}, not {array.shape}")
    if array.dtype.kind == "f" and not np.isfinite([array.min(), array.max()]).all():
        raise InvalidInput(f"{name} must not hold NaN or infinity")
    return array


def require_clean_frames(frames: Any) -> Image:
    """Give cleaned frames, or a single one, as contiguous uint8 of shape (frames, 64, 64).

    Levels run from 0 to 255, or from 0 to 1 where none is higher.
    """
    shape = f"(frames, {SIZE}, {SIZE})"
    array = require_array("frames", frames, (2, 3), shape)
    if array.shape[-2:] != (SIZE, SIZE):
        raise InvalidInput(
            f"frames must have the shape {shape}, not {array.shape}; use clean_walk(frames).frames"
        )
    lowest, highest = array.min(), array.max()
    if lowest < 0 or highest > 255:
        raise InvalidInput(f"frames must lie within 0 to 255, not {lowest} to {highest}")
    if highest <= 1:
        array = array.astype(np.float32) * 255
    if array.dtype.kind == "f":
        array = array.round()
    return np.ascontiguousarray(array, np.uint8).reshape(-1, SIZE, SIZE)


def require_number(name: str, value: Any, lowest: float, highest: float = math.inf) -> None:
    """Refuse all but a finite number within the bounds, which are allowed."""
    if not isinstance(value, Real) or not lowest <= float(value) <= highest or value == math.inf:
        bounds = f"from {lowest} to {highest}" if highest < math.inf else f"of {lowest} or more"
        raise InvalidInput(f"{name} must be a number {bounds}, not {_shown(value)}")


def require_count(name: str, value: Any, lowest: int = 1, highest: float = math.inf) -> None:
    """Refuse all but a whole number within the bounds, which are allowed."""
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise InvalidInput(f"{name} must be a whole number, not {_shown(value)}")
    require_number(name, value, lowest, highest)


def require_flag(name: str, value: Any) -> None:
    """Refuse all but true or false: the text "no" would count as true."""
    if not isinstance(value, Integral | np.bool_) or value not in (0, 1):
        raise InvalidInput(f"{name} must be True or False, not {_shown(value)}")


def require_text(name: str, value: Any) -> None:
    """Refuse all but a string."""
    if not isinstance(value, str):
        raise InvalidInput(f"{name} must be a name, not {_shown(value)}")


def _shown(value: Any) -> str:
    return " ".join(repr(value).split())[:60]
