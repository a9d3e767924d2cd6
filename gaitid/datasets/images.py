"""Image files to pixels, as they were saved."""

import io
import logging
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from imagecodecs import PngError, png_decode
from numpy.typing import NDArray

from gaitid import limits
from gaitid.errors import RefusedWalk, UnusableWalk

_PNG_SIGNATURE = b"\x89PNG"
_PNG_HEADER, _PNG_GREY = struct.Struct(">16xIIxB"), 0
_DAMAGED = (OSError, ValueError, SyntaxError, EOFError, TypeError, struct.error)  # from Pillow

# It would remark on each frame's colour profile.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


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


def _decode_png(content: bytes) -> NDArray[Any] | None:
    """Most masks are PNG files, and imagecodecs takes half of OpenCV's or Pillow's time on them."""
    if b"IEND" not in content[_PNG_HEADER.size :]:
        return None
    width, height, colour_type = _PNG_HEADER.unpack_from(content)
    limits.require_size(height, width)
    try:
        pixels = png_decode(content)
    except PngError, ValueError:
        return None
    # A grey that is marked as transparent comes as an alpha channel, which would hide the others.
    return pixels[..., 0] if colour_type == _PNG_GREY and pixels.ndim == 3 else pixels


def decode(content: bytes) -> NDArray[Any] | None:
    """Decode an image to (height, width) or (height, width, channels). A damaged one gives None."""
    if content.startswith(_PNG_SIGNATURE):
        return _decode_png(content)
    # Pillow tells the size before it allocates, and notices a truncated JPEG.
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
