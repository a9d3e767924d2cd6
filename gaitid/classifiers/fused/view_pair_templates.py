"""A gallery under a trained `ViewPairs` model."""

from dataclasses import dataclass, field, replace
from itertools import product
from typing import Self

import numpy as np

from gaitid.arrays import Bools, Floats, Ints, as_float32
from gaitid.classifiers.fused.canonical_views import part_votes
from gaitid.classifiers.fused.view_pairs import ViewPairs
from gaitid.features.information import class_means

_PRIOR_VARIANCE = 0.5
_SQUARED_SHARE = 0.23  # of a part's vote
# Between these mean cosines of a gallery, the centre moves from the model's to the gallery's own.
_MEAN_COSINES = (0.2, 0.35)


def _unit(vectors: Floats, prior_variance: float) -> Floats:
    lifted = np.column_stack([vectors, np.full(len(vectors), np.sqrt(prior_variance), np.float32)])
    return lifted / np.linalg.norm(lifted, axis=1, keepdims=True)


def _mean_walks(
    model: ViewPairs, components: Floats, people: Ints
) -> tuple[list[Floats], Ints, Ints]:
    """Each part's mean for each person and estimated view, and then those people and views."""
    reduced, views = model.about_views(components)
    kinds, templates = np.unique(np.column_stack([people, views]), axis=0, return_inverse=True)
    means = [class_means(part, templates) for part in reduced]
    return means, kinds[:, 0], kinds[:, 1]


def _about(means: list[Floats], centres: list[Floats]) -> list[Floats]:
    return [(part - centre).astype(np.float16) for part, centre in zip(means, centres, strict=True)]


@dataclass
class ViewPairTemplates:
    """A gallery under a `ViewPairs` model: a template per person and estimated view.

    Before a camera that the model never saw, everyone lies to one side of its centre, and so looks
    alike. Cosines are then taken about the gallery's own centre, as they are in a gallery too small
    to tell. As in `GalleryProjection`, one more coordinate holds the doubt about that centre.
    """

    model: ViewPairs
    centres: list[Floats]
    templates: list[Floats]
    views: Ints
    prior_variance: float
    _projected: dict[tuple[int, int], tuple[list[Floats], list[Floats]]] = field(
        default_factory=dict, init=False
    )

    @classmethod
    def fit(cls, model: ViewPairs, components: Floats, people: Ints) -> tuple[Self, Ints]:
        """Also give each template's person."""
        means, owners, views = _mean_walks(model, components, people)
        share = float(
            np.interp(cls(model, [], means, views, 0.0)._mean_cosine(), _MEAN_COSINES, [0, 1])
        )
        centres = [share * part.mean(0) for part in means]
        prior_variance = _PRIOR_VARIANCE / float(people.max() + 1)
        return cls(model, centres, _about(means, centres), views, prior_variance), owners

    def updated(self, kept: Bools, components: Floats, people: Ints) -> tuple[Self, Ints]:
        """The `kept` templates and those of new people. Also give each new one's person."""
        means, owners, views = _mean_walks(self.model, components, people)
        pairs = zip(self.templates, _about(means, self.centres), strict=True)
        templates = [np.vstack([old[kept], new]) for old, new in pairs]
        return replace(self, templates=templates, views=np.append(self.views[kept], views)), owners

    def _mean_cosine(self) -> float:
        """The mean cosine between templates of one view, each with itself included."""
        views, counts = np.unique(self.views, return_counts=True)
        view = views[counts.argmax()]
        return float(np.mean([np.square(u.mean(0)).sum() for u in self._pair(view, view)[1]]))

    def _units(self, parts: list[Floats], rows: Bools, projections: list[Floats]) -> list[Floats]:
        pairs = zip(parts, projections, strict=True)
        return [
            _unit(as_float32(part[rows]) @ projection, self.prior_variance)
            for part, projection in pairs
        ]

    def _pair(self, a: int, b: int) -> tuple[list[Floats], list[Floats]]:
        """Each part's projection, and the templates of view `b` in it."""
        if (a, b) not in self._projected:
            projections = [self.model.projection(n, a, b) for n in range(len(self.templates))]
            units = self._units(self.templates, self.views == b, projections)
            self._projected[a, b] = projections, units
        return self._projected[a, b]

    def votes(self, components: Floats, weights: Floats) -> Floats:
        """The weighted sum of the parts' votes, as (walks, templates)."""
        reduced, views = self.model.about_views(components)
        centred = [part - centre for part, centre in zip(reduced, self.centres, strict=True)]
        result = np.empty((len(views), len(self.views)), np.float32)
        for a, b in product(np.unique(views), np.unique(self.views)):
            projections, templates = self._pair(a, b)
            units = self._units(centred, views == a, projections)
            result[np.ix_(views == a, self.views == b)] = sum(
                weight * part_votes(probes @ enrolled.T, _SQUARED_SHARE)
                for weight, probes, enrolled in zip(weights, units, templates, strict=True)
            )
        return result
