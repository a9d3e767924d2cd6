"""What a fixed camera sees when nobody is there, and what differs from it."""

from collections.abc import Sequence

import cv2
import numpy as np

from gaitid.arrays import Image, compiled

_LEAST_CONTRAST = 9  # grey levels
_CHANGED = 18
_TONES, _PIXELS_IN_A_TONE = 5, 255
_DEEPEST_SHADE = 0.78  # of the light; anything darker is taken for clothes


def _disc(size: int) -> Image:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size | 1, size | 1))


def _difference(a: Image, b: Image) -> Image:
    red, green, blue = cv2.split(cv2.absdiff(a, b))
    return cv2.max(cv2.max(blue, green), red)


def _middle(image: Image) -> float:
    sample = image[::7, ::7].ravel()
    return float(np.partition(sample, len(sample) // 2)[len(sample) // 2])


def _lit_like(image: Image, other: Image) -> Image:
    """Undo automatic exposure and white balance, by a tone curve for each colour.

    Each of a few ranges of brightness moves by the median change of its pixels, which a walker
    does not sway.
    """
    stride = max(min(image.shape[:2]) // 36, 1)
    before, after = (
        one[::stride, ::stride].reshape(-1, 3).T.astype(np.int16) for one in (image, other)
    )
    order = np.argsort(before, axis=1, kind="stable")
    order = order[:, np.linspace(0, order.shape[1] - 1, _TONES * _PIXELS_IN_A_TONE).astype(int)]
    levels, changes = (
        np.sort(np.take_along_axis(values, order, 1).reshape(3, _TONES, -1))[
            ..., _PIXELS_IN_A_TONE // 2
        ]
        for values in (before, after - before)
    )
    tones = np.arange(256)
    curves = [tones + np.interp(tones, *pair) for pair in zip(levels, changes, strict=True)]
    return cv2.LUT(image, np.dstack(curves).clip(0, 255).round().astype(np.uint8))


@compiled
def _median_of_rows(stack: Image) -> Image:
    """Bit by bit from the top, a row at a time: far quicker than sorting short columns."""
    count, rows, width = stack.shape
    medians, below = np.zeros((rows, width), np.uint8), np.empty(width, np.uint8)
    for row in range(rows):
        for bit in (128, 64, 32, 16, 8, 4, 2, 1):
            trial = medians[row] | np.uint8(bit)
            below[:] = 0
            for image in range(count):
                for x in range(width):
                    below[x] += stack[image, row, x] < trial[x]
            for x in range(width):
                medians[row, x] |= bit * (below[x] <= count // 2)
    return medians


def _median(images: Sequence[Image]) -> Image:
    """The median of each pixel and colour."""
    stack = np.array(images)
    return _median_of_rows(stack.reshape(*stack.shape[:2], -1)).reshape(stack.shape[1:])


def _filled(mask: Image) -> Image:
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(np.zeros_like(mask), outlines, -1, 255, cv2.FILLED)


def estimate_background(samples: Sequence[Image]) -> Image:
    """The median of frames spread over a stretch of the clip, mended where someone lingers.

    A person who walks toward the camera covers the same pixels most of the time, and so ends up
    in the median. There, the frame that looks most like the surroundings is believed instead.
    """
    median = _median(samples)
    samples = [_lit_like(sample, median) for sample in samples]
    changes = np.sum([_difference(sample, median) > _CHANGED for sample in samples], 0, np.uint8)
    busy: Image = np.asarray(changes > 0.25 * len(samples)).view(np.uint8)
    busy = _filled(cv2.morphologyEx(busy, cv2.MORPH_CLOSE, _disc(len(median) // 12)))
    busy = cv2.morphologyEx(busy, cv2.MORPH_OPEN, _disc(5))
    median = _median(samples)
    if not busy.any() or busy.mean() > 64:
        return median
    busy = cv2.dilate(busy, _disc(5))
    guess = cv2.inpaint(median, busy, 3, cv2.INPAINT_TELEA)
    doubtful = (busy > 0) & (_difference(median, guess) > _CHANGED)
    seen = np.array([sample[doubtful] for sample in samples])
    distances = np.abs(seen.astype(np.int16) - guess[doubtful]).max(2)
    nearest = seen[distances.argmin(0), np.arange(seen.shape[1])]
    median[doubtful] = np.where(
        distances.min(0)[:, None] < 2.5 * _CHANGED, nearest, guess[doubtful]
    )
    return median


def thumbnail(frame: Image) -> Image:
    return cv2.resize(frame, (48, 36), interpolation=cv2.INTER_AREA)


def camera_moves(thumbnails: Sequence[Image]) -> bool:
    """People change a part of the picture from one sample to the next; a pan changes most of it."""
    shares = [
        np.mean(
            cv2.resize(_difference(_lit_like(a, b), b), (6, 6), interpolation=cv2.INTER_AREA) > 4
        )
        for a, b in zip(thumbnails, thumbnails[3:], strict=False)
    ]
    return bool(shares) and bool(np.median(shares) > 0.55)


def _contrast(frame: Image, background: Image) -> Image:
    """How far each pixel is from the background. In colour, mild shade does not count."""
    sample = background[::8, ::8]
    if np.abs(np.diff(sample.astype(np.int16))).mean() < 1.5:
        return _difference(frame, background)
    grey, usual = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (frame, background))
    light = cv2.max(cv2.divide(grey, usual, scale=255), round(255 * _DEEPEST_SHADE))
    shaded = cv2.multiply(background, cv2.merge([light] * 3), scale=1 / 255)
    return cv2.min(
        cv2.convertScaleAbs(_difference(frame, shaded), alpha=1.6), _difference(frame, background)
    )


def foreground(frame: Image, background: Image) -> tuple[Image, Image]:
    """Mask what differs from the background, without specks. Also give the contrast."""
    contrast = cv2.GaussianBlur(_contrast(frame, _lit_like(background, frame)), (3, 3), 0)
    floor = max(_LEAST_CONTRAST, 3.2 * _middle(contrast))
    # An edge lies partway up its own step, so that dark clothes do not come out fatter than pale.
    limit = cv2.max(
        cv2.convertScaleAbs(cv2.dilate(contrast, np.ones((3, 3), np.uint8)), alpha=0.55), floor
    )
    mask = cv2.compare(contrast, limit, cv2.CMP_GT)
    mask = cv2.morphologyEx(
        cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8)), cv2.MORPH_CLOSE, _disc(3)
    )
    # A hole is clothing that matches the ground, unless it lies between the legs.
    outlines, family = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for outline, (*_, parent) in zip(outlines, family[0] if outlines else (), strict=True):
        if parent >= 0:
            _, top, _, height = cv2.boundingRect(outlines[parent])
            _, y, _, rows = cv2.boundingRect(outline)
            if y + rows < top + 0.65 * height and cv2.contourArea(outline) < 0.02 * height**2:
                cv2.drawContours(mask, [outline], -1, 255, cv2.FILLED)
    return mask, contrast


def without_shadow(mask: Image, contrast: Image) -> Image:
    """Cut what lies on the ground from one figure's mask: it is flat, and often faint."""
    widths = np.count_nonzero(mask, axis=1)
    height = len(mask)
    ankle = int(0.86 * height)
    # Faint pixels low down are shade, if the shins stand out much more.
    shins = contrast[int(0.7 * height) : ankle][mask[int(0.7 * height) : ankle] > 0]
    if not len(shins) or not widths[ankle:].any():
        return mask
    result = mask.copy()
    result[ankle:][contrast[ankle:] < 0.35 * np.median(shins)] = 0
    # Feet stay within a foot's length of a shin.
    legs = mask[int(0.76 * height) : int(0.82 * height) + 1].max(0, keepdims=True)
    near = cv2.dilate(legs, np.ones((1, int(0.26 * height) | 1), np.uint8))[0] > 0
    result[int(0.82 * height) :, ~near] = 0
    return result
