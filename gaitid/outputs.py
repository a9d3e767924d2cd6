"""The one rule for what output may replace: only what the same command wrote before."""

import zipfile
from collections.abc import Callable
from pathlib import Path

from gaitid.errors import GaitError
from gaitid.packing import DAMAGED
from gaitid.storage import remove_abandoned


def require_replaceable(path: Path, written_earlier: Callable[[Path], bool], force: bool) -> None:
    """Refuse a path that holds anything but the same command's earlier output, unless `force`.

    `written_earlier` tells that output by its content, since a name proves nothing.
    """
    if not path.exists():
        return
    if not path.is_file() and not path.is_dir():
        raise GaitError(f"cannot write {path}: it is a device or a pipe; give a file's path")
    is_empty = not any(path.iterdir()) if path.is_dir() else path.stat().st_size == 0
    if not (force or is_empty or written_earlier(path)):
        raise GaitError(
            f"{path} was not written by this command, and would be overwritten; give another "
            "path, or add --force"
        )


def prepare_file(path: Path, written_earlier: Callable[[Path], bool], force: bool) -> None:
    """Apply the rule to one file, and clear what a killed run left beside it."""
    if path.is_dir():
        raise GaitError(f"cannot write {path}: it is a folder; give a file's path")
    require_replaceable(path, written_earlier, force)
    remove_abandoned(path.parent)


def zip_comment(path: Path) -> str:
    """The comment in which a `.npz` names the command that wrote it; empty for any other file."""
    try:
        with path.open("rb") as file:
            # zipfile would also find an archive at the end of another file, such as a gallery.
            if file.read(2) != b"PK":
                return ""
            return zipfile.ZipFile(file).comment.decode()
    except (OSError, *DAMAGED):
        return ""
