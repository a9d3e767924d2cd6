"""What every classifier shares: a real-valued score per person, and validation by walk."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from gaitid.arrays import Bools, Floats, Ints
from gaitid.features.validation import probe_data, training_data
from gaitid.preprocessing.checks import InvalidInput


class ScoringClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose prediction is always its highest score. Subclasses see labels 0, 1, ..."""

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from X, (walks, features), and y, each walk's person."""
        self._check_parameters()
        X, self.classes_, labels = training_data(self, X, y)
        if len(self.classes_) < 2:
            raise InvalidInput("a classifier needs two people or more, and got 1 class")
        self._fit(X, labels)
        return self

    def scores(self, X: Any) -> Floats:
        """Shape (walks, people), in the order of `classes_`. Higher is more alike."""
        return self._scores(probe_data(self, X))

    def decision_function(self, X: Any) -> Floats:
        """`scores`, but with two people the second's lead, as scikit-learn has it."""
        scores = self.scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: Any) -> Any:
        """The person with the highest score, for each walk."""
        best = self.scores(X).argmax(1)
        return self.classes_[best]

    def _check_parameters(self) -> None:
        """Refuse what was given to the constructor, if it makes no sense."""

    def _fit(self, X: Floats, labels: Ints) -> None:
        raise NotImplementedError

    def _scores(self, X: Floats) -> Floats:
        raise NotImplementedError


def validated[Choice](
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
    errors = []
    for choice in choices:
        errors.append(sum((predict(choice, held) != labels[held]).sum() for held in held_out))
        if not errors[-1]:
            break  # no later choice can win
    return choices[int(np.argmin(errors))]


def typical_square(X: Floats) -> float:
    """The mean squared distance from the centre: the scale that kernels are measured in."""
    return float(X.var(0).sum()) or 1.0
