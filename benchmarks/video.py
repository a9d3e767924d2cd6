"""Time `gaitid tracks` against real time and against decoding, with start-up.

    python benchmarks/video.py CLIP... [--seconds 60] [--rows 720] [--empty]

Each clip is first played to and fro into an H.264 file of that length and height, at 30 frames a
second. With --empty, only its first frame is shown, with sensor noise, and a copy of the clip at
each end.
"""

import argparse
import tempfile
from collections import deque
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
from timing import gaitid, seconds

from gaitid.arrays import Image
from gaitid.video.decoding import Clip, Frame
from gaitid.video.writing import write_video

RATE = 30
_PASS_FRAMES = 100
_NOISE = 2  # grey levels


def pictures(source: Path, count: int, rows: int, empty: bool) -> Iterator[Image]:
    images = [frame.image for frame in Clip(source).frames()]
    if empty:
        rng, walk = np.random.default_rng(0), images[:_PASS_FRAMES]
        noises = (rng.normal(0, _NOISE, images[0].shape) for _ in range(7))
        scene = [(images[0] + noise).clip(0, 255).astype(np.uint8) for noise in noises]
        images = [*walk, *islice(cycle(scene), count - 2 * len(walk)), *walk]
    for image in islice(cycle(images + images[::-1]), count):
        width = min(rows * image.shape[1] // len(image), rows * 16 // 9)
        margin = rows * 16 // 9 - width
        yield cv2.copyMakeBorder(
            cv2.resize(image, (width, rows)), 0, 0, 0, margin, cv2.BORDER_CONSTANT
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, nargs="+")
    parser.add_argument("--rows", type=int, default=720)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--empty", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "clip.mp4")
        for source in arguments.clips:
            images = pictures(source, arguments.seconds * RATE, arguments.rows, arguments.empty)
            frames = (Frame(n, n / RATE, image.view) for n, image in enumerate(images))
            write_video(path, frames, RATE, "benchmark")
            floor = seconds(lambda: deque(Clip(path).frames(), maxlen=0))
            taken, _ = gaitid("tracks", path)
            print(
                f"{source.name} at {arguments.rows}p: {arguments.seconds / taken:.1f} "
                f"times real time; decoding alone {arguments.seconds / floor:.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
