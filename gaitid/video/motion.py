"""Where something moves against the scene, once the camera's own motion and exposure are undone."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from gaitid.arrays import Floats, Image
from gaitid.video.decoding import Frame
from gaitid.video.figures import Figure, above

_SHORT_SIDE = 240  # pixels; enough to see someone a tenth as tall as the picture
_LEAST_CHANGE = 10  # grey levels
_LEAST_HEIGHT = 0.06  # of the picture's shorter side
_CORNERS, _LEAST_CORNERS = 60, 12


class Box(NamedTuple):
    """A rectangle of the picture, in pixels."""

    left: float
    top: float
    width: float
    height: float


@lru_cache(2)  # the later frame of one pair is the earlier of the next
def _small_grey(frame: Frame, scale: float) -> Image:
    image = frame.image
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    while len(grey) > 2 * scale * len(image):
        grey = cv2.pyrDown(grey)
    size = [max(round(side * scale), 1) for side in image.shape[1::-1]]
    return cv2.GaussianBlur(cv2.resize(grey, size), (3, 3), 0)


def _exposed_like(image: Image, other: Image) -> Image:
    """Give a picture the other's quantiles of brightness, which do not care what moved where."""
    shares = np.linspace(0.1, 0.9, 5)
    levels, wanted = (np.quantile(picture[::4, ::4], shares) for picture in (image, other))
    curve = np.arange(256) + np.interp(np.arange(256), levels, wanted - levels)
    return cv2.LUT(image, curve.clip(0, 255).round().astype(np.uint8))


def _camera_motion(before: Image, after: Image) -> Floats | None:
    """The shift, turn and zoom that most corners agree on, as a (2, 3) matrix."""
    corners = cv2.goodFeaturesToTrack(before, _CORNERS, 0.001, max(min(before.shape) // 10, 1))
    if corners is None or len(corners) < _LEAST_CORNERS:
        return None
    moved, *_ = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy(), winSize=(15, 15))
    return cv2.estimateAffinePartial2D(corners, moved, ransacReprojThreshold=1.0)[0]


def _changed(before: Image, after: Image) -> Image:
    difference = cv2.absdiff(before, after)
    level = max(_LEAST_CHANGE, 4 * float(np.median(difference[::4, ::4])))
    mask = above(difference, level)
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))


class Motion:
    """What changed between two frames, a fraction of a second apart.

    Attributes
    ----------
    boxes
        Moving things that may be people, tall ones first, apart from those already `known`.
    """

    def __init__(self, earlier: Frame, later: Frame, known: Sequence[Figure] = ()) -> None:
        self.scale = min(1.0, _SHORT_SIDE / min(later.image.shape[:2]))
        before, after = _small_grey(earlier, self.scale), _small_grey(later, self.scale)
        self.mask = _changed(before, after)
        self.boxes = self._boxes(known)
        if not self.boxes:  # so neither the camera nor the exposure has changed
            return
        self.mask = _changed(before := _exposed_like(before, after), after)
        if self.mask.any() and (camera := _camera_motion(before, after)) is not None:
            # Where the earlier picture has nothing to show, it is taken to be unchanged.
            steadied = cv2.warpAffine(
                before, camera, after.shape[::-1], after.copy(), borderMode=cv2.BORDER_TRANSPARENT
            )
            self.mask = min(self.mask, _changed(steadied, after), key=cv2.countNonZero)
        self.boxes = self._boxes(known)

    def _window(self, box: Box) -> tuple[slice, slice]:
        left, top, right, bottom = (
            max(round(edge * self.scale), 0)
            for edge in (box.left, box.top, box.left + box.width, box.top + box.height)
        )
        return np.s_[top:bottom, left:right]

    def share_of(self, figure: Figure) -> float:
        """How much of a figure's box has changed, from 0 to 1."""
        pixels = self.mask[self._window(Box(figure.left, figure.top, figure.width, figure.height))]
        return np.count_nonzero(pixels) / max(pixels.size, 1)

    def _boxes(self, known: Sequence[Figure]) -> list[Box]:
        mask = self.mask.copy()
        for figure in known:
            margin = 0.1 * figure.height
            left, top = figure.left - margin, figure.top - margin
            mask[
                self._window(Box(left, top, figure.width + 2 * margin, figure.height + 2 * margin))
            ] = 0
        if not mask.any():
            return []
        least = _LEAST_HEIGHT * min(mask.shape)
        joined = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((9, 5), np.uint8))
        outlines, _ = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        boxes = [Box(*cv2.boundingRect(outline)) for outline in outlines]
        boxes = [box for box in boxes if max(box.width, box.height) >= max(least, 12)]
        boxes.sort(key=lambda box: -box.height * min(box.height / box.width, 2))
        return [Box(*(length / self.scale for length in box)) for box in boxes]
