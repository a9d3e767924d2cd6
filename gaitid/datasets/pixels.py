"""Any saved form of a mask to one form: uint8, 0 for background and 255 for the body."""

import io
import struct
import warnings
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitid.arrays import Image
from gaitid.errors import RefusedWalk
from gaitid.limits import require_size


def decode(content: bytes) -> NDArray[Any] | None:
    """Decode an image file as it was saved. A damaged one gives None."""
    if content.startswith(b"\x89PNG"):
        if b"IEND" not in content[24:]:
            return None
        require_size(*struct.unpack_from(">II", content, 16)[::-1])
        return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    # Slower, but it tells the size before it allocates, and notices a truncated JPEG.
    import PIL.Image

    try:
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(io.BytesIO(content)) as image:
            require_size(image.height, image.width)
            return np.asarray(image.convert("RGBA") if image.mode == "P" else image)
    except PIL.Image.DecompressionBombError:
        raise RefusedWalk("an image is past the size limit; scale the frames down") from None
    except (OSError, ValueError, SyntaxError):
        return None


def to_mask(pixels: NDArray[Any]) -> Image:
    """Measure how far each pixel is from the background, which is what most of the border shows.

    That one rule covers 0/1, 16-bit, palette, colour, alpha and black-on-white masks.
    """
    if pixels.ndim == 3 and pixels.shape[2] in (2, 4):
        alpha = pixels[..., -1]
        pixels = alpha if alpha.min() != alpha.max() else pixels[..., :-1]
    plain = pixels.dtype == np.uint8 and pixels.ndim == 2
    if plain and not (pixels[0, 0] or pixels[0, -1] or pixels[-1, 0]) and pixels.max() in (0, 255):
        return np.ascontiguousarray(pixels)
    values = pixels.reshape(*pixels.shape[:2], -1)
    border = np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])
    distance = np.zeros(values.shape[:2], np.float32)
    for channel, background in enumerate(np.sort(border, axis=0)[len(border) // 2]):
        plane = np.subtract(values[..., channel], background, dtype=np.float32)
        np.fmax(distance, np.abs(plane, out=plane), out=distance)
    peak = float(distance.max())
    return cv2.convertScaleAbs(distance, alpha=255 / peak if peak else 0)


def picture_kind(mask: Image) -> str:
    """Tell a `mask` from an `energy image` or a `photograph`, by their wide areas of grey."""
    grey = cv2.inRange(mask, 24, 231)
    # A mask's greys lie only along its outline, even after scaling or JPEG compression.
    reach = max(3, len(mask) // 40) | 1
    areas = cv2.countNonZero(cv2.erode(grey, np.ones((reach, reach), np.uint8)))
    if areas <= 0.06 * np.count_nonzero(mask >= 24):
        return "mask"
    return "energy image" if np.mean(mask < 4) > 0.4 else "photograph"
