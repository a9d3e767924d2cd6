"""Which way a person walks across the image: -1 left, 1 right, 0 along the camera's axis."""

import cv2
import numpy as np

from gaitid.arrays import Floats, Image, median

_SOLE_ROWS = 4
_MAX_SHIFT = 5  # pixels a frame
_PLATEAU = 0.8  # of the best match: the shifts above it are averaged
_MIN_TRAVEL = 0.8  # body heights
_MIN_SOLE_SPEED = 0.12  # pixels a frame, at height 64


def sole_speed(frames: Image) -> float:
    """Measure how fast the foot on the ground slides to the right, in pixels a frame.

    A camera that follows the body sees the ground go by, so this gives the walker's direction
    and speed even where alignment has removed their position.
    """
    soles = frames[:, -_SOLE_ROWS:].astype(np.float32)
    before, after = (part.reshape(-1, frames.shape[2]) for part in (soles[:-1], soles[1:]))
    shifts = np.arange(-_MAX_SHIFT, _MAX_SHIFT + 1)
    overlap = before.T @ after
    match = np.array([overlap.trace(shift) for shift in shifts.tolist()])
    weights = np.maximum(match - _PLATEAU * match.max(), 0)
    return float(weights @ shifts / weights.sum()) if weights.any() else 0.0


def walking_direction(frames: Image, boxes: Floats | None) -> int:
    """Take the direction from the path where there is one, and otherwise from the feet."""
    if boxes is not None:
        _, heights, centres, _ = boxes.T
        tenth = max(len(boxes) // 10, 1)
        travel = (median(centres[-tenth:]) - median(centres[:tenth])) / median(heights)
        if abs(travel) > _MIN_TRAVEL:
            return int(np.sign(travel))
    speed = sole_speed(frames)
    return -int(np.sign(speed)) if abs(speed) > _MIN_SOLE_SPEED else 0


def mirror(frames: Image) -> Image:
    """Flip aligned frames about their centre, which is column 32."""
    result = np.zeros_like(frames)
    flipped = cv2.flip(frames.reshape(-1, frames.shape[-1]), 1)  # far quicker than a step of -1
    result[..., 1:] = flipped.reshape(frames.shape)[..., :-1]
    return result
