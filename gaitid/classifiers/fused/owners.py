"""Whose each template is. People are numbered from 0, and their templates stand in that order."""

from collections.abc import Callable

import numpy as np

from gaitid.arrays import Bools, Floats, Ints, rows_of


def group_alike(labels: Ints, alike: Callable[[Ints], Bools]) -> Ints:
    """Number each label's walks in groups, about whichever is like the most of the rest.

    `alike` tells that for each two of some rows.
    """
    groups, count = np.empty(len(labels), np.int64), 0
    for rows in rows_of(labels):
        close = alike(rows) | np.eye(len(rows), dtype=bool)
        while close.any():
            members = close[close.sum(1).argmax()].copy()
            groups[rows[members]], count = count, count + 1
            close[members] = close[:, members] = False
    return groups


def _first_templates(owners: Ints) -> Ints:
    return np.flatnonzero(np.diff(owners, prepend=-1))


def best_per_person(values: Floats, owners: Ints) -> Floats:
    """From (..., templates) to (..., people)."""
    return np.maximum.reduceat(values, _first_templates(owners), axis=-1)


def sum_per_person(values: Floats, owners: Ints) -> Floats:
    """From (..., templates) to (..., people)."""
    return np.add.reduceat(values, _first_templates(owners), axis=-1)


def updated_owners(owners: Ints, kept: Bools, added: Ints) -> Ints:
    """The owners of the `kept` people's templates, numbered anew, and then the `added` ones."""
    numbers = np.cumsum(kept) - 1
    return np.concatenate([numbers[owners[kept[owners]]], kept.sum() + added])
