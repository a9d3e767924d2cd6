"""A template's peers are the other people in its cohort. It is measured against them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gaitid.arrays import Floats, Ints, as_float32
from gaitid.classifiers.fused.canonical_gallery import ALIKE_VIEWS
from gaitid.classifiers.fused.canonical_views import CanonicalViews, agreement
from gaitid.classifiers.fused.owners import best_per_person, sum_per_person
from gaitid.gallery.mean_walks import squared_lengths


class Lead(NamedTuple):
    """Of a probe's score against each template, over its mean against that template's peers."""

    lead: Floats
    scatter: Floats  # the sum of the peers' squared deviations from that mean


@dataclass
class Peers:
    """Statistics over each template's peers. Templates lie along axis 1."""

    people: Ints  # each template's, numbered from 0

    @cached_property
    def counts(self) -> Floats:
        return (len(self.people) - np.bincount(self.people)[self.people]).astype(np.float32)

    def sums(self, values: Floats) -> Floats:
        own = values  # of each template's person
        if self.people.max() + 1 < len(self.people):
            own = sum_per_person(values.swapaxes(1, -1), self.people)[..., self.people]
            own = own.swapaxes(1, -1)
        return values.sum(1, keepdims=True) - own

    def means(self, values: Floats) -> Floats:
        return self.sums(values) / self.counts.clip(1)

    def best(self, scores: Floats) -> Floats:
        """It is at least 0."""
        by_person = best_per_person(scores, self.people)
        best_two = np.partition(np.pad(by_person, ((0, 0), (0, 2))), -2)[:, -2:]
        second, first = np.split(best_two, 2, axis=1)
        return np.where(by_person[:, self.people] == first, second, first)

    def lead(self, scores: Floats) -> Lead:
        mean = self.means(scores)
        scatter = self.sums(np.square(scores)) - self.counts * np.square(mean)
        return Lead(scores - mean, scatter.clip(0))


@dataclass(repr=False)
class AboutPeers:
    """Templates of one view under one model, each about the centre of its peers.

    So nobody gains by sharing their camera. The model's ordinary walker counts as one more peer.
    """

    model: CanonicalViews
    view: int
    vectors: Floats  # (templates, parts, components)
    peers: Peers
    _projected: dict[int, tuple[Floats, Floats]] = field(default_factory=dict, init=False)

    def _project(self, vectors: Floats, view: int, other_view: int) -> Floats:
        centred = as_float32(vectors)
        centred -= self.model.view_means[view]
        return self.model.project(centred, view, other_view)

    def meeting(self, probe_view: int) -> tuple[Floats, Floats]:
        """Each template less its centre, and that centre, as (parts, templates, dimensions)."""
        if probe_view not in self._projected:
            templates = self._project(self.vectors, self.view, probe_view)
            centres = self.peers.sums(templates) / (self.peers.counts[:, None] + 1)
            self._projected[probe_view] = templates - centres, centres
        return self._projected[probe_view]

    def _cosines(self, probes: Floats, views: Ints) -> Floats:
        views = np.where(ALIKE_VIEWS[self.view, views], self.view, views)
        result = np.empty((self.vectors.shape[1], len(views), len(self.vectors)), np.float32)
        for view in np.unique(views).tolist():
            templates, centres = self.meeting(view)
            walks = self._project(probes[views == view], view, self.view)
            products = walks @ templates.mT - np.einsum("ptd,ptd->pt", centres, templates)[:, None]
            squares = squared_lengths(walks)[..., None] + squared_lengths(centres)[:, None]
            squares = (squares - 2 * walks @ centres.mT).clip(1e-6)
            result[:, views == view] = products / np.sqrt(
                squares * squared_lengths(templates)[:, None]
            )
        return np.moveaxis(result, 0, -1)

    def match(self, probes: Floats, views: Ints) -> tuple[Floats, Floats]:
        """Cosines as (walks, templates, parts), and their vote as (walks, templates).

        Of each probe and its mirror image, the one that agrees more is taken.
        """
        cosines = self._cosines(np.concatenate(probes.swapaxes(0, 1)), np.tile(views, 2))
        plain, mirrored = np.split(agreement(cosines) @ self.model.weights, 2)
        cosines = np.where((plain >= mirrored)[..., None], *np.split(cosines, 2))
        return cosines, np.maximum(plain, mirrored)
