"""The built-in model's similarity, blended with the gallery's own in the gallery's views."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gaitid.arrays import Bools, Floats, Ints
from gaitid.choices import Method
from gaitid.classifiers.fused.body_parts import PEOPLE_TO_SCALE, cut_parts, part_weights
from gaitid.classifiers.fused.canonical_gallery import CanonicalGallery
from gaitid.classifiers.fused.canonical_views import CanonicalViews
from gaitid.classifiers.fused.coarse_parts import BLOCK
from gaitid.classifiers.fused.gallery_projection import GalleryProjection, group_similar
from gaitid.classifiers.preparation import Preparation
from gaitid.features.blocks import BLOCKS, Blocks, take

# Walks that are used more than once may bring `CanonicalViews.describe`'s result, by this name.
DESCRIBED = "described"
_GALLERY_WEIGHT = 15.0  # against the built-in model's 1, where all are enrolled in the probe's view
_VOTE_POWER = 3  # of a part's cosine, in the gallery's own vote
_SAME_VIEW_SHARE = 0.2  # of the built-in model's same-view score, in that vote
# That vote counts by how far it passes the runner-up's, with a margin of this times the share of
# people who are not enrolled in the probe's view. Otherwise those would gain, or lose, by it.
_MARGIN = 0.8


def described(model: CanonicalViews, blocks: Blocks) -> Floats:
    return blocks[DESCRIBED] if DESCRIBED in blocks else model.describe(blocks[BLOCK])


def _strip_parts(model: CanonicalViews, vectors: Floats) -> list[Floats]:
    walks = model.about_views(vectors)
    return list((walks.vectors + model.view_means[walks.views]).swapaxes(0, 1))


@dataclass
class OwnVote:
    """The gallery's own similarity. The strips take part as the built-in model describes them."""

    other_blocks: list[str]
    preparation: Preparation
    projection: GalleryProjection

    @classmethod
    def fit(cls, method: Method, strip_parts: list[Floats], blocks: Blocks, people: Ints) -> Self:
        others = {
            name: block
            for name, block in blocks.items()
            if name not in (BLOCK, DESCRIBED) and not BLOCKS[name].from_network
        }
        others = others if people.max() + 1 >= PEOPLE_TO_SCALE else {}
        preparation = Preparation.fit(method, others, people)
        parts = strip_parts + cut_parts(preparation.apply(others))
        groups = group_similar(blocks[BLOCK], people)
        return cls(list(others), preparation, GalleryProjection.fit(parts, people, groups))

    def _other_parts(self, blocks: Blocks) -> list[Floats]:
        return cut_parts(self.preparation.apply({n: blocks[n] for n in self.other_blocks}))

    def updated(self, kept: Bools, strip_parts: list[Floats], blocks: Blocks, people: Ints) -> Self:
        parts = strip_parts + self._other_parts(blocks)
        return replace(self, projection=self.projection.updated(kept, parts, people))

    def votes(self, sides: list[list[Floats]], blocks: Blocks) -> Floats:
        """As (probes, people). The strips vote as they are or mirrored, whichever agrees more."""
        weights = part_weights([BLOCK, *self.other_blocks], trained=False)
        by_band, of_others = np.split(weights, [len(BLOCKS[BLOCK].weights.alone)])
        of_strips = np.tile(by_band / 2, 2)  # the model takes each band's edges and pairs apart
        strips = GalleryProjection(self.projection.parts[: len(of_strips)])
        votes = np.max([strips.votes(parts, of_strips, _VOTE_POWER) for parts in sides], axis=0)
        if self.other_blocks:
            others = GalleryProjection(self.projection.parts[len(of_strips) :])
            votes += others.votes(self._other_parts(blocks), of_others, _VOTE_POWER)
        return votes


@dataclass
class BuiltInSimilarity:
    """A gallery under the built-in model."""

    canonical: CanonicalGallery
    own: OwnVote

    @classmethod
    def fit(cls, method: Method, model: CanonicalViews, blocks: Blocks, people: Ints) -> Self:
        vectors = described(model, blocks)[:, 0]
        return cls(
            CanonicalGallery.fit(model, model.about_views(vectors), people),
            OwnVote.fit(method, _strip_parts(model, vectors), blocks, people),
        )

    def updated(self, kept: Bools, blocks: Blocks, people: Ints) -> Self:
        model = self.canonical.model
        vectors = described(model, blocks)[:, 0]
        return type(self)(
            self.canonical.updated(kept, model.about_views(vectors), people),
            self.own.updated(kept, _strip_parts(model, vectors), blocks, people),
        )

    def scores(self, blocks: Blocks) -> tuple[Floats, Floats, Ints]:
        """Scores as (probes, people), their weight as (probes, 1), and the estimated views."""
        model = self.canonical.model
        vectors = described(model, blocks)
        probes = model.about_views(vectors[:, 0])
        scores = self.canonical.scores(probes)
        weights = _GALLERY_WEIGHT * self.canonical.company(probes)
        if len(rows := np.flatnonzero(weights.any(1))):
            sides = [_strip_parts(model, side) for side in vectors[rows].swapaxes(0, 1)]
            votes = self.own.votes(sides, take({n: blocks[n] for n in self.own.other_blocks}, rows))
            votes += _SAME_VIEW_SHARE * self.canonical.same_view_scores(probes.take(rows))
            in_view = weights[rows] > 0
            runner_up = np.partition(votes * in_view, -2)[:, [-2]]
            margin = _MARGIN * (1 - in_view.mean(1, keepdims=True))
            scores[rows] += weights[rows] * (votes - (1 + margin) * runner_up)
        total = 1 + weights.max(1, keepdims=True)
        return scores / total, total, probes.views
