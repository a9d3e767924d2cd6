"""Time `extract` on video against real time and against decoding, with start-up and no cache.

    python benchmarks/video.py CLIP... [--seconds 60 [--rows 720]]

With --seconds, each clip is first played over and over into an MPEG-4 file of that length, at its
own size or enlarged.
"""

import argparse
import tempfile
from collections import deque
from itertools import cycle, islice
from pathlib import Path

import cv2
from timing import gaitid, seconds

from gaitid.video.decoding import Clip


def repeated(source: Path, target: Path, rows: int | None, length: float) -> Path:
    clip = Clip(source)
    size = (rows * 16 // 9, rows) if rows else (clip.width, clip.height)
    frames = [frame.image[..., ::-1] for frame in clip.frames()]
    writer = cv2.VideoWriter(str(target), cv2.VideoWriter.fourcc(*"mp4v"), clip.rate, size)
    for frame in islice(cycle(frames), round(length * clip.rate)):
        writer.write(cv2.resize(frame, size))
    writer.release()
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, nargs="+")
    parser.add_argument("--rows", type=int)
    parser.add_argument("--seconds", type=float)
    arguments = parser.parse_args()
    if arguments.rows and not arguments.seconds:
        parser.error("--rows goes with --seconds")
    with tempfile.TemporaryDirectory() as folder:
        long, out = Path(folder, "clip.mp4"), Path(folder, "features.npz")
        for source in arguments.clips:
            path = source
            if arguments.seconds:
                path = repeated(source, long, arguments.rows, arguments.seconds)
            clip = Clip(path)
            length = sum(1 for _ in clip.frames()) / clip.rate
            floor = seconds(lambda clip=clip: deque(clip.frames(), maxlen=0))
            taken, _ = gaitid("extract", path, "--out", out, "--no-cache")
            print(
                f"{source.name} at {clip.width}x{clip.height}: {length / taken:.1f} "
                f"times real time; decoding alone {length / floor:.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
