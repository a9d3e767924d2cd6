"""The classifier behind each `--classifier` name, and the size that it can cope with."""

from typing import Any

from gaitid.arrays import Floats, Ints
from gaitid.errors import GaitError

# People, and walks, in one gallery. Past these, fitting would take hours or tens of gigabytes.
CAPACITY = {
    "lmnn": (2000, 4000),
    "svm": (1500, 6000),
    "svm-ovo": (500, 6000),
    "rvm": (1000, 4000),
    "rvm-em": (150, 800),
}


def require_capacity(name: str, people: int, walks: int) -> None:
    most_people, most_walks = CAPACITY.get(name, (people, walks))
    if people > most_people or walks > most_walks:
        raise GaitError(
            f"{name} copes with {most_people:,} people and {most_walks:,} walks in a gallery, "
            f"and this one has {people:,} and {walks:,}; use --classifier knn"
        )


class FittedClassifier:
    """A classifier by name. Kernel machines get a whitened space unless it is `projected`."""

    def __init__(self, name: str, X: Floats, people: Ints, projected: bool) -> None:
        # scikit-learn takes most of a second to import, which `identify` has no need to pay.
        from gaitid.classifiers.knn import KNN, LMNN
        from gaitid.classifiers.rvm import RVM, ReferenceRVM
        from gaitid.classifiers.svm import SVM, PairwiseSVM
        from gaitid.classifiers.whitening import Whitener

        whiten = name in ("svm", "rvm", "rvm-em") and not projected
        self.whitener = Whitener().fit(X, people) if whiten else None
        classifiers: dict[str, Any] = {
            "knn": KNN(),
            "lmnn": LMNN(),
            # A projection has seen every gallery walk, so none is left to validate on.
            "svm": SVM(((0.3, 30.0),)) if projected else SVM(),
            "svm-ovo": PairwiseSVM(((2, 10.0),)) if projected else PairwiseSVM(),
            "rvm": RVM(),
            "rvm-em": ReferenceRVM(),
        }
        self.classifier = classifiers[name].fit(self._prepared(X), people)

    def _prepared(self, X: Floats) -> Floats:
        return self.whitener.transform(X) if self.whitener else X

    def scores(self, X: Floats) -> Floats:
        return self.classifier.scores(self._prepared(X))
