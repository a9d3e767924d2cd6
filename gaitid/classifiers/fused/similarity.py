"""How alike a walk and an enrolled person are: a weighted vote of the body's parts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gaitid.arrays import Floats, Ints, chunks
from gaitid.classifiers.fused.body_parts import cut_parts, part_weights
from gaitid.classifiers.fused.contrast import contrast_matrix
from gaitid.classifiers.fused.gallery_projection import GalleryProjection, group_similar
from gaitid.classifiers.fused.view_pairs import ViewPairs, ViewPairTemplates
from gaitid.features.blocks import BLOCKS, Blocks, outline_block, take

_MIRROR_MARGIN = 0.15  # in cosine


@dataclass
class PartSimilarity:
    """The similarity of `fused`: a weighted vote of body parts, to a person's nearest template."""

    projection: GalleryProjection | ViewPairTemplates
    weights: Floats
    starts: Ints  # each person's first template
    contrast: Floats | None = None  # (people, people); only with a model

    @classmethod
    def fit(cls, blocks: Blocks, people: Ints, pairs: ViewPairs | None) -> Self:
        projection: GalleryProjection | ViewPairTemplates
        if pairs:
            projection, owners = ViewPairTemplates.fit(pairs, cut_parts(blocks), people)
        else:
            outline = outline_block(blocks)
            groups = group_similar(blocks[outline], people) if outline else people
            projection = GalleryProjection.fit(cut_parts(blocks), people, groups)
            owners = np.unique(people)
        starts = np.unique(owners, return_index=True)[1]
        weights = part_weights(list(blocks), pairs is not None)
        fitted = cls(projection, weights, starts)
        if pairs:
            # Averaged as they come: `class_means` would hold every walk's scores, twice.
            similarities = np.zeros((len(starts), len(starts)), np.float32)
            shares = 1 / np.bincount(people)[people]
            for rows in chunks(np.arange(len(people))):
                for row, scores in zip(rows, fitted.scores(take(blocks, rows)), strict=True):
                    similarities[people[row]] += shares[row] * scores
            fitted.contrast = contrast_matrix(similarities)
        return fitted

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
        plain, mirrored = np.split(np.maximum.reduceat(votes, self.starts, axis=1), 2)
        if not self.trained:
            return np.sqrt(np.maximum(plain, mirrored))
        # To a model all walkers who face the wrong way look alike. One of them in the gallery would
        # draw every probe's mirror image, so that counts only where it is clearly the better.
        turned = mirrored.max(1, keepdims=True) > plain.max(1, keepdims=True) + _MIRROR_MARGIN
        best = np.where(turned, mirrored, plain)
        return best if self.contrast is None else best @ self.contrast
