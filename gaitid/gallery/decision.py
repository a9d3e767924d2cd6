"""From evidence to a decision: a score that means the same in any gallery, and its threshold.

A score is -log10 of the chance that a stranger resembles that person this much: at 3, one stranger
in a thousand does. A stranger has a try at each of a walk's `rivals`, so the threshold for a
false-accept rate is log10(rivals / rate).
"""

import math
from typing import NamedTuple

import numpy as np

from gaitid.arrays import Floats


class Tails(NamedTuple):
    """The odds against a stranger's reaching x units are x ** power: a log-logistic law."""

    closeness_unit: float = 0.121
    standing_unit: float = 4.28
    power: float = 8.26
    resemblance_unit: float = 0.138
    resemblance_power: float = 5.14


class Pooling(NamedTuple):
    """How several walks of one person add up, so that a stranger's gain nothing."""

    # A mean of many walks has no noise left to keep apart two who share a shadow or a gown. So
    # beyond this, the distortion of its body parts counts as its square.
    mean_walk_distortion: float = 0.05
    correlation: float = 0.7  # of one stranger's evidence in two views


# tune_thresholds.py and tune_pooling.py, in benchmarks, fit these on CASIA-B people 001-074.
TAILS, POOLING, ALL_ROUND_UNIT = Tails(), Pooling(), 0.327
ALL_ROUND_POWER = 6.88  # of its own log-logistic law
# Of a mean walk over its walks. The mean of a crowd is an ordinary walker, whom none of them is.
_MOST_GAIN = 1.6
_MOST_GAIN_FROM_AFAR = 1.15  # in resemblance: from another camera, one person can draw many


def within_view(of_each: Floats, of_mean_walk: Floats, exposures: Floats) -> Floats:
    """From the evidence of one view's walks, (walks, 3, people), and their mean's, to (3, people).

    The mean walk is the steadier, unless the walks are of two kinds, such as coming and going.
    `exposures` are 1 for a person who is enrolled from the walks' camera, and down to 0.
    """
    usual = of_each.mean(0)
    most = np.full(usual.shape, _MOST_GAIN)
    most[-1] = np.interp(exposures, (0, 1), (_MOST_GAIN_FROM_AFAR, _MOST_GAIN))
    return np.maximum(usual, np.minimum(of_mean_walk, most * usual))


def across_views(evidence: Floats, pooling: Pooling = POOLING) -> Floats:
    """From (views, ...) to (...): Stouffer's sum, in which a stranger has one view's spread."""
    views = len(evidence)
    return evidence.sum(0) / math.sqrt(views + views * (views - 1) * pooling.correlation)


def _rarity(odds: Floats | float) -> Floats:
    """-log10 of the chance that goes with these odds against a stranger."""
    return np.log10(1 + odds)


def score_of(
    closeness: Floats, standing_out: Floats, resemblance: Floats, tails: Tails = TAILS
) -> Floats:
    """From 0 up. Any kind of evidence can carry a name, and so can some of the first two."""
    units = closeness.clip(0) / tails.closeness_unit, standing_out.clip(0) / tails.standing_unit
    across = (resemblance / tails.resemblance_unit) ** tails.resemblance_power
    return _rarity(np.hypot(*units) ** tails.power + across)


def with_all_round(score: float, likeness: float) -> float:
    """The odds of a mean over all views add to the others, as those of resemblance do."""
    return math.log10(10**score + (likeness / ALL_ROUND_UNIT) ** ALL_ROUND_POWER)


def threshold(rivals: float, false_accept_rate: float) -> float:
    return math.log10(rivals / false_accept_rate)


def is_match(score: float, level: float) -> bool:
    """The one place where a score becomes a name. Anything that is not a number gets none."""
    return math.isfinite(score) and score >= level
