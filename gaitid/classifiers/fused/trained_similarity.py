"""How alike a walk and an enrolled person are, under a model that the user trained."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gaitid.arrays import Bools, Floats, Ints, chunks
from gaitid.classifiers.fused.contrast import Contrast
from gaitid.classifiers.fused.owners import best_per_person, updated_owners
from gaitid.classifiers.fused.trained_parts import TrainedParts
from gaitid.classifiers.fused.view_pair_templates import ViewPairTemplates
from gaitid.features.blocks import Blocks

_MIRROR_MARGIN = 0.15  # in cosine


@dataclass
class TrainedSimilarity:
    """A weighted vote of the body's parts, to each person's nearest template."""

    model: TrainedParts
    templates: ViewPairTemplates
    owners: Ints  # of the templates
    weights: Floats
    contrast: Contrast | None = None  # None only while it is being fitted

    @classmethod
    def fit(cls, model: TrainedParts, blocks: Blocks, people: Ints) -> Self:
        components = model.components(blocks)
        weights = np.concatenate(list(model.block_weights.values()), dtype=np.float32)
        weights /= weights.sum()
        fitted = cls(model, *ViewPairTemplates.fit(model.pairs, components[:, 0], people), weights)
        trust = 1.0 if model.view_shares is None else float(model.view_shares.max())
        fitted.contrast = Contrast.fit(fitted._mean_votes(components, people), trust)
        return fitted

    def updated(self, kept: Bools, blocks: Blocks, people: Ints) -> Self:
        """The `kept` people and then new ones, about the centre that the first gave."""
        assert self.contrast
        components = self.model.components(blocks)
        templates, owners = self.templates.updated(kept[self.owners], components[:, 0], people)
        fitted = replace(
            self, templates=templates, owners=updated_owners(self.owners, kept, owners)
        )
        fitted.contrast = self.contrast.updated(kept, fitted._mean_votes(components, people))
        return fitted

    def _votes(self, components: Floats) -> Floats:
        """As (walks, people). The mirror image is tried too: cleanup cannot turn a frontal walk."""
        votes = self.templates.votes(np.concatenate(components.swapaxes(0, 1)), self.weights)
        plain, mirrored = np.split(best_per_person(votes, self.owners), 2)
        # To a model all walkers who face the wrong way look alike. One of them in the gallery would
        # draw every probe's mirror image, so that counts only where it is clearly the better.
        turned = mirrored.max(1, keepdims=True) > plain.max(1, keepdims=True) + _MIRROR_MARGIN
        return np.where(turned, mirrored, plain)

    def _mean_votes(self, components: Floats, people: Ints) -> Floats:
        """Of each person's walks. `class_means` would hold every walk's votes, twice."""
        means = np.zeros((people.max() + 1, self.owners[-1] + 1), np.float32)
        shares = 1 / np.bincount(people)[people]
        for rows in chunks(np.arange(len(people))):
            for row, votes in zip(rows, self._votes(components[rows]), strict=True):
                means[people[row]] += shares[row] * votes
        return means

    def scores(self, blocks: Blocks) -> Floats:
        """About -1 to 1, as (probes, people)."""
        assert self.contrast
        return self.contrast.apply(self._votes(self.model.components(blocks)))
