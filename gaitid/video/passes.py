"""Video from a fixed camera to passes of silhouettes, in the same memory for any length."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from gaitid.arrays import Image
from gaitid.errors import UnusableWalk
from gaitid.video.background import camera_moves, estimate_background, foreground, thumbnail
from gaitid.video.decoding import Clip, Frame
from gaitid.video.tracking import Figure, find_figures, find_passes

_WORKING_HEIGHT = 360  # walkers end up 64 pixels tall, so more rows would only cost time
_MAX_RATE = 40  # frames a second
_STRETCH, _SAMPLE_EVERY = 60, 6  # frames that share a background; frames between its samples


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
        for *_, frame in stretch[::_SAMPLE_EVERY]:
            samples.append(frame)
            thumbnails.append(thumbnail(frame))
        if waiting:
            yield waiting, list(samples), list(thumbnails)
        waiting = stretch


def _figures(clip: Clip, empty_scene: Image | None) -> Iterator[list[Figure]]:
    moving = steady = 0
    for frames, samples, thumbnails in _stretches(clip.frames(_WORKING_HEIGHT, _MAX_RATE)):
        if camera_moves(thumbnails):
            moving += 1
            yield from ([] for _ in frames)
            continue
        steady += 1
        background = estimate_background(samples) if empty_scene is None else empty_scene
        for number, _, frame in frames:
            yield find_figures(number, frame, *foreground(frame, background))
    if moving > steady:
        raise UnusableWalk("the camera moves; film from a fixed camera, or give silhouettes")


def _empty_scene(path: Path, clip: Clip) -> Image:
    empty = Clip(path)
    samples = [
        frame
        for *_, frame in islice(empty.frames(_WORKING_HEIGHT, _MAX_RATE), 0, 150, _SAMPLE_EVERY)
    ]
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
    scale = clip.scale_for(_WORKING_HEIGHT)
    shape = round(clip.height * scale), round(clip.width * scale)
    empty_scene = _empty_scene(background, clip) if background else None
    track = 0
    for track, figures in enumerate(find_passes(_figures(clip, empty_scene)), 1):
        boxes = np.array([(f.frame, f.x, f.y, *f.mask.shape[::-1]) for f in figures])
        boxes[:, 1:] = boxes[:, 1:] / scale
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
