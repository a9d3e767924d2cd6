"""The score that a walk must reach to get a name, for a wanted rate of false accepts."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from gaitid.arrays import Floats, Names
from gaitid.choices import Method
from gaitid.classifiers.fused.gallery_projection import group_similar
from gaitid.classifiers.strangers import stranger_folds
from gaitid.features.blocks import Blocks, outline_block, take
from gaitid.features.strips import leg_motion
from gaitid.models.model import Model
from gaitid.models.scorers import enroll_by_parts

# Weights of `gallery_terms` for the best score that 10% and 1% of strangers pass. They are from
# benchmarks/tune_thresholds.py, on CASIA-B people 001-074.
_AT_TEN_PERCENT = (
    0.5836,
    -0.1217,
    0.0119,
    0.0423,
    0.0059,
    -0.0157,
    -0.007,
    0.0363,
    -0.0048,
    0.0172,
)
_AT_ONE_PERCENT = (
    0.6709,
    -0.1263,
    0.0093,
    0.0441,
    0.0063,
    -0.0387,
    0.0026,
    0.0375,
    -0.0031,
    0.0107,
)
# The fit is right on average over sets of views. Sets with opposite views need this much more.
_PER_VIEW_MARGIN, _VIEWS_TERM = 0.025, 7
_PEOPLE_TO_HOLD_OUT = 6
_TAIL_AT_ONE_PERCENT = 2.7  # deviations; a best of many has a longer tail than a normal variable


def _deviations(share: float) -> float:
    """How many standard deviations above its mean a normal variable lies that share of the time."""
    return NormalDist().inv_cdf(1 - share)


def gallery_terms(blocks: Blocks, subjects: Names) -> Floats:
    """What strangers' scores depend on: the gallery's size, its views, and how frontal they are.

    Each is held at the end of the range that was measured.
    """
    strips, (names, people) = (
        blocks[str(outline_block(blocks))],
        np.unique(subjects, return_inverse=True),
    )
    groups = group_similar(strips, people).max() + 1
    size, views, walks = np.log(
        np.minimum([len(names), groups / len(names), len(strips) / groups], [50, 8, 4])
    )
    side = np.clip(np.quantile(leg_motion(strips[:: 1 + len(strips) // 500]), 0.25), 0.2, 1.1)
    of_one_view = [1, size, size**2, walks, walks * size, side, side * size]
    return np.array([*of_one_view, views, views * size, views * walks])


def _from_other_people(blocks: Blocks, subjects: Names, model: Model | None) -> list[float]:
    if model:
        sizes, *levels = model.stranger_scores.T
        lenient, level = (
            np.interp(np.log(len(set(subjects))), np.log(sizes), own) for own in levels
        )
    else:
        terms = gallery_terms(blocks, subjects)
        margin = _PER_VIEW_MARGIN * terms[_VIEWS_TERM]
        lenient, level = np.array([_AT_TEN_PERCENT, _AT_ONE_PERCENT]) @ terms + margin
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
        lines = [_from_other_people(blocks, subjects, model)]
        if len(set(subjects)) >= _PEOPLE_TO_HOLD_OUT:
            best: Floats = np.concatenate(
                [
                    enroll_by_parts(method, take(blocks, ~out), subjects[~out], model=model)
                    .scores(take(blocks, out))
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
