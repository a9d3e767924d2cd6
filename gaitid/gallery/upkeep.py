"""Keep a gallery's judge up to date, at a cost that does not grow with the gallery.

Newcomers join the stored judge, and nobody else is fitted again. Only a gallery that has outgrown
the walks that it was fitted on is fitted anew, and a large one never does.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gaitid.arrays import Bools, Names, chunks
from gaitid.features.blocks import Blocks
from gaitid.gallery.judge import Judge
from gaitid.gallery.store import EnrolledWalk, Store
from gaitid.pipeline.cache import cache_key, code_version
from gaitid.pipeline.stages import Stages
from gaitid.threads import run_in_threads

# Numbers of walks: so few are fitted in a moment, and so many leave nothing more to learn.
_FEW_WALKS, _ENOUGH_WALKS = 24, 700
_MOST_GROWTH = 1.5
_SHARE_WORTH_STORING = 0.01  # fewer newcomers join anew in each process, which is quicker


def features_version() -> str:
    return code_version("preprocessing", "features")


@dataclass
class EnrolledFeatures:
    """Row `n` of each block describes `walks[n]`."""

    walks: list[EnrolledWalk]
    blocks: Blocks

    @property
    def subjects(self) -> Names:
        return np.array([walk.person for walk in self.walks])

    @property
    def from_video(self) -> Bools:
        return np.array([walk.is_track for walk in self.walks])


def read_features(
    store: Store, walks: list[EnrolledWalk], stages: Stages, known: Mapping[int, Blocks]
) -> EnrolledFeatures:
    """Each walk's features: `known` by its id, or stored, or measured from its silhouettes."""
    blocks: Blocks = {}
    for rows in chunks(np.arange(len(walks))):
        ids = {row: walks[row].id for row in rows}
        found = {
            row: known.get(n) or store.features(n, features_version()) for row, n in ids.items()
        }
        missing = {row: store.silhouettes(ids[row]) for row in rows if not found[row]}
        found |= zip(missing, run_in_threads(stages.features_of, missing.values()), strict=True)
        for row, features in found.items():
            for name, vector in (features or {}).items():
                if name not in blocks:
                    blocks[name] = np.empty((len(walks), len(vector)), vector.dtype)
                blocks[name][row] = vector
    return EnrolledFeatures(walks, blocks)


@dataclass
class Fit:
    """A judge, and which walks it knows."""

    judge: Judge
    last_walk: int  # it knows those up to this id; later ones get higher ids
    digest: str  # of those walks
    founding_walks: int  # how many there were when everyone was last fitted together

    @classmethod
    def of(cls, judge: Judge, walks: list[EnrolledWalk]) -> Self:
        return cls(judge, max(walk.id for walk in walks), cache_key(walks), len(walks))

    def updated(self, changed: EnrolledFeatures, walks: list[EnrolledWalk]) -> Self:
        judge = self.judge.updated(changed.blocks, changed.subjects, changed.from_video)
        return replace(self.of(judge, walks), founding_walks=self.founding_walks)

    def walks_to_join(self, walks: list[EnrolledWalk]) -> list[EnrolledWalk] | None:
        """All the walks of those who have new ones. None if everyone is to be fitted anew."""
        if cache_key([walk for walk in walks if walk.id <= self.last_walk]) != self.digest:
            return None
        changed = {walk.person for walk in walks if walk.id > self.last_walk}
        outgrown = self.founding_walks < min(_ENOUGH_WALKS, len(walks) / _MOST_GROWTH)
        if changed and (len(walks) <= _FEW_WALKS or outgrown):
            return None
        return [walk for walk in walks if walk.person in changed]


def worth_storing(fitted_walks: int, all_walks: int) -> bool:
    return fitted_walks > _SHARE_WORTH_STORING * all_walks
