"""Segmenters with no network: background subtraction, and reading a video of masks."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice

import cv2
import numpy as np

from gaitid.arrays import Image
from gaitid.errors import UnusableWalk
from gaitid.video.background import (
    camera_moves,
    estimate_background,
    foreground,
    thumbnail,
    without_shadow,
)
from gaitid.video.decoding import Frame
from gaitid.video.figures import Figure, above, cut_out

_RUN, SAMPLE_EVERY = 60, 6  # frames that share a background; frames between its samples
_LEAST_HEIGHT = 24  # pixels
_MASK_CONTRAST = 100  # grey levels between the body and the ground


def _is_faint(contrasts: Image) -> bool:
    """Nothing stands out in grass or compression noise."""
    return int(contrasts.max()) < 2 * int(contrasts.min())


def _groups(mask: Image, contrast: Image | None) -> list[list[int]]:
    """Left, top, right and bottom of each group of blobs that stand above one another."""
    least = max(_LEAST_HEIGHT, len(mask) // 9)
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = [cv2.boundingRect(one) for one in outlines if cv2.contourArea(one) >= 0.02 * least**2]
    groups: list[list[int]] = []
    for x, y, width, height in sorted(boxes, key=lambda box: -box[3]):
        window = np.s_[y : y + height, x : x + width]
        if contrast is not None and _is_faint(contrast[window][mask[window] > 0]):
            continue
        for group in groups:
            left, top, right, bottom = group
            gap = max(y - bottom, top - y - height)
            if left < x + width / 2 < right and gap < 0.6 * min(bottom - top, 2 * height):
                group[:] = min(left, x), min(top, y), max(right, x + width), max(bottom, y + height)
                break
        else:
            groups.append([x, y, x + width, y + height])
    return [group for group in groups if group[3] - group[1] >= least]


def _person_shaped(figure: Figure) -> bool:
    return figure.height >= _LEAST_HEIGHT and 0.1 < figure.width / figure.height < 1.2


def differing_figures(frame: Frame, background: Image) -> list[Figure]:
    """What differs from the background and is shaped like a person, without its shadow."""
    mask, contrast = foreground(frame.image, background)
    figures = []
    for left, top, right, bottom in _groups(mask, contrast):
        body = without_shadow(mask[top:bottom, left:right], contrast[top:bottom, left:right])
        figures.append(cut_out(frame, body, left, top))
    return list(filter(_person_shaped, figures))


def mask_levels(image: Image) -> Image:
    """How far each pixel is from the ground, which is what most of the border shows."""
    border = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
    red, green, blue = cv2.split(cv2.absdiff(image, np.append(np.median(border, axis=0), 0)))
    return cv2.max(cv2.max(red, green), blue)


def is_mask(image: Image) -> bool | None:
    """Does the picture have two levels, and greys only along outlines? None if it is blank."""
    levels = mask_levels(image)
    peak = int(levels.max())
    if peak < _MASK_CONTRAST:
        return None if peak < 16 else False
    greys = cv2.erode(cv2.inRange(levels, peak // 10, peak * 3 // 4), np.ones((3, 3), np.uint8))
    return bool(cv2.countNonZero(greys) < 0.05 * np.count_nonzero(levels > peak // 2))


def mask_figures(frame: Frame) -> list[Figure]:
    """The figures in one frame of a video of masks."""
    levels = mask_levels(frame.image)
    mask = above(levels, max(int(levels.max()), _MASK_CONTRAST) // 2)
    figures = [
        cut_out(frame, mask[top:bottom, left:right], left, top)
        for left, top, right, bottom in _groups(mask, contrast=None)
    ]
    for figure in figures:
        if figure.height > 0.95 * len(mask) and mask.shape[1] <= len(mask):
            figure.whole = True  # the frames were cropped to the body
    return list(filter(_person_shaped, figures))


def _converted(frames: Iterator[Frame]) -> list[Frame]:
    return [frame for frame in islice(frames, _RUN) if frame.image is not None]


def _read_ahead(frames: Iterator[Frame]) -> Iterator[list[Frame]]:
    """Decode the next run while this one is segmented. In HD, the two cost about the same."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(_converted, frames)
        while run := coming.result():
            coming = reader.submit(_converted, frames)
            yield run


def _runs(frames: Iterator[Frame]) -> Iterator[tuple[list[Frame], Sequence[Image], list[Image]]]:
    """Each run, with samples from it and its neighbours, large and small: light drifts."""
    samples: deque[Image] = deque(maxlen=3 * _RUN // SAMPLE_EVERY)
    thumbnails = samples.copy()
    waiting: list[Frame] = []
    for run in chain(_read_ahead(frames), [[]]):
        for frame in run[::SAMPLE_EVERY]:
            samples.append(frame.image)
            thumbnails.append(thumbnail(frame.image))
        if waiting:
            yield waiting, list(samples), list(thumbnails)
        waiting = run


def subtract(frames: Iterator[Frame], empty_scene: Image | None) -> Iterator[list[Figure]]:
    """Each frame's figures, against `empty_scene` or else the median of the frames around it."""
    moving = steady = 0
    for run, samples, thumbnails in _runs(frames):
        if camera_moves(thumbnails):
            moving += 1
            yield from ([] for _ in run)
            continue
        steady += 1
        background = estimate_background(samples) if empty_scene is None else empty_scene
        for frame in run:
            yield differing_figures(frame, background)
    if moving > steady:
        raise UnusableWalk(
            "the camera moves, and background subtraction needs a fixed one; "
            "use --segmenter network"
        )
