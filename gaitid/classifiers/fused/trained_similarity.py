"""How alike a walk and an enrolled person are, under a model that the user trained."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gaitid.arrays import Bools, Floats, Ints, chunks
from gaitid.classifiers.fused.body_parts import cut_parts, part_weights, with_mirror_images
from gaitid.classifiers.fused.contrast import Contrast
from gaitid.classifiers.fused.owners import best_per_person, updated_owners
from gaitid.classifiers.fused.view_pair_templates import ViewPairTemplates
from gaitid.classifiers.fused.view_pairs import ViewPairs
from gaitid.classifiers.preparation import Preparation
from gaitid.features.blocks import Blocks

# Walks that are used more than once may bring `TrainedParts.components`' result, by this name.
COMPONENTS = "components"
_MIRROR_MARGIN = 0.15  # in cosine


@dataclass
class TrainedParts:
    """What a user's model brings to matching by parts."""

    blocks: list[str]
    preparation: Preparation
    pairs: ViewPairs
    # For each view of the built-in model, the share of the score that is this model's.
    view_shares: Floats | None = None

    def components(self, blocks: Blocks) -> Floats:
        """Of each walk and its mirror image, as (walks, 2, components). This is the costly step."""
        if COMPONENTS in blocks:
            return blocks[COMPONENTS]
        pieces = []
        for rows in chunks(np.arange(len(blocks[self.blocks[0]]))):
            prepared = self.preparation.apply({name: blocks[name][rows] for name in self.blocks})
            both = self.pairs.components(cut_parts(with_mirror_images(prepared)))
            pieces.append(np.stack(np.split(both.astype(np.float16), 2), axis=1))
        return np.concatenate(pieces)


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
        components, weights = model.components(blocks), part_weights(model.blocks, trained=True)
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
