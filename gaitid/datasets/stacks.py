"""Whole walks in one file: `.npy`, `.npz` and OpenGait's `.pkl`."""

import io
import pickle
import zipfile
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from gaitid import limits
from gaitid.errors import RefusedWalk, UnusableWalk

_MAX_CHANNELS = 4
_HEADER_READERS = {
    (1, 0): np.lib.format.read_array_header_1_0,
    (2, 0): np.lib.format.read_array_header_2_0,
}
_NOT_PLAIN = "the pickle holds more than plain arrays, so it was not run; save the frames as .npy"


class _PickledType:
    """Stands in for `numpy.dtype`."""

    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(code)
        if self.dtype.kind not in "buif":
            raise RefusedWalk(_NOT_PLAIN)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _PickledArray:
    """Stands in for `numpy.ndarray`, whose own unpickling trusts the file with raw memory."""

    def __init__(self, *_: object) -> None:
        self.array = np.empty(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, kind, fortran, content = state
        self.array = _from_buffer(content, kind, shape, "F" if fortran else "C").array


def _from_buffer(
    content: Any, kind: _PickledType, shape: Any, order: Any, axes: Any = None
) -> _PickledArray:
    result = _PickledArray()
    values = np.frombuffer(content, kind.dtype)
    if axes is None:
        result.array = values.reshape(shape, order=order)
    else:  # a transposed array is saved as it lies in memory
        result.array = values.reshape(shape).transpose(axes)
    return result


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        match module.partition(".")[0], name:
            case "numpy", "ndarray" | "_reconstruct":
                return _PickledArray
            case "numpy", "dtype":
                return _PickledType
            case "numpy", "_frombuffer":
                return _from_buffer
            case "_codecs", "encode":  # how protocol 2 writes bytes
                return lambda text, _: text.encode("latin-1")
        raise RefusedWalk(_NOT_PLAIN)


def _unpickle(content: bytes) -> NDArray[Any]:
    loaded = _ArrayUnpickler(io.BytesIO(content)).load()
    if isinstance(loaded, _PickledArray):
        return loaded.array
    if not isinstance(loaded, list | tuple) or any(type(a) is not _PickledArray for a in loaded):
        raise RefusedWalk(_NOT_PLAIN)
    # A list can name one array many times over.
    limits.require_stack_bytes(sum(item.array.nbytes for item in loaded))
    return np.stack([item.array for item in loaded])


def _unzipped(content: bytes) -> IO[bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        names = archive.namelist()
        if "frames.npy" not in names and len(names) != 1:
            raise UnusableWalk("the .npz holds several arrays; name the walk's array 'frames'")
        entry = archive.getinfo("frames.npy" if "frames.npy" in names else names[0])
        limits.require_stack_bytes(entry.file_size)
        return archive.open(entry)


def _blank_like(stream: IO[bytes]) -> NDArray[Any]:
    """An array of the shape and type that a `.npy` file's header states. It takes no memory."""
    version = np.lib.format.read_magic(stream)
    shape, _, dtype = _HEADER_READERS[version](stream)
    return np.broadcast_to(np.zeros((), dtype), shape)


def load_stack(name: str, content: bytes, shape_only: bool = False) -> NDArray[Any]:
    """Read frames of shape (frames, height, width) or (frames, height, width, channels).

    With `shape_only` their pixels may be left blank, which saves unzipping them.
    """
    try:
        suffix = name[-3:].lower()
        if suffix == "pkl":
            return as_stack(_unpickle(content))
        with _unzipped(content) if suffix == "npz" else io.BytesIO(content) as stream:
            stack = _blank_like(stream) if shape_only else np.load(stream, allow_pickle=False)
        return as_stack(stack)
    except UnusableWalk:
        raise
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise UnusableWalk(
            f"damaged frame stack, or not plain arrays ({type(error).__name__}); save it again"
        ) from None


def as_stack(array: NDArray[Any]) -> NDArray[Any]:
    """Give frames, or one frame, the shape (frames, height, width), perhaps with channels last."""
    if array.ndim == 4 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= _MAX_CHANNELS < array.shape[1]):
        array = array[None]
    shaped = array.ndim == 3 or (array.ndim == 4 and array.shape[3] <= _MAX_CHANNELS)
    if array.dtype.kind not in "buif" or not shaped or 0 in array.shape[1:]:
        raise UnusableWalk(
            f"expected numbers of shape (frames, height, width), not {array.dtype} {array.shape}"
        )
    return array
