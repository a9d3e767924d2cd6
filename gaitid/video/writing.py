"""Write frames as a video file that says which command wrote it."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av

from gaitid.errors import GaitError
from gaitid.storage import replacing
from gaitid.video.decoding import Frame, opened

FORMATS = {".mp4": "mp4", ".avi": "avi"}
_TICK = Fraction(1, 60_000)  # seconds; the unit of MP4's time stamps
_QUALITY = {"preset": "veryfast", "crf": "20"}


def write_video(out: Path, frames: Iterable[Frame], rate: float, command: str) -> None:
    """Write H.264, whole or not at all. MP4 keeps each frame's time; AVI plays at `rate`.

    Parameters
    ----------
    out
        The file, ending in one of `FORMATS`.
    frames
        RGB pictures of one size. An odd last row or column is left off.
    rate
        Frames a second.
    command
        Stored as the file's comment, for `written_by`.
    """
    kind = FORMATS[out.suffix.lower()]
    try:
        with (
            replacing(out) as scratch,
            scratch.open("wb") as file,
            av.open(file, "w", kind) as container,
        ):
            container.metadata["comment"] = command
            stream = container.add_stream(
                "libx264", Fraction(rate).limit_denominator(1001), options=_QUALITY
            )
            if kind == "mp4":
                stream.cctx.time_base = _TICK
            tick = -1
            for count, frame in enumerate(frames):
                height, width = (side - side % 2 for side in frame.image.shape[:2])
                if count == 0:
                    stream.cctx.width, stream.cctx.height = width, height
                picture = av.VideoFrame.from_ndarray(frame.image[:height, :width], "rgb24")
                if kind == "mp4":
                    tick = max(round(frame.time / _TICK), tick + 1)
                    picture.pts, picture.time_base = tick, _TICK
                container.mux(stream.encode(picture))
            container.mux(stream.encode())
    except (OSError, av.FFmpegError) as error:
        raise GaitError(f"cannot write {out}: {error.strerror or error}") from None


def written_by(path: Path) -> str | None:
    """The command that wrote a video, such as `gaitid identify`. None for any other file."""
    try:
        with opened(path) as container:
            comment = container.metadata.get("comment", "")
    except OSError, av.FFmpegError:
        return None
    return comment if comment.startswith("gaitid ") else None
