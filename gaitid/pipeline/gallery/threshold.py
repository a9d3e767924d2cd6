"""The score that a walk must reach to get a name, for a wanted rate of false accepts."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from gaitid.arrays import Bools, Floats, Names
from gaitid.choices import Method
from gaitid.features.blocks import Blocks, take
from gaitid.features.strips import leg_motion
from gaitid.pipeline.matcher import Matcher
from gaitid.pipeline.model import Model

# Weights of `gallery_terms` for the best score that 10% and 1% of strangers pass. They are from
# benchmarks/tune_thresholds.py, on CASIA-B people 001-074.
_AT_TEN_PERCENT = (0.5864, -0.1143, 0.0092, 0.041, 0.0035, -0.0275, -0.0015)
_AT_ONE_PERCENT = (0.6677, -0.1188, 0.0082, 0.0457, 0.0024, -0.0424, 0.0043)
_PEOPLE_TO_HOLD_OUT, _FOLDS, _MOST_HELD_OUT = 6, 4, 60
_TAIL_AT_ONE_PERCENT = 2.7  # deviations; a best of many has a longer tail than a normal variable


def _deviations(share: float) -> float:
    """How many standard deviations above its mean a normal variable lies that share of the time."""
    return NormalDist().inv_cdf(1 - share)


def stranger_folds(subjects: Names) -> Iterator[Bools]:
    """The rows of each group of people that is left out in turn. A large gallery needs only one."""
    names, people = np.unique(subjects, return_inverse=True)
    if len(names) > _MOST_HELD_OUT * _FOLDS:
        yield people % (len(names) // _MOST_HELD_OUT) == 0
    elif len(names) > 1:
        yield from (people % _FOLDS == fold for fold in range(min(_FOLDS, len(names))))


def gallery_terms(blocks: Blocks, people: int) -> Floats:
    """What strangers' scores depend on: the gallery's size, and how nearly frontal its view is.

    Each is held at the end of the range that was measured, which errs toward a high threshold.
    """
    strips = blocks["strips"]
    size, walks = np.log(min(people, 50)), np.log(min(len(strips) / people, 4))
    side = np.clip(np.quantile(leg_motion(strips[:: 1 + len(strips) // 500]), 0.25), 0.2, 1.1)
    return np.array([1, size, size**2, walks, walks * size, side, side * size])


def _from_other_people(blocks: Blocks, people: int, model: Model | None) -> list[float]:
    lenient, level = np.array([_AT_TEN_PERCENT, _AT_ONE_PERCENT]) @ gallery_terms(blocks, people)
    if model:
        sizes, *levels = model.stranger_scores.T
        lenient, level = (np.interp(np.log(people), np.log(sizes), own) for own in levels)
    return [float(level), float(level - lenient) / (_deviations(0.01) - _deviations(0.1))]


@dataclass
class Threshold:
    """Lines of (score at 1% false accepts, its rise per normal deviation). The highest one counts.

    One comes from other people: the built-in rule, or the model's. Another comes from treating
    the gallery's own people as strangers, which guards against look-alikes and unusual cameras.
    """

    lines: list[list[float]]

    @classmethod
    def fit(cls, method: Method, blocks: Blocks, subjects: Names, model: Model | None) -> Self:
        people = len(set(subjects))
        lines = [_from_other_people(blocks, people, model)]
        if people >= _PEOPLE_TO_HOLD_OUT:
            best: Floats = np.concatenate(
                [
                    Matcher.enrol(method, take(blocks, ~out), subjects[~out], model=model)
                    .scores(take(blocks, out))["knn"]
                    .max(1)
                    for out in stranger_folds(subjects)
                ]
            )
            counted = np.quantile(best, 0.99) if len(best) >= 200 else 0
            level = max(best.mean() + best.std() * _TAIL_AT_ONE_PERCENT, counted)
            lines.append([float(level), float(best.std())])
        return cls(lines)

    def at(self, false_accept_rate: float) -> float:
        shift = _deviations(false_accept_rate) - _deviations(0.01)
        return min(max(level + spread * shift for level, spread in self.lines), 0.999)
