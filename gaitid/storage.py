"""Files that appear whole or not at all."""

import os
import platform
import re
import shutil
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gaitid.errors import GaitError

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


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise GaitError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise GaitError(f"cannot read {path}: {error.strerror}; check the path") from None


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)
