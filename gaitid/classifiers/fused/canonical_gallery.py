"""A gallery under a `CanonicalViews` model: a template for each person and view."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from gaitid.arrays import Bools, Floats, Ints, rows_of
from gaitid.classifiers.fused.canonical_views import VIEWS, CanonicalViews, Embeddings, part_votes
from gaitid.classifiers.fused.owners import best_per_person, updated_owners
from gaitid.features.information import class_means

_GAPS = np.abs(np.subtract.outer(VIEWS, VIEWS))
# Views that one camera's walks are estimated to have. Front and back have much the same outline.
ALIKE_VIEWS = (_GAPS <= 18) | (_GAPS == 180)
_NEARNESS = np.where(_GAPS == 18, 0.1, ALIKE_VIEWS).astype(np.float32)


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


@dataclass(repr=False)
class CanonicalGallery:
    """Scores a probe against each person's best template."""

    model: CanonicalViews
    templates: Embeddings
    owners: Ints
    _units: dict[tuple[int, int], Floats] = field(default_factory=dict, init=False)

    @classmethod
    def fit(cls, model: CanonicalViews, strips: Floats, people: Ints) -> Self:
        walks = model.embed(strips)
        views = _template_views(walks.views, people)
        kinds, template_of_walk = np.unique([people, views], axis=1, return_inverse=True)
        walks.vectors += model.view_means[walks.views]
        means = class_means(walks.vectors.reshape(len(people), -1), template_of_walk.ravel())
        vectors = means.reshape(-1, *walks.vectors.shape[1:]) - model.view_means[kinds[1]]
        return cls(model, Embeddings(vectors.astype(np.float16), kinds[1]), kinds[0])

    def updated(self, kept: Bools, strips: Floats, people: Ints) -> Self:
        old, new = self.templates.take(kept[self.owners]), self.fit(self.model, strips, people)
        templates = Embeddings(
            np.concatenate([old.vectors, new.templates.vectors]),
            np.concatenate([old.views, new.templates.views]),
        )
        return type(self)(self.model, templates, updated_owners(self.owners, kept, new.owners))

    def _template_units(self, view: int, probe_view: int) -> Floats:
        if (view, probe_view) not in self._units:
            vectors = self.templates.vectors[self.templates.views == view].astype(np.float32)
            self._units[view, probe_view] = self.model.units(vectors, view, probe_view)
        return self._units[view, probe_view]

    def votes(self, probes: Embeddings) -> Floats:
        """The weighted vote of the parts, as (probes, templates)."""
        votes = np.zeros((len(probes.views), len(self.templates.views)), np.float32)
        for a in np.unique(probes.views):
            rows = probes.views == a
            for b in np.unique(self.templates.views):
                units = self.model.units(probes.vectors[rows], a, b)
                by_part = part_votes(units @ self._template_units(b, a).mT)
                weights = self.model.pair_scales[a, b] * self.model.weights
                votes[np.ix_(rows, self.templates.views == b)] = np.tensordot(weights, by_part, 1)
        return votes

    def scores(self, probes: Embeddings) -> Floats:
        """About 0 for a stranger, and 0.5 for the person, as (probes, people)."""
        return best_per_person(self.votes(probes), self.owners)

    @cached_property
    def company(self) -> Floats:
        """As (probe's view, people): the share of the others who are enrolled in that view too.

        It is 0 for a person who is not enrolled there, and the same for all who are. An adjacent
        view counts a little.
        """
        enrolled = best_per_person(_NEARNESS[:, self.templates.views], self.owners)
        others = enrolled.sum(1, keepdims=True) - enrolled.max(1, keepdims=True)
        return (enrolled > 0) * others / max(int(self.owners[-1]), 1)
