"""The two networks of the segmenter: one finds people, the other outlines one person in a crop.

They are BlazePose's detector and its landmark model (Bazarevsky et al., 2020). Both look at a
square of the picture. The second also says where its square should lie next, so the first is
needed only for newcomers.
"""

import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from queue import SimpleQueue
from typing import NamedTuple

import cv2
import numpy as np

from gaitid.arrays import Floats, Image
from gaitid.video.decoding import Frame
from gaitid.video.figures import Figure, above, cut_out
from gaitid.video.narrowing import MARGIN, narrowed
from gaitid.video.weights import DETECTOR, LANDMARKS

_DETECTOR_SIZE, _CROP_SIZE = 224, 256  # pixels
_ANCHOR_GRIDS = ((28, 2), (14, 2), (7, 6))  # cells along a side, and anchors in a cell
_RADII_IN_A_CROP = 2.5  # the radius is that of the circle around the body, about the hips
_MIN_PRESENCE = 0.5
_MAX_DETECTIONS = 4
_SURE = 3  # a logit: 95%

# Rows of the landmark model's points.
_LEFT_OF_TRUNK, _RIGHT_OF_TRUNK = [11, 23], [12, 24]  # shoulder and hip
_EARS, _HEELS_AND_TOES = [7, 8], [29, 30, 31, 32]
_CROP_CENTRE, _CROP_RIM = 33, 34
_EARS_TO_CROWN, _CROWN_WIDTH = 0.05, 0.1  # heights; a little less than they truly are


class Square(NamedTuple):
    """A part of the picture, in pixels. It may reach past the edges."""

    x: float  # of the centre
    y: float
    side: float


class Outlining(NamedTuple):
    """What the landmark model sees in one square."""

    figure: Figure
    square: Square  # the one that fits this person
    presence: float  # 0 to 1
    crispness: float  # the share of the mask that the network is sure of; 0.8 for a clear view


@contextmanager
def _quiet() -> Iterator[None]:
    """The runtime announces itself on stderr from C, and has no switch for that."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


class _Model:
    """A network. Copies that run side by side use the cores better than threads within one do."""

    def __init__(self, content: bytes, threads: int = 1, copies: int = 1) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self.idle: SimpleQueue[Interpreter] = SimpleQueue()
        for _ in range(copies):
            with _quiet():
                runtime = Interpreter(model_content=content, num_threads=threads)
                runtime.allocate_tensors()
            self.idle.put(runtime)
        self.input = runtime.get_input_details()[0]["index"]
        self.outputs = [output["index"] for output in runtime.get_output_details()]

    def run(self, pixels: Floats, *wanted: int) -> list[Floats]:
        runtime = self.idle.get()
        try:
            runtime.set_tensor(self.input, pixels[None])
            runtime.invoke()
            return [runtime.get_tensor(self.outputs[n])[0] for n in wanted]
        finally:
            self.idle.put(runtime)


def _anchors() -> Floats:
    """The centre of each of the detector's 2,254 anchors, in pixels of its input."""
    centres = [
        ((x + 0.5) / cells, (y + 0.5) / cells)
        for cells, count in _ANCHOR_GRIDS
        for y in range(cells)
        for x in range(cells)
        for _ in range(count)
    ]
    return np.array(centres) * _DETECTOR_SIZE


def crop(image: Image, square: Square, size: int, margin: int = 0) -> Image:
    """Scale a square to `size` pixels, less a margin at each side. Beyond the picture is black."""
    step = square.side / size
    left, top = (middle - square.side / 2 + step / 2 - 0.5 for middle in (square.x, square.y))
    to_image = np.array([[step, 0, left + margin * step], [0, step, top]])
    return cv2.warpAffine(
        image, to_image, (size - 2 * margin, size), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )


def _in_picture(points: Floats, square: Square, size: int) -> Floats:
    return (points / size - 0.5) * square.side + (square.x, square.y)


def _square_around(hips: Floats, rim: Floats) -> Square:
    return Square(float(hips[0]), float(hips[1]), _RADII_IN_A_CROP * float(np.hypot(*(rim - hips))))


def _outline(frame: Frame, logits: Floats, square: Square) -> Figure | None:
    """Lay the crop's mask on the picture. Edge pixels are grey, by how much of them is covered."""
    x, y, width, height = cv2.boundingRect((logits > 0).view(np.uint8))
    corners = np.array([[x - 2, y - 2], [x + width + 2, y + height + 2]])
    corners = _in_picture(corners, square, _CROP_SIZE).round().astype(int)
    (left, top), (right, bottom) = corners.clip(0, frame.image.shape[1::-1]).tolist()
    if not width or right <= left or bottom <= top:
        return None
    step = _CROP_SIZE / square.side
    first = (np.array([left, top]) + 0.5 - (square.x, square.y)) * step + _CROP_SIZE / 2 - 0.5
    to_crop = np.array([[step, 0, first[0]], [0, step, first[1]]])
    covered = cv2.GaussianBlur(above(logits, 0.0), (0, 0), max(0.4 * step, 0.6))
    mask = cv2.warpAffine(
        covered,
        to_crop,
        (right - left, bottom - top),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
    )
    mask = cv2.threshold(mask, 48, 0, cv2.THRESH_TOZERO)[1]
    return cut_out(frame, mask, left, top) if mask.any() else None


def _only_grazes(figure: Figure, places: Floats, image: Image) -> bool:
    """Hair or a sole may touch the edge of a tight picture, with nothing much cut off."""
    rows, columns = image.shape[:2]
    return bool(
        0 < figure.left < columns - figure.width
        and np.count_nonzero(figure.mask[0]) < _CROWN_WIDTH * figure.height
        and places[_EARS, 1].mean() > _EARS_TO_CROWN * figure.height
        and places[_HEELS_AND_TOES, 1].max() < rows
    )


def _heading(world: Floats) -> float:
    """From the line through the shoulders and the hips. Depth grows away from the camera."""
    leftward = world[_LEFT_OF_TRUNK].sum(0) - world[_RIGHT_OF_TRUNK].sum(0)
    return float(np.arctan2(leftward[2], leftward[0]))


def _read(
    frame: Frame, square: Square, points: Floats, presence: Floats, logits: Floats, world: Floats
) -> Outlining | None:
    """From the landmark model's outputs."""
    figure = _outline(frame, logits[..., 0], square) if presence[0] > _MIN_PRESENCE else None
    if figure is None:
        return None
    figure.heading = _heading(world.reshape(-1, 3))
    places = _in_picture(points.reshape(-1, 5)[:, :2], square, _CROP_SIZE)
    figure.whole = figure.whole or _only_grazes(figure, places, frame.image)
    fitted = _square_around(places[_CROP_CENTRE], places[_CROP_RIM])
    crispness = np.count_nonzero(logits > _SURE) / np.count_nonzero(logits > -_SURE)
    return Outlining(figure, fitted, float(presence[0]), float(crispness))


class PoseNetwork:
    """Both networks, ready to run."""

    def __init__(self, weights: dict[str, bytes], threads: int = 1) -> None:
        self._detector = _Model(weights[DETECTOR], threads)
        self._landmarks = _Model(weights[LANDMARKS], threads)
        self._narrow_landmarks = _Model(narrowed(weights[LANDMARKS]), copies=threads)
        self._anchors = _anchors()
        self._workers = ThreadPoolExecutor(threads)

    def detect(self, image: Image, area: Square) -> list[Square]:
        """The squares of the people in an area, the surest first. Some will be wrong."""
        pixels = crop(image, area, _DETECTOR_SIZE) * np.float32(2 / 255) - np.float32(1)
        offsets, logits = self._detector.run(pixels, 0, 1)
        likely = np.flatnonzero(logits[:, 0] > 0)
        squares: list[Square] = []
        for anchor in likely[np.argsort(-logits[likely, 0])]:
            points = offsets[anchor, 4:8].reshape(2, 2) + self._anchors[anchor]
            new = _square_around(*_in_picture(points, area, _DETECTOR_SIZE))
            if all(np.hypot(new.x - old.x, new.y - old.y) > 0.2 * old.side for old in squares):
                squares.append(new)
        return squares[:_MAX_DETECTIONS]

    def begin_outline(self, frame: Frame, square: Square) -> Future[Outlining | None]:
        """`outline` in another thread, for someone who is likely to be in the square's middle."""
        frame.image  # noqa: B018 - converted here, since a clip's frames share one converter
        return self._workers.submit(self._outline_middle, frame, square)

    def _outline_middle(self, frame: Frame, square: Square) -> Outlining | None:
        pixels = crop(frame.image, square, _CROP_SIZE, MARGIN) * np.float32(1 / 255)
        points, presence, logits, world = self._narrow_landmarks.run(pixels, 0, 1, 2, -1)
        logits = logits.reshape(_CROP_SIZE, -1, 1)
        if presence[0] > _MIN_PRESENCE and logits[:, [0, -1]].max() > 0:  # cut off at a side
            return self.outline(frame, square)
        logits = np.pad(logits, ((0, 0), (MARGIN, MARGIN), (0, 0)), constant_values=-_SURE)
        return _read(frame, square, points, presence, logits, world)

    def outline(self, frame: Frame, square: Square) -> Outlining | None:
        """The person in the middle of a square, or None if there is nobody."""
        pixels = crop(frame.image, square, _CROP_SIZE) * np.float32(1 / 255)
        return _read(frame, square, *self._landmarks.run(pixels, 0, 1, 2, -1))
