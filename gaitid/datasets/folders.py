"""Which of one folder's files are frames, and which are whole walks."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from gaitid.datasets.filetypes import ARRAYS, ONE_OR_MANY_FRAMES, frame_files, stem_of, suffix_of

LOOKS = 3  # files opened in a folder to tell frames from walks; one walk may be a single frame

# OpenGait keeps a file for each modality of a walk, and SUSTech1K a folder. The best comes first.
_SILHOUETTES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?!.*(sync|pcd))(.*[-_])?(aligned[-_]sils?|sils?[-_]aligned)",
        r"(?!.*(sync|pcd))(.*[-_])?(sils?|silhouettes?|masks?)([-_].*)?",
    )
]
_OTHER_MODALITY = re.compile(
    r"(.*[-_])?(rgbs?|ratios|smpls?|poses?|keypoints|heatmaps?|depths?|flows?|pcds|sync)([-_].*)?",
    re.IGNORECASE,
)


@lru_cache(maxsize=1024)
def names_a_modality(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in (_OTHER_MODALITY, *_SILHOUETTES))


def silhouettes_among(names: Sequence[str]) -> str | None:
    """If these name the modalities of one walk, such as `sils` and `rgbs`, give the one to read."""
    if all(map(names_a_modality, names)):
        for pattern in _SILHOUETTES:
            if matches := [name for name in names if pattern.fullmatch(name)]:
                return matches[0] if len(matches) == 1 else None
    return None


def sort_files(
    folder: str, names: list[str], holds_whole_walk: Callable[[str], bool]
) -> tuple[list[str], dict[str, str | None]]:
    """Sort a folder's pictures and arrays.

    Returns the frames, if there is a file for each; and the files that hold a walk each, with the
    walk's name, or None where the folder's name is the walk's.
    """
    arrays = {stem_of(name): name for name in names if suffix_of(name) in ARRAYS}
    if arrays and (stem := silhouettes_among(list(arrays))):
        # As `seq0/sils-seq0.pkl` is, and `alice/alice-monday-mask.npy` is not.
        named_after_folder = folder in stem and any(map(str.isdigit, folder))
        if len(arrays) > 1 or named_after_folder:
            return [], {arrays[stem]: None}
    if len(names) == len(arrays) == 1:
        return [], {names[0]: stem_of(names[0])}
    frames = frame_files(names)
    suffix = suffix_of(frames[0])
    if len(frames) == 1 and suffix in ARRAYS:
        frames = []
    elif suffix in ONE_OR_MANY_FRAMES and (len(frames) > 1 or suffix != "png"):
        looks = 1 if suffix == "png" else LOOKS + 1
        if any(map(holds_whole_walk, frames[:looks])):
            return [], {name: stem_of(name) for name in (*frames, *arrays.values())}
    if frames and suffix in ARRAYS:
        return frames, {}
    return frames, {name: stem for stem, name in arrays.items()}
