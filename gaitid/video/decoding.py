"""Read a video file as it is meant to be seen: upright, with square pixels, and with true times."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from gaitid.arrays import Image
from gaitid.errors import UnusableWalk, notices
from gaitid.limits import require_size
from gaitid.video.rhythm import USUAL_RATE
from gaitid.video.thinning import Skipping, slot

_SLOWEST_RATE, _FASTEST_RATE = 4.5, 500  # beyond these, time stamps are not believed
_FRAMES_TO_TIME = 30
_SHRINK_AT_ONCE = 0.4  # seconds of 4K frames, waiting to be looked at, would fill the memory
_MISSING_SECONDS = 1.0  # a file that ends this much before its stated length is cut off
_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


@dataclass(eq=False)
class Frame:
    """One picture of a clip. Its pixels are converted only if they are looked at."""

    number: int  # its place in the file, from 0
    time: float  # seconds since the first frame
    convert: Callable[[], Image]
    quarter_turns: int = 0  # counter-clockwise, after those that the file asks for

    @cached_property
    def image(self) -> Image:
        """(rows, columns, 3), RGB."""
        return turned(self.convert(), self.quarter_turns)

    def turned(self, quarter_turns: int) -> Frame:
        """The same frame, rotated counter-clockwise."""
        if not quarter_turns:
            return self
        return replace(self, quarter_turns=(self.quarter_turns + quarter_turns) % 4)


@contextmanager
def opened(path: Path) -> Iterator[InputContainer]:
    """Open a file for FFmpeg, which would take `a:b.mp4` for an address if given the name."""
    options = {"protocol_whitelist": "none"}  # a playlist must not open anything else
    with (
        path.open("rb") as file,
        av.open(file, "r", container_options=options) as container,
    ):
        yield container


def turned(image: Image, quarter_turns: int) -> Image:
    """Rotate a picture counter-clockwise."""
    return cv2.rotate(image, _TURNS[quarter_turns % 4]) if quarter_turns % 4 else image


def _decoded(
    container: InputContainer, skipping: Skipping | None = None
) -> Iterator[tuple[int, av.VideoFrame]]:
    """The first video stream's frames, numbered. A damaged packet costs its own and no more."""
    stream, number = container.streams.video[0], -1
    stream.cctx.thread_type = "AUTO"
    # These store only the time of decoding, from which FFmpeg's guesses come out of order.
    decoding_times = container.format.name in ("avi", "asf")
    with suppress(av.FFmpegError):
        for packet in container.demux(stream):
            if skipping:
                stream.cctx.skip_frame = "NONREF" if skipping.may_skip(packet) else "DEFAULT"
            with suppress(av.FFmpegError):
                for frame in packet.decode():
                    if decoding_times:
                        frame.pts = frame.dts
                    number += 1 + (skipping.skipped_before(frame) if skipping else 0)
                    yield number, frame


class Clip:
    """A video file. Each call of `frames` reads it from the start.

    Attributes
    ----------
    width, height
        The size in square pixels, once upright.
    rate
        Frames a second, from the first time stamps.
    quarter_turns
        Counter-clockwise turns that make a stored frame upright.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        damaged = UnusableWalk(
            f"{path.name} is damaged or is not a video; save it again as MP4 or AVI"
        )
        try:
            with opened(path) as container:
                stream = container.streams.video[0]
                require_size(stream.cctx.height, stream.cctx.width)
                frames = (frame for _, frame in _decoded(container))
                first = next(frames)
                times = [first.time, *(frame.time for frame in islice(frames, _FRAMES_TO_TIME))]
                pixel_shape = float(stream.sample_aspect_ratio or 1)
                stated_rate = float(stream.guessed_rate or 0)
                self._stated_seconds = _stated_seconds(container)
                # Elsewhere, stamps may jump, or a frame may be needed that is not marked so.
                skippable = "mp4" in container.format.name and stream.cctx.name == "h264"
        except av.FFmpegError, OSError, IndexError, StopIteration:
            raise damaged from None
        self._stored_size = max(round(first.width * pixel_shape), 1), first.height
        require_size(*self._stored_size[::-1])
        self.quarter_turns = round(first.rotation / 90) % 4

        steps = np.diff([time for time in times if time is not None])
        step = float(np.median(steps)) if len(steps) else 0.0
        self._timed = 1 / _FASTEST_RATE <= step <= 1 / _SLOWEST_RATE
        skippable = skippable and self._timed and not first.interlaced_frame
        self._skips_from = times[0] if skippable else None
        if self._timed:
            self.rate = 1 / step
        else:
            self.rate = stated_rate if _SLOWEST_RATE <= stated_rate <= _FASTEST_RATE else USUAL_RATE

    @property
    def width(self) -> int:
        return self._stored_size[self.quarter_turns % 2]

    @property
    def height(self) -> int:
        return self._stored_size[1 - self.quarter_turns % 2]

    def scale_for(self, short_side: int | None) -> float:
        """The factor, at most 1, by which `frames` shrinks the picture for this `short_side`."""
        return min(1.0, short_side / min(self._stored_size)) if short_side else 1.0

    def frames(
        self, short_side: int | None = None, max_rate: float | None = None
    ) -> Iterator[Frame]:
        """Decode the clip. A file that is cut off gives what it has, and a warning.

        Parameters
        ----------
        short_side
            Shrink pictures until their shorter side has at most this many pixels.
        max_rate
            Skip frames, so that no more than this many come in a second.
        """
        scale = self.scale_for(short_side)
        width, height = (max(round(side * scale), 1) for side in self._stored_size)
        convert = partial(_pixels, VideoReformatter(), (width, height), self.quarter_turns)
        time, filled, skipping = 0.0, -1, None
        if max_rate and self._skips_from is not None:
            skipping = Skipping(self._skips_from, max_rate)
        with opened(self.path) as container:
            for number, time, frame in self._with_times(_decoded(container, skipping)):
                if (place := slot(time, max_rate) if max_rate else number) > filled:
                    filled = place
                    if scale < _SHRINK_AT_ONCE:
                        yield Frame(number, time, convert(frame).view)
                    else:
                        yield Frame(number, time, partial(convert, frame))
        if self._timed and time + 1 / self.rate < self._stated_seconds - _MISSING_SECONDS:
            notices.warning(
                "%a is cut off: only the first %.1f of its %.1f seconds could be read",
                *(self.path.name, time, self._stated_seconds),
            )
            self._stated_seconds = time  # once is enough

    def _with_times(
        self, frames: Iterator[tuple[int, av.VideoFrame]]
    ) -> Iterator[tuple[int, float, av.VideoFrame]]:
        """Times that always rise: a stamp that is missing or goes back counts as one frame."""
        time, latest = -1 / self.rate, None
        for number, frame in frames:
            stamp = frame.time if self._timed else None
            if stamp is None or latest is None or stamp <= latest:
                time += 1 / self.rate
            else:
                time += stamp - latest
            latest = stamp
            yield number, time, frame


def _stated_seconds(container: InputContainer) -> float:
    """How long the picture should last. The sound may run on, so the stream's word comes first."""
    stream = container.streams.video[0]
    if container.format.name == "avi" and stream.time_base:
        return float(stream.frames * stream.time_base)  # FFmpeg shortens a cut AVI's duration
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if clock := stream.metadata.get("DURATION"):  # Matroska
        hours, minutes, seconds = map(float, clock.split(":"))
        return 3600 * hours + 60 * minutes + seconds
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0.0


def _pixels(
    converter: VideoReformatter, size: tuple[int, int], quarter_turns: int, frame: av.VideoFrame
) -> Image:
    if frame.interlaced_frame:
        # The odd rows were filmed a moment later, and would comb the outline of a moving limb.
        field = converter.reformat(frame, format="rgb24").to_ndarray()[::2]
        image = cv2.resize(field, size, interpolation=cv2.INTER_AREA)
    else:
        # AREA is slow even where nothing shrinks. Threads would take turns with the segmenter's.
        method = "BILINEAR" if size == (frame.width, frame.height) else "AREA"
        rgb = converter.reformat(frame, *size, "rgb24", interpolation=method, threads=1)
        image = rgb.to_ndarray()
    return turned(np.ascontiguousarray(image), quarter_turns)
