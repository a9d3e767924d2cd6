"""A clip to its tracks and their walks, in the same memory for a clip of any length."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gaitid.arrays import Image, Ints
from gaitid.errors import UnusableWalk
from gaitid.video.decoding import Clip
from gaitid.video.figures import Figure
from gaitid.video.segmenters import Segmented, segment
from gaitid.video.stretches import evenly_paced, find_walking, views_of
from gaitid.video.tracking import find_tracks

_MIN_FIGURES = 6
_WORTH_REPORTING_SECONDS = 1.0  # a shorter track that cannot be used gets no number
_ENOUGH_HEIGHT = 200  # pixels; the network draws no more, and cleanup pays for each one


def _boxes(figures: list[Figure], clip: Clip, source: Segmented) -> Ints:
    """Frame, left, top, width and height, in the clip as a player shows it."""
    boxes = np.array([(one.left, one.top, one.width, one.height) for one in figures]) / source.scale
    columns, rows = (
        (clip.height, clip.width) if source.quarter_turns % 2 else (clip.width, clip.height)
    )
    for _ in range(source.quarter_turns):
        left, top, width, height = boxes.T
        boxes = np.column_stack([rows - top - height, left, height, width])
        columns, rows = rows, columns
    return np.column_stack([[one.frame for one in figures], boxes.round()]).astype(np.int64)


def _masks(figures: list[Figure]) -> Iterator[Image]:
    """The figures in their places, on a canvas that holds their whole path with a margin."""
    margin = max(one.height for one in figures) // 8 + 1
    left, top = np.min([(one.left, one.top) for one in figures], axis=0) - margin
    ends = [(one.left + one.width, one.top + one.height) for one in figures]
    right, bottom = np.max(ends, axis=0) + margin
    for figure in figures:
        mask = np.zeros((bottom - top, right - left), np.uint8)
        mask[figure.window(left, top)] = figure.mask
        yield mask


def read_passes(
    path: Path, background: Path | None = None, segmenter: str = "auto"
) -> Iterator[tuple[Iterator[Image], dict[str, Any]]]:
    """Give the masks of each stretch of walking, at about 25 a second, and where it comes from.

    Parameters
    ----------
    path
        A video file.
    background
        A clip of the empty scene, for background subtraction.
    segmenter
        `auto`, `network` or `background`.

    Returns
    -------
    Masks and a dict for each stretch. The stretches of a track follow one another, and differ
    only in `stretch`, `view`, `rate` and `pixel`. A track that cannot be used comes as one
    stretch with a `fault`.

    - `track`, `stretch`: numbers from 1.
    - `start`, `end`: the track's first and last frame in the file, from 0.
    - `boxes`: (frames, 5), each a frame's number, left, top, width and height in pixels.
    - `colours`: (4, 3), the RGB of four bands from head to foot. `light`: the scene's grey.
    - `view`: degrees from the front, -90 to 90, or None. Only the network tells it.
    - `rate`: the masks in a second of the file.
    - `pixel`: the factor by which a tall walker's masks were shrunk.
    - `segmenter`: `network` or `background`, or `masks` or `drawn` for clips of those.
    """
    clip, number = Clip(path), 0
    for source in segment(clip, segmenter, background):
        for figures in find_tracks(source.figures):
            if len(figures) < _MIN_FIGURES:
                continue
            walking = find_walking(figures)
            if walking.fault and figures[-1].time - figures[0].time < _WORTH_REPORTING_SECONDS:
                continue
            number += 1
            whole = [one for one in figures if one.whole] or figures
            track = {
                "track": number,
                "start": figures[0].frame,
                "end": figures[-1].frame,
                "boxes": _boxes(figures, clip, source),
                "colours": np.median([one.colours for one in whole], axis=0),
                "light": float(np.median([one.light for one in whole])),
                "segmenter": source.segmenter,
            }
            if walking.fault:
                yield _masks(figures), track | {"stretch": 1, "view": None, "fault": walking.fault}
            for stretch, part in enumerate(walking.stretches, 1):
                view = None if part[0].heading is None else float(np.median(views_of(part)))
                pixel = max(min(one.height for one in part) // _ENOUGH_HEIGHT, 1)
                small = [one.shrunk(pixel) for one in part]
                paced, rate = evenly_paced(small, walking.step_seconds)
                own = {"stretch": stretch, "view": view, "rate": rate, "pixel": pixel}
                yield _masks(paced), track | own
    if not number:
        raise UnusableWalk("nobody walks in this clip, in full view and clear of other people")
