"""The papers' way of matching: select and scale the features, then classify the one vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gaitid.arrays import Floats, Names
from gaitid.choices import Method
from gaitid.classifiers.clothing import ClothingSpace
from gaitid.classifiers.preparation import Preparation
from gaitid.classifiers.registry import CLASSIFIERS, FittedClassifier
from gaitid.classifiers.scorer import require_finite
from gaitid.features.blocks import Blocks, copies_of, unpainted
from gaitid.features.outfits import OUTFITS


@dataclass
class VectorScorer:
    """A `Scorer` that puts all blocks side by side.

    Where the gallery's blocks come with painted copies, the classifiers work in a `ClothingSpace`.
    A probe's copies are never looked at.
    """

    people: Names
    blocks: list[str]
    preparation: Preparation
    classifiers: dict[str, FittedClassifier | None]  # None where one person leaves no choice
    space: ClothingSpace | None = None

    @classmethod
    def enroll(
        cls,
        method: Method,
        blocks: Blocks,
        subjects: Names,
        classifiers: Sequence[str],
        preparation: Preparation | None = None,
    ) -> Self:
        """Selection and scaling are fitted on the gallery, unless a model brings `preparation`."""
        names, people = np.unique(subjects, return_inverse=True)
        preparation = preparation or Preparation.fit(method, blocks, people)
        scorer = cls(names, unpainted(blocks), preparation, dict.fromkeys(classifiers))
        if len(names) == 1:
            return scorer
        walks = scorer._prepared(blocks)
        if scorer.blocks == list(blocks):
            for name in classifiers:
                scorer.classifiers[name] = FittedClassifier(name, walks, people, projected=False)
            return scorer
        copies = scorer._prepared(_all_copies(blocks))
        scorer.space = ClothingSpace.fit(walks, copies, people)
        for name in classifiers:
            rows, labels = walks, people
            if CLASSIFIERS[name].learns_metric:  # one outfit a walk, since its cost is quadratic
                turns = np.arange(len(walks))
                rows = np.vstack([walks, copies[turns, turns % len(OUTFITS)]])
                labels = np.tile(people, 2)
            vectors = scorer.space.transform(rows)
            scorer.classifiers[name] = FittedClassifier(name, vectors, labels, projected=True)
        return scorer

    def _prepared(self, blocks: Blocks) -> Floats:
        prepared = self.preparation.apply({name: blocks[name] for name in self.blocks})
        return require_finite(np.concatenate(list(prepared.values()), -1, dtype=np.float32))

    def classifier_scores(self, blocks: Blocks) -> dict[str, Floats]:
        vectors = self._prepared(blocks)
        if self.space:
            vectors = self.space.transform(vectors)
        return {
            name: require_finite(fitted.scores(vectors)) if fitted else np.zeros((len(vectors), 1))
            for name, fitted in self.classifiers.items()
        }


def _all_copies(blocks: Blocks) -> Blocks:
    """(walks, outfits, features) of every block. One that is not painted stays as it is."""
    result = {}
    for name in unpainted(blocks):
        copies = copies_of(blocks, name)
        result[name] = copies if copies.size else blocks[name][:, None].repeat(len(OUTFITS), 1)
    return result
