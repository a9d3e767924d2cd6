"""Zip and tar archives, read in place."""

import io
import lzma
import posixpath
import re
import tarfile
import threading
import zipfile
import zlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from gaitid import limits
from gaitid.datasets.walk import Member, Source
from gaitid.errors import GaitError

ARCHIVE_SUFFIX = re.compile(r"\.(zip|tar|tgz|tar\.gz|tar\.xz|tar\.bz2)$", re.IGNORECASE)
# zipfile raises RuntimeError for a password and for a compression that it lacks.
UNREADABLE = (
    zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError,
    RuntimeError, UnicodeDecodeError,
)  # fmt: skip
OUTSIDE = re.compile(r"^/|^[A-Za-z]:|(^|/)\.\.(/|$)")
_lock = threading.Lock()


def _open_zip(content: Path | io.BytesIO) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(content, metadata_encoding="utf-8")  # macOS does not flag its UTF-8
    except UnicodeDecodeError:
        return zipfile.ZipFile(content)


class Archive:
    """One face for zip and tar files."""

    def __init__(self, name: str, content: Path | bytes) -> None:
        self.name = name
        self.dead_links: list[str] = []  # links to what is no file of this archive
        self.file: zipfile.ZipFile | tarfile.TarFile
        if name.lower().endswith(".zip"):
            self.file = _open_zip(content if isinstance(content, Path) else io.BytesIO(content))
        elif isinstance(content, Path):
            self.file = tarfile.open(content)  # noqa: SIM115
        else:
            self.file = tarfile.open(fileobj=io.BytesIO(content))  # noqa: SIM115

    def __del__(self) -> None:
        if hasattr(self, "file"):
            self.file.close()

    def members(self) -> Iterator[Member]:
        """List the files, refusing each bad entry before any of its bytes are unpacked."""
        for member in self._entries():
            self._require_inside(member.name, member.name)
            if member.size > limits.MAX_FILE_BYTES:
                raise GaitError(
                    f"{self.name}: entry {member.name!r} unpacks past the limit of "
                    f"{limits.MAX_FILE_BYTES >> 20} MiB a file; unpack the archive first"
                )
            yield member

    def _require_inside(self, entry: str, path: str) -> None:
        if OUTSIDE.search(path.replace("\\", "/")):
            raise GaitError(
                f"{self.name}: entry {entry!r} points outside the archive; "
                "pack the folder again with relative paths"
            )

    def _entries(self) -> Iterator[Member]:
        if isinstance(self.file, zipfile.ZipFile):
            for info in self.file.infolist():
                if not info.is_dir():
                    yield Member(info.filename, info.header_offset, info.file_size)
            return
        files: dict[str, Member] = {}
        links: dict[str, str] = {}
        for entry in self.file:
            if entry.islnk() or entry.issym():
                start = posixpath.dirname(entry.name) if entry.issym() else ""
                links[entry.name] = posixpath.normpath(posixpath.join(start, entry.linkname))
                self._require_inside(entry.name, links[entry.name])
            elif not entry.isdir():
                member = Member(entry.name, entry.offset_data, entry.size)
                files[posixpath.normpath(entry.name)] = member
                yield member
        for name, target in links.items():
            if target in files:
                yield files[target]._replace(name=name)
            else:
                self.dead_links.append(name)

    def read(self, member: Member) -> bytes:
        if isinstance(self.file, zipfile.ZipFile):
            with self.file.open(member.name) as entry:
                return entry.read(member.size)
        self.file.fileobj.seek(member.offset)
        return self.file.fileobj.read(member.size)


@lru_cache(maxsize=limits.MAX_ARCHIVE_NESTING + 1)
def _opened(path: Path, stamp: tuple[int, int], nesting: tuple[Member, ...]) -> Archive:
    """Stay open from one walk to the next: a compressed tar can only be read forward."""
    if not nesting:
        return Archive(path.name, path)
    return Archive(nesting[-1].name, _opened(path, stamp, nesting[:-1]).read(nesting[-1]))


def read_members(source: Source) -> Iterator[tuple[str, bytes]]:
    """Give the name and bytes of a walk's files, in the archive's order."""
    status = source.path.stat()
    for member in sorted(source.members, key=lambda member: member.offset):
        with _lock:
            archive = _opened(source.path, (status.st_ctime_ns, status.st_mtime_ns), source.nesting)
            content = archive.read(member)
        yield member.name, content
