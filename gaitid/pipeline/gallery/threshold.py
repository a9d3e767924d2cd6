"""The score that a walk must reach to get a name, for a wanted rate of false accepts."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist
from typing import Self

import numpy as np

from gaitid.arrays import Bools, Floats, Names
from gaitid.choices import Method
from gaitid.features.blocks import Blocks
from gaitid.pipeline.matcher import Matcher
from gaitid.pipeline.model import TAIL, Model

# From benchmarks/tune_thresholds.py, on CASIA-B people 001-074.
_TABLE = json.loads((Path(__file__).parent / "thresholds.json").read_text())
_PEOPLE_TO_HOLD_OUT, _FOLDS, _MOST_HELD_OUT = 4, 4, 60


def _deviations(share: float) -> float:
    """How many standard deviations above its mean a normal variable lies that share of the time."""
    return NormalDist().inv_cdf(1 - share)


def take(blocks: Blocks, rows: Bools) -> Blocks:
    return {name: block[rows] for name, block in blocks.items()}


def stranger_folds(subjects: Names) -> Iterator[Bools]:
    """The rows of each group of people that is left out in turn. A large gallery needs only one."""
    names, people = np.unique(subjects, return_inverse=True)
    if len(names) > _MOST_HELD_OUT * _FOLDS:
        yield people % (len(names) // _MOST_HELD_OUT) == 0
    elif len(names) > 1:
        yield from (people % _FOLDS == fold for fold in range(min(_FOLDS, len(names))))


def _from_table(people: int, walks: int) -> tuple[float, float]:
    """Past its last column the table is held: strangers' best scores barely change there."""
    at_one_percent, spread = (
        np.interp(
            np.log(walks / people),
            np.log(_TABLE["walks"]),
            [np.interp(np.log(people), np.log(_TABLE["people"]), row) for row in _TABLE[name]],
        )
        for name in ("at_one_percent", "spread")
    )
    return float(at_one_percent), float(spread)


def _from_model(model: Model, people: int) -> tuple[float, float]:
    """A stranger is compared with everyone, so each comparison gets its share of the rate."""
    spread, middle = np.polyfit([_deviations(share) for share in TAIL], model.stranger_scores, 1)
    return float(middle + spread * _deviations(0.01 / people)), float(spread)


@dataclass
class Threshold:
    """Lines of (score at 1% false accepts, its rise per normal deviation). The highest one counts.

    One comes from other people: the built-in table, or the model's. Another comes from treating
    the gallery's own people as strangers, which guards against look-alikes and unusual cameras.
    """

    lines: list[list[float]]

    @classmethod
    def fit(cls, method: Method, blocks: Blocks, subjects: Names, model: Model | None) -> Self:
        people = len(set(subjects))
        lines = [list(_from_model(model, people) if model else _from_table(people, len(subjects)))]
        if people >= _PEOPLE_TO_HOLD_OUT:
            best: Floats = np.concatenate(
                [
                    Matcher.enrol(method, take(blocks, ~out), subjects[~out], model=model)
                    .scores(take(blocks, out))["knn"]
                    .max(1)
                    for out in stranger_folds(subjects)
                ]
            )
            lines.append([float(best.mean() + best.std() * _deviations(0.01)), float(best.std())])
        return cls(lines)

    def at(self, false_accept_rate: float) -> float:
        shift = _deviations(false_accept_rate) - _deviations(0.01)
        return min(max(level + spread * shift for level, spread in self.lines), 0.999)
