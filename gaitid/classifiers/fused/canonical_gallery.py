"""A gallery under a `CanonicalViews` model: a template for each person and view."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from gaitid.arrays import Bools, Floats, Ints, as_float32, rows_of
from gaitid.classifiers.fused.canonical_views import (
    VIEWS,
    CanonicalViews,
    Embeddings,
    agreement,
    part_votes,
    unit_length,
)
from gaitid.classifiers.fused.owners import best_per_person, sum_per_person, updated_owners
from gaitid.features.information import class_means

_GAPS = np.abs(np.subtract.outer(VIEWS, VIEWS))
# Views that one camera's walks are estimated to have. Front and back have much the same outline.
ALIKE_VIEWS = (_GAPS <= 18) | (_GAPS == 180)
_SAME_BEARING = 7.0  # degrees apart, at which a template counts as half in the probe's view
_OTHER_BEARING = 27.0
_FAR = 0.05  # a nearness that counts as none, so that the gallery's own vote can be skipped
NEAR_VIEW_POWER = 4  # a template counts by how well its view and the probe's agree, to this power
_LEAST_CHANCE = 0.1  # of a view, against the likeliest one's
_COSINES_AT_ONCE = 100_000  # stay in the processor's cache


def by_view(views: Ints) -> list[tuple[int, Ints]]:
    """The commonest view with the rows that are alike to it, then the same among the rest."""
    groups, rows = [], np.arange(len(views))
    while len(rows):
        view = int(np.bincount(views[rows]).argmax())
        alike = ALIKE_VIEWS[view, views[rows]]
        groups.append((view, rows[alike]))
        rows = rows[~alike]
    return groups


def _template_views(views: Ints, people: Ints) -> Ints:
    """Give a person's walks of `ALIKE_VIEWS` the commonest of them."""
    merged = views.copy()
    for rows in rows_of(people):
        for view, alike in by_view(views[rows]):
            merged[rows[alike]] = view
    return merged


def _view_shares(model: CanonicalViews, walks: Embeddings) -> Floats:
    """`view_chances`, without those that are too small to be worth their cost."""
    chances = model.view_chances(walks).astype(np.float32)
    shares = (chances - _LEAST_CHANCE * chances.max(1, keepdims=True)).clip(0)
    return shares / shares.sum(1, keepdims=True)


def _vote(
    rule: Callable[[Floats], Floats], weights: Floats, first: Floats, second: Floats
) -> Floats:
    """From (parts, walks, dimensions) twice to (first, second), a few parts at a time."""
    votes = np.zeros((first.shape[1], second.shape[1]), np.float32)
    step = 1 + _COSINES_AT_ONCE // max(votes.size, 1)
    for start in range(0, len(weights), step):
        parts = slice(start, start + step)
        votes += np.tensordot(weights[parts], rule(first[parts] @ second[parts].mT), 1)
    return votes


@dataclass(repr=False)
class CanonicalGallery:
    """Scores a probe against each person's templates."""

    model: CanonicalViews
    templates: Embeddings
    owners: Ints
    _units: dict[tuple[int, int], Floats] = field(default_factory=dict, init=False)

    @classmethod
    def fit(cls, model: CanonicalViews, walks: Embeddings, people: Ints) -> Self:
        views = _template_views(walks.views, people)
        kinds, template_of_walk = np.unique([people, views], axis=1, return_inverse=True)
        described = walks.vectors + model.view_means[walks.views]
        means = class_means(described.reshape(len(people), -1), template_of_walk.ravel())
        vectors = means.reshape(-1, *walks.vectors.shape[1:]) - model.view_means[kinds[1]]
        return cls(model, Embeddings(vectors.astype(np.float16), kinds[1]), kinds[0])

    def updated(self, kept: Bools, walks: Embeddings, people: Ints) -> Self:
        old, new = self.templates.take(kept[self.owners]), self.fit(self.model, walks, people)
        templates = Embeddings(
            np.concatenate([old.vectors, new.templates.vectors]),
            np.concatenate([old.views, new.templates.views]),
        )
        return type(self)(self.model, templates, updated_owners(self.owners, kept, new.owners))

    @cached_property
    def view_shares(self) -> Floats:
        """As (views, templates): each template is matched in every view that it may have.

        Before a camera between two views, those who fell to one side would draw more probes.
        """
        return _view_shares(self.model, self.templates).T

    def _template_units(self, view: int, probe_view: int) -> Floats:
        if (view, probe_view) not in self._units:
            templates = self.templates.take(self.view_shares[view] > 0)
            self._units[view, probe_view] = unit_length(self._as_of(view, templates, probe_view))
        return self._units[view, probe_view]

    def votes(self, probes: Embeddings) -> Floats:
        """The weighted vote of the parts, as (probes, templates)."""
        votes = np.zeros((len(probes.views), len(self.templates.views)), np.float32)
        # A probe between two views is taken about a mean that lies between theirs.
        beside = _view_shares(self.model, probes) - np.eye(len(VIEWS), dtype="f")[probes.views]
        centred = probes.vectors - np.tensordot(beside, self.model.view_means, 1)
        for a in np.unique(probes.views).tolist():
            rows = probes.views == a
            # By template, since whole rows are quicker to add to than scattered columns.
            vectors, by_template = centred[rows], np.zeros((votes.shape[1], rows.sum()), np.float32)
            for b in np.flatnonzero(self.view_shares.any(1)).tolist():
                units, seen = self.model.units(vectors, a, b), self.view_shares[b] > 0
                weights = self.model.pair_scales[a, b] * self.model.weights
                vote = _vote(part_votes, weights, self._template_units(b, a), units)
                by_template[seen] += self.view_shares[b, seen, None] * vote
            votes[rows] = by_template.T
        return votes

    def scores(self, probes: Embeddings) -> Floats:
        """About 0 for a stranger, and 0.5 for the person, as (probes, people)."""
        weights = self.model.pair_scales[:, self.templates.views] ** -NEAR_VIEW_POWER
        weights /= sum_per_person(weights, self.owners)[:, self.owners]
        return sum_per_person(self.votes(probes) * weights[probes.views], self.owners)

    def _as_of(self, view: int, walks: Embeddings, other_view: int) -> Floats:
        """Walks of about that view, taken to be of just that one, where they meet `other_view`."""
        model = self.model
        shifts = model.project(model.view_means - model.view_means[view], view, other_view)
        projected = model.project(as_float32(walks.vectors), view, other_view)
        projected += shifts.take(walks.views, axis=1)
        return projected

    @cached_property
    def _cameras(self) -> list[tuple[int, Ints, Floats, Floats]]:
        """Each view that is enrolled: its templates' rows, their centre, and them about it."""
        cameras = []
        for view, rows in by_view(self.templates.views):
            templates = self._as_of(view, self.templates.take(rows), view)
            centre = templates.sum(1, keepdims=True) / (len(rows) + 1)  # the model's counts as one
            cameras.append((view, rows, centre, unit_length(templates - centre)))
        return cameras

    def same_view_scores(self, probes: Embeddings) -> Floats:
        """About the centre of those who are enrolled in the probe's view, as (probes, people).

        That takes off what the camera does to everyone. People of other views get 0.
        """
        votes = np.zeros((len(probes.views), len(self.owners)), np.float32)
        for view, columns, centre, templates in self._cameras:
            rows = ALIKE_VIEWS[view, probes.views]
            units = unit_length(self._as_of(view, probes.take(rows), view) - centre)
            votes[np.ix_(rows, columns)] = _vote(agreement, self.model.weights, units, templates)
        return best_per_person(votes, self.owners)

    @cached_property
    def _bearings(self) -> Floats:
        return self.model.bearings(self.templates)

    def bearing_gaps(self, probes: Embeddings) -> Floats:
        """The degrees between the bearings of (probes, templates), from 0 to 90."""
        return np.abs((self.model.bearings(probes)[:, None] - self._bearings + 90) % 180 - 90)

    @cached_property
    def _filming(self) -> Floats:
        return self.model.filming(self.templates.vectors)

    def filming_gaps(self, probes: Embeddings) -> Floats:
        """How unlike the nearest template each probe was filmed, in squared errors."""
        own, theirs = self.model.filming(probes.vectors), self._filming
        return np.square(own).sum(0) + (np.square(theirs).sum(0) - 2 * own.T @ theirs).min(1)

    def company(self, probes: Embeddings) -> Floats:
        """As (probes, people): the share of the others who are enrolled from the probe's bearing.

        It is 0 for a person who is not enrolled in that view, and the same for all who are.
        """
        gaps = -best_per_person(-self.bearing_gaps(probes), self.owners)
        nearness = (1 / (1 + np.square(np.square(gaps / _SAME_BEARING))) - _FAR).clip(0)
        others = nearness.sum(1, keepdims=True) - nearness.max(1, keepdims=True)
        return (gaps < _OTHER_BEARING) * others / max(int(self.owners[-1]), 1)
