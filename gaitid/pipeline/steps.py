"""The stages as steps of a scikit-learn Pipeline. A sample is a walk, so no split can cut one."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from gaitid.arrays import Floats, Names
from gaitid.choices import DEFAULT_EROSION, DEFAULT_SKELETON, METHODS
from gaitid.datasets.walk import Skipped, Walk
from gaitid.errors import GaitError, UnusableWalk
from gaitid.features.blocks import extract_blocks, feature_names
from gaitid.features.learned import Network
from gaitid.pipeline.batch import open_dataset, run_batch
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.stages import Stages
from gaitid.pipeline.workers import no_progress
from gaitid.preprocessing.cleanup import CleanWalk, clean_walk

_FUSED = METHODS["fused"]


def read_walks(
    data: str | os.PathLike[str], settings: Settings | None = None
) -> tuple[list[CleanWalk], list[Walk], list[Skipped]]:
    """Clean the walks under a path, into memory.

    Parameters
    ----------
    data : path
        A folder or an archive of walks.
    settings : Settings, optional
        The cleanup and the filters.

    Returns
    -------
    cleaned : list of CleanWalk
    walks : list of Walk
        The labels of each: `subject`, `sequence`, `view` and `condition`.
    skipped : list of (path, reason)
    """
    settings = settings or Settings()
    dataset = open_dataset(data, settings)
    cleaned, walks = [], []
    stages = Stages(settings, walks=dataset.walks)
    for walk, result in run_batch(stages.clean, dataset.walks, settings, no_progress, ""):
        if isinstance(result, UnusableWalk):
            dataset.skipped.append(Skipped(walk.path, str(result)))
        else:
            cleaned.append(result)
            walks.append(walk)
    return cleaned, walks, dataset.skipped


class _Stateless(TransformerMixin, BaseEstimator):
    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True


class Cleanup(_Stateless):
    """Arrays of frames, each (frames, height, width), to `CleanWalk`s: see `clean_walk`.

    Parameters
    ----------
    repair : bool
        Mend broken frames from their dominant energy image (Fathima et al. 2016).
    erosion : float
        Grey erosion, from 0 to 1 pixel at a height of 64.
    """

    def __init__(self, repair: bool = True, erosion: float = DEFAULT_EROSION) -> None:
        self.repair = repair
        self.erosion = erosion

    def transform(self, X: Iterable[Any]) -> list[CleanWalk]:
        return [clean_walk(frames, self.repair, self.erosion) for frames in X]


class Features(_Stateless):
    """`CleanWalk`s to a matrix of the given blocks, side by side; by default, `fused`'s.

    Parameters
    ----------
    blocks : list of str
        The result is (walks, features), with the columns that `get_feature_names_out` lists.
    skeleton : {"morphological", "thinning"}
        The skeleton on which angles are measured.
    network : Network, optional
        `Model.network`, which the block `learned` needs.
    """

    def __init__(
        self,
        blocks: Sequence[str] = _FUSED.blocks,
        skeleton: str = DEFAULT_SKELETON,
        network: Network | None = None,
    ) -> None:
        self.blocks = blocks
        self.skeleton = skeleton
        self.network = network

    def transform(self, X: Iterable[CleanWalk]) -> Floats:
        rows = [
            list(extract_blocks(walk, self.blocks, self.skeleton, self.network).values())
            for walk in X
        ]
        if not all(len(vector) for row in rows for vector in row):
            raise GaitError("aligned walks have no true size; leave out the block 'size'")
        return np.array([np.concatenate(row, dtype=np.float32) for row in rows])

    def get_feature_names_out(self, input_features: Any = None) -> Names:
        return np.array([name for block in self.blocks for name in feature_names(block)], object)
