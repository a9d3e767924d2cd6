"""The gallery's tables. Everything that is read from them is checked against a checksum."""

import hashlib
import io
import json
import re
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gaitid.errors import GaitError
from gaitid.features.blocks import Blocks
from gaitid.gallery.connection import DamagedGallery, compact, locked
from gaitid.packing import DAMAGED, dumps, flatten, loads, restore
from gaitid.preprocessing.cleanup import CleanWalk

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"gait")
_SOURCE_SCHEMA = (
    # `settings` as JSON, the `model` file if any, and a `revision` that every change renews.
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value BLOB NOT NULL)",
    """CREATE TABLE walks (
        id INTEGER PRIMARY KEY AUTOINCREMENT, person TEXT NOT NULL, source TEXT NOT NULL,
        frames INTEGER NOT NULL, digest TEXT NOT NULL UNIQUE, silhouettes BLOB NOT NULL)""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)
# These follow from the rest, and are made again when the code changes or they are damaged.
# `features` holds only the walks that were enrolled after `fitted` was written.
_DERIVED_SCHEMA = (
    """CREATE TABLE features (
        walk INTEGER PRIMARY KEY REFERENCES walks ON DELETE CASCADE, version TEXT NOT NULL,
        blocks BLOB NOT NULL)""",
    "CREATE TABLE fitted (name TEXT PRIMARY KEY, value BLOB NOT NULL)",
)
_UNREADABLE = (sqlite3.DatabaseError, TypeError, *DAMAGED)
_RANDOM_REVISION = re.compile("[0-9a-f]{32}")  # as 0.2.1 writes it; later ones are checksums


class EnrolledWalk(NamedTuple):
    """A row of `gaitid gallery list`."""

    id: int
    person: str
    frames: int
    source: str

    @property
    def is_track(self) -> bool:
        return re.search(r" track [0-9]+$", self.source) is not None


def walk_digest(walk: CleanWalk) -> str:
    """Of the cleaned frames, so that the same walk in another format or archive is the same."""
    return hashlib.sha256(walk.frames.data).hexdigest()


class Store:
    """The gallery, inside one transaction. Reads avoid the indexes, whose damage is silent."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._run, self._path = connection.execute, path
        (application,) = self._run("PRAGMA application_id").fetchone()
        (version,) = self._run("PRAGMA user_version").fetchone()
        (tables,) = self._run("SELECT count(*) FROM sqlite_master").fetchone()
        self.is_new = not tables and not application  # as after a first enroll that never ended
        if not self.is_new and application != _APPLICATION_ID:
            raise GaitError(f"{path} is not a gaitid gallery; give another path")
        if version > FORMAT:
            raise GaitError(
                f"{path} is from a newer gaitid (gallery format {version}); upgrade gaitid"
            )

    def create(self, metadata: dict[str, Any]) -> None:
        for statement in (*_SOURCE_SCHEMA, *_DERIVED_SCHEMA):
            self._run(statement)
        for name, value in metadata.items():
            self.set_metadata(name, value)
        self.is_new = False

    def metadata(self, name: str) -> Any:
        if self.is_new:
            return None
        row = self._run("SELECT value FROM facts NOT INDEXED WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def set_metadata(self, name: str, value: Any) -> None:
        self._run("REPLACE INTO facts VALUES (?, ?)", (name, value))

    def _checksum(self) -> str:
        """Of every name and label. Silhouettes and models carry checksums of their own."""
        metadata = self._run(
            "SELECT name, CASE typeof(value) WHEN 'blob' THEN length(value) ELSE value END "
            "FROM facts WHERE name != 'revision' ORDER BY rowid"
        ).fetchall()
        walks = self._run("SELECT id, person, source, frames, digest FROM walks").fetchall()
        if not all(re.fullmatch("[0-9a-f]{64}", str(walk[-1])) for walk in walks):
            raise DamagedGallery(self._path, "a walk's record is unreadable")
        return hashlib.sha256(ascii([metadata, walks]).encode()).hexdigest()

    def verified_revision(self) -> str:
        """A hash of the content, which is refused unless it is as the last change left it."""
        stored, checksum = str(self.metadata("revision")), self._checksum()
        if stored != checksum and not _RANDOM_REVISION.fullmatch(stored):
            raise DamagedGallery(self._path, "its checksum does not match")
        return checksum

    def settings(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self.metadata("settings")))
        except _UNREADABLE:
            raise DamagedGallery(self._path, "its settings are unreadable") from None

    def mark_changed(self) -> None:
        self.set_metadata("revision", self._checksum())

    def walks(self) -> list[EnrolledWalk]:
        if self.is_new:
            return []
        rows = self._run("SELECT id, person, frames, source FROM walks ORDER BY person, id")
        return [EnrolledWalk(*row) for row in rows]

    def people_by_digest(self) -> dict[str, str]:
        return dict(self._run("SELECT digest, person FROM walks"))

    def add_walk(self, person: str, source: str, frames: int, digest: str, packed: bytes) -> int:
        values = person, source, frames, digest, packed
        return self._run("INSERT INTO walks VALUES (NULL, ?, ?, ?, ?, ?)", values).lastrowid or 0

    def delete_walk(self, walk: int) -> None:
        self._run("DELETE FROM walks WHERE id = ?", (walk,))
        self._run("DELETE FROM fitted")  # it was made from the walk too

    def silhouettes(self, walk: int) -> CleanWalk:
        with suppress(*_UNREADABLE):
            query = "SELECT silhouettes, digest FROM walks WHERE id = ?"
            packed, digest = self._run(query, (walk,)).fetchone()
            if walk_digest(clean := loads(packed, CleanWalk)) == digest:
                return clean
        raise DamagedGallery(self._path, f"the silhouettes of walk {walk} are unreadable")

    def features(self, walk: int, version: str) -> Blocks | None:
        """None if they are from other code, or damaged."""
        with suppress(*_UNREADABLE):
            query = "SELECT blocks FROM features WHERE walk = ? AND version = ?"
            if row := self._run(query, (walk, version)).fetchone():
                return loads(row[0])
        return None

    def save_features(self, walk: int, version: str, blocks: Blocks) -> None:
        self._run("REPLACE INTO features VALUES (?, ?, ?)", (walk, version, dumps(blocks, True)))

    def save_fitted(self, stamp: str, fitted: Any, shared: dict[str, Any]) -> None:
        """It takes the features' place. An array to a row, as no value may pass a gigabyte."""
        arrays, structure = flatten(fitted, shared)
        self.mark_changed()
        self._run("DELETE FROM fitted")
        self._run("DELETE FROM features")
        checksums = {}
        for name, array in arrays.items():
            content = io.BytesIO()
            np.save(content, array, allow_pickle=False)
            checksums[name] = zlib.crc32(content.getbuffer())
            self._run("INSERT INTO fitted VALUES (?, ?)", (name, content.getbuffer()))
        self._run("INSERT INTO fitted VALUES (?, ?)", (stamp, json.dumps([structure, checksums])))

    def load_fitted(self, stamp: str, types: tuple[type, ...], shared: dict[str, Any]) -> Any:
        """None if it is from other code, or damaged."""
        with suppress(*_UNREADABLE):
            (index,) = self._run("SELECT value FROM fitted WHERE name = ?", (stamp,)).fetchone()
            structure, checksums = json.loads(index)
            arrays = {
                name: np.load(io.BytesIO(content), allow_pickle=False)
                for name, content in self._run("SELECT * FROM fitted WHERE name != ?", (stamp,))
                if zlib.crc32(content) == checksums[name]
            }
            return restore(structure, arrays | shared, types)
        return None

    def abandon_derived_tables(self) -> None:
        """Start them anew without reading them, as DROP TABLE would have to."""
        self._run("PRAGMA writable_schema = ON")
        self._run("DELETE FROM sqlite_master WHERE tbl_name IN ('features', 'fitted')")
        self._run("PRAGMA writable_schema = RESET")
        for statement in _DERIVED_SCHEMA:
            self._run(statement)


@contextmanager
def transaction(path: Path, write: bool = False, wait: bool = True) -> Iterator[Store]:
    """All of the block's changes, or none. Nothing is written over damaged labels."""
    with locked(path, write, wait) as connection:
        store = Store(connection, path)
        if write and not store.is_new:
            store.verified_revision()
        yield store


def discard_derived(path: Path) -> None:
    """Mend a file whose damage lies in the derived tables alone. Any other is left as it is."""
    with transaction(path, write=True) as store:
        for walk in store.walks():
            store.silhouettes(walk.id)
        store.abandon_derived_tables()
    compact(path)
