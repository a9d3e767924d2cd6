"""Arrays and dataclasses as `.npz` bytes, without pickle."""

import io
import json
import struct
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from functools import lru_cache
from typing import Any

import numpy as np

_NPY_MAGIC = np.lib.format.MAGIC_LEN  # bytes; the length of the header follows, in two more
# What reading a damaged `.npz` can raise. A flipped flag looks like a password: RuntimeError.
DAMAGED = (
    zipfile.BadZipFile, zlib.error, struct.error, EOFError, KeyError, ValueError, OverflowError,
    RuntimeError,
)  # fmt: skip


def pack(
    arrays: Mapping[str, Any], metadata: Any = None, compress: int = 0, comment: str = ""
) -> bytes:
    """Make a `.npz` of the arrays, with `metadata` as JSON in the entry `facts.json`.

    `compress` is zlib's level, from 1 (or True) for the fastest to 9.
    """
    buffer = io.BytesIO()
    # numpy.savez_compressed has no fast level, and its level costs as much as the cleanup.
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(buffer, "w", method, compresslevel=compress) as archive:
        archive.comment = comment.encode()
        archive.writestr("facts.json", json.dumps(metadata, allow_nan=False))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)
    return buffer.getvalue()


@lru_cache
def _layout(header: bytes) -> tuple[tuple[int, ...], bool, Any]:
    return np.lib.format.read_array_header_1_0(io.BytesIO(header))


def _array(content: bytes) -> Any:
    """What np.load gives, with each header parsed only once: cache entries share theirs."""
    end = _NPY_MAGIC + 2 + int.from_bytes(content[_NPY_MAGIC : _NPY_MAGIC + 2], "little")
    shape, is_fortran, dtype = _layout(content[_NPY_MAGIC:end])
    values = np.frombuffer(content, dtype, offset=end).copy()
    return values.reshape(shape, order="F" if is_fortran else "C")


def unpack(content: bytes) -> tuple[dict[str, Any], Any]:
    """Undo `pack`. Damage raises one of `DAMAGED`."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        arrays = {
            name.removesuffix(".npy"): _array(archive.read(name))
            for name in archive.namelist()
            if name.endswith(".npy")
        }
        return arrays, json.loads(archive.read("facts.json"))


def _described(item: Any, path: str, shared: Mapping[str, Any], arrays: dict[str, Any]) -> Any:
    """The JSON for an item. Its arrays go into `arrays`.

    As a closure that calls itself, this would hold them until the garbage collector's next round.
    """

    def of_member(key: object, member: Any) -> Any:
        return _described(member, f"{path}.{key}".lstrip("."), shared, arrays)

    for name, candidate in shared.items():
        if item is candidate:
            return {"$array": name}
    if isinstance(item, np.ndarray):
        arrays[path] = item
        return {"$array": path}
    if is_dataclass(item):
        members = {f.name: of_member(f.name, getattr(item, f.name)) for f in fields(item) if f.init}
        return {"$type": type(item).__name__, **members}
    if isinstance(item, dict):
        return {key: of_member(key, member) for key, member in item.items()}
    if isinstance(item, list):
        return [of_member(n, member) for n, member in enumerate(item)]
    return item


def flatten(value: Any, shared: Mapping[str, Any] | None = None) -> tuple[dict[str, Any], Any]:
    """Split nested dataclasses, lists and dicts into arrays and the JSON that refers to them.

    Objects in `shared` are only named: give them to `restore` among the arrays.
    """
    arrays: dict[str, Any] = {}
    return arrays, _described(value, "", shared or {}, arrays)


def restore(structure: Any, arrays: Mapping[str, Any], types: Iterable[type]) -> Any:
    """Undo `flatten`. Only the dataclasses in `types` can be made."""
    if isinstance(structure, list):
        return [restore(item, arrays, types) for item in structure]
    if not isinstance(structure, dict):
        return structure
    if "$array" in structure:
        return arrays[structure["$array"]]
    values = {key: restore(item, arrays, types) for key, item in structure.items()}
    if "$type" in values:
        return {kind.__name__: kind for kind in types}[values.pop("$type")](**values)
    return values


def dumps(value: Any, compress: int = 0, comment: str = "") -> bytes:
    return pack(*flatten(value), compress, comment)


def loads(content: bytes, *types: type) -> Any:
    arrays, structure = unpack(content)
    return restore(structure, arrays, types)
