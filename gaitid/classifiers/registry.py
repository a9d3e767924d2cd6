"""The classifier behind each `--classifier` name. To add one, add a record."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from gaitid.arrays import Floats, Ints
from gaitid.errors import GaitError


def from_log_odds(scores: Floats) -> Floats:
    """Each person's probability against all others, scaled so that a walk's sum to one."""
    logs = -np.logaddexp(0, -scores)
    return _summing_to_one(np.exp(logs - logs.max(1, keepdims=True)))


def _summing_to_one(scores: Floats) -> Floats:
    positive = np.maximum(scores, 1e-30)
    return positive / positive.sum(1, keepdims=True)


class Classifier(NamedTuple):
    """How a classifier is made and used."""

    estimator: str  # `module:Class` in this folder; by name, as scikit-learn is slow to import
    # People, and walks, in one gallery. Past these, fitting would take hours or tens of gigabytes.
    capacity: tuple[int, int] | None = None
    whitened: bool = False  # a kernel machine, for which a few walks a person need a small space
    # Its one setting in a space that was fitted on every gallery walk, leaving none to validate on.
    fixed_setting: tuple[float, float] | None = None
    # Its scores can take a threshold. Others push rivals down when the right person is enrolled.
    by_distance: bool = False
    nearest: bool = False  # it only takes the best match, so a scorer's similarity can stand for it
    learns_metric: bool = False  # so it must see painted copies, or it would undo their lesson
    probabilities: Callable[[Floats], Floats] | None = None  # from its scores, (walks, people)
    thread_safe: bool = True  # not if its fit changes the warning filters, which threads share


CLASSIFIERS = {
    "knn": Classifier("knn:KNN", by_distance=True, nearest=True),
    "lmnn": Classifier("knn:LMNN", (2000, 4000), by_distance=True, learns_metric=True),
    "svm": Classifier("svm:SVM", (1500, 6000), whitened=True, fixed_setting=(0.3, 30.0)),
    "svm-ovo": Classifier(
        "svm:PairwiseSVM", (500, 6000), fixed_setting=(2, 10.0), thread_safe=False
    ),
    "rvm": Classifier("rvm:RVM", (1000, 4000), whitened=True, probabilities=from_log_odds),
    "rvm-em": Classifier(
        "rvm:ReferenceRVM",
        (150, 800),
        whitened=True,
        probabilities=_summing_to_one,
        thread_safe=False,
    ),
}


def require_capacity(name: str, people: int, walks: int) -> None:
    most_people, most_walks = CLASSIFIERS[name].capacity or (people, walks)
    if people > most_people or walks > most_walks:
        raise GaitError(
            f"{name} copes with {most_people:,} people and {most_walks:,} walks in a gallery, "
            f"and this one has {people:,} and {walks:,}; use --classifier knn"
        )


class FittedClassifier:
    """A classifier by name, fitted. `projected` vectors come from a space made for this gallery."""

    def __init__(self, name: str, X: Floats, people: Ints, projected: bool) -> None:
        from gaitid.classifiers.whitening import Whitener

        record = CLASSIFIERS[name]
        self.whitener = Whitener().fit(X, people) if record.whitened and not projected else None
        self.classifier: Any = resolve_name(f"{__package__}.{record.estimator}")()
        if projected and record.fixed_setting:
            self.classifier.set_params(grid=[record.fixed_setting])
        self.classifier.fit(self._prepared(X), people)

    def _prepared(self, X: Floats) -> Floats:
        return self.whitener.transform(X) if self.whitener else X

    def scores(self, X: Floats) -> Floats:
        return self.classifier.scores(self._prepared(X))
