"""Find everything that could be a walk under a path."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from gaitid import limits
from gaitid.choices import SYNTHETIC_MARKER
from gaitid.datasets.archives import ARCHIVE_SUFFIX, UNREADABLE, Archive
from gaitid.datasets.filetypes import (
    ARRAYS,
    FRAME_TYPES,
    ONE_OR_MANY_FRAMES,
    VIDEOS,
    holds_whole_walk,
    is_litter,
    stem_of,
    suffix_of,
)
from gaitid.datasets.folders import LOOKS, names_a_modality, sort_files
from gaitid.datasets.walk import Kind, Member, Parts, Skipped, Source
from gaitid.errors import GaitError

_LARGEST_FRAME_BYTES = 8 * limits.MAX_IMAGE_PIXELS


class Found(NamedTuple):
    """A source, with the names that lead to it from the root of the file system."""

    parts: Parts
    path: str  # as the user would write it
    source: Source


def kind_of(name: str) -> Kind | None:
    """How a file that stands alone is read, going by its name."""
    suffix = suffix_of(name)
    if is_litter(name):
        return None
    if suffix in VIDEOS:
        return "video"
    if suffix in ARRAYS:
        return "stack"
    return "images" if suffix in FRAME_TYPES else None


def _file_holds_whole_walk(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > _LARGEST_FRAME_BYTES:
                return True
            return holds_whole_walk(path, file.read())
    except OSError:
        return False


@dataclass
class _ArchiveFolder:
    """A folder's files, as the archive lists them.

    A compressed tar is read forward only, so files are looked into as they pass.
    """

    members: dict[str, Member] = field(default_factory=dict)
    whole_walks: set[str] = field(default_factory=set)

    def add(self, name: str, member: Member, archive: Archive) -> None:
        suffix = suffix_of(name)
        # Most pickles lie alone in their folders, and need no look.
        first = 1 if suffix == "pkl" else 0
        looks = 1 if suffix == "png" else LOOKS
        if (
            suffix in ONE_OR_MANY_FRAMES
            and first <= len(self.members) < first + looks
            and not self.whole_walks
            and not (suffix == "pkl" and names_a_modality(stem_of(name)))
            and holds_whole_walk(name, archive.read(member))
        ):
            self.whole_walks.add(name)
        self.members[name] = member


@dataclass
class Scan:
    """What `add` has found so far."""

    found: list[Found] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    empty_folders: list[str] = field(default_factory=list)
    synthetic: bool = False
    _unpacked_bytes: int = 0
    _unpacked_files: int = 0
    _only: str = ""  # a path inside an archive, if no more than that is asked for

    def add(self, path: Path) -> None:
        """Scan a folder, a file, or a path that leads into an archive."""
        on_disk = next((place for place in (path, *path.parents) if place.exists()), path)
        in_archive = on_disk != path and on_disk.is_file() and ARCHIVE_SUFFIX.search(on_disk.name)
        if not (in_archive or path.exists()):
            raise GaitError(f"{path} does not exist; check the path")
        absolute = on_disk.absolute()
        self.synthetic |= any((up / SYNTHETIC_MARKER).exists() for up in absolute.parents)
        # Links are not resolved: the name that the user gave is the label.
        parts = Path(os.path.abspath(on_disk)).parts
        self._only = f"{on_disk}/{path.relative_to(on_disk).as_posix()}/" if in_archive else ""
        before = len(self.found) + len(self.skipped)
        if on_disk.is_dir():
            self._add_folder(str(on_disk), str(absolute), parts, (os.path.realpath(on_disk),))
        elif kind := kind_of(on_disk.name):
            source = Source(kind, absolute)
            self.found.append(Found((*parts[:-1], stem_of(parts[-1])), str(path), source))
        else:
            self._add_other_file(str(on_disk), absolute, parts)
        if in_archive and len(self.found) + len(self.skipped) == before:
            raise GaitError(
                f"{on_disk} holds no walk at {path.relative_to(on_disk)}; check the path"
            )

    def _add_folder(self, shown: str, folder: str, parts: Parts, real_paths: Parts) -> None:
        """`real_paths` are those of this folder and of the scanned folders above it."""
        if len(real_paths) > limits.MAX_FOLDER_DEPTH + 1:
            raise GaitError(
                f"folders nest past the limit of {limits.MAX_FOLDER_DEPTH} at {shown}; "
                "give a path nearer to the walks"
            )
        try:
            entries = [entry for entry in os.scandir(shown) if not is_litter(entry.name)]
        except OSError as error:
            self.skipped.append(Skipped(shown, f"cannot be read: {error.strerror}"))
            return
        if not entries:
            self.empty_folders.append(shown)
        prefix = "" if shown == "." else os.path.join(shown, "")
        absolute = os.path.join(folder, "")  # text, since a `Path` for each entry is slow
        names = []
        for entry in entries:
            name = entry.name
            if entry.is_dir():
                real = os.path.join(real_paths[-1], name)
                if entry.is_symlink():
                    real = os.path.realpath(real)
                if real not in real_paths:  # or it is a link back to a parent
                    self._add_folder(
                        prefix + name, absolute + name, (*parts, name), (*real_paths, real)
                    )
            elif suffix_of(name) in FRAME_TYPES:
                names.append(name)
            else:
                self._add_other_file(prefix + name, Path(absolute + name), (*parts, name))
        if not names:
            return
        frames, stacks = sort_files(
            parts[-1], sorted(names), lambda name: _file_holds_whole_walk(prefix + name)
        )
        if frames:
            self.found.append(Found(parts, shown, Source("images", Path(folder))))
        for name, label in stacks.items():
            below = (*parts, label) if label else parts
            self.found.append(Found(below, prefix + name, Source("stack", Path(absolute + name))))

    def _add_other_file(self, shown: str, path: Path, parts: Parts) -> None:
        *above, name = parts
        self.synthetic |= name == SYNTHETIC_MARKER
        if suffix_of(name) in VIDEOS:
            self.found.append(Found((*above, stem_of(name)), shown, Source("video", path)))
        elif ARCHIVE_SUFFIX.search(name):
            self._unpacked_bytes = self._unpacked_files = 0
            self._add_archive(shown, path, (*above, ARCHIVE_SUFFIX.sub("", name)), (), path)

    def _is_asked_for(self, place: str) -> bool:
        """Does a place lie under the path that was given, or on the way to it?"""
        return f"{place}/".startswith(self._only) or self._only.startswith(f"{place}/")

    def _add_archive(
        self,
        shown: str,
        path: Path,
        parts: Parts,
        nesting: tuple[Member, ...],
        content: Path | bytes,
    ) -> None:
        if len(nesting) >= limits.MAX_ARCHIVE_NESTING:
            raise GaitError(
                f"{path}: archives nest past the limit of {limits.MAX_ARCHIVE_NESTING}; "
                "unpack the outer ones first"
            )
        folders: dict[Parts, _ArchiveFolder] = defaultdict(_ArchiveFolder)
        try:
            archive = Archive(shown, content)
            for member in archive.members():
                self._count(path, member)
                *inside, name = _split(member.name)
                self.synthetic |= name == SYNTHETIC_MARKER
                place = "/".join((shown, *inside, name))
                if any(map(is_litter, (*inside, name))) or not self._is_asked_for(place):
                    continue
                if suffix_of(name) in FRAME_TYPES:
                    folders[tuple(inside)].add(name, member, archive)
                elif suffix_of(name) in VIDEOS:
                    self.skipped.append(Skipped(place, "a video in an archive; unpack it first"))
                elif ARCHIVE_SUFFIX.search(name):
                    below = (*parts, *inside, ARCHIVE_SUFFIX.sub("", name))
                    self._add_archive(place, path, below, (*nesting, member), archive.read(member))
            for link in archive.dead_links:
                if self._is_asked_for(place := "/".join((shown, *_split(link)))):
                    self.skipped.append(Skipped(place, "a link to no file; unpack the archive"))
        except UNREADABLE as error:
            cause = str(error).splitlines()[0].rstrip(":") if str(error) else "cut short"
            self.skipped.append(Skipped(shown, f"damaged archive ({cause}); fetch it again"))
        for names, folder in folders.items():
            place = "/".join((shown, *names))
            self._add_archive_folder(place, Source("images", path, nesting), parts + names, folder)

    def _add_archive_folder(
        self, shown: str, archive: Source, parts: Parts, folder: _ArchiveFolder
    ) -> None:
        def source(kind: Kind, names: list[str]) -> Source:
            members = tuple(folder.members[name] for name in names)
            return Source(kind, archive.path, archive.nesting, members)

        frames, stacks = sort_files(
            parts[-1], list(folder.members), lambda _: bool(folder.whole_walks)
        )
        if frames:
            self.found.append(Found(parts, shown, source("images", frames)))
        for name, label in stacks.items():
            below = (*parts, label) if label else parts
            self.found.append(Found(below, f"{shown}/{name}", source("stack", [name])))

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


def _split(entry: str) -> list[str]:
    return [part for part in entry.replace("\\", "/").split("/") if part != "."] or [""]
