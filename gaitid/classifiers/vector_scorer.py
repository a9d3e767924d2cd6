"""The papers' way of matching: select and scale the features, then classify the one vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gaitid.arrays import Floats, Names
from gaitid.choices import Method
from gaitid.classifiers.preparation import Preparation
from gaitid.classifiers.registry import FittedClassifier
from gaitid.classifiers.scorer import require_finite
from gaitid.features.blocks import Blocks


@dataclass
class VectorScorer:
    """A `Scorer` that puts all blocks side by side."""

    people: Names
    blocks: list[str]
    preparation: Preparation
    classifiers: dict[str, FittedClassifier | None]  # None where one person leaves no choice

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
        scorer = cls(names, list(blocks), preparation, dict.fromkeys(classifiers))
        if len(names) > 1:
            vectors = scorer._vectors(blocks)
            for name in classifiers:
                scorer.classifiers[name] = FittedClassifier(name, vectors, people, projected=False)
        return scorer

    def _vectors(self, blocks: Blocks) -> Floats:
        prepared = self.preparation.apply({name: blocks[name] for name in self.blocks})
        return require_finite(np.hstack(list(prepared.values()), dtype=np.float64))

    def classifier_scores(self, blocks: Blocks) -> dict[str, Floats]:
        vectors = self._vectors(blocks)
        return {
            name: require_finite(fitted.scores(vectors)) if fitted else np.zeros((len(vectors), 1))
            for name, fitted in self.classifiers.items()
        }
