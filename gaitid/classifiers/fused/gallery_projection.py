"""Match body part by body part, in a projection learned from the gallery alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gaitid.arrays import Floats, Ints
from gaitid.features.information import class_means
from gaitid.threads import run_in_threads

_SHRINKAGE = 0.5
_BETWEEN = 0.7  # how far directions that many people share, such as the view, are damped too
_MAX_SCATTER_ROWS = 1000
_NORM_DIRECTIONS = 48
_WALKS_FOR_THREADS = range(100, 2500)  # fewer gain nothing, and more would fill the memory
# Squared distances, as shares of a part's squared length.
_USUAL_NOISE, _MAX_NOISE = 0.010, 0.016
_OTHER_VIEW = 0.12


def group_similar(vectors: Floats, people: Ints) -> Ints:
    """Group each person's walks, so that those as unlike as two views fall apart."""
    groups, count = np.empty(len(people), np.int64), 0
    order = np.argsort(people, kind="stable")
    for rows in np.split(order, np.bincount(people).cumsum()[:-1]):
        own = vectors[rows].astype(np.float32)
        products = own @ own.T
        lengths = np.add.outer(np.diag(products), np.diag(products))
        close = lengths - 2 * products <= _OTHER_VIEW * lengths / 2
        np.fill_diagonal(close, True)
        while close.any():
            members = close[close.sum(1).argmax()].copy()
            groups[rows[members]], count = count, count + 1
            close[members] = close[:, members] = False
    return groups


def _fit_part(walks: Floats, people: Ints, groups: Ints) -> tuple[Floats, Floats, Floats]:
    means = class_means(walks, people)
    centre, energy = means.mean(0), float(np.vdot(walks, walks)) / len(walks) + 1e-12
    within, means = walks - means[people], means - centre
    # Noise is what varies within a group. A change of view is far more, and is whitened away.
    other_views, freedom = groups.max() + 1 - len(means), len(walks) - groups.max() - 1
    jitter = walks - class_means(walks, groups)[groups] if other_views else within
    noise = float(np.vdot(jitter, jitter)) / freedom if freedom else _USUAL_NOISE * energy
    if len(means) > 1:  # where people differ little, their walks must differ less
        noise = min(
            noise, (0.5 if freedom else 0.2) * float(np.vdot(means, means)) / (len(means) - 1)
        )
    noise = max(noise, 1e-5 * energy)

    # With scatter S = R'R, the whitened product is x'y - (Ux)'(Uy): no matrix of features squared.
    scatter = np.vstack([within, _BETWEEN * means])
    scatter = scatter[:: -(-len(scatter) // _MAX_SCATTER_ROWS)]
    variances, axes = np.linalg.eigh(scatter @ scatter.T)
    axes /= np.sqrt(variances.clip(0) + _SHRINKAGE * noise)  # now U = axes' R
    whitened = means - (means @ scatter.T @ axes @ axes.T) @ scatter
    damped = axes[:, -_NORM_DIRECTIONS - other_views :].T @ scatter

    # The mean of a few people is a poor centre, and of one person none at all. So every vector
    # gets one more coordinate, of the size of that doubt: the cosine then becomes a distance.
    prior_variance = 2.5 * min(noise, _MAX_NOISE * energy) / len(means)
    lengths = np.sqrt((whitened * means).sum(1).clip(0) + prior_variance)
    whitened /= lengths[:, None]
    rows = np.vstack([whitened, damped], dtype=np.float32)
    return centre, rows, np.append(prior_variance / lengths, prior_variance).astype(np.float32)


@dataclass
class GalleryProjection:
    """Per part: the cosine to each person's mean, whitened by how the gallery's walks vary."""

    centres: list[Floats]
    rows: list[Floats]  # the whitened means, then the directions that whitening damps most
    offsets: list[Floats]  # each mean's extra coordinate, then the probe's

    @classmethod
    def fit(cls, parts: Sequence[Floats], people: Ints, groups: Ints) -> Self:
        def fit_part(part: Floats) -> tuple[Floats, Floats, Floats]:
            return _fit_part(part.astype(np.float32), people, groups)

        side_by_side = len(people) in _WALKS_FOR_THREADS
        fitted = run_in_threads(fit_part, parts) if side_by_side else map(fit_part, parts)
        return cls(*map(list, zip(*fitted, strict=True)))

    def votes(self, parts: Sequence[Floats], weights: Floats) -> Floats:
        """The weighted sum over the parts. One hidden by a coat abstains: it never objects."""
        votes = np.zeros((len(parts[0]), len(self.offsets[0]) - 1), np.float32)
        for weight, similarity in zip(weights, self.similarities(parts), strict=True):
            votes += weight * np.square(similarity.clip(0, 1))
        return votes

    def similarities(self, parts: Sequence[Floats]) -> Iterator[Floats]:
        """Give an array of (walks, people) for each part."""
        for part, centre, rows, offsets in zip(
            parts, self.centres, self.rows, self.offsets, strict=True
        ):
            centred = part - centre
            products, damped = np.split(centred @ rows.T, [len(offsets) - 1], axis=1)
            squares = np.einsum("ij,ij->i", centred, centred) - np.einsum(
                "ij,ij->i", damped, damped
            )
            yield (products + offsets[:-1]) / np.sqrt(squares.clip(0) + offsets[-1])[:, None]
