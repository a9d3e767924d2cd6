"""Enrolled people stand in for strangers only once the gallery is fitted again without them."""

import numpy as np

from gaitid.arrays import Bools, Names

_FOLDS, _MOST_HELD_OUT = 4, 60


def stranger_folds(subjects: Names) -> list[Bools]:
    """The rows of each group of people that is left out in turn. A large gallery needs only one."""
    names, people = np.unique(subjects, return_inverse=True)
    if len(names) > _MOST_HELD_OUT * _FOLDS:
        return [people % (len(names) // _MOST_HELD_OUT) == 0]
    folds = min(_FOLDS, len(names)) if len(names) > 1 else 0
    return [people % _FOLDS == fold for fold in range(folds)]
