"""Two questions about a probe: whom is it most like, and could a stranger be as alike?"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gaitid.arrays import Bools, Floats, Ints, Names
from gaitid.choices import Method
from gaitid.classifiers.fused.canonical_gallery import ALIKE_VIEWS
from gaitid.classifiers.fused.part_scorer import PartScorer
from gaitid.classifiers.scorer import require_finite
from gaitid.features.blocks import Blocks, outline_block
from gaitid.gallery.cohorts import Cohort, Templates, embed_probes
from gaitid.gallery.decision import pooled_evidence, score_of
from gaitid.models.model import Model
from gaitid.models.scorers import FITTED_TYPES, enroll_by_parts


@dataclass
class Assessment:
    """What is known of some walks, each on its own."""

    similarities: Floats  # (walks, people): the recogniser's, which rank people best
    evidence: Floats  # (walks, people): in deviations above what a stranger would reach
    views: Ints  # estimated

    @classmethod
    def joined(cls, assessments: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(a).values() for a in assessments), strict=True)))

    def take(self, rows: Bools | Ints | list[int]) -> Self:
        return type(self)(self.similarities[rows], self.evidence[rows], self.views[rows])

    def verdict(self) -> tuple[Ints, Floats]:
        """For these walks as one person's: the people, best first, and their scores.

        Nobody scores above someone who ranks before them, so a name needs both to agree.
        """
        people = np.argsort(-self.similarities.mean(0), kind="stable")
        evidence = pooled_evidence(self.evidence, ALIKE_VIEWS[np.ix_(self.views, self.views)])
        return people, np.minimum.accumulate(score_of(evidence[people]))


@dataclass
class Judge:
    """A gallery that is fitted and ready for probes."""

    scorer: PartScorer
    templates: Templates

    @classmethod
    def fit(cls, method: Method, blocks: Blocks, subjects: Names, model: Model | None) -> Self:
        people = np.unique(subjects, return_inverse=True)[1]
        templates = Templates.fit(blocks[str(outline_block(blocks))], people)
        return cls(enroll_by_parts(method, blocks, subjects, model=model), templates)

    def updated(self, blocks: Blocks, subjects: Names) -> Self:
        """Add people, or replace them, from all their walks. Nobody else is fitted again."""
        kept, people = ~np.isin(self.people, subjects), np.unique(subjects, return_inverse=True)[1]
        templates = self.templates.updated(kept, blocks[str(outline_block(blocks))], people)
        return type(self)(self.scorer.updated(blocks, subjects), templates)

    @cached_property
    def cohorts(self) -> list[Cohort]:
        return self.templates.cohorts()

    @property
    def people(self) -> Names:
        return self.scorer.people

    def assess(self, blocks: Blocks) -> Assessment:
        similarities = self.scorer.scores(blocks)
        probes = embed_probes(blocks[str(outline_block(blocks))])
        evidence = np.full(similarities.shape[::-1], -np.inf)
        for cohort in self.cohorts:
            by_template = cohort.evidence(cohort.cosines(probes), similarities)
            np.maximum.at(evidence, cohort.owners, by_template.T)
        return Assessment(similarities, require_finite(evidence.T), probes.views)


JUDGE_TYPES = (Judge, Templates, *FITTED_TYPES)
