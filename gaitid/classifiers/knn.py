"""Nearest neighbours, plain and under a learned metric."""

import numpy as np
from scipy.optimize import minimize
from sklearn.metrics.pairwise import euclidean_distances

from gaitid.arrays import Floats, Ints
from gaitid.classifiers.base import ScoringClassifier, typical_square
from gaitid.preprocessing.checks import require_count


class KNN(ScoringClassifier):
    """Nearest neighbours. A score is minus the mean Euclidean distance to a person's nearest walks.

    Votes would leave everyone but the winner at zero, and so give no ranking.

    Parameters
    ----------
    k : int
        How many of each person's walks count. Someone with fewer is judged by all they have.
    """

    def __init__(self, k: int = 1) -> None:
        self.k = k

    def _check_parameters(self) -> None:
        require_count("k", self.k)

    def _fit(self, X: Floats, labels: Ints) -> None:
        self.walks_ = X[np.argsort(labels, kind="stable")]
        self.starts_ = np.cumsum([0, *np.bincount(labels)[:-1]])

    def _scores(self, X: Floats) -> Floats:
        distances = euclidean_distances(X, self.walks_)
        if self.k == 1:
            return -np.minimum.reduceat(distances, self.starts_, axis=1)
        people = np.split(distances, self.starts_[1:], axis=1)
        return -np.column_stack([np.sort(person)[:, : self.k].mean(1) for person in people])


def lmnn_loss(flat: Floats, X: Floats, labels: Ints, targets: Ints) -> tuple[float, Floats]:
    """Weinberger and Saul's loss (2009) and its gradient. A target is (walk, neighbour).

    Target neighbours are pulled in; other people's walks within a unit margin of them are pushed.
    """
    projected = X @ flat.reshape(X.shape[1], -1)
    squares = euclidean_distances(projected, squared=True)
    walks, neighbours = targets.T
    pull = squares[walks, neighbours]
    intrusion = (1 + pull[:, None] - squares[walks]) * (labels[walks, None] != labels)
    active = intrusion > 0
    weights = np.zeros_like(squares)
    present, starts = np.unique(walks, return_index=True)
    weights[present] = -np.add.reduceat(active, starts, dtype=np.float64)
    weights[walks, neighbours] += 1 + active.sum(1)
    weights = weights + weights.T
    gradient = 2 * X.T @ (weights.sum(1)[:, None] * projected - weights @ projected)
    return float(pull.sum() + intrusion[active].sum()), gradient.ravel()


class LMNN(KNN):
    """`KNN` after large-margin metric learning (Weinberger and Saul 2009), as Fathima et al. cite.

    Parameters
    ----------
    k : int
        As in `KNN`.
    neighbours : int
        How many walks of the same person each walk is pulled toward.
    dimensions : int
        The metric is learned on this many principal components.
    steps : int
        Iterations of L-BFGS, at most.
    """

    def __init__(
        self, k: int = 1, neighbours: int = 3, dimensions: int = 100, steps: int = 30
    ) -> None:
        self.k = k
        self.neighbours = neighbours
        self.dimensions = dimensions
        self.steps = steps

    def _check_parameters(self) -> None:
        for name in ("k", "neighbours", "dimensions", "steps"):
            require_count(name, getattr(self, name))

    def _fit(self, X: Floats, labels: Ints) -> None:
        centred = (X - X.mean(0)) / np.sqrt(typical_square(X))
        self.projection_ = np.linalg.svd(centred, full_matrices=False)[2][: self.dimensions].T
        reduced = centred @ self.projection_
        distances = np.where(labels[:, None] == labels, euclidean_distances(reduced), np.inf)
        np.fill_diagonal(distances, np.inf)
        nearest = np.argsort(distances, axis=1)[:, : self.neighbours]
        walks, ranks = np.nonzero(np.isfinite(np.take_along_axis(distances, nearest, 1)))
        if len(walks):
            size = reduced.shape[1]
            targets = np.column_stack([walks, nearest[walks, ranks]])
            found = minimize(
                lmnn_loss,
                np.eye(size).ravel(),
                args=(reduced, labels, targets),
                jac=True,
                method="L-BFGS-B",
                options={"maxiter": self.steps},
            )
            self.projection_ = self.projection_ @ found.x.reshape(size, size)
        super()._fit(X @ self.projection_, labels)

    def _scores(self, X: Floats) -> Floats:
        return super()._scores(X @ self.projection_)
