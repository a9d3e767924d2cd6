"""Transactions on the gallery's file, with SQLite's errors put in the user's terms."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from gaitid.errors import GaitError, notices

_POLL_SECONDS, _POLLS = 0.5, 240  # SQLite ignores Ctrl-C while it waits, so each wait is short
_SETTINGS = ("page_size = 16384", "foreign_keys = ON", "secure_delete = ON", "trusted_schema = OFF")
_DAMAGE_CODES = (
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_ERROR,
    sqlite3.SQLITE_TOOBIG,
    sqlite3.SQLITE_CONSTRAINT,
)


class CannotWrite(GaitError):
    """The disk is full, or the file is locked or read-only. The gallery is as it was."""


class DamagedGallery(GaitError):
    """The file's content cannot be trusted."""

    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"{path} is damaged or is not a gaitid gallery ({cause}); restore a copy")


def _error_code(error: sqlite3.Error) -> int:
    # Text that is not UTF-8 gives an error with no code.
    return (getattr(error, "sqlite_errorcode", None) or sqlite3.SQLITE_CORRUPT) & 0xFF


def _when_free(connection: sqlite3.Connection, path: Path, statement: str, wait: bool) -> None:
    for attempt in range(_POLLS if wait else 1):
        try:
            connection.execute(statement).fetchall()
            return
        except sqlite3.OperationalError as error:
            if _error_code(error) != sqlite3.SQLITE_BUSY:
                raise
        if attempt == 1:
            notices.warning(f"{path} is locked by another program; waiting, until Ctrl-C")
        time.sleep(0.01)
    raise CannotWrite(f"{path} is locked by another program; close that, and try again")


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    if not path.is_file():
        raise GaitError(f"there is no gallery at {path}; make one with gaitid enroll")
    try:
        with closing(
            sqlite3.connect(path, timeout=_POLL_SECONDS, isolation_level=None)
        ) as connection:
            for setting in _SETTINGS:
                connection.execute(f"PRAGMA {setting}")
            yield connection
    except UnicodeDecodeError:  # SQLite's own message quotes the damaged text
        raise DamagedGallery(path, "unreadable text") from None
    except sqlite3.Error as error:
        if _error_code(error) in _DAMAGE_CODES:
            raise DamagedGallery(path, str(error)[:60]) from error
        raise CannotWrite(
            f"cannot change {path}: {error}; it is as it was, so free some space or check its "
            "permissions"
        ) from error


@contextmanager
def locked(path: Path, write: bool, wait: bool = True) -> Iterator[sqlite3.Connection]:
    """One transaction: all of the block's changes, or none. It waits for other programs."""
    with _connected(path) as connection:
        _when_free(connection, path, "BEGIN EXCLUSIVE" if write else "BEGIN", wait)
        _when_free(connection, path, "PRAGMA user_version", wait)  # a reader's lock comes late
        yield connection
        connection.execute("COMMIT")


def create_file(path: Path) -> None:
    """Make an empty file that only its owner can read, unless one is there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    os.close(os.open(path, os.O_RDONLY | os.O_CREAT, 0o600))
    if not path.stat().st_size:
        path.chmod(0o600)  # it may have been made empty by another program


def compact(path: Path) -> None:
    """Rewrite the file without its unused pages."""
    with _connected(path) as connection:
        _when_free(connection, path, "VACUUM", wait=True)
