"""The walks that galleries are drawn from: of several data sets, spoiled, and synthetic."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from drawn_scenes import Scene
from spoiled_masks import SPOILERS

from gaitid import Settings, clean_walk, extract, extract_blocks, read_walks, synthetic_walk
from gaitid.arrays import Ints, Names
from gaitid.datasets.pixels import to_mask
from gaitid.features.blocks import Blocks
from gaitid.models.scorers import with_descriptions
from gaitid.preprocessing.cleanup import clean_masks
from gaitid.preprocessing.quality import MIN_FRAMES

SPOILED_VIEWS, OBLIQUE = ("000", "090"), "054"  # that one is spoiled too, to probe the side
SPOILED_TAKES = ("nm-01", "nm-02", "nm-05", "nm-06", "cl-01")
_SYNTHETIC_PEOPLE, SYNTHETIC_OBLIQUE = 40, (18, 36, 54)  # used only across views


class Label(NamedTuple):
    person: str
    camera: str  # a view of CASIA-B, that with its masks spoiled, or a scene of another data set
    condition: str
    take: int  # from 1. Normal walks up to 4 may be enrolled, and the others are probes


@dataclass
class Pool:
    """Measured walks, and their labels as columns."""

    blocks: Blocks
    person: Names
    camera: Names
    condition: Names
    take: Ints

    def rows(self, rows: Ints) -> Blocks:
        return {name: block[rows] for name, block in self.blocks.items()}


def _measured(data: Path, settings: Settings, label: Callable) -> Iterator[tuple[Label, Blocks]]:
    table = extract(data, settings)
    for row, walk in enumerate(table.walks):
        if table.quality[row]["frames"] >= MIN_FRAMES:
            yield label(walk), {name: block[row] for name, block in table.blocks.items()}


def _casia_b_label(walk, spoiled: str = "") -> Label:
    camera = f"{walk.view} {spoiled}".strip()
    return Label(walk.subject, camera, walk.condition, int(walk.sequence[-2:]))


def _spoiled(data: Path, settings: Settings, spoilers: dict) -> Iterator[tuple[Label, Blocks]]:
    rng = np.random.default_rng(0)
    as_they_are = replace(settings, views=(*SPOILED_VIEWS, OBLIQUE), repair=False, erosion=0)
    for clean, walk in zip(*read_walks(data, as_they_are)[:2], strict=True):
        if walk.sequence in SPOILED_TAKES and len(clean.frames) >= MIN_FRAMES:
            for name, spoil in spoilers.items():
                spoiled = clean_masks(map(to_mask, spoil(clean.frames[:64], rng)))
                yield _casia_b_label(walk, name), extract_blocks(spoiled, settings.preset.blocks)


def _other_label(source: str, camera: str, subject: str, take: int, normal: bool = True) -> Label:
    """These have about four walks a person and camera: two to enroll, and the rest to probe."""
    condition = "nm" if normal else "other"
    return Label(f"{source} {subject}", f"{source} {camera}", condition, take + 2 * (take > 2))


def _casia_a_label(walk) -> Label:
    return _other_label("A", walk.view, walk.subject, int(walk.sequence[-1]))


def _casia_c_label(walk) -> Label:
    take = int(walk.sequence[-1]) + 1
    return _other_label("C", "side", walk.subject, take, walk.condition == "fn")


def _kth(folder: Path, settings: Settings) -> Iterator[tuple[Label, Blocks]]:
    for person in sorted(folder.glob("d?/*")):
        table = extract(person, settings)
        for row in range(len(table.walks)):
            label = _other_label("KTH", person.parent.name, person.name, row + 1)
            yield label, {name: block[row] for name, block in table.blocks.items()}


def _synthetic(settings: Settings) -> Iterator[tuple[Label, Blocks]]:
    """The walkers of `gaitid synth`, who differ less than people do."""
    views = 0, 90, *SYNTHETIC_OBLIQUE
    for person, view, take in product(range(_SYNTHETIC_PEOPLE), views, range(1, 5)):
        walk = clean_walk(synthetic_walk(person, take, view, seed=1).frames)
        label = _other_label("synthetic", f"{view:03d}", str(person), take)
        yield label, extract_blocks(walk, settings.preset.blocks)


def load_pool(
    casia_b: Path,
    subjects: str,
    scenes: dict[str, Scene],
    casia_a: Path | None = None,
    casia_c: Path | None = None,
    kth: Path | None = None,
) -> Pool:
    settings = Settings(subjects=subjects)
    walks = list(_measured(casia_b, settings, _casia_b_label))
    walks += _spoiled(casia_b, settings, SPOILERS | scenes)
    walks += _synthetic(settings)
    for data, label in ((casia_a, _casia_a_label), (casia_c, _casia_c_label)):
        walks += _measured(data, Settings(), label) if data else []
    walks += _kth(kth, Settings()) if kth else []
    labels, features = zip(*walks, strict=True)
    blocks = {name: np.array([row[name] for row in features]) for name in features[0]}
    return Pool(with_descriptions(blocks), *map(np.array, zip(*labels, strict=True)))
