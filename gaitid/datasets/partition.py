"""OpenGait's partition files, which say who trains and who is tested."""

import json
from pathlib import Path

from gaitid.datasets.walk import natural_key
from gaitid.errors import GaitError
from gaitid.storage import read_text


def read_partition(path: Path, subjects: set[str]) -> tuple[set[str], set[str]]:
    """Read OpenGait's `{"TRAIN_SET": [...], "TEST_SET": [...]}`. Absent people are ignored."""
    try:
        pairs = json.loads(read_text(path), object_pairs_hook=tuple)
        table = dict(pairs)
        sides = [table["TRAIN_SET"], table["TEST_SET"]]
        plain = all(
            isinstance(side, list) and all(type(n) in (str, int) for n in side) for side in sides
        )
        if not plain or len(table) < len(pairs):
            raise TypeError
    except json.JSONDecodeError as error:
        raise GaitError(f"{path} is not valid JSON: {error}") from None
    except (KeyError, TypeError, ValueError):
        raise GaitError(
            f'{path} must hold one "TRAIN_SET" and one "TEST_SET", each a list of names'
        ) from None
    keys = [{natural_key(str(name).strip()) for name in side} for side in sides]
    training, tested = ({s for s in subjects if natural_key(s) in side} for side in keys)
    if both := training & tested:
        raise GaitError(f"{path} puts {min(both)} in both TRAIN_SET and TEST_SET; keep one")
    return training, tested
