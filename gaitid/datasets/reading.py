"""The one reading layer: a walk's source to its masks, a frame at a time."""

import hashlib
import io
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaitid import limits
from gaitid.arrays import Image
from gaitid.datasets.archives import UNREADABLE, read_members
from gaitid.datasets.filetypes import decode_frame, decode_frames, frame_files
from gaitid.datasets.pixels import Form, form_of, to_mask
from gaitid.datasets.walk import Source, natural_key
from gaitid.errors import RefusedWalk, UnusableWalk

_HELD_BYTES = 128 * 2**20
_OPEN_FILES = 64
_SETTLING_NS = 3 * 10**9  # the coarsest file systems count time in steps of two seconds
File = tuple[str, bytes]
Pixels = NDArray[Any] | None  # None for a frame that could not be read


@dataclass
class Pass:
    """One walk's masks. A folder or a stack holds one pass; a video can hold many."""

    masks: Iterable[Image | None]  # None for a frame that could not be read
    # For video: track, start and end (frame numbers), and the person's box in each frame.
    clip: dict[str, Any] = field(default_factory=dict)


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
        with suppress(OSError):  # such as too many open files; the rest are opened in their turn
            for name in names:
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


def read_files(source: Source) -> Iterator[File]:
    """Give the name and bytes of each of a walk's files, in the order of the frames."""
    if source.members:
        limits.require_frame_count(len(source.members))
        if sum(member.size for member in source.members) > limits.MAX_FILE_BYTES:
            raise RefusedWalk(
                f"the walk unpacks past the limit of {limits.MAX_FILE_BYTES >> 20} MiB; "
                "unpack the archive first"
            )
        yield from sorted(read_members(source), key=lambda file: _frame_order(file[0]))
    elif source.path.is_dir():
        names = frame_files(os.listdir(source.path))
        limits.require_frame_count(len(names))
        names.sort(key=_frame_order)
        for start in range(0, len(names), _OPEN_FILES):
            yield from _read_together(f"{source.path}{os.sep}", names[start : start + _OPEN_FILES])
    else:
        with io.FileIO(source.path) as file:
            yield source.path.name, _content(file)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def source_state(source: Source) -> str | None:
    """Text that changes whenever a walk's frames do, and is far quicker to get than they are.

    It rests on each file's time of last change, which no program can set. It is None on Windows,
    which keeps no such time, and for files so new that another change could get the same time.
    """
    if sys.platform == "win32" or source.kind == "video" or source.members:
        return None
    settled = time.time_ns() - _SETTLING_NS
    try:
        entries = os.scandir(source.path) if source.path.is_dir() else [source.path]
        stats = [(entry.name, entry.stat()) for entry in entries]
    except OSError:  # reading will name the cause
        return None
    if any(stat.st_ctime_ns > settled for _, stat in stats):
        return None
    files = [(name, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats]
    return repr((source.path, source.kind, files))


class Recording:
    """A source's bytes: `digest` identifies them, and `passes` decodes them."""

    def __init__(
        self, source: Source, background: Path | None = None, segmenter: str = "auto"
    ) -> None:
        self.source, self.background, self.segmenter = source, background, segmenter
        self._held: list[File] | None = []
        self._file_count = 0
        try:
            self.digest = self._read()
        except UNREADABLE as error:
            raise UnusableWalk(f"cannot be read: {error}") from None

    def _read(self) -> str:
        if self.source.kind == "video":
            clips = filter(None, (self.source.path, self.background))
            return hashlib.sha256("".join(map(file_digest, clips)).encode()).hexdigest()
        # Bytes that are known to be an energy image are read in another way, so they differ.
        digest, size = hashlib.sha256(b"GEI" if self.source.kind == "energy image" else b""), 0
        for file in read_files(self.source):
            digest.update(len(file[1]).to_bytes(8))
            digest.update(file[1])
            size += len(file[1])
            self._file_count += 1
            if self._held is None or (self._held and size > _HELD_BYTES):
                self._held = None  # a very large walk is read twice, and never held
            else:
                self._held.append(file)
        return digest.hexdigest()

    def passes(self, energy_images: bool = False) -> Iterator[Pass]:
        """Decode the walks. Ready-made energy images are refused unless `energy_images`."""
        if self.source.kind == "video":
            from gaitid.video.passes import read_passes

            for masks, clip in read_passes(self.source.path, self.background, self.segmenter):
                yield Pass(masks, clip)
            return
        if self.source.kind == "energy image":
            _require_silhouettes("energy image", energy_images)
            frame = decode_frame(*self._file(0))
            yield Pass([None if frame is None else to_mask(frame)])
        elif self._file_count == 1:
            yield Pass(stack_masks(decode_frames(*self._file(0), self.source.kind), energy_images))
        else:
            yield Pass(self._frame_masks(energy_images))

    def _files(self) -> Iterable[File]:
        return read_files(self.source) if self._held is None else self._held

    def _file(self, number: int) -> File:
        return next(islice(self._files(), number, None), ("", b""))

    def _frame_masks(self, energy_images: bool) -> Iterator[Image | None]:
        sampled = _sample_places(self._file_count)
        sample = cache(lambda number: decode_frame(*self._file(number)))

        def frames() -> Iterator[Pixels]:
            for number, file in enumerate(self._files()):
                yield sample(number) if number in sampled else decode_frame(*file)

        return _masks(frames, map(sample, sampled), energy_images)


def _sample_places(count: int) -> list[int]:
    """The middle first: at either end of a walk, the walker may be half out of the picture."""
    return list(dict.fromkeys(count * tenths // 10 for tenths in (5, 3, 7, 1, 9) if count))


def stack_masks(
    stack: Sequence[Pixels] | NDArray[Any], energy_images: bool = False
) -> Iterator[Image | None]:
    """Turn frames of any saved form, such as an array of (frames, height, width), into masks."""
    limits.require_frame_count(len(stack))
    if isinstance(stack, np.ndarray):
        limits.require_size(*stack.shape[1:3])
    return _masks(lambda: stack, (stack[n] for n in _sample_places(len(stack))), energy_images)


def _masks(
    frames: Callable[[], Iterable[Pixels]], samples: Iterable[Pixels], energy_images: bool
) -> Iterator[Image | None]:
    form = form_of(frame for frame in samples if frame is not None)
    if form is None:  # the walker shows in few of the frames
        form = form_of(frame for frame in frames() if frame is not None) or "mask"
    _require_silhouettes(form, energy_images)
    for frame in frames():
        yield None if frame is None else to_mask(frame, form)


def _require_silhouettes(form: Form, energy_images: bool) -> None:
    if form == "photograph":
        raise RefusedWalk(
            "these are photographs, not silhouettes; give black-and-white masks, "
            "or the video itself"
        )
    if form == "energy image" and not energy_images:
        raise RefusedWalk(
            "these are ready-made energy images (GEIs), and the method needs frames; "
            "give each walk's silhouettes, or use --method gei"
        )
