"""scikit-learn's checks of an estimator's input, with errors of one line."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gaitid.arrays import Floats, Ints, Names
from gaitid.preprocessing.checks import InvalidInput

_LARGEST = 1e100  # sums of squares of larger values would overflow


class NotFitted(InvalidInput, NotFittedError):
    """An estimator was used before `fit`."""


@contextmanager
def _one_line_errors() -> Iterator[None]:
    """Turn what scikit-learn's checks raise into an `InvalidInput`."""
    try:
        yield
    except NotFittedError as error:
        raise NotFitted(str(error)) from None
    except (ValueError, TypeError) as error:
        lines = str(error).splitlines()
        # The lines between these two print the array.
        hint = f" {lines[-1]}" if lines[-1].startswith("Reshape your data") else ""
        raise InvalidInput(lines[0] + hint) from None


def training_data(estimator: Any, X: Any, y: Any) -> tuple[Floats, Names, Ints]:
    """Check what `fit` got. Give X as float64, the sorted people, and each row's place in those."""
    with _one_line_errors():
        X, y = validate_data(estimator, X, y, dtype=np.float64, order="C")
        if y.dtype.kind in "fO":  # whole numbers and text always name people
            check_classification_targets(y)
        people, labels = np.unique(y, return_inverse=True)
    return _moderate(X), people, labels


def probe_data(estimator: Any, X: Any) -> Floats:
    """Check what a fitted estimator got, and give it as float64."""
    with _one_line_errors():
        check_is_fitted(estimator)
        X = validate_data(estimator, X, dtype=np.float64, order="C", reset=False)
    return _moderate(X)


def _moderate(X: Floats) -> Floats:
    if max(X.max(), -X.min()) > _LARGEST:
        raise InvalidInput(f"X holds values beyond {_LARGEST:g}; scale the features")
    return X
