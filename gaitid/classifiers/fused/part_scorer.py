"""The scorer of `fused` and `net`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from gaitid.arrays import Floats, Names
from gaitid.choices import Method
from gaitid.classifiers.fused.similarity import PartSimilarity
from gaitid.classifiers.fused.view_pairs import ViewPairs
from gaitid.classifiers.preparation import Preparation
from gaitid.classifiers.registry import CLASSIFIERS, FittedClassifier
from gaitid.classifiers.scorer import require_finite
from gaitid.features.blocks import Blocks, outline_block

_PEOPLE_TO_SCALE = 10  # in a smaller gallery, angles and lengths have no known spread
_SHARPNESS = 10


def _profile(similarities: Floats) -> Floats:
    """A walk as the people whom it resembles most: an embedding free of view and clothing."""
    best = similarities.max(1, keepdims=True)
    spread = best - similarities.min(1, keepdims=True) + 1e-6
    profile = np.exp(_SHARPNESS * (similarities - best) / spread)
    return profile / np.linalg.norm(profile, axis=1, keepdims=True)


@dataclass
class PartScorer:
    """A `Scorer` that matches body part by body part. Classifiers work on its similarities."""

    people: Names
    blocks: list[str]
    preparation: Preparation
    similarity: PartSimilarity
    # None for one that has nothing to add to the similarity.
    classifiers: dict[str, FittedClassifier | None] = field(default_factory=dict)

    @classmethod
    def enroll(
        cls,
        method: Method,
        blocks: Blocks,
        subjects: Names,
        classifiers: Sequence[str] = (),
        preparation: Preparation | None = None,
        pairs: ViewPairs | None = None,
    ) -> Self:
        """A model brings `preparation` and `pairs`. Without them, the gallery teaches itself."""
        names, people = np.unique(subjects, return_inverse=True)
        if not preparation:
            if len(names) < _PEOPLE_TO_SCALE and (outline := outline_block(blocks)):
                blocks = {outline: blocks[outline]}
            preparation = Preparation.fit(method, blocks, people)
        similarity = PartSimilarity.fit(preparation.apply(blocks), people, pairs)
        scorer = cls(names, list(blocks), preparation, similarity, dict.fromkeys(classifiers))
        to_fit = [name for name in classifiers if not CLASSIFIERS[name].nearest]
        if to_fit and len(names) > 1:
            profiles = _profile(scorer.scores(blocks))
            for name in to_fit:
                scorer.classifiers[name] = FittedClassifier(name, profiles, people, projected=True)
        return scorer

    def scores(self, blocks: Blocks) -> Floats:
        """Similarities of about -1 to 1, as (probes, people)."""
        prepared = self.preparation.apply({name: blocks[name] for name in self.blocks})
        return require_finite(self.similarity.scores(prepared))

    def classifier_scores(self, blocks: Blocks) -> dict[str, Floats]:
        similarities = self.scores(blocks)
        profiles = _profile(similarities)
        return {
            name: fitted.scores(profiles) if fitted else similarities
            for name, fitted in self.classifiers.items()
        }
