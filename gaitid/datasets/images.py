"""Image files to pixels, as they were saved."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitid import limits
from gaitid.errors import RefusedWalk, UnusableWalk

_PNG_SIGNATURE = b"\x89PNG"
_DAMAGED = (OSError, ValueError, SyntaxError, EOFError, TypeError, struct.error)  # from Pillow


@contextmanager
def _opened(content: bytes) -> Iterator[Any]:
    import PIL.Image

    try:
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(io.BytesIO(content)) as image:
            yield image
    except PIL.Image.DecompressionBombError:
        raise RefusedWalk("an image is past the size limit; scale the frames down") from None


def _pixels(image: Any) -> NDArray[Any]:
    limits.require_size(image.height, image.width)
    return np.asarray(image.convert("RGBA") if image.mode == "P" else image)


def decode(content: bytes) -> NDArray[Any] | None:
    """Decode an image to (height, width) or (height, width, channels). A damaged one gives None."""
    if content.startswith(_PNG_SIGNATURE):
        if b"IEND" not in content[24:]:
            return None
        width, height = struct.unpack_from(">II", content, 16)
        limits.require_size(height, width)
        return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    # Pillow is slower, but it tells the size before it allocates, and notices a truncated JPEG.
    try:
        with _opened(content) as image:
            return _pixels(image)
    except _DAMAGED:
        return None


def has_pages(content: bytes) -> bool:
    """Is this a multi-page TIFF, or an animated GIF, WebP or PNG?"""
    if content.startswith(_PNG_SIGNATURE):
        return b"acTL" in content.partition(b"IDAT")[0]  # the chunk that announces an animation
    try:
        with _opened(content) as image:
            # A camera's JPEG may carry a preview as a second picture.
            return image.format != "MPO" and getattr(image, "is_animated", False)
    except (*_DAMAGED, RefusedWalk):
        return False


def decode_pages(content: bytes) -> list[NDArray[Any]]:
    """Decode every page of a TIFF, or every frame of an animation."""
    import PIL.ImageSequence

    pages, size = [], 0
    try:
        with _opened(content) as image:
            for page in PIL.ImageSequence.Iterator(image):
                pages.append(_pixels(page))
                size += pages[-1].nbytes
                limits.require_stack_bytes(size)
                limits.require_frame_count(len(pages))
    except _DAMAGED:
        raise UnusableWalk(f"page {len(pages) + 1} is damaged; save the file again") from None
    return pages
