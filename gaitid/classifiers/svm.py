"""Support vector machines: one against all (Fathima et al.), one against one (Guo and Nixon)."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.sparse import eye_array
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from gaitid.arrays import Bools, Floats, Ints
from gaitid.classifiers.base import ScoringClassifier, typical_square, validated
from gaitid.preprocessing.checks import InvalidInput, require_array, require_count

# On two people whose walks nearly coincide, libsvm can circle for ever within its rounding error.
_MAX_STEPS = 100_000
_MAX_DEGREE = 20  # libsvm keeps the kernel in single precision
_MARGINS_AT_ONCE = 2**25  # bounds the memory that one batch of probes takes


def _require_grid(grid: Sequence[tuple[float, float]], pair: str) -> None:
    values = require_array("grid", grid, (2,), "(choices, 2)")
    if values.shape[1] != 2 or values.min() <= 0:
        raise InvalidInput(f"grid must hold pairs of {pair}, all above 0")


def _one_against_all(kernel: Floats, labels: Ints, penalty: float) -> tuple[Floats, Floats]:
    """Fit everyone on one kernel, and gather the machines so that scoring is one product."""
    weights, biases = np.zeros((len(labels), labels.max() + 1)), np.zeros(labels.max() + 1)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for person in range(len(biases)):
            machine = SVC(kernel="precomputed", C=penalty, max_iter=10 * _MAX_STEPS).fit(
                kernel, labels == person
            )
            weights[machine.support_, person] = machine.dual_coef_[0]
            biases[person] = machine.intercept_[0]
    return weights, biases


class SVM(ScoringClassifier):
    """One support vector machine per person, with a Gaussian kernel (Fathima et al. 2016).

    A score is the signed margin of that person's machine against all the others.

    Parameters
    ----------
    grid : sequence of (gamma, C)
        Validation on the training walks picks one, `chosen_`. Gamma is relative to the data's
        spread, and a small one is close to a linear kernel. C is the penalty on errors.
    """

    def __init__(
        self, grid: Sequence[tuple[float, float]] = ((0.3, 30.0), (1.0, 10.0), (0.05, 100.0))
    ) -> None:
        self.grid = grid

    def _check_parameters(self) -> None:
        _require_grid(self.grid, "(gamma, C)")

    def _fit(self, X: Floats, labels: Ints) -> None:
        self.walks_, self.spread_ = X, typical_square(X)

        def predict(choice: tuple[float, float], held: Bools) -> Ints:
            kernel = rbf_kernel(X, X[~held], gamma=choice[0] / self.spread_)
            weights, biases = _one_against_all(kernel[~held], labels[~held], choice[1])
            return (kernel[held] @ weights + biases).argmax(1)

        self.chosen_ = validated(self.grid, labels, predict)
        self.weights_, self.biases_ = _one_against_all(self._kernel(X), labels, self.chosen_[1])

    def _kernel(self, X: Floats) -> Floats:
        return rbf_kernel(X, self.walks_, gamma=self.chosen_[0] / self.spread_)

    def _scores(self, X: Floats) -> Floats:
        return self._kernel(X) @ self.weights_ + self.biases_


def _tally(margins: Floats, count: int) -> Floats:
    """From a margin per pair to a score per person, as scikit-learn does a pair at a time."""
    if count == 2:
        return np.column_stack([-margins, margins])
    first, second = (eye_array(count, format="csr")[side] for side in np.triu_indices(count, 1))
    votes = (margins >= 0) @ first + (margins < 0) @ second
    sums = margins @ (first - second)
    return votes + sums / (3 * (np.abs(sums) + 1))


class PairwiseSVM(ScoringClassifier):
    """One support vector machine per pair of people, and a vote (Guo and Nixon 2007).

    The kernel is an inhomogeneous polynomial. A score is a person's votes, plus a fraction from
    the margins that breaks ties.

    Parameters
    ----------
    grid : sequence of (degree, C)
        Validation on the training walks picks one, `chosen_`. C is the penalty on errors.
    """

    def __init__(
        self, grid: Sequence[tuple[int, float]] = ((1, 100.0), (2, 10.0), (3, 1.0))
    ) -> None:
        self.grid = grid

    def _check_parameters(self) -> None:
        _require_grid(self.grid, "(degree, C)")
        for degree, _ in self.grid:
            require_count("degree", degree, 1, _MAX_DEGREE)

    def _fit(self, X: Floats, labels: Ints) -> None:
        self.centre_, self.scale_ = X.mean(0), np.sqrt(typical_square(X))
        scaled = (X - self.centre_) / self.scale_

        def fitted(choice: tuple[int, float], rows: Bools) -> SVC:
            machine = SVC(
                kernel="poly",
                degree=choice[0],
                C=choice[1],
                gamma=1,
                coef0=1,
                max_iter=_MAX_STEPS,
                decision_function_shape="ovo",
            )
            with warnings.catch_warnings():
                # Few walks a person make scikit-learn suspect a regression problem.
                warnings.filterwarnings("ignore", "The number of unique classes")
                warnings.filterwarnings("ignore", category=ConvergenceWarning)
                return machine.fit(scaled[rows], labels[rows])

        with config_context(assume_finite=True, skip_parameter_validation=True):
            self.chosen_ = validated(
                self.grid, labels, lambda c, held: fitted(c, ~held).predict(scaled[held])
            )
        self.machine_ = fitted(self.chosen_, np.ones(len(X), bool))

    def _scores(self, X: Floats) -> Floats:
        scaled = (X - self.centre_) / self.scale_
        people = len(self.classes_)
        batches = np.array_split(scaled, min(len(X), 1 + len(X) * people**2 // _MARGINS_AT_ONCE))
        return np.concatenate(
            [_tally(self.machine_.decision_function(batch), people) for batch in batches]
        )
