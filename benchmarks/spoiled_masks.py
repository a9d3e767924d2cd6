"""What users' own cameras and segmenters do to masks of (frames, height, width)."""

import cv2
import numpy as np

from gaitid.arrays import Image

MARGIN, FRAME = 12, 152  # pixels, of what `framed` makes of masks of 64


def framed(frames: Image) -> Image:
    """Twice the size, with a margin, so that cleanup aligns them anew."""
    return np.array([np.pad(cv2.resize(frame, None, fx=2, fy=2), MARGIN) for frame in frames])


def hidden_legs(frames: Image, rng: np.random.Generator) -> Image:
    """A wall hides the lowest quarter."""
    return framed(frames[:, :48])


def noisy(frames: Image, rng: np.random.Generator) -> Image:
    """Ragged edges and holes."""
    large = framed(frames)
    spoiled = []
    for frame in large:
        grain = rng.normal(0, 55, np.array(frame.shape) // 3).astype(np.float32)
        soft = cv2.GaussianBlur(frame, (0, 0), 1.5)
        spoiled.append(soft + cv2.resize(grain, frame.shape[::-1]) * (soft > 5) > 127)
    return np.array(spoiled)


def smooth(frames: Image, rng: np.random.Generator) -> Image:
    """Rounded and a little fat, as a network's masks are."""
    return np.array([cv2.GaussianBlur(frame, (0, 0), 2.5) > 90 for frame in framed(frames)])


def coarse(frames: Image, rng: np.random.Generator) -> Image:
    """A walker 32 pixels tall."""
    small = [cv2.resize(frame, (32, 32), interpolation=cv2.INTER_AREA) > 127 for frame in frames]
    return np.pad(small, ((0, 0), (6, 6), (6, 6)))


def brief(frames: Image, rng: np.random.Generator) -> Image:
    """About one stride, as when someone crosses a narrow picture."""
    length = int(rng.integers(24, 37))
    return frames[rng.integers(max(len(frames) - length, 0) + 1) :][:length]


SPOILERS = {"hidden legs": hidden_legs, "noisy": noisy, "smooth": smooth, "coarse": coarse}
