"""Find everything that could be a walk under a path, without decoding any of it."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from gaitid import limits
from gaitid.datasets.archives import ARCHIVE_SUFFIX, UNREADABLE, Archive
from gaitid.datasets.walk import Kind, Member, Skipped, Source
from gaitid.errors import GaitError

SYNTHETIC_MARKER = "SYNTHETIC.txt"
KINDS: dict[str, Kind] = {
    **dict.fromkeys(("png", "bmp", "tif", "tiff", "jpg", "jpeg", "pgm", "pbm"), "images"),
    **dict.fromkeys(("pkl", "npy", "npz"), "stack"),
    **dict.fromkeys(("avi", "mp4", "mov", "mkv", "mpg", "mpeg", "webm", "m4v", "wmv"), "video"),
}


class Found(NamedTuple):
    """A source, with the names that lead to it from the root of the file system."""

    parts: tuple[str, ...]
    path: str
    source: Source


def is_litter(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "scores.npz")


def kind_of(name: str) -> Kind | None:
    return None if is_litter(name) else KINDS.get(name.rpartition(".")[2].lower())


def _stem(name: str) -> str:
    return name.rpartition(".")[0]


@dataclass
class Scan:
    """What `add` has found so far."""

    found: list[Found] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    empty_folders: list[Path] = field(default_factory=list)
    synthetic: bool = False
    _unpacked_bytes: int = 0
    _unpacked_files: int = 0

    def add(self, path: Path) -> None:
        if not path.exists():
            raise GaitError(f"{path} does not exist; check the path")
        self.synthetic = any((up / SYNTHETIC_MARKER).exists() for up in path.absolute().parents)
        if path.is_dir():
            self._add_folder(path, ())
        else:
            self._add_file(path)

    def _add_folder(self, folder: Path, above: tuple[str, ...]) -> None:
        real = os.path.realpath(folder)
        if real in above:  # a link back to a parent
            return
        if len(above) > limits.MAX_FOLDER_DEPTH:
            raise GaitError(
                f"folders nest past the limit of {limits.MAX_FOLDER_DEPTH} at {folder}; "
                "give a path nearer to the walks"
            )
        try:
            entries = [entry for entry in os.scandir(folder) if not is_litter(entry.name)]
        except OSError as error:
            self.skipped.append(Skipped(str(folder), f"cannot be read: {error.strerror}"))
            return
        if not entries:
            self.empty_folders.append(folder)
        has_images = False
        for entry in entries:
            if entry.is_dir():
                self._add_folder(folder / entry.name, (*above, real))
            elif kind_of(entry.name) == "images":
                has_images = True
            else:
                self._add_file(folder / entry.name)
        if has_images:
            self.found.append(Found(_parts(folder), str(folder), Source("images", folder)))

    def _add_file(self, path: Path) -> None:
        above = _parts(path)[:-1]
        self.synthetic |= path.name == SYNTHETIC_MARKER
        if kind := kind_of(path.name):
            self.found.append(Found((*above, _stem(path.name)), str(path), Source(kind, path)))
        elif ARCHIVE_SUFFIX.search(path.name):
            self._unpacked_bytes = self._unpacked_files = 0
            parts = (*above, ARCHIVE_SUFFIX.sub("", path.name))
            self._add_archive(path, (), path, parts, str(path))

    def _add_archive(
        self,
        path: Path,
        nesting: tuple[Member, ...],
        content: Path | bytes,
        above: tuple[str, ...],
        shown: str,
    ) -> None:
        if len(nesting) >= limits.MAX_ARCHIVE_NESTING:
            raise GaitError(
                f"{path}: archives nest past the limit of {limits.MAX_ARCHIVE_NESTING}; "
                "unpack the outer ones first"
            )
        folders: dict[tuple[str, ...], list[Member]] = defaultdict(list)
        try:
            archive = Archive(shown, content)
            for member in archive.members():
                self._count(path, member)
                *inside, name = [
                    part for part in member.name.replace("\\", "/").split("/") if part != "."
                ] or [""]
                if any(map(is_litter, (*inside, name))):
                    continue
                kind = kind_of(name)
                self.synthetic |= name == SYNTHETIC_MARKER
                if kind == "images":
                    folders[tuple(inside)].append(member)
                    continue
                place = "/".join((shown, *inside, name))
                if kind == "stack":
                    source = Source(kind, path, nesting, (member,))
                    self.found.append(Found((*above, *inside, _stem(name)), place, source))
                elif kind == "video":
                    self.skipped.append(Skipped(place, "a video in an archive; unpack it first"))
                elif ARCHIVE_SUFFIX.search(name):
                    parts = (*above, *inside, ARCHIVE_SUFFIX.sub("", name))
                    self._add_archive(path, (*nesting, member), archive.read(member), parts, place)
        except UNREADABLE as error:
            cause = str(error).splitlines()[0].rstrip(":") if str(error) else "cut short"
            self.skipped.append(Skipped(shown, f"damaged archive ({cause}); fetch it again"))
        for folder, members in folders.items():
            source = Source("images", path, nesting, tuple(members))
            self.found.append(Found((*above, *folder), "/".join((shown, *folder)), source))

    def _count(self, path: Path, member: Member) -> None:
        self._unpacked_bytes += member.size
        self._unpacked_files += 1
        if (
            self._unpacked_bytes > limits.MAX_ARCHIVE_BYTES
            or self._unpacked_files > limits.MAX_ARCHIVE_FILES
        ):
            raise GaitError(
                f"{path} unpacks past the limit of {limits.MAX_ARCHIVE_BYTES >> 30} GiB or "
                f"{limits.MAX_ARCHIVE_FILES:,} files; split it or unpack it first"
            )


def _parts(path: Path) -> tuple[str, ...]:
    # Links are not resolved: the name that the user gave is the label.
    return Path(os.path.abspath(path)).parts
