"""Files that appear whole or not at all, and arrays stored without pickle."""

import io
import json
import os
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, NotImplementedError)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path that takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:12]}.part{path.suffix}")
    try:
        yield scratch
        if scratch.is_dir() and path.is_dir():
            path.rmdir()  # only an empty folder gives way, and Windows will not rename onto one
        os.replace(scratch, path)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch, ignore_errors=True)
        else:
            scratch.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def pack(arrays: Mapping[str, Any], facts: Any = None, compress: bool = False) -> bytes:
    """Make a `.npz` of the arrays, with `facts` as JSON in the entry `facts.json`."""
    buffer = io.BytesIO()
    # numpy.savez_compressed has no fast level, and its level costs as much as the cleanup.
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(buffer, "w", method, compresslevel=1) as archive:
        archive.writestr("facts.json", json.dumps(facts, allow_nan=False))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)
    return buffer.getvalue()


def unpack(content: bytes) -> tuple[dict[str, Any], Any]:
    """Undo `pack`. Damage raises one of `DAMAGED`."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        arrays = {
            name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
            for name in archive.namelist()
            if name.endswith(".npy")
        }
        return arrays, json.loads(archive.read("facts.json"))


def flatten(value: Any, shared: Mapping[str, Any] | None = None) -> tuple[dict[str, Any], Any]:
    """Split nested dataclasses, lists and dicts into arrays and the JSON that refers to them.

    Objects in `shared` are only named: give them to `restore` among the arrays.
    """
    arrays: dict[str, Any] = {}

    def describe(item: Any, path: str) -> Any:
        for name, own in (shared or {}).items():
            if item is own:
                return {"$array": name}
        if isinstance(item, np.ndarray):
            arrays[path] = item
            return {"$array": path}
        if is_dataclass(item):
            own = {f.name: getattr(item, f.name) for f in fields(item) if f.init}
            return {"$type": type(item).__name__, **describe(own, path)}
        if isinstance(item, dict):
            return {key: describe(own, f"{path}.{key}".lstrip(".")) for key, own in item.items()}
        if isinstance(item, list):
            return [describe(own, f"{path}.{n}".lstrip(".")) for n, own in enumerate(item)]
        return item

    return arrays, describe(value, "")


def restore(facts: Any, arrays: Mapping[str, Any], types: Iterable[type]) -> Any:
    """Undo `flatten`. Only the dataclasses in `types` can be made."""
    if isinstance(facts, list):
        return [restore(item, arrays, types) for item in facts]
    if not isinstance(facts, dict):
        return facts
    if "$array" in facts:
        return arrays[facts["$array"]]
    values = {key: restore(item, arrays, types) for key, item in facts.items()}
    if "$type" in values:
        return {kind.__name__: kind for kind in types}[values.pop("$type")](**values)
    return values


def dumps(value: Any, compress: bool = False) -> bytes:
    return pack(*flatten(value), compress)


def loads(content: bytes, *types: type) -> Any:
    arrays, facts = unpack(content)
    return restore(facts, arrays, types)
