"""Whose each template is. People are numbered from 0, and their templates stand in that order."""

import numpy as np

from gaitid.arrays import Bools, Floats, Ints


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
