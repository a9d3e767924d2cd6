"""Sizes past which input is refused. All lie well above real use."""

from gaitid.errors import RefusedWalk

MAX_IMAGE_PIXELS = 36_000_000  # 8K UHD has 33 million
MAX_WALK_FRAMES = 20_000
MAX_WALK_RUNS = 40_000_000  # runs of equal pixels; a person in a 4K frame makes about 3,000
MAX_FILE_BYTES = 512 * 2**20  # one image, frame stack or file inside an archive
MAX_ARCHIVE_BYTES = 64 * 2**30  # one archive, unpacked, with the archives inside it
MAX_ARCHIVE_FILES = 5_000_000
MAX_ARCHIVE_NESTING = 3
MAX_FOLDER_DEPTH = 40


def require_size(height: int, width: int) -> None:
    """Refuse a picture that is too large, before any memory is set aside for it."""
    if height * width > MAX_IMAGE_PIXELS:
        raise RefusedWalk(
            f"a {width}x{height} image is past the limit of "
            f"{MAX_IMAGE_PIXELS // 10**6} megapixels; scale the frames down"
        )


def require_frame_count(count: int) -> None:
    """Refuse a walk of too many frames."""
    if count > MAX_WALK_FRAMES:
        raise RefusedWalk(
            f"{count:,} frames are past the limit of {MAX_WALK_FRAMES:,} a walk; "
            "give each walk its own folder"
        )


def require_stack_bytes(size: int) -> None:
    """Refuse a file of frames that unpacks to too many bytes."""
    if size > MAX_FILE_BYTES:
        raise RefusedWalk(
            f"the frame stack is past the limit of {MAX_FILE_BYTES >> 20} MiB; "
            "save its frames as images"
        )
