"""One person in one frame, whichever segmenter found them."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np

from gaitid.arrays import Floats, Image
from gaitid.video.decoding import Frame

_COLOUR_BANDS, _COLOUR_ROWS = 4, 128  # more rows tell the colours no better


def above(values: Floats, level: float) -> Image:
    """255 where `values` exceed `level`, and 0 elsewhere."""
    return (values > level).view(np.uint8) * np.uint8(255)


@dataclass(eq=False)
class Figure:
    """A mask and its place. Lengths are pixels of the picture that was analysed."""

    frame: int  # the frame's number in the file
    time: float  # seconds
    left: int
    top: int
    mask: Image  # cropped to the figure
    colours: Floats  # (4, 3): the mean RGB of each band from head to foot
    light: float  # the whole picture's mean level, which follows the exposure
    whole: bool  # False if the picture's edge cuts the body
    heading: float | None = None  # radians: 0 faces the camera, pi/2 the picture's right

    @property
    def height(self) -> int:
        return self.mask.shape[0]

    @property
    def width(self) -> int:
        return self.mask.shape[1]

    @cached_property
    def centre(self) -> float:
        """The column of the trunk's middle, which swinging limbs hardly move."""
        columns = self.mask[: self.height // 2 + 1].sum(0, dtype=np.float32)
        return self.left + 0.5 + float(columns @ np.arange(self.width) / columns.sum().clip(min=1))

    @cached_property
    def head_width(self) -> float:
        """How far the top tenth of the outline spreads, in heights. A head gives about 0.13."""
        return cv2.boundingRect(above(self.mask[: self.height // 10 + 1], 127))[2] / self.height

    def window(self, left: int = 0, top: int = 0) -> tuple[slice, slice]:
        """Where the mask lies in a picture whose corner is at `left` and `top`."""
        x, y = self.left - left, self.top - top
        return np.s_[y : y + self.height, x : x + self.width]

    def within(self, left: int, top: int, width: int, height: int) -> Image:
        """The mask as it shows in any rectangle of the picture."""
        shift = np.array([[1, 0, self.left - left], [0, 1, self.top - top]], np.float32)
        return cv2.warpAffine(self.mask, shift, (width, height), flags=cv2.INTER_NEAREST)

    def aligned(self, size: int) -> Image:
        """The mask in a square of `size` pixels that it fills from top to bottom, trunk centred."""
        side = self.height
        square = self.within(round(self.centre - side / 2), self.top, side, side)
        if side > 2 * size:  # averaging over areas is slow, unless it halves
            square = cv2.resize(square, (2 * size, 2 * size))
        return cv2.resize(square, (size, size), interpolation=cv2.INTER_AREA)

    def shrunk(self, factor: int) -> Figure:
        """As it shows in a picture that is smaller by that factor."""
        if factor == 1:
            return self
        (left, x), (top, y) = divmod(self.left, factor), divmod(self.top, factor)
        below, right = -(y + self.height) % factor, -(x + self.width) % factor
        mask = cv2.copyMakeBorder(self.mask, y, below, x, right, cv2.BORDER_CONSTANT)
        small = cv2.resize(mask, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
        return replace(self, left=left, top=top, mask=small)

    def redrawn(self, aligned: Image, centre: float, top: int, height: int) -> Figure:
        """This figure with another shape and place. It undoes `aligned`."""
        square = cv2.resize(aligned, (height, height), interpolation=cv2.INTER_LINEAR)
        return replace(self, left=round(centre - height / 2), top=top, mask=square)


def cut_out(frame: Frame, mask: Image, left: int, top: int) -> Figure:
    """Make a figure of a mask that is not empty, whose corner lies at `left` and `top`."""
    x, y, width, height = cv2.boundingRect(mask)
    mask, left, top = mask[y : y + height, x : x + width].copy(), left + x, top + y
    sampled = np.s_[:: 1 + height // _COLOUR_ROWS]
    pixels = frame.image[top : top + height, left : left + width][sampled]
    solid = above(mask[sampled], 127)
    bands = pairwise(np.linspace(0, len(solid), _COLOUR_BANDS + 1).astype(int))
    colours = np.array([cv2.mean(pixels[a:b], solid[a:b])[:3] for a, b in bands])
    light = float(frame.image[::16, ::16].mean())
    rows, columns = frame.image.shape[:2]
    whole = left > 0 and top > 0 and left + width < columns and top + height < rows
    return Figure(frame.number, frame.time, left, top, mask, colours, light, whole)


def overlap(a: Figure, b: Figure, margin: int = 0) -> float:
    """The share of the smaller figure that lies on the other, once that has grown by `margin`."""
    if min(a.left + a.width, b.left + b.width) + margin <= max(a.left, b.left) or min(
        a.top + a.height, b.top + b.height
    ) + margin <= max(a.top, b.top):
        return 0.0
    small, large = sorted((a, b), key=lambda figure: cv2.countNonZero(figure.mask))
    area = (
        small.left - margin,
        small.top - margin,
        small.width + 2 * margin,
        small.height + 2 * margin,
    )
    grown = cv2.dilate(large.within(*area), np.ones((2 * margin + 1,) * 2, np.uint8))
    return cv2.countNonZero(cv2.min(small.within(*area), grown)) / cv2.countNonZero(small.mask)
