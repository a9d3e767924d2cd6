"""Match body parts between any two views, along the directions in which those views agree.

For each part and pair of views, canonical correlation analysis (Hotelling, 1936) gives one
projection for each of the two. The built-in model is of this kind; `canonical_fitting` makes it.
"""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from gaitid.arrays import Bools, Floats, Ints, as_float32, chunks
from gaitid.classifiers.fused.coarse_parts import BLOCK, CUTTINGS
from gaitid.classifiers.fused.quantized import Quantized

VIEWS = np.arange(0, 181, 18)  # degrees. Cleanup mirrors those who walk to the right.
VIEW_COMPONENTS = 16  # of each part, from which the view is estimated
_MIRROR_MARGIN = 10.0  # log odds by which a walker must seem to face right, to be turned
_VIEW_TEMPERATURE = 12.0  # the estimator is overconfident by about this factor
_LEAST_SQUARED_LENGTH = 0.01  # a typical part has 1


def part_votes(cosines: Floats, squared_share: float = 0.5) -> Floats:
    """A part that agrees counts for more than one that does not, which may only be hidden."""
    votes = squared_share * cosines
    votes += 1 - squared_share
    votes *= cosines
    return votes


def agreement(cosines: Floats) -> Floats:
    """A part's vote within one view, where only a near match counts and a coat must not object."""
    return np.square(cosines) * cosines.clip(0)


def unit_length(vectors: Floats) -> Floats:
    """Scale each vector of (parts, walks, dimensions)."""
    squares = np.einsum("pwd,pwd->pw", vectors, vectors)
    return vectors / np.sqrt(squares + _LEAST_SQUARED_LENGTH)[..., None]


@dataclass(repr=False)
class Embeddings:
    """Walks under a `CanonicalViews` model."""

    vectors: Floats  # (walks, parts, components), about the mean of the walk's view
    views: Ints  # each walk's estimated view, as an index into `VIEWS`

    def take(self, rows: Bools | Ints | slice) -> Self:
        return type(self)(self.vectors[rows], self.views[rows])


@dataclass(repr=False)
class Clothing:
    """The ways in which one person's walks of a view differ, over the whole body.

    A coat that shows at the shoulders also changes the hips, so all parts are mended together.
    """

    changes: Floats  # (changes, parts * components)
    estimator: Floats  # (parts * components, changes): how much of each a walk has

    def part_of(self, centred: Floats) -> Floats:
        """What these changes explain of walks about their view's mean."""
        amounts = centred.reshape(len(centred), -1) @ self.estimator
        return (amounts @ self.changes).reshape(centred.shape)


@dataclass(repr=False)
class CanonicalViews:
    """Compares any two walks by one block, whatever their views and whoever else there is."""

    axes: list[Floats]  # each part's principal axes, (features, components)
    view_means: Floats  # (views, parts, components)
    # (views, views, parts, components, dimensions): [a, b] takes a walk of view a to meet view b.
    projections: Quantized
    view_weights: Floats  # a linear estimator of each view, then of its mirror image; bias last
    weights: Floats  # each part's share of the vote
    pair_scales: Floats  # (views, views): factors that make votes between any views comparable
    # (parts, components, traits): a linear estimator of how a walk was filmed and cut out, such as
    # the camera's height and the mask's blur. Each trait is in units of its estimate's error.
    filming_weights: Floats
    clothing: list[Clothing] = field(default_factory=list)  # for each view, from real people
    block: str = BLOCK
    stride: CanonicalViews | None = None  # a second model, for the block of that name
    _unpacked: dict[tuple[int, int], Floats] = field(default_factory=dict, init=False)

    def __repr__(self) -> str:
        return f"<CanonicalViews: {self.name}>"

    @cached_property
    def name(self) -> str:
        """Changes whenever the model is made anew."""
        telling = [self.view_means, self.projections.scales, self.weights, self.pair_scales]
        telling += [self.stride.view_means, self.stride.weights] if self.stride else []
        digest = hashlib.sha256(b"".join(array.tobytes() for array in telling)).hexdigest()
        return f"built-in {digest[:8]}"

    @cached_property
    def _axes(self) -> list[Floats]:
        return [as_float32(axes) for axes in self.axes]

    def reduce(self, parts: list[Floats], mirrored: bool = False) -> Floats:
        """From the parts to (walks, parts, components), of the walks or their mirrors."""
        if mirrored:
            orders = CUTTINGS[self.block].mirror()
            parts = [part.take(order, axis=1) for part, order in zip(parts, orders, strict=True)]
        return np.stack([part @ axes for part, axes in zip(parts, self._axes, strict=True)], axis=1)

    def _view_scores(self, reduced: Floats) -> list[Floats]:
        """Log odds as (walks, views): of facing left, and of facing right."""
        leading = reduced[..., :VIEW_COMPONENTS].reshape(len(reduced), -1)
        return np.split(leading @ self.view_weights[:-1] + self.view_weights[-1], 2, axis=1)

    def faces_right(self, reduced: Floats) -> Bools:
        """Find the walks that cleanup turned the wrong way."""
        left, right = self._view_scores(reduced)
        return right.max(1) > left.max(1) + _MIRROR_MARGIN

    def estimate_views(self, reduced: Floats) -> Ints:
        """Each walk's likeliest view, as an index into `VIEWS`."""
        return self._view_scores(reduced)[0].argmax(1)

    def view_chances(self, walks: Embeddings) -> Floats:
        """As (walks, views). A camera between two of `VIEWS` gives a share to each."""
        leading = (
            walks.vectors[..., :VIEW_COMPONENTS] + self.view_means[walks.views, :, :VIEW_COMPONENTS]
        )
        log_odds = self._view_scores(leading)[0] / _VIEW_TEMPERATURE
        chances = np.exp(log_odds - log_odds.max(1, keepdims=True))
        return chances / chances.sum(1, keepdims=True)

    def bearings(self, walks: Embeddings) -> Floats:
        """Each walk's view to a few degrees, from -90 to 90: front and back are folded together."""
        doubled = self.view_chances(walks) @ np.exp(2j * np.radians(VIEWS))
        return np.angle(doubled, deg=True).astype(np.float32) / 2

    def filming(self, centred: Floats) -> Floats:
        """How walks, taken about their views' means, seem filmed and cut out: (traits, walks)."""
        return np.tensordot(as_float32(centred), self.filming_weights, 2).T

    def describe(self, features: Floats) -> Floats:
        """Each walk and its mirror image, as (walks, 2, parts, components).

        Either is turned if it faces right, so the two differ only near the front and the back.
        This is the costly step.
        """
        vectors = np.empty((len(features), 2, *self.view_means.shape[1:]), np.float16)
        for rows in chunks(np.arange(len(features))):
            parts = CUTTINGS[self.block].parts(features[rows])
            sides = self.reduce(parts), self.reduce(parts, mirrored=True)
            for side, (this, other) in enumerate((sides, sides[::-1])):
                vectors[rows, side] = np.where(self.faces_right(this)[:, None, None], other, this)
        return vectors

    def without_clothing(self, vectors: Floats) -> Floats:
        """Take off what a coat or a bag has added, if real people have shown what that is."""
        vectors = as_float32(vectors)
        if self.clothing:
            walks = self.about_views(vectors)
            for view in np.unique(walks.views):
                rows = walks.views == view
                vectors[rows] -= self.clothing[view].part_of(walks.vectors[rows])
        return vectors

    def about_views(self, vectors: Floats) -> Embeddings:
        """Estimate each walk's view, and take off that view's mean."""
        centred = as_float32(vectors)
        views = self.estimate_views(centred)
        centred -= self.view_means[views]
        return Embeddings(centred, views)

    def embed(self, features: Floats) -> Embeddings:
        """All three steps, for the walks themselves."""
        return self.about_views(self.without_clothing(self.describe(features)[:, 0]))

    def project(self, vectors: Floats, view: int, other_view: int) -> Floats:
        """Walks of `view` where they meet `other_view`, as (parts, walks, dimensions)."""
        if (view, other_view) not in self._unpacked:
            self._unpacked[view, other_view] = self.projections[view, other_view]
        return vectors.swapaxes(0, 1) @ self._unpacked[view, other_view]

    def side_by_side(self, vectors: Floats, view: int) -> Floats:
        """Walks where their own view matches them, as (walks, parts * dimensions)."""
        return self.project(vectors, view, view).swapaxes(0, 1).reshape(len(vectors), -1)

    def units(self, vectors: Floats, view: int, other_view: int) -> Floats:
        """As `project`, with each part of unit length."""
        return unit_length(self.project(vectors, view, other_view))

    def part_cosines(self, first: Embeddings, second: Embeddings) -> Floats:
        """Each part's cosine between two sets of walks, as (parts, first, second)."""
        result = np.empty((len(self.axes), len(first.views), len(second.views)), np.float32)
        for a in np.unique(first.views):
            rows = np.flatnonzero(first.views == a)
            for b in np.unique(second.views):
                columns = np.flatnonzero(second.views == b)
                theirs = self.units(second.vectors[columns], b, a).swapaxes(1, 2)
                result[:, rows[:, None], columns] = self.units(first.vectors[rows], a, b) @ theirs
        return result

    def cosines(self, first: Embeddings, second: Embeddings) -> Floats:
        """The weighted mean of `part_cosines`, as (first, second)."""
        return np.tensordot(self.weights, self.part_cosines(first, second), 1)
