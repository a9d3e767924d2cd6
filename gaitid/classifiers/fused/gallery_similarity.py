"""How alike a walk and an enrolled person are, by what the gallery alone teaches."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gaitid.arrays import Bools, Floats, Ints
from gaitid.choices import Method
from gaitid.classifiers.fused.body_parts import (
    beside_outline,
    cut_parts,
    part_weights,
    with_mirror_images,
)
from gaitid.classifiers.fused.gallery_projection import GalleryProjection, group_similar
from gaitid.classifiers.preparation import Preparation
from gaitid.features.blocks import Blocks, outline_block


@dataclass
class GallerySimilarity:
    """A weighted vote of the body's parts, each whitened by how the enrolled walks vary."""

    blocks: list[str]
    preparation: Preparation
    projection: GalleryProjection
    weights: Floats

    @classmethod
    def fit(cls, method: Method, blocks: Blocks, people: Ints) -> Self:
        if outline := outline_block(blocks):
            blocks = {outline: blocks[outline]} | beside_outline(blocks, people)
        preparation = Preparation.fit(method, blocks, people)
        groups = group_similar(blocks[outline], people) if outline else people
        projection = GalleryProjection.fit(cut_parts(preparation.apply(blocks)), people, groups)
        return cls(list(blocks), preparation, projection, part_weights(blocks))

    def prepared(self, blocks: Blocks) -> Blocks:
        return self.preparation.apply({name: blocks[name] for name in self.blocks})

    def updated(self, kept: Bools, blocks: Blocks, people: Ints) -> Self:
        """The `kept` people and then new ones, in the projection that the first gave."""
        parts = cut_parts(self.prepared(blocks))
        return replace(self, projection=self.projection.updated(kept, parts, people))

    def scores(self, blocks: Blocks) -> Floats:
        """From 0 to 1. The mirror image is tried too: cleanup cannot turn a frontal walk."""
        parts = cut_parts(with_mirror_images(self.prepared(blocks)))
        return np.sqrt(np.maximum(*np.split(self.projection.votes(parts, self.weights), 2)))
