"""The one reading layer: a walk's source to its masks, a frame at a time."""

import hashlib
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from gaitid import limits
from gaitid.arrays import Image
from gaitid.datasets.archives import UNREADABLE, read_members
from gaitid.datasets.pixels import decode, picture_kind, to_mask
from gaitid.datasets.scanning import kind_of
from gaitid.datasets.stacks import load_stack
from gaitid.datasets.walk import Source, natural_key
from gaitid.errors import RefusedWalk, UnusableWalk

_HELD_BYTES = 128 * 2**20
_OPEN_FILES = 64
File = tuple[str, bytes]


@dataclass
class Pass:
    """One walk's masks. A folder or a stack holds one pass; a video can hold many."""

    masks: Iterable[Image | None]  # None for a frame that could not be read
    # For video: track, start and end (frame numbers), and the person's box in each frame.
    clip: dict[str, Any] = field(default_factory=dict)


def require_frame_count(count: int) -> None:
    if count > limits.MAX_WALK_FRAMES:
        raise RefusedWalk(
            f"{count:,} frames are past the limit of {limits.MAX_WALK_FRAMES:,} a walk; "
            "give each walk its own folder"
        )


def _content(file: io.FileIO) -> bytes:
    size = os.fstat(file.fileno()).st_size
    if size > limits.MAX_FILE_BYTES:
        raise RefusedWalk(
            f"{os.path.basename(file.name)} is past the limit of "
            f"{limits.MAX_FILE_BYTES >> 20} MiB a file; save smaller frames as images"
        )
    return file.read(size)


def _read_together(folder: str, names: list[str]) -> Iterator[File]:
    """Let the disk fetch these frames together. One by one, they take five times as long."""
    opened = {}
    try:
        for name in names:
            with suppress(OSError):  # such as too many open files; it is tried again in its turn
                file = opened[name] = io.FileIO(folder + name)
                if sys.platform == "linux":
                    os.posix_fadvise(file.fileno(), 0, 2**16, os.POSIX_FADV_WILLNEED)
        for name in names:
            content = b""  # counted as an unreadable frame
            with suppress(OSError), opened.pop(name, None) or io.FileIO(folder + name) as file:
                content = _content(file)
            yield name, content
    finally:
        for file in opened.values():
            file.close()


def _frame_order(name: str) -> tuple[Any, str]:
    return natural_key(name.rpartition(".")[0]), name


def _files(source: Source) -> Iterator[File]:
    if source.members:
        require_frame_count(len(source.members))
        if sum(member.size for member in source.members) > limits.MAX_FILE_BYTES:
            raise RefusedWalk(
                f"the walk unpacks past the limit of {limits.MAX_FILE_BYTES >> 20} MiB; "
                "unpack the archive first"
            )
        yield from sorted(read_members(source), key=lambda file: _frame_order(file[0]))
    elif source.path.is_dir():
        names = [name for name in os.listdir(source.path) if kind_of(name) == "images"]
        require_frame_count(len(names))
        names.sort(key=_frame_order)
        for start in range(0, len(names), _OPEN_FILES):
            yield from _read_together(f"{source.path}{os.sep}", names[start : start + _OPEN_FILES])
    else:
        with io.FileIO(source.path) as file:
            yield source.path.name, _content(file)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Recording:
    """A source's bytes: `digest` identifies them, and `passes` decodes them."""

    def __init__(self, source: Source, background: Path | None = None) -> None:
        self.source, self.background = source, background
        self._held: list[File] | None = []
        try:
            self.digest = self._read()
        except UNREADABLE as error:
            raise UnusableWalk(f"cannot be read: {error}") from None

    def _read(self) -> str:
        if self.source.kind == "video":
            clips = filter(None, (self.source.path, self.background))
            return hashlib.sha256("".join(map(file_digest, clips)).encode()).hexdigest()
        digest, size = hashlib.sha256(), 0
        for file in _files(self.source):
            digest.update(len(file[1]).to_bytes(8))
            digest.update(file[1])
            size += len(file[1])
            if self._held is None or (self._held and size > _HELD_BYTES):
                self._held = None  # a very large walk is read twice, and never held
            else:
                self._held.append(file)
        return digest.hexdigest()

    def passes(self, energy_images: bool = False) -> Iterator[Pass]:
        """Decode the walks. Ready-made energy images are refused unless `energy_images`."""
        if self.source.kind == "video":
            from gaitid.video.passes import read_passes

            for masks, clip in read_passes(self.source.path, self.background):
                yield Pass(masks, clip)
            return
        files = _files(self.source) if self._held is None else self._held
        if self.source.kind == "stack":
            yield Pass(stack_masks(load_stack(*next(iter(files))), energy_images))
        else:
            yield Pass(_masks((decode(content) for _, content in files), energy_images))


def stack_masks(stack: NDArray[Any], energy_images: bool = False) -> Iterator[Image | None]:
    require_frame_count(len(stack))
    limits.require_size(*stack.shape[1:3])
    return _masks(iter(stack), energy_images)


def _masks(images: Iterator[NDArray[Any] | None], energy_images: bool) -> Iterator[Image | None]:
    masks = (None if image is None else to_mask(image) for image in images)
    first = list(islice(masks, 3))
    # Most walks are cleared by their first frame, which keeps this check off the hot path.
    kinds = (picture_kind(mask) for mask in first if mask is not None and mask.any())
    kind = next(kinds, "mask")
    if kind != "mask" and "mask" not in kinds:
        if kind == "photograph":
            raise RefusedWalk(
                "these are photographs, not silhouettes; give black-and-white masks, "
                "or the video itself"
            )
        if not energy_images:
            raise RefusedWalk(
                "these are ready-made energy images (GEIs), and the method needs frames; "
                "give each walk's silhouettes, or use --method gei"
            )
    yield from chain(first, masks)
