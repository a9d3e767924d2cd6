"""What every classifier shares: a real-valued score per person, and validation by walk."""

from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gaitid.arrays import Bools, Floats, Ints

Choice = TypeVar("Choice")


class ScoringClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose prediction is always its highest score. Subclasses see labels 0, 1, ..."""

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("a classifier needs two people or more, and got 1 class")
        self._fit(X, labels)
        return self

    def scores(self, X: Any) -> Floats:
        """Shape (walks, people), in the order of `classes_`. Higher is more alike."""
        check_is_fitted(self)
        return self._scores(validate_data(self, X, dtype=np.float64, order="C", reset=False))

    def decision_function(self, X: Any) -> Floats:
        scores = self.scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: Any) -> Any:
        best = self.scores(X).argmax(1)
        return self.classes_[best]

    def _fit(self, X: Floats, labels: Ints) -> None:
        raise NotImplementedError

    def _scores(self, X: Floats) -> Floats:
        raise NotImplementedError


def validated(
    choices: Sequence[Choice],
    labels: Ints,
    predict: Callable[[Choice, Bools], Ints],
    folds: int = 3,
) -> Choice:
    """Pick the choice that best predicts held-out training walks. The first one wins a tie.

    `predict(choice, held)` fits on the other rows. Everyone keeps a walk to be fitted on.
    """
    counts = np.bincount(labels)
    if len(choices) == 1 or counts.max() == 1:
        return choices[0]
    turn = np.empty(len(labels), np.int64)
    turn[np.argsort(labels, kind="stable")] = np.concatenate([np.arange(n) for n in counts])
    held_out = [
        (turn % folds == n) & (counts[labels] > 1) for n in range(min(folds, int(counts.max())))
    ]
    return max(
        choices, key=lambda c: sum((predict(c, held) == labels[held]).sum() for held in held_out)
    )


def typical_square(X: Floats) -> float:
    """The mean squared distance from the centre: the scale that kernels are measured in."""
    return float(X.var(0).sum()) or 1.0
