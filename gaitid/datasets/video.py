"""Video from a fixed camera to passes of silhouettes, in the same memory for any length."""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from gaitid.arrays import Image, compiled
from gaitid.datasets.background import camera_moves, estimate_background, foreground, thumbnail
from gaitid.datasets.tracking import Figure, find_figures, find_passes
from gaitid.errors import UnusableWalk
from gaitid.limits import require_size

_WORKING_HEIGHT = 360  # walkers end up 64 pixels tall, so more rows would only cost time
_MAX_SHRINK = 16  # a square's sum must fit 16 bits
_STRETCH, _SAMPLE_EVERY = 60, 6  # frames that share a background; frames between its samples
Frame = tuple[int, Image]


@compiled
def shrunk(frame: Image, factor: int) -> Image:
    """The mean of each whole square of pixels. `INTER_AREA` is slow at factors above 2."""
    rows, columns = len(frame) // factor, frame.shape[1] // factor
    lines, small = frame.reshape(len(frame), -1), np.empty((rows, columns, 3), np.uint8)
    share = np.float32(1 / factor**2)
    for y in range(rows):
        # Summing at every byte does too much, but in loops that vectorise.
        down = np.zeros(3 * columns * factor, np.uint16)
        for line in lines[y * factor : (y + 1) * factor]:
            for x in range(len(down)):
                down[x] += line[x]
        sums = down.copy()
        for step in range(1, factor):
            beside = down[3 * step :]
            for x in range(len(beside)):
                sums[x] += beside[x]
        for x in range(columns):
            for colour in range(3):
                total = np.float32(sums[np.uint64(3 * factor * x + colour)])
                small[y, x, colour] = np.uint8(total * share + np.float32(0.5))
    return small


class Clip:
    """A video file, read once from start to end."""

    def __init__(self, path: Path) -> None:
        os.environ.setdefault(
            "OPENCV_FFMPEG_LOGLEVEL", "-8"
        )  # damage is reported in one line below
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        self.capture = cv2.VideoCapture(str(path.absolute()))
        self.width, self.height = (
            int(self.capture.get(p)) for p in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
        )
        if not self.capture.isOpened() or self.height <= 0:
            raise UnusableWalk(
                f"{path.name} is damaged or is not a video; save it again as MP4 or AVI"
            )
        require_size(self.height, self.width)
        rate = self.capture.get(cv2.CAP_PROP_FPS)
        self.rate = rate if 1 <= rate <= 500 else 25.0
        self.every = max(round(self.rate / 28), 1)
        self.shrink = min(-(-self.height // _WORKING_HEIGHT), self.width, _MAX_SHRINK)

    def frames(self, every: int = 1) -> Iterator[Frame]:
        """Each frame overwrites the one before, since fresh memory is slow at HD sizes."""
        number, frame = 0, None
        while self.capture.grab():
            if number % every == 0 and (read := self.capture.retrieve(frame))[0]:
                frame = read[1]
                yield number, frame
            number += 1

    def working_frames(self) -> Iterator[Frame]:
        """Frames of a modest size, at no more than about 30 a second."""
        for number, frame in self.frames(self.every):
            yield number, frame.copy() if self.shrink == 1 else shrunk(frame, self.shrink)


def _read_ahead(frames: Iterator[Frame]) -> Iterator[list[Frame]]:
    """Decode the next stretch while this one is segmented. In HD, the two cost about the same."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(list, islice(frames, _STRETCH))
        while stretch := coming.result():
            coming = reader.submit(list, islice(frames, _STRETCH))
            yield stretch


def _stretches(frames: Iterator[Frame]) -> Iterator[tuple[list[Frame], list[Image], list[Image]]]:
    """Each stretch, with samples from it and its neighbours, large and small: light drifts."""
    samples: deque[Image] = deque(maxlen=3 * _STRETCH // _SAMPLE_EVERY)
    thumbnails = samples.copy()
    waiting: list[Frame] = []
    for stretch in chain(_read_ahead(frames), [[]]):
        for _, frame in stretch[::_SAMPLE_EVERY]:
            samples.append(frame)
            thumbnails.append(thumbnail(frame))
        if waiting:
            yield waiting, list(samples), list(thumbnails)
        waiting = stretch


def _figures(clip: Clip, empty_scene: Image | None) -> Iterator[list[Figure]]:
    moving = steady = 0
    for frames, samples, thumbnails in _stretches(clip.working_frames()):
        if camera_moves(thumbnails):
            moving += 1
            yield from ([] for _ in frames)
            continue
        steady += 1
        background = estimate_background(samples) if empty_scene is None else empty_scene
        for number, frame in frames:
            yield find_figures(number, frame, *foreground(frame, background))
    if moving > steady:
        raise UnusableWalk("the camera moves; film from a fixed camera, or give silhouettes")


def _empty_scene(path: Path, clip: Clip) -> Image:
    empty = Clip(path)
    samples = [frame for _, frame in islice(empty.working_frames(), 0, 150, _SAMPLE_EVERY)]
    if not samples or (empty.width, empty.height) != (clip.width, clip.height):
        raise UnusableWalk(
            f"the background clip is not {clip.width}x{clip.height}; film it with the same camera"
        )
    return estimate_background(samples)


def _masks(figures: list[Figure], shape: tuple[int, int]) -> Iterator[Image]:
    for figure in figures:
        mask = np.zeros(shape, np.uint8)
        mask[figure.window()] = figure.mask
        yield mask


def read_passes(
    path: Path, background: Path | None
) -> Iterator[tuple[Iterator[Image], dict[str, Any]]]:
    """Give each pass's masks, and its `track` (from 1), `start`, `end`, `boxes` and `colours`."""
    clip = Clip(path)
    shape = clip.height // clip.shrink, clip.width // clip.shrink
    empty_scene = _empty_scene(background, clip) if background else None
    track = 0
    for track, figures in enumerate(find_passes(_figures(clip, empty_scene)), 1):
        boxes = np.array([(f.frame, f.x, f.y, *f.mask.shape[::-1]) for f in figures]) * [
            1,
            *[clip.shrink] * 4,
        ]
        colours = np.median([figure.colours for figure in figures], axis=0)
        yield (
            _masks(figures, shape),
            {
                "track": track,
                "start": figures[0].frame,
                "end": figures[-1].frame,
                "boxes": boxes,
                "colours": colours,
            },
        )
    if not track:
        raise UnusableWalk(
            "nobody walks in this clip; if someone does, give the empty scene with --background"
        )
