"""Follow figures from frame to frame, and cut their paths into passes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from gaitid.arrays import Floats, Image
from gaitid.video.background import without_shadow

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

    def window(self, left: int = 0, top: int = 0) -> tuple[slice, slice]:
        """Where the mask lies in a picture whose corner is at `left` and `top`."""
        height, width = self.mask.shape
        return np.s_[self.y - top : self.y - top + height, self.x - left : self.x - left + width]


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
        if height >= least and 0.1 * height < width < 1.2 * height:
            own, left, top = own[y : y + height, x : x + width].copy(), left + x, top + y
            pixels = frame[top : top + height, left : left + width]
            rows = pairwise(np.linspace(0, height, _COLOUR_BANDS + 1).astype(int))
            colours = np.array([cv2.mean(pixels[a:b], own[a:b])[:3] for a, b in rows])
            figures.append(Figure(number, left, top, own, colours))
    return figures


def _joined(pieces: list[Figure]) -> Figure:
    largest = max(pieces, key=lambda piece: len(piece.mask))
    left, top = min(piece.x for piece in pieces), min(piece.y for piece in pieces)
    bottom, right = np.max(
        [np.add(piece.mask.shape, (piece.y, piece.x)) for piece in pieces], axis=0
    )
    mask = np.zeros((bottom - top, right - left), np.uint8)
    for piece in pieces:
        mask[piece.window(left, top)] |= piece.mask
    return largest._replace(x=left, y=top, mask=mask)


@dataclass(eq=False)
class _Track:
    figures: list[Figure]
    crowd: bool = False  # two people whose outlines touch
    idle: int = 0

    @property
    def height(self) -> int:
        return max(len(figure.mask) for figure in self.figures[-5:])

    def distance(self, figure: Figure) -> float:
        return abs(figure.centre - self.figures[-1].centre)

    def meets(self, figure: Figure) -> bool:
        last = self.figures[-1]
        (height, width), (own_height, own_width) = figure.mask.shape, last.mask.shape
        rows = min(figure.y + height, last.y + own_height) - max(figure.y, last.y)
        reach = (width + own_width) / 2 + 0.03 * self.height * (1 + self.idle)
        return self.distance(figure) < reach and rows > -0.2 * self.height

    def next_figure(self, near: list[Figure]) -> Figure | None:
        """Join what lies on the track's way. None if that is two people, side by side."""
        main = max(near, key=lambda figure: len(figure.mask))
        aside = [f for f in near if abs(f.centre - main.centre) > 0.22 * self.height]
        if any(len(figure.mask) > 0.7 * self.height for figure in aside):
            return None
        return _joined([f for f in near if not any(f is other for other in aside)])


def _advance(tracks: list[_Track], figures: list[Figure]) -> list[_Track]:
    """The tracks that go on. One ends where it meets another: who is who after is a guess."""
    near: dict[_Track, list[Figure]] = {track: [] for track in tracks}
    going_on = []
    for figure in figures:
        owners = sorted((t for t in tracks if t.meets(figure)), key=lambda t: -t.height)
        people = [
            t for t in owners if len(t.figures) >= _MIN_FRAMES and t.height > 0.6 * owners[0].height
        ]
        # Each of two close people has a figure of their own; two who touch share one.
        people = [
            t for t in people if figure is min(filter(t.meets, figures), key=t.distance)
        ] or people[:1]
        if len(people) > 1:
            for track in people:
                track.idle = _MAX_GAP
            going_on.append(_Track([figure], crowd=True))
        elif owners:
            near[(people or owners)[0]].append(figure)
        else:
            going_on.append(_Track([figure]))
    for track, own in near.items():
        step = track.next_figure(own) if own and len(track.figures) < _MAX_FRAMES else None
        if step:
            track.figures, track.idle = [step] if track.crowd else [*track.figures, step], 0
        if step or (not own and track.idle < _MAX_GAP):
            track.idle += not step
            going_on.append(track)
        else:
            going_on += [_Track([piece]) for piece in own]
    return going_on


def _tracks(frames: Iterable[list[Figure]]) -> Iterator[list[Figure]]:
    tracks: list[_Track] = []
    for figures in frames:
        before, tracks = tracks, _advance(tracks, figures)
        yield from (track.figures for track in before if track not in tracks)
    yield from (track.figures for track in tracks)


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
        path = across if np.ptp(across) > min(np.ptp(nearness), 2) else nearness
        for start, end in pairwise([0, *_turns(path), len(figures)]):
            if end - start >= _MIN_FRAMES and np.ptp(path[start:end]) > 0.4:
                yield figures[start:end]
