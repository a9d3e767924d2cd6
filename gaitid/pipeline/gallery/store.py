"""The gallery's file: one SQLite database that its owner alone can read."""

import io
import json
import os
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from gaitid.errors import GaitError
from gaitid.storage import DAMAGED, flatten, restore

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"gait")
_WAIT_SECONDS = 900
_SCHEMA = (
    # `settings` as JSON, the `model` file if any, and a `revision` that every change renews.
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value BLOB NOT NULL)",
    """CREATE TABLE walks (
        id INTEGER PRIMARY KEY AUTOINCREMENT, person TEXT NOT NULL, source TEXT NOT NULL,
        frames INTEGER NOT NULL, digest TEXT NOT NULL UNIQUE, silhouettes BLOB NOT NULL)""",
    # These two follow from the rest, and are made again when the code changes.
    """CREATE TABLE features (
        walk INTEGER PRIMARY KEY REFERENCES walks ON DELETE CASCADE, version TEXT NOT NULL,
        blocks BLOB NOT NULL)""",
    "CREATE TABLE fitted (name TEXT PRIMARY KEY, value BLOB NOT NULL)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class CannotWrite(GaitError):
    """The disk is full, or the file is locked or read-only. The gallery is as it was."""


class Store:
    """The gallery, inside one transaction."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.run = connection.execute
        owner, version, tables = (
            self.run(query).fetchone()[0]
            for query in (
                "PRAGMA application_id",
                "PRAGMA user_version",
                "SELECT count(*) FROM sqlite_master",
            )
        )
        self.is_new = not tables  # as after a first enrolment that never committed
        if tables and owner != _APPLICATION_ID:
            raise GaitError(f"{path} is not a gaitid gallery; give another path")
        if version > FORMAT:
            raise GaitError(
                f"{path} is from a newer gaitid (gallery format {version}); upgrade gaitid"
            )

    def create(self, facts: dict[str, Any]) -> None:
        for statement in _SCHEMA:
            self.run(statement)
        for name, value in facts.items():
            self.run("INSERT INTO facts VALUES (?, ?)", (name, value))
        self.is_new = False

    def fact(self, name: str) -> Any:
        row = (
            None
            if self.is_new
            else self.run("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        )
        return row and row[0]

    def mark_changed(self) -> None:
        self.run("REPLACE INTO facts VALUES ('revision', ?)", (uuid.uuid4().hex,))
        self.run("DELETE FROM fitted")

    def save_fitted(self, stamp: str, fitted: Any, shared: dict[str, Any]) -> None:
        """An array to a row, since SQLite takes no value past a gigabyte."""
        arrays, facts = flatten(fitted, shared)
        self.run("DELETE FROM fitted")
        self.run("INSERT INTO fitted VALUES (?, ?)", (stamp, json.dumps(facts)))
        for name, array in arrays.items():
            content = io.BytesIO()
            np.save(content, array, allow_pickle=False)
            self.run("INSERT INTO fitted VALUES (?, ?)", (name, content.getbuffer()))

    def load_fitted(self, stamp: str, *types: type, shared: dict[str, Any]) -> Any:
        row = self.run("SELECT value FROM fitted WHERE name = ?", (stamp,)).fetchone()
        if not row:
            return None
        rows = self.run("SELECT name, value FROM fitted WHERE name != ?", (stamp,))
        arrays = {name: np.load(io.BytesIO(value), allow_pickle=False) for name, value in rows}
        return restore(json.loads(row[0]), arrays | shared, types)


@contextmanager
def _connection(path: Path) -> Iterator[sqlite3.Connection]:
    if not path.is_file():
        raise GaitError(f"there is no gallery at {path}; make one with gaitid enroll")
    try:
        with closing(
            sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)
        ) as connection:
            for setting in (
                "page_size = 16384",
                "foreign_keys = ON",
                "secure_delete = ON",
                "trusted_schema = OFF",
            ):
                connection.execute(f"PRAGMA {setting}")
            yield connection
    except (sqlite3.Error, *DAMAGED) as error:
        if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in _DAMAGE_CODES:
            raise GaitError(
                f"{path} is damaged or is not a gaitid gallery ({error}); restore a copy"
            ) from error
        raise CannotWrite(
            f"cannot change {path}: {error}; it is as it was, so free some space or check its "
            "permissions"
        ) from error


@contextmanager
def transaction(path: Path, write: bool = False) -> Iterator[Store]:
    """All of the block's changes, or none. Writers wait for each other."""
    with _connection(path) as connection:
        connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        yield Store(connection, path)
        connection.execute("COMMIT")


def create_file(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    os.close(os.open(path, os.O_RDONLY | os.O_CREAT, 0o600))
    if not path.stat().st_size:
        path.chmod(0o600)  # it may have been made empty by another program


def compact(path: Path) -> None:
    with _connection(path) as connection:
        connection.execute("VACUUM")
