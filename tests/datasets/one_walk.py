"""One synthetic walk, which must give the same features however it is saved."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from helpers import frames_of, save_walk

from gaitid import Settings, extract

SETTINGS = Settings(blocks="angles,size,gei", jobs=1, no_cache=True)
FRAMES = frames_of()[:14]


def features(path):
    return extract(path, SETTINGS).matrix


@cache
def clean_features():
    """From plain PNG files."""
    with TemporaryDirectory() as folder:
        return features(save_walk(Path(folder), FRAMES))
