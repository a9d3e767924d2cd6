"""Any saved form of a mask to one form: uint8, 0 for background and 255 for the body."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitid.arrays import Floats, Image

Form = Literal["mask", "mask with shadow", "label map", "energy image", "photograph"]

# Grey levels, out of 255.
_SHADOW = 127  # how OpenCV's background subtractors mark a shadow
_SHADOW_SPREAD = 12  # how far JPEG moves it
_BLACK, _WHITE = 24, 231  # beyond these, greys are compression noise
_LEAST_SHADOW = 12  # pixels; fewer can be a speck's soft outline
_BODY_ROWS = 64  # outlines are judged at this size, at which a soft edge is one pixel wide


def _channels(pixels: NDArray[Any]) -> NDArray[Any]:
    """The channels that hold the mask, as (height, width, channels): alpha, if it varies."""
    if pixels.ndim == 3 and pixels.shape[2] in (2, 4):
        alpha = pixels[..., -1]
        pixels = alpha if alpha.min() != alpha.max() else pixels[..., :-1]
    return pixels.reshape(*pixels.shape[:2], -1)


def _distance_from_background(pixels: NDArray[Any]) -> Floats:
    """The background is what most of the border shows.

    That one rule covers 0/1, 16-bit, palette, colour, alpha and black-on-white masks.
    """
    values = _channels(pixels)
    border = np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])
    distance = np.zeros(values.shape[:2], np.float32)
    for channel, background in enumerate(np.sort(border, axis=0)[len(border) // 2]):
        plane = np.subtract(values[..., channel], background, dtype=np.float32)
        np.fmax(distance, np.abs(plane, out=plane), out=distance)
    return distance


def _is_on_black(pixels: NDArray[Any]) -> bool:
    grey = pixels.dtype == np.uint8 and pixels.ndim == 2
    return grey and not (pixels[0, 0] or pixels[0, -1] or pixels[-1, 0])


def _stretched(pixels: NDArray[Any]) -> Image:
    """Put the background at 0, and what is furthest from it at 255."""
    # A search of the bytes stops at the first white, and the body mostly crosses the middle row.
    if _is_on_black(pixels) and (
        255 in pixels[len(pixels) // 2].tobytes() or pixels.max() in (0, 255)
    ):
        return np.ascontiguousarray(pixels)
    distance = _distance_from_background(pixels)
    peak = float(distance.max())
    return cv2.convertScaleAbs(distance, alpha=255 / peak if peak else 0)


def _above(pixels: NDArray[Any], level: float) -> Image:
    return (pixels > level).view(np.uint8) * np.uint8(255)


def to_mask(pixels: NDArray[Any], form: Form = "mask") -> Image:
    """Turn one frame of (height, width) or (height, width, channels) into a mask."""
    if form == "label map":
        return _above(pixels if _is_on_black(pixels) else _distance_from_background(pixels), 0)
    if form == "mask with shadow":
        if pixels.dtype != np.uint8:
            levels = _stretched(pixels)
        else:  # not stretched, or a shadow with no walker beside it would turn white
            levels = pixels if _is_on_black(pixels) else _distance_from_background(pixels)
        return _above(levels, (_SHADOW + 255) // 2)
    return _stretched(pixels)


def _marks_shadow(mask: Image) -> bool:
    """Is there a shadow's grey, and no other?"""
    shadow = np.count_nonzero(mask == _SHADOW)
    return bool(shadow >= _LEAST_SHADOW and shadow == cv2.countNonZero(cv2.inRange(mask, 1, 254)))


def _wide_area(mask: Image, lowest: int, highest: int) -> int:
    """Count the pixels deep inside areas of these greys, which leaves out soft outlines."""
    reach = max(3, len(mask) // 40) | 1
    within = cv2.inRange(mask, lowest, highest)
    return cv2.countNonZero(cv2.erode(within, np.ones((reach, reach), np.uint8)))


def _is_label_map(pixels: NDArray[Any], mask: Image) -> bool:
    """Do several flat colours each run right up to the background?

    A soft mask and an energy image fade toward their outline instead.
    """
    left, top, width, height = cv2.boundingRect(mask)
    step = max(1, round(height / _BODY_ROWS))
    window = np.s_[top : top + height : step, max(left - step, 0) : left + width + step : step]
    colours, levels = _channels(pixels)[window], mask[window]
    body = levels > 0
    # Along each row: background, then an outline pixel, then an inner one; or the reverse.
    rows, columns = np.nonzero(body[:, 1:-1] & (body[:, :-2] != body[:, 2:]))
    if not len(rows):
        return False
    columns += 1
    inward = np.where(body[rows, columns + 1], 1, -1)
    outline, inner = colours[rows, columns], colours[rows, columns + inward]
    brightest = colours[np.unravel_index(levels.argmax(), levels.shape)]
    other = (outline != brightest).any(axis=1)
    if other.mean() < 0.05:
        return False
    flat = (outline == inner).all(axis=1)[other].mean() > 0.6
    return bool(flat and levels[rows, columns].mean() > 0.5 * levels[body].mean())


def _has_grey_at_feet(pixels: NDArray[Any]) -> bool:
    """Is this a white body with one grey, on the floor? Other tools mark a shadow as 50 or 128."""
    if not _is_on_black(pixels):
        return False
    levels = np.unique(pixels)
    if len(levels) != 3 or levels[1] > _SHADOW + _SHADOW_SPREAD or levels[2] != 255:
        return False
    body_rows, grey_rows = np.nonzero(pixels == 255)[0], np.nonzero(pixels == levels[1])[0]
    return bool(abs(np.median(grey_rows) - body_rows[-1]) < 0.15 * np.ptp(body_rows))


def _form_of_frame(pixels: NDArray[Any], mask: Image) -> Form:
    if _marks_shadow(mask):
        return "mask with shadow"
    if _is_label_map(pixels, mask):
        return "mask with shadow" if _has_grey_at_feet(pixels) else "label map"
    body = np.count_nonzero(mask >= _BLACK)
    grey = _wide_area(mask, _BLACK, _WHITE)
    if grey > 0.01 * body:  # a shadow, after JPEG or scaling?
        shadow = _wide_area(mask, _SHADOW - _SHADOW_SPREAD, _SHADOW + _SHADOW_SPREAD)
        if shadow > 0.6 * grey and np.count_nonzero(mask > _WHITE) > 0.25 * body:
            return "mask with shadow"
    if grey <= 0.06 * body:
        return "mask"
    return "energy image" if np.mean(mask < 4) > 0.4 else "photograph"


def form_of(samples: Iterable[NDArray[Any]]) -> Form | None:
    """Tell how a walk is saved from a few of its frames. None if they are all blank."""
    votes: Counter[Form] = Counter()
    for pixels in samples:
        mask = _stretched(pixels)
        if not cv2.countNonZero(mask):
            continue
        if not votes["mask"]:
            votes[_form_of_frame(pixels, mask)] += 1
        else:  # most walks are cleared by one frame, but a shadow comes and goes
            votes["mask with shadow" if _marks_shadow(mask) else "mask"] += 1
    if votes["mask with shadow"]:
        return "mask with shadow"
    return votes.most_common(1)[0][0] if votes else None
