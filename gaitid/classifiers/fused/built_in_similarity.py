"""The built-in model's similarity, blended with the gallery's own in the gallery's views."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gaitid.arrays import Bools, Floats, Ints
from gaitid.choices import Method
from gaitid.classifiers.fused.body_parts import beside_outline, cut_parts, part_weights
from gaitid.classifiers.fused.canonical_gallery import CanonicalGallery
from gaitid.classifiers.fused.canonical_views import CanonicalViews, Embeddings, agreement
from gaitid.classifiers.fused.coarse_parts import BLOCK, STRIDE_BLOCK
from gaitid.classifiers.fused.gallery_projection import GalleryProjection, group_similar
from gaitid.classifiers.preparation import Preparation
from gaitid.features.blocks import BLOCKS, Blocks, take

# Walks that are used more than once may bring `CanonicalViews.describe`'s results, by these names.
DESCRIBED = {BLOCK: "described", STRIDE_BLOCK: "described stride"}
_STRIDE_SHARE = 0.4  # of the built-in model's score
_GALLERY_WEIGHT = 15.0  # against the built-in model's 1, where all are enrolled in the probe's view
# The gallery knows only its own cameras and masks. At this gap in filming, half of that is lost.
_OTHER_FILMING = 5.0  # squared errors
_SAME_VIEW_SHARE = 0.2  # of the built-in model's same-view score, in the gallery's own vote
# That vote counts by how far it passes the runner-up's, with a margin of this times the share of
# people who are not enrolled in the probe's view. Otherwise those would gain, or lose, by it.
_MARGIN = 0.8


def described(model: CanonicalViews, blocks: Blocks) -> Floats:
    name = DESCRIBED[model.block]
    return blocks[name] if name in blocks else model.describe(blocks[model.block])


def _embedded(model: CanonicalViews, blocks: Blocks) -> Embeddings:
    return model.about_views(described(model, blocks)[:, 0])


@dataclass
class OwnVote:
    """The gallery's own similarity. The strips take part as the built-in model describes them."""

    other_blocks: list[str]
    preparation: Preparation
    projection: GalleryProjection

    @classmethod
    def fit(cls, method: Method, vectors: Floats, blocks: Blocks, people: Ints) -> Self:
        others = beside_outline(blocks, people)
        preparation = Preparation.fit(method, others, people)
        parts = [*vectors.swapaxes(0, 1), *cut_parts(preparation.apply(others))]
        groups = group_similar(blocks[BLOCK], people)
        return cls(list(others), preparation, GalleryProjection.fit(parts, people, groups))

    def _other_parts(self, blocks: Blocks) -> list[Floats]:
        return cut_parts(self.preparation.apply({n: blocks[n] for n in self.other_blocks}))

    def updated(self, kept: Bools, vectors: Floats, blocks: Blocks, people: Ints) -> Self:
        parts = [*vectors.swapaxes(0, 1), *self._other_parts(blocks)]
        return replace(self, projection=self.projection.updated(kept, parts, people))

    def votes(self, plain: Floats, mirrored: Floats, blocks: Blocks) -> Floats:
        """As (probes, people). The strips vote as they are or mirrored, whichever agrees more."""
        weights = part_weights([BLOCK, *self.other_blocks])
        by_band, of_others = np.split(weights, [len(BLOCKS[BLOCK].weights.alone)])
        of_strips = np.tile(by_band / 2, 2)  # the model takes each band's edges and pairs apart
        strips = GalleryProjection(self.projection.parts[: len(of_strips)])
        votes = strips.votes(list(plain.swapaxes(0, 1)), of_strips, agreement)
        if (rows := (plain != mirrored).any((1, 2))).any():
            turned = strips.votes(list(mirrored[rows].swapaxes(0, 1)), of_strips, agreement)
            votes[rows] = np.maximum(votes[rows], turned)
        if self.other_blocks:
            others = GalleryProjection(self.projection.parts[len(of_strips) :])
            votes += others.votes(self._other_parts(blocks), of_others, agreement)
        return votes


@dataclass
class BuiltInSimilarity:
    """A gallery under the built-in model."""

    canonical: CanonicalGallery
    own: OwnVote
    stride: CanonicalGallery | None  # None if the walks lack that block

    @classmethod
    def fit(cls, method: Method, model: CanonicalViews, blocks: Blocks, people: Ints) -> Self:
        vectors = model.without_clothing(described(model, blocks)[:, 0])
        stride = model.stride if STRIDE_BLOCK in blocks else None
        return cls(
            CanonicalGallery.fit(model, model.about_views(vectors), people),
            OwnVote.fit(method, vectors, blocks, people),
            CanonicalGallery.fit(stride, _embedded(stride, blocks), people) if stride else None,
        )

    def updated(self, kept: Bools, blocks: Blocks, people: Ints) -> Self:
        model = self.canonical.model
        vectors = model.without_clothing(described(model, blocks)[:, 0])
        return type(self)(
            self.canonical.updated(kept, model.about_views(vectors), people),
            self.own.updated(kept, vectors, blocks, people),
            self.stride and self.stride.updated(kept, _embedded(self.stride.model, blocks), people),
        )

    def scores(self, blocks: Blocks) -> tuple[Floats, Floats, Ints]:
        """Scores as (probes, people), their weight as (probes, 1), and the estimated views."""
        model = self.canonical.model
        plain, mirrored = described(model, blocks).swapaxes(0, 1)
        plain = model.without_clothing(plain)
        probes = model.about_views(plain)
        scores = self.canonical.scores(probes)
        if self.stride:
            by_stride = self.stride.scores(_embedded(self.stride.model, blocks))
            scores += _STRIDE_SHARE * (by_stride - scores)
        alike = 1 / (1 + np.square(self.canonical.filming_gaps(probes) / _OTHER_FILMING))
        weights = (1 + (_GALLERY_WEIGHT - 1) * alike[:, None]) * self.canonical.company(probes)
        if len(rows := np.flatnonzero(weights.any(1))):
            others = take({name: blocks[name] for name in self.own.other_blocks}, rows)
            votes = self.own.votes(plain[rows], model.without_clothing(mirrored[rows]), others)
            votes += _SAME_VIEW_SHARE * self.canonical.same_view_scores(probes.take(rows))
            in_view = weights[rows] > 0
            runner_up = np.partition(votes * in_view, -2)[:, [-2]]
            margin = _MARGIN * (1 - in_view.mean(1, keepdims=True))
            scores[rows] += weights[rows] * (votes - (1 + margin) * runner_up)
        total = 1 + weights.max(1, keepdims=True)
        return scores / total, total, probes.views
