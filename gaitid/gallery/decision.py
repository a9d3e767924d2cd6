"""From evidence to a decision: a score that means the same in any gallery, and its threshold.

A score is -log10 of the chance that a stranger resembles that person this much: at 3, one stranger
in a thousand does. A stranger meets everyone who is enrolled, so the threshold for a false-accept
rate is log10(people / rate).
"""

import math
from typing import NamedTuple

import numpy as np

from gaitid.arrays import Bools, Floats


class Tails(NamedTuple):
    """The odds against a stranger's reaching x units are x ** power: a log-logistic law."""

    closeness_unit: float = 0.17
    standing_unit: float = 2.2
    power: float = 6.83


# benchmarks/tune_thresholds.py fits these, on CASIA-B people 001-074.
TAILS = Tails()
# How alike the evidence of two walks of one stranger is.
SAME_VIEW_CORRELATION, OTHER_VIEW_CORRELATION = 0.95, 0.7
ALL_ROUND_UNIT = 0.33


def pooled_evidence(
    evidence: Floats,
    same_view: Bools,
    within: float = SAME_VIEW_CORRELATION,
    across: float = OTHER_VIEW_CORRELATION,
) -> Floats:
    """Add up the walks of one person, from (walks, ...) to (...).

    This is Stouffer's sum, scaled so that a stranger's has the spread of a single walk's. One
    view seen twice adds little, since a look-alike looks alike both times.
    """
    correlations = np.where(same_view, within, across)
    np.fill_diagonal(correlations, 1)
    return evidence.sum(0) / math.sqrt(correlations.sum())


def score_of(closeness: Floats, standing_out: Floats, tails: Tails = TAILS) -> Floats:
    """From 0 up. Either kind of evidence can carry a name, and so can some of each."""
    units = closeness.clip(0) / tails.closeness_unit, standing_out.clip(0) / tails.standing_unit
    return np.log10(1 + np.hypot(*units) ** tails.power)


def all_round_score(likeness: float) -> float:
    return math.log10(1 + (likeness / ALL_ROUND_UNIT) ** TAILS.power)


def either(first: float, second: float) -> float:
    """Join two scores, either of which can carry a name: their odds add up."""
    return math.log10(10.0**first + 10.0**second - 1)


def threshold(people: int, false_accept_rate: float) -> float:
    return math.log10(people / false_accept_rate)


def is_match(score: float, level: float) -> bool:
    """The one place where a score becomes a name. Anything that is not a number gets none."""
    return math.isfinite(score) and score >= level
