"""Walks in the built-in model: probes as they come, and each person's like walks as a template."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from gaitid.arrays import Bools, Floats, Ints, as_float32, rows_of
from gaitid.classifiers.fused.built_in_similarity import described
from gaitid.classifiers.fused.canonical_views import VIEWS
from gaitid.classifiers.fused.coarse_parts import BLOCK, STRIDE_BLOCK
from gaitid.classifiers.fused.gallery_projection import group_similar
from gaitid.classifiers.fused.owners import updated_owners
from gaitid.classifiers.fused.pace import PACE_BLOCK, cadence_octaves, usual_octaves
from gaitid.features.blocks import Blocks
from gaitid.features.information import class_means
from gaitid.gallery.filming import by_scene
from gaitid.models.built_in import built_in_model, stride_model

USUAL_NOISE = 0.1  # of a template of CASIA-B
# An outlier lies this many times as far out as its template's other walks, and at least so far.
_OUTLIER_RATIO, _LEAST_OUTLIER = 2.5, 0.2
# Walks are of two kinds if they scatter this much more along one line than along any other.
_TWO_KINDS, _LEAST_OF_A_KIND = 3.0, 2


class Probes(NamedTuple):
    """Walks in the built-in model, not centred on any view."""

    # (walks, 2, parts, components): each with its mirror image, as a frontal walk cannot be turned.
    vectors: Floats
    strides: Floats  # the same, in the model of the block `stride`
    views: Ints  # estimated
    cadences: Floats  # in octaves

    def take(self, rows: Bools | Ints | list[int]) -> Self:
        return type(self)(*(values[rows] for values in self))

    def mean(self, view: int) -> Self:
        """As one walk of that view."""
        vectors, strides = (values.mean(0, keepdims=True) for values in self[:2])
        cadence = usual_octaves(self.cadences, np.zeros(len(self.views), int))
        return type(self)(vectors, strides, np.array([view]), cadence)


def _motion(blocks: Blocks) -> tuple[Floats, Floats]:
    """Described strides, and cadences. Where `--blocks` leaves them out, they tell nobody apart."""
    walks, model = len(blocks[BLOCK]), stride_model()
    alike = np.zeros((walks, 2, *model.view_means.shape[1:]), np.float16)
    return (
        described(model, blocks) if STRIDE_BLOCK in blocks else alike,
        cadence_octaves(blocks) if PACE_BLOCK in blocks else np.full(walks, np.nan, np.float32),
    )


def embed_probes(blocks: Blocks) -> Probes:
    vectors, (strides, cadences) = as_float32(described(built_in_model(), blocks)), _motion(blocks)
    views = built_in_model().estimate_views(vectors[:, 0])
    return Probes(vectors, as_float32(strides), views, cadences)


def squared_lengths(vectors: Floats) -> Floats:
    """From (parts, walks, dimensions) to (parts, walks)."""
    return np.einsum("pwd,pwd->pw", vectors, vectors) + 1e-6


def over_parts(values: Floats) -> Floats:
    """The geometric mean, from (..., parts)."""
    return np.exp(np.log(values.clip(1e-6)) @ built_in_model().weights)


def _means(vectors: Floats, template_of: Ints) -> Floats:
    means = class_means(vectors.reshape(len(vectors), -1), template_of)
    return means.reshape(-1, *vectors.shape[1:])


def _views(walk_views: Ints, template_of: Ints) -> Ints:
    """The commonest view of each template's walks."""
    votes = np.zeros((template_of.max() + 1, len(VIEWS)), int)
    np.add.at(votes, (template_of, walk_views), 1)
    return votes.argmax(1)


def _squares(vectors: Floats, walk_views: Ints, template_of: Ints) -> Floats:
    """How far each walk lies from its template, as (walks, parts). Their mean is a variance."""
    deviations = vectors - _means(vectors, template_of)[template_of]
    views, counts = _views(walk_views, template_of)[template_of], np.bincount(template_of)
    squares = np.empty(deviations.shape[:2], np.float32)
    for view in np.unique(views).tolist():
        projected = built_in_model().project(deviations[views == view], view, view)
        squares[views == view] = squared_lengths(projected).T
    return squares * (counts / (counts - 1).clip(1))[template_of, None]


def _by_direction(vectors: Floats, walk_views: Ints, template_of: Ints) -> Ints:
    """Part a template whose walks are of two kinds, as when someone comes and goes.

    Their mean would be like neither, and would need a reach that takes in strangers.
    """
    halves = 2 * template_of
    for rows in rows_of(template_of):
        if len(rows) >= 2 * _LEAST_OF_A_KIND:
            view = int(np.bincount(walk_views[rows]).argmax())
            walks = built_in_model().side_by_side(vectors[rows], view)
            walks -= walks.mean(0)
            scatters, axes = np.linalg.eigh(walks @ walks.T)
            second = axes[:, -1] > 0
            two_kinds = scatters[-1] > _TWO_KINDS * scatters[-2]
            if two_kinds and min(second.sum(), (~second).sum()) >= _LEAST_OF_A_KIND:
                halves[rows[second]] += 1
    return np.unique(halves, return_inverse=True)[1]


def _without_outliers(vectors: Floats, walk_views: Ints, template_of: Ints) -> Ints:
    """Give a walk that is unlike the rest of its template one of its own.

    It may show a coat, or someone else. A mean of two people looks ordinary, and draws strangers.
    """
    squares = _squares(vectors, walk_views, template_of)
    counts = np.bincount(template_of)[template_of, None]
    scatter = class_means(squares, template_of)[template_of] * (counts - 1)
    own, others = over_parts(squares), over_parts((scatter - squares) / (counts - 2).clip(1))
    apart = (counts[:, 0] > 2) & (own > np.maximum(_OUTLIER_RATIO * others, _LEAST_OUTLIER))
    own_number = np.where(apart, np.arange(len(apart)), -1)
    return np.unique([template_of, own_number], axis=1, return_inverse=True)[1].ravel()


@dataclass(repr=False)
class Templates:
    """The means of each person's like walks."""

    owners: Ints
    views: Ints  # estimated
    vectors: Floats  # (templates, parts, components), as float16
    strides: Floats  # the same, in the model of the block `stride`
    cadences: Floats  # in octaves
    noise: Floats  # how far the walks of each lie from it, squared; 0 if there is only one
    from_video: Bools  # those masks are the segmenter's, and the others came as they are

    @classmethod
    def fit(cls, blocks: Blocks, people: Ints, from_video: Bools | bool = False) -> Self:
        vectors = as_float32(described(built_in_model(), blocks)[:, 0])
        views = built_in_model().estimate_views(vectors)
        kinds, kind_of = np.unique(2 * people + from_video, return_inverse=True)
        template_of = by_scene(vectors, group_similar(blocks[BLOCK], kind_of))
        template_of = _by_direction(vectors, views, template_of)
        template_of = _without_outliers(vectors, views, template_of)
        owners, filmed = np.divmod(kinds[kind_of[np.unique(template_of, return_index=True)[1]]], 2)
        noise = over_parts(class_means(_squares(vectors, views, template_of), template_of))
        strides, cadences = _motion(blocks)
        return cls(
            owners,
            _views(views, template_of),
            _means(vectors, template_of).astype(np.float16),
            _means(as_float32(strides[:, 0]), template_of).astype(np.float16),
            usual_octaves(cadences, template_of),
            np.where(np.bincount(template_of) > 1, noise, 0).astype(np.float32),
            filmed > 0,
        )

    @classmethod
    def of_each(cls, walks: Probes) -> Self:
        """A template of the usual noise for each walk, and all of one person."""
        nobody, noise = np.zeros(len(walks.views), int), np.full(len(walks.views), USUAL_NOISE)
        vectors, strides = walks.vectors[:, 0], walks.strides[:, 0]
        return cls(nobody, walks.views, vectors, strides, walks.cadences, noise, nobody > 0)

    def take(self, rows: Bools | Ints) -> Self:
        return type(self)(*(values[rows] for values in vars(self).values()))

    def updated(self, kept: Bools, new: Self) -> Self:
        """Those of the `kept` people, and then the `new` ones."""
        both = zip(vars(self.take(kept[self.owners])).values(), vars(new).values(), strict=True)
        owners = updated_owners(self.owners, kept, new.owners)
        return replace(type(self)(*map(np.concatenate, both)), owners=owners)
