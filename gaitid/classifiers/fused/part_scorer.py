"""The scorer of `fused` and `net`: a blend of up to three similarities.

- The built-in model's carries across views.
- The gallery's own, whitened by how its walks vary, is the better in the gallery's own view.
- A trained model's is the best, between the views that it was trained on.

The cadence adds a little to the blend, where the gallery's own has no say.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from gaitid.arrays import Floats, Names
from gaitid.choices import Method
from gaitid.classifiers.fused.built_in_similarity import DESCRIBED, BuiltInSimilarity
from gaitid.classifiers.fused.canonical_views import CanonicalViews
from gaitid.classifiers.fused.gallery_similarity import GallerySimilarity
from gaitid.classifiers.fused.owners import best_per_person
from gaitid.classifiers.fused.pace import PACE_BLOCK, Pace
from gaitid.classifiers.fused.trained_parts import TrainedParts
from gaitid.classifiers.fused.trained_similarity import TrainedSimilarity
from gaitid.classifiers.registry import CLASSIFIERS, FittedClassifier
from gaitid.classifiers.scorer import require_finite
from gaitid.features.blocks import Blocks

_SHARPNESS = 10
_MOST_SAY = 0.85  # of a trained model; the built-in one errs in other places, and still helps


def _profile(similarities: Floats) -> Floats:
    """A walk as the people whom it resembles most: an embedding free of view and clothing."""
    best = similarities.max(1, keepdims=True)
    spread = best - similarities.min(1, keepdims=True) + 1e-6
    profile = np.exp(_SHARPNESS * (similarities - best) / spread)
    return profile / np.linalg.norm(profile, axis=1, keepdims=True)


class TrainedOpinion(NamedTuple):
    """What a user's model makes of some probes. Both are (probes, people)."""

    scores: Floats
    trust: Floats  # from 0 to 1, by how many people it saw in the probe's view and the person's


@dataclass
class PartScorer:
    """A `Scorer` that matches body part by body part. Classifiers work on its similarities."""

    people: Names
    similarity: TrainedSimilarity | GallerySimilarity | None  # the second only with no model
    built_in: BuiltInSimilarity | None = None
    pace: Pace | None = None
    # None for one that has nothing to add to the similarity.
    classifiers: dict[str, FittedClassifier | None] = field(default_factory=dict)

    @classmethod
    def enroll(
        cls,
        method: Method,
        blocks: Blocks,
        subjects: Names,
        classifiers: Sequence[str] = (),
        built_in: CanonicalViews | None = None,
        trained: TrainedParts | None = None,
    ) -> Self:
        """Enroll walks. With neither kind of model, the gallery teaches itself."""
        names, people = np.unique(subjects, return_inverse=True)
        scorer = cls(names, None, classifiers=dict.fromkeys(classifiers))
        if trained:
            scorer.similarity = TrainedSimilarity.fit(trained, blocks, people)
        elif not built_in:
            features = {n: block for n, block in blocks.items() if n not in DESCRIBED.values()}
            scorer.similarity = GallerySimilarity.fit(method, features, people)
        if built_in:
            scorer.built_in = BuiltInSimilarity.fit(method, built_in, blocks, people)
            scorer.pace = Pace.fit(blocks, people) if PACE_BLOCK in blocks else None
        to_fit = [name for name in classifiers if not CLASSIFIERS[name].nearest]
        if to_fit and len(names) > 1:
            profiles = _profile(scorer.scores(blocks))
            for name in to_fit:
                scorer.classifiers[name] = FittedClassifier(name, profiles, people, projected=True)
        return scorer

    def updated(self, blocks: Blocks, subjects: Names) -> Self:
        """Put these people last, in place of any of their names, and fit nobody else again."""
        names, people = np.unique(subjects, return_inverse=True)
        kept = ~np.isin(self.people, names)
        return type(self)(
            np.concatenate([self.people[kept], names]),
            self.similarity.updated(kept, blocks, people) if self.similarity else None,
            self.built_in.updated(kept, blocks, people) if self.built_in else None,
            self.pace.updated(kept, blocks, people) if self.pace else None,
        )

    def opinions(self, blocks: Blocks) -> tuple[Floats, TrainedOpinion | None]:
        """`scores`, and a trained model's own, if it was blended with the built-in one."""
        if not self.built_in:
            assert self.similarity
            return require_finite(self.similarity.scores(blocks)), None
        scores, weight, views = self.built_in.scores(blocks)
        pace = self.pace.votes(blocks) / weight if self.pace else 0
        if not isinstance(self.similarity, TrainedSimilarity):
            return require_finite(scores + pace), None
        shares = self.similarity.model.view_shares
        assert shares is not None
        canonical = self.built_in.canonical
        both_views = np.minimum.outer(shares, shares[canonical.templates.views])
        trust = best_per_person(both_views, canonical.owners)[views]
        trained = self.similarity.scores(blocks)
        # Its say is against the built-in model alone, without the gallery's own vote.
        say = trust.clip(max=_MOST_SAY)
        share = say / (say + weight * (1 - say))
        blend = scores + share * (trained - scores)
        return require_finite(blend + pace), TrainedOpinion(trained, trust)

    def scores(self, blocks: Blocks) -> Floats:
        """Similarities of about -1 to 1, as (probes, people)."""
        return self.opinions(blocks)[0]

    def classifier_scores(self, blocks: Blocks) -> dict[str, Floats]:
        similarities = self.scores(blocks)
        profiles = _profile(similarities)
        return {
            name: fitted.scores(profiles) if fitted else similarities
            for name, fitted in self.classifiers.items()
        }
