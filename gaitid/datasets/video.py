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

from gaitid.arrays import Image
from gaitid.datasets.background import camera_moves, estimate_background, foreground
from gaitid.datasets.pixels import require_size
from gaitid.datasets.tracking import Figure, find_figures, find_passes
from gaitid.errors import UnusableWalk

_WORKING_HEIGHT = 360  # walkers end up 64 pixels tall, so more rows would only cost time
_STRETCH, _SAMPLE_EVERY = 60, 6  # frames that share a background; frames between its samples
Frame = tuple[int, Image]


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
        self.shrink = -(-self.height // _WORKING_HEIGHT)

    def frames(self, every: int = 1) -> Iterator[Frame]:
        number = 0
        while self.capture.grab():
            if number % every == 0 and (read := self.capture.retrieve())[0]:
                yield number, read[1]
            number += 1

    def working_frames(self) -> Iterator[Frame]:
        """Frames of a modest size, at no more than about 30 a second."""
        for number, frame in self.frames(self.every):
            scale = 1 / self.shrink
            yield (
                number,
                frame
                if scale == 1
                else cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA),
            )


def _read_ahead(frames: Iterator[Frame]) -> Iterator[list[Frame]]:
    """Decode the next stretch while this one is segmented. In HD, the two cost about the same."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(list, islice(frames, _STRETCH))
        while stretch := coming.result():
            coming = reader.submit(list, islice(frames, _STRETCH))
            yield stretch


def _stretches(frames: Iterator[Frame]) -> Iterator[tuple[list[Frame], list[Image]]]:
    """Each stretch of frames, with samples from it and its neighbours: light and cameras drift."""
    samples: deque[Image] = deque(maxlen=3 * _STRETCH // _SAMPLE_EVERY)
    waiting: list[Frame] = []
    for stretch in chain(_read_ahead(frames), [[]]):
        samples.extend(frame for _, frame in stretch[::_SAMPLE_EVERY])
        if waiting:
            yield waiting, list(samples)
        waiting = stretch


def _figures(clip: Clip, empty_scene: Image | None) -> Iterator[list[Figure]]:
    moving = steady = 0
    for frames, samples in _stretches(clip.working_frames()):
        if camera_moves(samples):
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
    shape = round(clip.height / clip.shrink), round(clip.width / clip.shrink)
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
