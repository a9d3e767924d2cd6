"""Change real clips, so that the network learns what a coat, a bag or a camera cannot change.

A clip is (64, 48, frames). Places are in body heights: x from the middle, y from the crown.
"""

import cv2
import numpy as np

from gaitid.arrays import Floats, Image

_X = (np.arange(48, dtype=np.float32) - 23.5) / 64
_Y = (np.arange(64, dtype=np.float32)[:, None] + 0.5) / 64
COAT_SHARE, BAG_SHARE = 0.3, 0.2
JITTER = 1.0
_LENGTHS, _WIDTHS = 0.025, 0.07  # how far invented bodies differ from the real one
# The lowest and highest values of an outfit.
_COAT = {"hem": (0.5, 0.75), "hips": (0.45, 0.55), "bulk": (0.05, 0.3), "swing": (-0.015, 0.015)}
_BAG = {"x": (-0.15, 0.15), "y": (0.25, 0.6), "across": (0.045, 0.11), "down": (0.05, 0.115)}
_COLLAR_ROW, _SHOULDER_TOP, _SHOULDER_HEIGHT = 9, 0.13, 0.06
_BAG_EDGE = 4 * 255  # grey levels per squared radius: the outer eighth of the radius is soft
# The most that a camera is off: its height, shift up, tilt, width, shift aside and lean.
_CAMERA = np.array([0.015, 0.0075, 0.04, 0.02, 0.011, 0.022])


def invent_body(rng: np.random.Generator) -> Floats:
    """A smooth change of proportions: for each row, a shift up or down and a factor of width."""
    waves = np.arange(1, 5)
    shift = np.sin(np.pi * _Y * waves) @ (_LENGTHS * rng.standard_normal(4) / waves)
    width = np.cos(np.pi * _Y * np.arange(5)) @ rng.normal(0, [1, 0.6, 0.5, 0.4, 0.3])
    return np.array([shift, _WIDTHS * width], np.float32)


def _sample(clip: Image, x: Floats, y: Floats) -> Image:
    columns, rows = np.broadcast_arrays(64 * x + 23.5, 64 * y - 0.5)
    return cv2.remap(clip, columns.astype(np.float32), rows.astype(np.float32), cv2.INTER_LINEAR)


def with_coat(clip: Image, rng: np.random.Generator) -> Image:
    """Widen the trunk below the shoulders, and let the hips' outline hang down to a hem."""
    hem, hips, bulk, swing = rng.uniform(*np.transpose(list(_COAT.values())))
    top, bottom = _COLLAR_ROW, round(64 * hem)
    y = _Y[top:bottom]
    widening = 1 + bulk * ((y - _SHOULDER_TOP) / _SHOULDER_HEIGHT).clip(0, 1)
    coat = _sample(clip, (_X + swing) / widening, y.clip(0, hips))
    dressed = clip.copy()
    np.maximum(clip[top:bottom], coat, out=dressed[top:bottom])
    return dressed


def with_bag(clip: Image, rng: np.random.Generator) -> Image:
    """Add an ellipse that moves with the body, anywhere from the back to the hand."""
    x, y, across, down = rng.uniform(*np.transpose(list(_BAG.values())))
    distance = ((_X - x) / across) ** 2 + ((_Y - y) / down) ** 2
    return np.maximum(clip, (_BAG_EDGE * (1 - distance)).clip(0, 255).astype(np.uint8)[..., None])


def disguised(clip: Image, body: Floats, rng: np.random.Generator) -> Image:
    """The clip with that body, before a camera that is a little off, and perhaps dressed up."""
    tall, up, tilt, wide, aside, lean = JITTER * _CAMERA * rng.uniform(-1, 1, 6)
    shift, width = body[..., None]
    y = (_Y + shift - 0.5) * (1 + tall) + 0.5 + up + tilt * _X
    x = _X * np.exp(width + wide) + aside + lean * (_Y - 0.5)
    clip = _sample(clip, x, y)
    if rng.random() < COAT_SHARE:
        clip = with_coat(clip, rng)
    return with_bag(clip, rng) if rng.random() < BAG_SHARE else clip
