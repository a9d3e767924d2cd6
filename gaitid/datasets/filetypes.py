"""What a file holds, by its name and, where the name cannot tell, by a look inside."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from numpy.typing import NDArray

from gaitid import limits
from gaitid.datasets.images import decode, decode_pages, has_pages
from gaitid.datasets.stacks import load_stack
from gaitid.datasets.walk import Kind
from gaitid.errors import RefusedWalk, UnusableWalk

PICTURES = frozenset({"png", "bmp", "tif", "tiff", "jpg", "jpeg", "pgm", "pbm", "ppm"})
WEB_PICTURES = frozenset({"webp", "gif", "apng"})  # beside other pictures, these are previews
ARRAYS = frozenset({"pkl", "npy", "npz"})
VIDEOS = frozenset({
    "avi", "mp4", "mov", "mkv", "mpg", "mpeg", "webm", "m4v", "wmv", "mts", "m2ts", "ts", "h264",
    "264", "h265", "hevc", "flv", "3gp", "3g2", "asf", "ogv", "mxf", "vob", "dv", "y4m",
})  # fmt: skip
ONE_OR_MANY_FRAMES = ARRAYS | WEB_PICTURES | {"tif", "tiff", "png"}
FRAME_TYPES = PICTURES | ONE_OR_MANY_FRAMES
_LOSSY = ("jpg", "jpeg")


def is_litter(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "scores.npz")


def suffix_of(name: str) -> str:
    return name.rpartition(".")[2].lower()


def stem_of(name: str) -> str:
    return name.rpartition(".")[0]


def frame_files(names: Iterable[str]) -> list[str]:
    """The frames among the files of a folder that holds a file for each frame."""
    types = {name: suffix_of(name) for name in names if not is_litter(name)}
    counts = Counter(suffix for suffix in types.values() if suffix in FRAME_TYPES)
    if not counts:
        return []
    usual = counts.most_common(1)[0][0]
    if usual not in PICTURES and (counts[usual] > 1 or not PICTURES & counts.keys()):
        return [name for name, suffix in types.items() if suffix == usual]
    pictures = [name for name, suffix in types.items() if suffix in PICTURES]
    if len(counts) == 1:
        return pictures
    # Where 1.jpg lies beside 1.png, one is the photograph and the other its mask.
    masks = {stem_of(name) for name in pictures if types[name] not in _LOSSY}
    return [name for name in pictures if types[name] not in _LOSSY or stem_of(name) not in masks]


def holds_whole_walk(name: str, content: bytes) -> bool:
    """Does a file hold several frames? A damaged array counts as a walk, to be reported."""
    if suffix_of(name) not in ARRAYS:
        return has_pages(content)
    try:
        return len(load_stack(name, content, shape_only=True)) != 1
    except UnusableWalk:
        return True


def decode_frame(name: str, content: bytes) -> NDArray[Any] | None:
    """Decode a file that holds one frame. A damaged one gives None."""
    if suffix_of(name) not in ARRAYS:
        return decode(content)
    try:
        stack = load_stack(name, content)
    except RefusedWalk:
        raise
    except UnusableWalk:
        return None
    if len(stack) != 1:
        raise UnusableWalk(f"{name} holds a whole walk, beside single frames; move it elsewhere")
    limits.require_size(*stack.shape[1:3])
    return stack[0]


def decode_frames(
    name: str, content: bytes, kind: Kind
) -> Sequence[NDArray[Any] | None] | NDArray[Any]:
    """Decode a file that holds all of a walk's frames."""
    if suffix_of(name) in ARRAYS:
        return load_stack(name, content)
    return decode_pages(content) if kind == "stack" or has_pages(content) else [decode(content)]
