"""Two questions about a probe: whom is it most like, and could a stranger be as alike?"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gaitid.arrays import Bools, Floats, Ints, Names
from gaitid.choices import Method
from gaitid.classifiers.fused.canonical_gallery import by_view
from gaitid.classifiers.fused.part_scorer import PartScorer, TrainedOpinion
from gaitid.classifiers.scorer import require_finite
from gaitid.features.blocks import Blocks
from gaitid.gallery.all_round import all_round_likeness, all_round_rows, turns
from gaitid.gallery.cohorts import Cohort, form_cohorts
from gaitid.gallery.decision import (
    POOLING,
    Pooling,
    across_views,
    score_of,
    with_all_round,
    within_view,
)
from gaitid.gallery.evidence import Comparison, evidence_of, view_weights
from gaitid.gallery.mean_walks import Probes, Templates, embed_probes
from gaitid.gallery.rivals import count_rivals, exposure
from gaitid.models.model import Model
from gaitid.models.scorers import FITTED_TYPES, enroll_by_parts, with_descriptions


@dataclass
class Assessment:
    """What is known of some walks, each on its own."""

    similarities: Floats  # (walks, people): the recogniser's, which rank people best
    evidence: Floats  # (walks, 3, people): closeness, standing out and resemblance
    exposures: Floats  # (walks, people): how like their nearest camera the walk's seems
    probes: Probes

    @property
    def rivals(self) -> float:
        """For these walks as one person's: how many people a stranger could be taken for."""
        return count_rivals(self.exposures, int(self.similarities.mean(0).argmax()))

    @classmethod
    def joined(cls, assessments: Iterable[Self]) -> Self:
        *arrays, probes = zip(*(vars(one).values() for one in assessments), strict=True)
        similarities, evidence, exposures = map(np.concatenate, arrays)
        walks = Probes(*map(np.concatenate, zip(*probes, strict=True)))
        return cls(similarities, evidence, exposures, walks)

    def take(self, rows: Bools | Ints | list[int]) -> Self:
        return type(self)(
            self.similarities[rows],
            self.evidence[rows],
            self.exposures[rows],
            self.probes.take(rows),
        )


def _templates(blocks: Blocks, subjects: Names, from_video: Bools | bool) -> Templates:
    people = np.unique(subjects, return_inverse=True)[1]
    return Templates.fit(blocks, people, from_video)


@dataclass
class Judge:
    """A gallery that is fitted and ready for probes."""

    scorer: PartScorer
    templates: Templates

    @classmethod
    def fit(
        cls,
        method: Method,
        blocks: Blocks,
        subjects: Names,
        model: Model | None,
        from_video: Bools | bool = False,
    ) -> Self:
        blocks = with_descriptions(blocks)
        scorer = enroll_by_parts(method, blocks, subjects, model=model)
        return cls(scorer, _templates(blocks, subjects, from_video))

    def updated(self, blocks: Blocks, subjects: Names, from_video: Bools | bool = False) -> Self:
        """Add people, or replace them, from all their walks. Nobody else is fitted again."""
        blocks = with_descriptions(blocks)
        kept, new = ~np.isin(self.people, subjects), _templates(blocks, subjects, from_video)
        return type(self)(self.scorer.updated(blocks, subjects), self.templates.updated(kept, new))

    @cached_property
    def cohorts(self) -> list[Cohort]:
        return form_cohorts(self.templates)

    @cached_property
    def all_round(self) -> dict[int, Ints]:
        return all_round_rows(self.templates)

    @property
    def people(self) -> Names:
        return self.scorer.people

    def comparisons(
        self, probes: Probes, similarities: Floats, trained: TrainedOpinion | None = None
    ) -> Iterator[tuple[Cohort, Comparison]]:
        """Each cohort's, in the light of its people's templates in the other cohorts."""
        # The margin's scale is known only where the built-in model has a part in the scores.
        known = similarities if self.scorer.built_in else None
        compared = [(cohort, cohort.compare(probes, known, trained)) for cohort in self.cohorts]
        best = np.full(similarities.shape, -np.inf)
        least_gaps, least_turns = np.full((2, *similarities.shape), np.inf, np.float32)
        for cohort, pairs in compared:
            np.maximum.at(best.T, cohort.owners, pairs.score.T)
            np.minimum.at(least_gaps.T, cohort.owners, pairs.filming_gap.T)
            np.minimum.at(least_turns.T, cohort.owners, pairs.turn.T)
        for cohort, pairs in compared:
            # A person's margin, and a trained model's score, come from their likest template. That
            # may share the probe's scene, and is distrusted for it. Their others take no more of
            # either than their own score.
            most = np.where(pairs.score < best[:, cohort.owners], pairs.score, np.inf)
            capped = pairs._replace(
                margin=np.minimum(pairs.margin, most),
                lead=np.minimum(pairs.lead, most),
                filming_gap=least_gaps[:, cohort.owners],
                nearest_turn=least_turns[:, cohort.owners],
            )
            yield cohort, capped

    def _assess(
        self,
        probes: Probes,
        similarities: Floats,
        trained: TrainedOpinion | None = None,
        usual_distortion: float = np.inf,
    ) -> Assessment:
        shape = len(self.people), 2, len(probes.views)
        best, sums = np.full(shape, -np.inf), np.zeros(shape)
        exposures = np.zeros(similarities.shape, np.float32)
        for cohort, pairs in self.comparisons(probes, similarities, trained):
            excess = (pairs.distortion / usual_distortion).clip(1)
            pairs = pairs._replace(distortion=pairs.distortion * excess)
            closeness, standing_out, resemblance = (kind.T for kind in evidence_of(pairs))
            np.maximum.at(best, cohort.owners, np.stack([closeness, standing_out], axis=1))
            weights = view_weights(pairs).T
            np.add.at(sums, cohort.owners, np.stack([weights * resemblance, weights], axis=1))
            np.maximum.at(exposures.T, cohort.owners, exposure(pairs).T)
        evidence = np.concatenate([best, sums[:, :1] / sums[:, 1:]], axis=1).T
        return Assessment(similarities, require_finite(evidence), exposures, probes)

    def assess(self, blocks: Blocks) -> Assessment:
        blocks = with_descriptions(blocks)
        similarities, trained = self.scorer.opinions(blocks)
        return self._assess(embed_probes(blocks), similarities, trained)

    def pooled_evidence(self, walks: Assessment, pooling: Pooling = POOLING) -> Floats:
        """Of these walks as one person's, as (3, people)."""
        of_views = []
        for view, rows in by_view(walks.probes.views):
            evidence = walks.evidence[rows[0]]
            if len(rows) > 1:
                similarities = walks.similarities[rows].mean(0, keepdims=True)
                mean, usual = walks.probes.take(rows).mean(view), pooling.mean_walk_distortion
                (of_mean,) = self._assess(mean, similarities, usual_distortion=usual).evidence
                exposures = walks.exposures[rows].mean(0)
                evidence = within_view(walks.evidence[rows], of_mean, exposures)
            of_views.append(evidence)
        return across_views(np.array(of_views), pooling)

    def verdict(self, walks: Assessment) -> tuple[Ints, Floats]:
        """For these walks as one person's: the people, best first, and their scores.

        Nobody scores above someone who ranks before them, so a name needs both to agree.
        """
        scores = score_of(*self.pooled_evidence(walks))
        people = np.argsort(-walks.similarities.mean(0), kind="stable")
        vectors, views = walks.probes.vectors[:, 0], walks.probes.views
        if turns(views) and (first := int(people[0])) in self.all_round:
            likeness = all_round_likeness(self.templates, self.all_round, vectors, views, first)
            scores[first] = with_all_round(scores[first], likeness)
        return people, np.minimum.accumulate(scores[people])


JUDGE_TYPES = (Judge, Templates, *FITTED_TYPES)
