"""A simulated camera, and the faults of the segmenter behind it."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from gaitid.arrays import Floats, Image, Ints, compiled

_NOISE_SIZE = 1024  # pixels


@dataclass(frozen=True)
class Camera:
    """Where a walk is seen from. The picture follows the walker, as a crop of a fixed one would."""

    view: float = 90.0  # degrees: 0 faces the camera, 90 walks to the left and 270 to the right
    elevation: float = 3.0  # degrees above the walker's middle
    distance: float = 7.0  # metres from the middle of the path
    path: float = 3.0  # metres walked in sight of the camera
    roll: float = 0.0  # degrees
    shear: float = 0.0  # of columns by rows, as off the lens's axis
    aspect: float = 1.0  # how much wider than true the picture is
    pixels: float = 130.0  # the walker's height
    frame_rate: float = 25.0


@dataclass(frozen=True)
class Segmenter:
    """How a picture becomes a mask. By default, without a fault."""

    blur: float = 0.0  # in hundredths of the walker's height
    level: float = 0.5  # of the walker's contrast: lower gives fatter masks
    noise: float = 0.0  # likewise
    camouflage: float = 0.0  # how far parts of the walker look like the background
    shadow: float = 0.0  # metres: what is lower than this casts a shadow that joins the mask
    closing: int = 0  # pixels: narrower gaps are filled


def draw_camera(view: float, rng: np.random.Generator) -> Camera:
    """Draw a camera that looks from about `view`. Most are at about head height."""
    distance = rng.uniform(4.5, 10)
    return Camera(
        view=view + rng.uniform(-7, 7),
        elevation=rng.triangular(-3, 8, 18) if rng.random() < 0.9 else rng.uniform(15, 30),
        distance=distance,
        path=distance * rng.uniform(0.3, 0.8),
        roll=rng.normal(0, 1.3),
        shear=rng.normal(0, 0.012),
        aspect=np.exp(rng.normal(0, 0.015)),
        pixels=rng.uniform(75, 150) if rng.random() < 0.93 else rng.uniform(35, 75),
        frame_rate=25 * np.exp(rng.normal(0, 0.05)),
    )


def draw_segmenter(rng: np.random.Generator) -> Segmenter:
    """Draw background subtraction, which is ragged, or a network, whose masks are smooth."""
    if rng.random() < 0.2:
        return Segmenter(blur=rng.uniform(0.8, 2.2), level=rng.uniform(0.28, 0.5), noise=0.04)
    return Segmenter(
        blur=rng.uniform(0.5, 1.0),
        level=rng.uniform(0.3, 0.5),
        noise=rng.uniform(0.06, 0.18),
        camouflage=rng.uniform(0, 1),
        shadow=max(rng.uniform(-0.04, 0.14), 0),
        closing=int(rng.choice([0, 2, 3])),
    )


def project(points: Floats, camera: Camera, stature: float) -> tuple[Floats, tuple[int, int]]:
    """From (frames, points, 3) in metres to (frames, 2, points) in pixels, and the image size."""
    view, elevation, roll = np.radians([camera.view, camera.elevation, camera.roll])
    level = np.array([np.cos(view), np.sin(view), 0])
    toward = np.cos(elevation) * level + [0, 0, np.sin(elevation)]
    right = np.array([-np.sin(view), np.cos(view), 0])
    axes = np.array([right, np.cross(right, toward), -toward])  # right, down and away
    along = np.linspace(-0.5, 0.5, len(points))[:, None] * [camera.path, 0, 0]
    centres = along @ axes.T + [0, 0, camera.distance]
    offsets = centres - axes[:, 2] * stature / 2
    seen = axes.astype(np.float32) @ points.swapaxes(1, 2) + offsets[..., None].astype(np.float32)
    flat = seen[:, :2] / seen[:, 2:] - (centres[:, :2] / centres[:, 2:])[..., None].astype(
        np.float32
    )
    turn = np.array([[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]])
    lens = np.array([[camera.aspect, 0], [camera.shear, 1]]) @ turn
    zoom = camera.pixels / stature * centres[:, 2, None, None]
    height, width = round(1.25 * camera.pixels), round(0.9 * camera.pixels)
    middle = np.array([[width / 2], [height / 2]], np.float32)
    return (zoom * lens).astype(np.float32) @ flat + middle, (height, width)


@compiled
def fill_triangles(images: Image, points: Floats, triangles: Ints, shades: Image) -> None:
    """Draw the triangles that face the camera. Where they overlap, the brightest wins."""
    height, width = images.shape[1:]
    for frame in range(len(images)):
        xs, ys, image = points[frame, 0], points[frame, 1], images[frame]
        for number in range(len(triangles)):
            a, b, c = triangles[number, 0], triangles[number, 1], triangles[number, 2]
            if (xs[b] - xs[a]) * (ys[c] - ys[a]) >= (ys[b] - ys[a]) * (xs[c] - xs[a]):
                continue
            if ys[a] > ys[b]:
                a, b = b, a
            if ys[b] > ys[c]:
                b, c = c, b
            if ys[a] > ys[b]:
                a, b = b, a
            for y in range(max(int(ys[a] + 1), 0), min(int(ys[c] + 1), height)):
                # The row runs from the long edge, a to c, to one of the two short ones.
                start, end = (a, b) if y <= ys[b] else (b, c)
                x0 = xs[a] + (xs[c] - xs[a]) * (y - ys[a]) / (ys[c] - ys[a] + 1e-9)
                x1 = xs[start] + (xs[end] - xs[start]) * (y - ys[start]) / (
                    ys[end] - ys[start] + 1e-9
                )
                for x in range(max(int(min(x0, x1) + 1), 0), min(int(max(x0, x1) + 1), width)):
                    image[y, x] = max(image[y, x], shades[number])


@cache
def _noise() -> Image:
    """Grain with blotches, about 128 with a spread of 32. Frames take patches of it."""
    white = np.random.default_rng(0).standard_normal((2, _NOISE_SIZE, _NOISE_SIZE), np.float32)
    grain, blotches = cv2.GaussianBlur(white[0], (0, 0), 1), cv2.GaussianBlur(white[1], (0, 0), 4)
    field = 0.75 * grain / grain.std() + 0.65 * blotches / blotches.std()
    return (128 + 32 * field).clip(0, 255).astype(np.uint8)


def segment(images: Image, segmenter: Segmenter, pixels: float, rng: np.random.Generator) -> Image:
    """Turn images of the walker's contrast, where 255 is full, into masks."""
    count, height, width = images.shape
    sheet = images.reshape(-1, width)  # the margins keep the frames apart
    if segmenter.blur:
        sheet = cv2.GaussianBlur(sheet, (0, 0), segmenter.blur * pixels / 100)
    corners = rng.integers(0, [_NOISE_SIZE - height, _NOISE_SIZE - width], (count, 2))
    noise = np.vstack([_noise()[y : y + height, x : x + width] for y, x in corners])
    gain = 255 * segmenter.noise / 32
    levels = cv2.addWeighted(noise, gain, noise, 0, 255 * segmenter.level - 128 * gain)
    masks = cv2.compare(sheet, np.maximum(levels, 24), cv2.CMP_GT)
    if segmenter.closing:
        square = np.ones((segmenter.closing, segmenter.closing), np.uint8)
        masks = cv2.erode(
            cv2.dilate(masks, square, anchor=(1, 1)), square, anchor=(len(square) - 2,) * 2
        )
    return masks.reshape(images.shape)
