"""Follow figures from frame to frame, and cut their paths into passes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from gaitid.arrays import Floats, Image
from gaitid.datasets.background import without_shadow

_MAX_GAP, _MIN_FRAMES, _MAX_FRAMES = 6, 8, 1000
_COLOUR_BANDS = 4


class Figure(NamedTuple):
    """One person in one frame."""

    frame: int
    x: int
    y: int
    mask: Image  # cropped to the figure
    colours: Floats  # the mean colour of each band from head to foot

    @property
    def centre(self) -> float:
        return self.x + self.mask.shape[1] / 2


def find_figures(number: int, frame: Image, mask: Image, contrast: Image) -> list[Figure]:
    """Group blobs that stand above one another, and keep the groups that are shaped like people."""
    least = max(24, len(mask) // 9)
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = [cv2.boundingRect(o) for o in outlines if cv2.contourArea(o) >= 0.02 * least**2]
    groups: list[list[int]] = []
    for x, y, width, height in sorted(boxes, key=lambda box: -box[3]):
        window = np.s_[y : y + height, x : x + width]
        if contrast[window].max() < 2 * int(contrast[window][mask[window] > 0].min()):
            continue  # nothing in it stands out: grass or compression noise
        for group in groups:
            left, top, right, bottom = group
            if left < x + width / 2 < right and max(y - bottom, top - y - height) < 0.6 * min(
                bottom - top, 2 * height
            ):
                group[:] = min(left, x), min(top, y), max(right, x + width), max(bottom, y + height)
                break
        else:
            groups.append([x, y, x + width, y + height])
    figures = []
    for left, top, right, bottom in groups:
        if bottom - top < least:
            continue
        own = without_shadow(mask[top:bottom, left:right], contrast[top:bottom, left:right])
        x, y, width, height = cv2.boundingRect(own)
        if height >= least and width < 1.2 * height:
            own, left, top = own[y : y + height, x : x + width].copy(), left + x, top + y
            pixels = frame[top : top + height, left : left + width]
            rows = pairwise(np.linspace(0, height, _COLOUR_BANDS + 1).astype(int))
            colours = np.array([cv2.mean(pixels[a:b], own[a:b])[:3] for a, b in rows])
            figures.append(Figure(number, left, top, own, colours))
    return figures


@dataclass(eq=False)
class _Track:
    figures: list[Figure] = field(default_factory=list)
    crowd: bool = False  # two people whose outlines touch

    def meets(self, figure: Figure) -> bool:
        last = self.figures[-1]
        (height, width), (own_height, own_width) = figure.mask.shape, last.mask.shape
        rows = min(figure.y + height, last.y + own_height) - max(figure.y, last.y)
        reach = (width + own_width) / 2 + 0.02 * height * (figure.frame - last.frame)
        return abs(figure.centre - last.centre) < reach and rows > 0.35 * max(height, own_height)


def _tracks(frames: Iterable[list[Figure]]) -> Iterator[list[Figure]]:
    """A track ends where it meets another: who is who afterwards would be a guess."""
    tracks: list[_Track] = []
    idle: dict[_Track, int] = {}
    for figures in frames:
        links = {
            track: [n for n, figure in enumerate(figures) if track.meets(figure)]
            for track in tracks
        }
        going_on = [track for track in tracks if not links[track] and idle[track] < _MAX_GAP]
        idle = {track: idle[track] + 1 for track in going_on}
        for n, figure in enumerate(figures):
            owners = [track for track in tracks if n in links[track]]
            settled = [track for track in owners if len(track.figures) >= _MIN_FRAMES] or owners[:1]
            alone = len(settled) == 1 and len(links[settled[0]]) == 1
            if alone and (len(settled[0].figures) < _MAX_FRAMES or settled[0].crowd):
                track = settled[0]
            else:
                track = _Track(crowd=len(settled) > 1 and all(len(links[t]) == 1 for t in settled))
            if track.crowd:
                track.figures.clear()
            track.figures.append(figure)
            going_on.append(track)
            idle[track] = 0
        yield from (track.figures for track in tracks if track not in idle and not track.crowd)
        tracks = going_on
    yield from (track.figures for track in tracks if not track.crowd)


def _turns(path: Floats) -> list[int]:
    """Where a path turns back, having gone and then returned by at least 1."""
    turns, heading, far = [], 0.0, 0
    for n, place in enumerate(path):
        if not heading:
            heading, far = (np.sign(place - path[0]), n) if abs(place - path[0]) >= 1 else (0.0, 0)
        elif (place - path[far]) * heading > 0:
            far = n
        elif (path[far] - place) * heading >= 1:
            turns.append(far)
            heading, far = -heading, n
    return turns


def find_passes(frames: Iterable[list[Figure]]) -> Iterator[list[Figure]]:
    """Give each pass once it has ended: a track, cut where the walker turns round."""
    for figures in _tracks(frames):
        if len(figures) < _MIN_FRAMES:
            continue
        heights = cv2.medianBlur(np.array([len(f.mask) for f in figures], np.float32), 5).ravel()
        across = np.array([figure.centre for figure in figures]) / (0.5 * np.median(heights))
        nearness = np.log(heights) / 0.25
        path = across if np.ptp(across) > np.ptp(nearness) else nearness
        for start, end in pairwise([0, *_turns(path), len(figures)]):
            if end - start >= _MIN_FRAMES and np.ptp(path[start:end]) > 0.4:
                yield figures[start:end]
