"""Find one person's entries in the cache, and remove those alone."""

import os
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gaitid.arrays import Ints
from gaitid.packing import DAMAGED
from gaitid.pipeline.cache import FEATURES, NETWORKS, WALKS, Owner, cache_key, entries

_SAME_WALK = 0.25  # of the shorter walk's frames


class _CachedWalks(NamedTuple):
    path: str
    owner: Owner | None
    fingerprints: list[set[int]]  # of each walk in it


@dataclass
class Erasure:
    undeleted: int = 0  # entries that the cache's permissions kept
    networks: int = 0  # cached networks that were trained on these walks; they hold others' too


def _read(*caches: str) -> Iterator[_CachedWalks]:
    for path in (path for cache in caches for _, _, path in entries(cache)):
        with suppress(OSError, *DAMAGED), zipfile.ZipFile(path) as archive:
            owner = archive.comment.decode().split()
            fingerprints = [
                set(np.load(archive.open(name), allow_pickle=False).tolist())
                for name in archive.namelist()
                if name.endswith("fingerprints.npy")
            ]
            yield _CachedWalks(path, Owner(*owner) if len(owner) == 2 else None, fingerprints)


def erase_walks(walks: Sequence[Ints], person: str | None) -> Erasure:
    """Remove the entries of the walks that have these fingerprints.

    With `person`, their other walks go too: those that were read from the same person's folder.
    """
    frames, result = {frame for walk in walks for frame in walk.tolist()}, Erasure()
    shortest = min(map(len, walks), default=1)
    owners, matching = {}, set()
    for entry in _read(WALKS, FEATURES):
        owners[entry.path] = entry.owner
        for cached in entry.fingerprints:
            if len(cached & frames) >= _SAME_WALK * min(len(cached), shortest):
                matching.add(entry.path)
    everyone = set(filter(None, owners.values()))
    for owner in set(filter(None, map(owners.get, matching))) if person else ():
        # A folder with no other beside it may be a heap of everyone's clips.
        has_neighbours = sum(other.folder == owner.folder for other in everyone) > 1
        if has_neighbours or owner.name == cache_key(person):
            matching |= {path for path, other in owners.items() if other == owner}
    for path in matching:
        try:
            os.unlink(path)
        except OSError:
            result.undeleted += os.path.exists(path)
    for entry in _read(NETWORKS):
        result.networks += any(trained_on & frames for trained_on in entry.fingerprints)
    return result
