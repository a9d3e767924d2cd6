"""Files that appear whole or not at all, and arrays stored without pickle."""

import io
import json
import os
import platform
import re
import shutil
import struct
import time
import uuid
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

# What reading a damaged `.npz` can raise. A flipped flag looks like a password: RuntimeError.
DAMAGED = (
    zipfile.BadZipFile, zlib.error, struct.error, EOFError, KeyError, ValueError, OverflowError,
    RuntimeError,
)  # fmt: skip
_MACHINE = f"{zlib.crc32(platform.node().encode()):08x}"
_SCRATCH_NAME = re.compile(
    r"\.[0-9a-f]{12}(?:-(?P<machine>[0-9a-f]{8})-(?P<process>[0-9]{1,9}))?\.part(?:\.[^.]*)?"
)
_LONGEST_WRITE_SECONDS = 24 * 3600


@contextmanager
def replacing(path: Path, private: bool = True, folder: bool = False) -> Iterator[Path]:
    """Give a scratch file or folder that takes the place of `path` only if the block succeeds.

    Only the owner can read a `private` one, from its first byte: it may hold biometric data.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:12]}-{_MACHINE}-{os.getpid()}.part{path.suffix}")
    try:
        if folder:
            scratch.mkdir(0o700 if private else 0o777)
        else:
            scratch.touch(0o600 if private else 0o666, exist_ok=False)
        yield scratch
        if folder and path.is_dir():
            path.rmdir()  # only an empty folder gives way, and Windows will not rename onto one
        os.replace(scratch, path)
    finally:
        _remove(scratch)


def _remove(scratch: Path) -> None:
    if scratch.is_dir():
        shutil.rmtree(scratch, ignore_errors=True)
    else:
        scratch.unlink(missing_ok=True)


def _is_abandoned(scratch: Path) -> bool:
    name = _SCRATCH_NAME.fullmatch(scratch.name)
    if not name:
        return False
    if name["machine"] not in (None, _MACHINE):  # a shared disk: that process cannot be asked
        return time.time() - scratch.stat().st_mtime > _LONGEST_WRITE_SECONDS
    import psutil

    return not name["process"] or not psutil.pid_exists(int(name["process"]))


def remove_abandoned(folder: Path, deep: bool = False) -> None:
    """Remove the scratch files of runs that were killed. Those of a running process stay."""
    for scratch in list(folder.glob("**/.*.part*" if deep else ".*.part*")):
        with suppress(OSError):
            if _is_abandoned(scratch):
                _remove(scratch)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def pack(
    arrays: Mapping[str, Any], metadata: Any = None, compress: bool = False, comment: str = ""
) -> bytes:
    """Make a `.npz` of the arrays, with `metadata` as JSON in the entry `facts.json`."""
    buffer = io.BytesIO()
    # numpy.savez_compressed has no fast level, and its level costs as much as the cleanup.
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(buffer, "w", method, compresslevel=1) as archive:
        archive.comment = comment.encode()
        archive.writestr("facts.json", json.dumps(metadata, allow_nan=False))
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


def dumps(value: Any, compress: bool = False, comment: str = "") -> bytes:
    return pack(*flatten(value), compress, comment)


def loads(content: bytes, *types: type) -> Any:
    arrays, facts = unpack(content)
    return restore(facts, arrays, types)
