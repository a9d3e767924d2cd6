"""Match body part by body part, in a projection learned from the gallery alone."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gaitid.arrays import Bools, Floats, Ints, as_float32, rows_of
from gaitid.classifiers.fused.owners import group_alike
from gaitid.classifiers.fused.quantized import Quantized
from gaitid.features.information import class_means
from gaitid.threads import run_in_threads

_SHRINKAGE = 0.5
_BETWEEN = 0.7  # how far directions that many people share, such as the view, are damped too
_MAX_SCATTER_ROWS, _LEAST_FOUNDERS = 1000, 30
_NORM_DIRECTIONS = 48
_WALKS_FOR_THREADS = range(100, 2500)  # fewer gain nothing, and more would fill the memory
# Squared distances, as shares of a part's squared length.
_USUAL_NOISE, _MAX_NOISE = 0.010, 0.016
_OTHER_VIEW = 0.12


def group_similar(vectors: Floats, people: Ints) -> Ints:
    """Group each person's walks, so that those as unlike as two views fall apart."""

    def alike(rows: Ints) -> Bools:
        own = as_float32(vectors[rows])
        products = own @ own.T
        lengths = np.add.outer(np.diag(products), np.diag(products))
        return lengths - 2 * products <= _OTHER_VIEW * lengths / 2

    return group_alike(people, alike)


def _noise(walks: Floats, groups: Ints, means: Floats, energy: float) -> float:
    """The squared distance between like walks and their mean. A change of view is far more."""
    freedom = len(walks) - groups.max() - 1
    jitter = walks - class_means(walks, groups)[groups]
    noise = float(np.vdot(jitter, jitter)) / freedom if freedom else _USUAL_NOISE * energy
    if len(means) > 1:  # where people differ little, their walks must differ less
        between = float(np.vdot(means, means)) / (len(means) - 1)
        noise = min(noise, (0.5 if freedom else 0.2) * between)
    return max(noise, 1e-5 * energy)


def _independent_rows(within: Floats, people: Ints) -> Floats:
    """The same scatter from one row fewer a person, since each one's rows sum to zero."""
    _, firsts, counts = np.unique(people, return_index=True, return_counts=True)
    shifts = within[firsts] / (1 + np.sqrt(counts, dtype=np.float32))[:, None]
    others = np.delete(np.arange(len(people)), firsts)
    return within[others] - shifts[people[others]]


def _normalised(whitened: Floats, means: Floats, prior_variance: float) -> tuple[Floats, Floats]:
    """The whitened means at unit length, as columns, and each one's extra coordinate."""
    lengths = np.sqrt((whitened * means).sum(1).clip(0) + prior_variance)
    return (whitened / lengths[:, None]).T, prior_variance / lengths


@dataclass(repr=False)
class WhitenedPart:
    """One body part's cosine to each person's mean, whitened by how the gallery's walks vary.

    Whitening multiplies by W = ridge * inverse(S + ridge), where the scatter S = R'R has a row of R
    for each walk about its person's mean, and one for each mean. W is kept as I - U'U.
    """

    centre: Floats
    means: Quantized  # (features, people): W times each person's mean, at unit length
    damped: Quantized  # (features, directions): the strongest rows of U
    ridge: float
    # The mean of a few people is a poor centre, and of one person none at all. So every vector
    # gets one more coordinate, of the size of that doubt: the cosine then becomes a distance.
    prior_variance: float
    offsets: Floats  # each mean's extra coordinate, times the probe's

    @classmethod
    def fit(cls, walks: Floats, people: Ints, groups: Ints) -> Self:
        means = class_means(walks, people)
        centre, within = means.mean(0), walks - means[people]
        means -= centre
        energy = float(np.vdot(walks, walks)) / len(walks) + 1e-12
        noise = _noise(walks, groups, means, energy)
        ridge = _SHRINKAGE * noise
        prior_variance = 2.5 * min(noise, _MAX_NOISE * energy) / len(means)

        scatter = np.vstack([_independent_rows(within, people), _BETWEEN * means])
        # Even the fewest founders may have too many walks.
        scatter = scatter[:: math.ceil(len(scatter) / (2 * _MAX_SCATTER_ROWS))]
        if len(scatter) > scatter.shape[1]:
            scatter = np.linalg.qr(scatter, mode="r")  # the same S from fewer rows
        variances, axes = np.linalg.eigh(scatter @ scatter.T)
        axes /= np.sqrt(variances.clip(0) + ridge)  # now U = axes' R
        whitened = means - (means @ scatter.T @ axes @ axes.T) @ scatter
        other_views = groups.max() + 1 - len(means)
        damped = axes[:, -_NORM_DIRECTIONS - other_views :].T @ scatter
        units, offsets = _normalised(whitened, means, prior_variance)
        return cls(
            centre, Quantized.of(units), Quantized.of(damped.T), ridge, prior_variance, offsets
        )

    def joined_by(self, walks: Floats, people: Ints) -> Self:
        """Add people. Each one's own rows join R, for their own mean alone."""
        means = class_means(walks, people)
        within = walks - means[people]
        means -= self.centre
        rows, damped = np.vstack([_BETWEEN * means, within]), self.damped[:]
        rows_whitened = rows - rows @ damped @ damped.T
        whitened = np.empty_like(means)
        for person, own in enumerate(rows_of(np.append(np.arange(len(means)), people))):
            # Woodbury's identity gives W R' as a mix of those rows. The first of them is the mean.
            products = rows[own] @ rows_whitened[own].T + self.ridge * np.eye(len(own))
            mix = np.linalg.solve(products, np.eye(len(own))[0]) * self.ridge / _BETWEEN
            whitened[person] = mix @ rows_whitened[own]
        units, offsets = _normalised(whitened, means, self.prior_variance)
        return replace(
            self,
            means=self.means.beside(Quantized.of(units)),
            offsets=np.append(self.offsets, offsets),
        )

    def only(self, people: Bools | Ints) -> Self:
        return replace(self, means=self.means.columns(people), offsets=self.offsets[people])

    def cosines(self, walks: Floats) -> Floats:
        """As (walks, people)."""
        centred = walks - self.centre
        damped = self.damped.after(centred)
        squares = np.einsum("ij,ij->i", centred, centred) - np.einsum("ij,ij->i", damped, damped)
        lengths = np.sqrt(squares.clip(0) + self.prior_variance)
        return (self.means.after(centred) + self.offsets) / lengths[:, None]


def _founders(people: Ints) -> int:
    """How many of the people give the scatter. The rest are added to it one by one."""
    rows = np.cumsum(np.bincount(people) + 1)
    return max(
        int(np.searchsorted(rows, _MAX_SCATTER_ROWS, "right")), min(len(rows), _LEAST_FOUNDERS)
    )


@dataclass
class GalleryProjection:
    """A `WhitenedPart` for each body part."""

    parts: list[WhitenedPart]

    @classmethod
    def fit(cls, parts: Sequence[Floats], people: Ints, groups: Ints) -> Self:
        # In a large gallery, the founders are drawn from all over it.
        place_of_person = np.random.default_rng(0).permutation(people.max() + 1)
        places = place_of_person[people]
        count = _founders(places)
        founding = places < count
        founder_groups = np.unique(groups[founding], return_inverse=True)[1]

        def fit_part(part: Floats) -> WhitenedPart:
            walks = as_float32(part)
            fitted = WhitenedPart.fit(walks[founding], places[founding], founder_groups)
            if not founding.all():
                fitted = fitted.joined_by(walks[~founding], places[~founding] - count)
            return fitted.only(place_of_person)

        side_by_side = len(people) in _WALKS_FOR_THREADS
        return cls(run_in_threads(fit_part, parts) if side_by_side else list(map(fit_part, parts)))

    def updated(self, kept: Bools, parts: Sequence[Floats], people: Ints) -> Self:
        pairs = zip(self.parts, parts, strict=True)
        return type(self)([one.only(kept).joined_by(as_float32(new), people) for one, new in pairs])

    def votes(
        self, parts: Sequence[Floats], weights: Floats, rule: Callable[[Floats], Floats] = np.square
    ) -> Floats:
        """The weighted sum over the parts. One hidden by a coat abstains: it never objects."""
        votes = np.zeros((len(parts[0]), len(self.parts[0].offsets)), np.float32)
        for weight, fitted, part in zip(weights, self.parts, parts, strict=True):
            votes += weight * rule(fitted.cosines(part).clip(0, 1))
        return votes
