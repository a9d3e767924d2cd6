"""What training on real people adds to the built-in model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gaitid.arrays import Floats, Ints, chunks
from gaitid.classifiers.fused.canonical_views import VIEWS, CanonicalViews
from gaitid.classifiers.fused.coarse_parts import coarse_parts

_PEOPLE_FOR_HALF_THE_MEAN = 2.5
_PEOPLE_FOR_HALF_THE_SCORE = 14.0


def _trust(people: Ints, half: float) -> Floats:
    """From 0 to 1. It starts slowly, so that a stray walk in some view changes little there."""
    odds = np.square(people / half, dtype=np.float32)
    return odds / (1 + odds)


@dataclass
class Adaptation:
    """The training walks' mean in each view, as features, which outlive any built-in model.

    Real cameras put everyone to one side of the simulated people, by an amount that differs from
    view to view. A handful of people is enough to measure it.
    """

    means: list[Floats]  # for each of `coarse_parts`, (views, features)
    people: Ints  # how many were seen in each view

    @classmethod
    def fit(cls, model: CanonicalViews, strips: Floats, people: Ints) -> Self:
        views = model.embed(strips).views
        members = (np.arange(len(VIEWS))[:, None] == views).astype(np.float32)
        members /= members.sum(1, keepdims=True).clip(1)
        sums = [
            [members[:, rows] @ part for part in coarse_parts(strips[rows])]
            for rows in chunks(np.arange(len(strips)), 1000)
        ]
        seen = np.unique([views, people], axis=1)[0]
        means = [np.sum(pieces, axis=0).astype(np.float16) for pieces in zip(*sums, strict=True)]
        return cls(means, np.bincount(seen, minlength=len(VIEWS)))

    def applied_to(self, model: CanonicalViews) -> CanonicalViews:
        """The model, with the centre of each view moved toward the training people's."""
        shifts = model.reduce(self.means) - model.view_means
        trust = _trust(self.people, _PEOPLE_FOR_HALF_THE_MEAN)
        # Part of the shift is common to all views, so to move only a few would set them apart.
        trust *= trust.mean() / trust.max()
        moved = model.view_means + trust[:, None, None] * shifts
        return replace(model, view_means=moved)

    @property
    def view_shares(self) -> Floats:
        """In each view, the share of a score that goes to what was learned from these people."""
        return _trust(self.people, _PEOPLE_FOR_HALF_THE_SCORE)
