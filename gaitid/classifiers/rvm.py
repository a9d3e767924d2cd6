"""Relevance vector machines, one against all on a shared Gaussian kernel."""

import warnings
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from gaitid.arrays import Floats, Ints, compiled
from gaitid.classifiers.base import ScoringClassifier, typical_square
from gaitid.classifiers.registry import from_log_odds
from gaitid.preprocessing.checks import require_count, require_number

# Separable people would drive the weights to infinity; this bounds them near 30.
_MIN_PRECISION = 1e-3
_MIN_GAIN = 1e-2  # of log evidence: below it, learning has converged
_MIN_GAMMA = 1e-6  # below it, the kernel is constant in single precision


@compiled
def _log_posterior(bases: Floats, targets: Floats, precisions: Floats, weights: Floats) -> float:
    odds = weights @ bases
    return (targets * odds - np.logaddexp(0, odds)).sum() - (precisions * weights**2).sum() / 2


@compiled
def _laplace(
    bases: Floats, targets: Floats, precisions: Floats, weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """Newton's method to the posterior's mode. Return it, its covariance and the probabilities."""
    best = _log_posterior(bases, targets, precisions, weights)
    for _ in range(50):
        chances = 1 / (1 + np.exp(-(weights @ bases)))
        slope = bases @ (targets - chances) - precisions * weights
        covariance = np.linalg.inv(
            (bases * (chances * (1 - chances))) @ bases.T + np.diag(precisions)
        )
        step = covariance @ slope
        if step @ slope < 1e-5:
            break
        for _ in range(20):
            reached = _log_posterior(bases, targets, precisions, weights + step)
            if reached > best:
                weights, best = weights + step, reached
                break
            step /= 2
    return weights, covariance, chances


@compiled
def _evidence(precision: float, sparsity: float, quality: float) -> float:
    """A basis's share of the log marginal likelihood. At infinite precision it is left out."""
    return (quality**2 / (precision + sparsity) - np.log1p(sparsity / precision)) / 2


@compiled
def _best_change(
    precisions: Floats, sparsity: Floats, quality: Floats, deletions: Ints
) -> tuple[int, float]:
    """The basis whose change gains most evidence, or -1, and its new precision."""
    best, best_gain, best_precision = -1, _MIN_GAIN, np.inf
    for basis in range(len(precisions) - 1):
        s, q = sparsity[basis], quality[basis]
        # Under the approximation a basis can go in and out for ever; twice is enough.
        if s <= 1e-9 or deletions[basis] >= 2:
            continue
        wanted = max(s * s / (q * q - s), _MIN_PRECISION) if q * q > s else np.inf
        gain = _evidence(wanted, s, q) - _evidence(precisions[basis], s, q)
        if gain > best_gain:
            best, best_gain, best_precision = basis, gain, wanted
    return best, best_precision


@compiled
def _sequential(bases: Floats, squares: Floats, targets: Floats, steps: int) -> Floats:
    """Tipping and Faul (2003): add, re-estimate or delete the basis that gains most, and repeat.

    `bases` has a row per basis, in single precision. The last row is the bias, which stays.
    A basis's sparsity says how much of it the active ones leave unexplained, and its quality how
    well it fits their errors.
    """
    precisions, weights = np.full(len(bases), np.inf), np.zeros(len(bases))
    precisions[-1] = _MIN_PRECISION
    deletions = np.zeros(len(bases), np.int64)
    for step in range(steps + 1):
        active = np.flatnonzero(precisions < np.inf)
        chosen = bases[active].astype(np.float64)
        mode, covariance, chances = _laplace(chosen, targets, precisions[active], weights[active])
        weights[active] = mode
        noise = chances * (1 - chances)
        overlaps = (bases @ (chosen * noise).astype(np.float32).T).astype(np.float64)
        sparsity = squares @ noise.astype(np.float32) - ((overlaps @ covariance) * overlaps).sum(1)
        quality = (bases @ (targets - chances).astype(np.float32)).astype(np.float64)
        for place, basis in enumerate(active):  # as they would be with this basis left out
            sparsity[basis] = 1 / covariance[place, place] - precisions[basis]
            quality[basis] = mode[place] / covariance[place, place]
        best, precision = _best_change(precisions, sparsity, quality, deletions)
        if best < 0 or step == steps:
            break
        precisions[best] = precision
        if precision == np.inf:
            weights[best] = 0
            deletions[best] += 1
    return weights


class RVM(ScoringClassifier):
    """A fast relevance vector machine with probabilities (Tipping and Faul 2003).

    A score is a person's log odds against all the others. With few walks a person, put a
    `Whitener` in front.

    Parameters
    ----------
    gamma : float
        The Gaussian kernel's sharpness, relative to the data's spread.
    steps : int
        How often each person's machine may add, re-estimate or delete a relevance vector.
    """

    def __init__(self, gamma: float = 1.0, steps: int = 100) -> None:
        self.gamma = gamma
        self.steps = steps

    def _check_parameters(self) -> None:
        require_number("gamma", self.gamma, _MIN_GAMMA)
        require_count("steps", self.steps)

    def _fit(self, X: Floats, labels: Ints) -> None:
        self.gamma_ = self.gamma / typical_square(X)
        bases = np.vstack([rbf_kernel(X, gamma=self.gamma_), np.ones(len(X))]).astype(np.float32)
        squares = bases**2
        weights = np.column_stack(
            [
                _sequential(bases, squares, (labels == person).astype(float), self.steps)
                for person in range(len(self.classes_))
            ]
        )
        relevant = weights[:-1].any(1)
        self.relevance_vectors_ = X[relevant]
        self.weights_, self.biases_ = weights[:-1][relevant], weights[-1]

    def _scores(self, X: Floats) -> Floats:
        if not len(self.weights_):
            return np.tile(self.biases_, (len(X), 1))
        return (
            rbf_kernel(X, self.relevance_vectors_, gamma=self.gamma_) @ self.weights_ + self.biases_
        )

    def predict_proba(self, X: Any) -> Floats:
        """Shape (walks, people): each machine's probability, scaled so that a row sums to one."""
        return from_log_odds(self.scores(X))


class ReferenceRVM(ScoringClassifier):
    """sklearn-rvm's expectation-maximisation RVM (Tipping 2001), one machine per person. Slow.

    A score is a person's probability against all the others.

    Parameters
    ----------
    gamma : float
        As in `RVM`.
    steps : int
        Iterations for each person's machine, at most.
    """

    def __init__(self, gamma: float = 1.0, steps: int = 100) -> None:
        self.gamma = gamma
        self.steps = steps

    def _check_parameters(self) -> None:
        require_number("gamma", self.gamma, _MIN_GAMMA)
        require_count("steps", self.steps)

    def _fit(self, X: Floats, labels: Ints) -> None:
        from sklearn_rvm import EMRVC

        self.machines_ = []
        for person in range(len(self.classes_)):
            machine = EMRVC(kernel="rbf", gamma=self.gamma / typical_square(X), max_iter=self.steps)
            try:
                with warnings.catch_warnings(action="ignore"):
                    machine.fit(X, labels == person).predict_proba(X[:1])
            except ValueError, IndexError:  # it pruned every basis: only the prior is left
                machine = None
            self.machines_.append(machine)
        self.priors_ = np.bincount(labels) / len(labels)

    def _scores(self, X: Floats) -> Floats:
        return np.column_stack(
            [
                np.full(len(X), prior) if machine is None else machine.predict_proba(X)[:, 1]
                for machine, prior in zip(self.machines_, self.priors_, strict=True)
            ]
        )
