"""How alike a walk and an enrolled person are: a weighted vote of the body's parts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gaitid.arrays import Bools, Floats, Ints, chunks
from gaitid.classifiers.fused.body_parts import cut_parts, part_weights
from gaitid.classifiers.fused.contrast import Contrast
from gaitid.classifiers.fused.gallery_projection import GalleryProjection, group_similar
from gaitid.classifiers.fused.owners import best_per_person, updated_owners
from gaitid.classifiers.fused.view_pair_templates import ViewPairTemplates
from gaitid.classifiers.fused.view_pairs import ViewPairs
from gaitid.features.blocks import BLOCKS, Blocks, outline_block, take

_MIRROR_MARGIN = 0.15  # in cosine


@dataclass
class PartSimilarity:
    """The similarity of `fused`: a weighted vote of body parts, to a person's nearest template."""

    projection: GalleryProjection | ViewPairTemplates
    weights: Floats
    owners: Ints  # of the templates
    contrast: Contrast | None = None  # only with a model

    @classmethod
    def fit(cls, blocks: Blocks, people: Ints, pairs: ViewPairs | None, trust: float = 1.0) -> Self:
        weights = part_weights(list(blocks), pairs is not None)
        if not pairs:
            outline = outline_block(blocks)
            groups = group_similar(blocks[outline], people) if outline else people
            projection = GalleryProjection.fit(cut_parts(blocks), people, groups)
            return cls(projection, weights, np.unique(people))
        templates, owners = ViewPairTemplates.fit(pairs, cut_parts(blocks), people)
        fitted = cls(templates, weights, owners)
        fitted.contrast = Contrast.fit(fitted._mean_scores(blocks, people), trust)
        return fitted

    def updated(self, kept: Bools, blocks: Blocks, people: Ints) -> Self:
        """The `kept` people and then new ones, in the projection that the first gave."""
        if isinstance(self.projection, GalleryProjection):
            projection = self.projection.updated(kept, cut_parts(blocks), people)
            return type(self)(projection, self.weights, np.arange(kept.sum() + people.max() + 1))
        assert self.contrast
        templates, owners = self.projection.updated(kept[self.owners], cut_parts(blocks), people)
        fitted = type(self)(templates, self.weights, updated_owners(self.owners, kept, owners))
        fitted.contrast = self.contrast.updated(kept, fitted._mean_scores(blocks, people))
        return fitted

    def _mean_scores(self, blocks: Blocks, people: Ints) -> Floats:
        """Of each person's walks. `class_means` would hold every walk's scores, twice."""
        means = np.zeros((people.max() + 1, self.owners[-1] + 1), np.float32)
        shares = 1 / np.bincount(people)[people]
        for rows in chunks(np.arange(len(people))):
            for row, scores in zip(rows, self.scores(take(blocks, rows)), strict=True):
                means[people[row]] += shares[row] * scores
        return means

    @property
    def trained(self) -> bool:
        return isinstance(self.projection, ViewPairTemplates)

    def scores(self, blocks: Blocks) -> Floats:
        """About -1 to 1. The mirror image is tried too: cleanup cannot turn a frontal walk."""
        both = {}
        for name, block in blocks.items():
            both[name] = np.empty((2 * len(block), block.shape[1]), np.float32)
            plain, mirrored = np.split(both[name], 2)
            plain[:] = block
            mirror = BLOCKS[name].mirror
            order = mirror() if mirror else np.arange(block.shape[1])
            plain.take(order, axis=1, out=mirrored, mode="clip")
        votes = self.projection.votes(cut_parts(both), self.weights)
        plain, mirrored = np.split(best_per_person(votes, self.owners), 2)
        if not self.trained:
            return np.sqrt(np.maximum(plain, mirrored))
        # To a model all walkers who face the wrong way look alike. One of them in the gallery would
        # draw every probe's mirror image, so that counts only where it is clearly the better.
        turned = mirrored.max(1, keepdims=True) > plain.max(1, keepdims=True) + _MIRROR_MARGIN
        best = np.where(turned, mirrored, plain)
        return self.contrast.apply(best) if self.contrast else best
