"""Walks in the built-in model: probes as they come, and each person's like walks as a template."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gaitid.arrays import Bools, Floats, Ints
from gaitid.classifiers.fused.canonical_views import VIEWS
from gaitid.classifiers.fused.gallery_projection import group_similar
from gaitid.classifiers.fused.owners import updated_owners
from gaitid.features.information import class_means
from gaitid.features.strips import strip_mirror
from gaitid.models.built_in import built_in_model


class Probes(NamedTuple):
    """Walks in the built-in model."""

    # (2 * walks, parts, components), with the mirror images last: a frontal walk cannot be turned.
    vectors: Floats
    views: Ints  # (walks,), estimated


def _embed(strips: Floats) -> tuple[Floats, Ints]:
    """Vectors that are not centred on any view, and the estimated views."""
    model = built_in_model()
    embedded = model.embed(strips)
    return embedded.vectors + model.view_means[embedded.views], embedded.views


def embed_probes(strips: Floats) -> Probes:
    vectors, views = _embed(np.concatenate([strips, strips[:, strip_mirror()]]))
    return Probes(vectors, views[: len(strips)])


def squared_lengths(vectors: Floats) -> Floats:
    """From (parts, walks, dimensions) to (parts, walks)."""
    return np.einsum("pwd,pwd->pw", vectors, vectors) + 1e-6


def _noise(deviations: Floats, template_of: Ints, views: Ints) -> Floats:
    """Each template's variance from walk to walk, as a geometric mean over the parts."""
    model, counts = built_in_model(), np.bincount(template_of)
    squares = np.empty(deviations.shape[:2], np.float32)
    for view in np.unique(views).tolist():
        rows = views[template_of] == view
        squares[rows] = squared_lengths(model.project(deviations[rows], view, view)).T
    variances = class_means(squares, template_of) * (counts / (counts - 1).clip(1))[:, None]
    return np.where(counts > 1, np.exp(np.log(variances) @ model.weights), 0).astype(np.float32)


@dataclass(repr=False)
class Templates:
    """The means of each person's like walks."""

    owners: Ints
    views: Ints  # estimated
    vectors: Floats  # (templates, parts, components), as float16
    noise: Floats  # how far the walks of each lie from it, squared; 0 if there is only one

    @classmethod
    def fit(cls, strips: Floats, people: Ints) -> Self:
        template_of = group_similar(strips, people)
        vectors, walk_views = _embed(strips)
        means = class_means(vectors.reshape(len(vectors), -1), template_of)
        means = means.reshape(-1, *vectors.shape[1:])
        owners, votes = np.empty(len(means), int), np.zeros((len(means), len(VIEWS)), int)
        owners[template_of] = people
        np.add.at(votes, (template_of, walk_views), 1)
        views = votes.argmax(1)
        noise = _noise(vectors - means[template_of], template_of, views)
        return cls(owners, views, means.astype(np.float16), noise)

    def updated(self, kept: Bools, strips: Floats, people: Ints) -> Self:
        new, rows = self.fit(strips, people), kept[self.owners]
        return type(self)(
            updated_owners(self.owners, kept, new.owners),
            np.concatenate([self.views[rows], new.views]),
            np.concatenate([self.vectors[rows], new.vectors]),
            np.concatenate([self.noise[rows], new.noise]),
        )
