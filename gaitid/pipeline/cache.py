"""The caches: cleaned walks, features and networks. Keys hash content, settings and code."""

import hashlib
import os
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_cache_path

from gaitid.datasets.walk import Walk
from gaitid.errors import GaitError
from gaitid.packing import DAMAGED, dumps, loads
from gaitid.storage import remove_abandoned, write_whole

WALKS, FEATURES, NETWORKS = "gaitid-walks", "gaitid-features", "gaitid-networks"
DIGESTS = "gaitid-digests"  # of walks' content, by the state of their files
CACHE_NAMES = WALKS, FEATURES, NETWORKS, DIGESTS
_DEFAULT_LIMIT_GB = 10.0


def cache_folder() -> Path:
    return Path(os.environ.get("GAITID_CACHE") or user_cache_path("gaitid")).absolute()


def size_limit() -> int:
    text = os.environ.get("GAITID_CACHE_GB") or _DEFAULT_LIMIT_GB
    try:
        return int(float(text) * 1e9)
    except ValueError, OverflowError:
        raise GaitError(f"GAITID_CACHE_GB must be a number of gigabytes, not {text!r}") from None


@cache
def code_version(*stages: str) -> str:
    """A hash of the stages' source and tables, so that no upgrade can meet a stale entry."""
    package = Path(__file__).parent.parent
    files = [package / "arrays.py", package / "choices.py"]
    for stage in stages:
        if not (package / stage).is_dir():
            raise LookupError(f"gaitid has no folder {stage}")
        files += sorted([*(package / stage).rglob("*.py"), *(package / stage).rglob("*.npy")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def cache_key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:40]


class Owner(NamedTuple):
    """Whose walk a cache entry is, as hashes: the folder of people, and the name within it."""

    folder: str
    name: str


def owner_of(walk: Walk) -> Owner:
    parts = Path(os.path.abspath(walk.path)).parts
    depth = next(
        (n for n, part in enumerate(parts) if walk.subject in (part, part.split(".")[0])), -1
    )
    return Owner(cache_key(parts[:depth]), cache_key(walk.subject))


class Cache:
    """One cache. With no folder it holds nothing. A failure to read or write only costs time."""

    def __init__(self, folder: Path | None, name: str) -> None:
        self.folder = folder and folder / name

    def get(self, key: str, *types: type) -> Any:
        if self.folder:
            with suppress(OSError, *DAMAGED):
                entry = loads((self.folder / key).read_bytes(), *types)
                os.utime(self.folder / key)  # marks it as recently used
                return entry
        return None

    def put(self, key: str, entry: Any, owner: Owner | None = None, compress: bool = False) -> None:
        if self.folder:
            with suppress(OSError):
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_whole(self.folder / key, dumps(entry, compress, " ".join(owner or ())))


def entries(name: str) -> list[tuple[float, int, str]]:
    """The last use, size and path of each entry."""
    found = []
    with suppress(OSError):
        for entry in os.scandir(cache_folder() / name):
            with suppress(OSError):  # another run may have just removed it
                found.append((entry.stat().st_mtime, entry.stat().st_size, entry.path))
    return found


def trim_cache() -> None:
    """Remove the entries used longest ago, down to the limit. Networks cost most, and go last."""
    for name in CACHE_NAMES:
        remove_abandoned(cache_folder() / name)
    room = size_limit()
    newest_first = [
        *sorted(entries(NETWORKS), reverse=True),
        *sorted(entries(WALKS) + entries(FEATURES) + entries(DIGESTS), reverse=True),
    ]
    for _, size, path in newest_first:
        room -= size
        if room < 0:
            with suppress(OSError):
                os.unlink(path)


def clear_cache() -> None:
    """Remove the caches, and nothing else that the folder holds."""
    for name in CACHE_NAMES:
        with suppress(FileNotFoundError):
            shutil.rmtree(cache_folder() / name)
