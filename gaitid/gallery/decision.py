"""From evidence to a decision: a score that means the same in any gallery, and its threshold.

A score is -log10 of the chance that a stranger resembles that person this much: at 3, one stranger
in a thousand does. A stranger meets everyone who is enrolled, so the threshold for a false-accept
rate is log10(people / rate).
"""

import math

import numpy as np

from gaitid.arrays import Bools, Floats

# benchmarks/tune_thresholds.py fits these four, on CASIA-B people 001-074.
# A stranger's evidence, in deviations, has an exponential tail: where it starts, and how far it
# rises for each factor of ten in rarity.
TAIL_START, DEVIATIONS_PER_DECADE = 0.43, 2.24
# How alike the evidence of two walks of one stranger is.
SAME_VIEW_CORRELATION, OTHER_VIEW_CORRELATION = 0.9, 0.3


def pooled_evidence(
    deviations: Floats,
    same_view: Bools,
    within: float = SAME_VIEW_CORRELATION,
    across: float = OTHER_VIEW_CORRELATION,
) -> Floats:
    """Add up the walks of one person, from (walks, people) to (people,).

    This is Stouffer's sum, scaled so that a stranger's has the spread of a single walk's. One
    view seen twice adds little, since a look-alike looks alike both times.
    """
    correlations = np.where(same_view, within, across)
    np.fill_diagonal(correlations, 1)
    return deviations.sum(0) / math.sqrt(correlations.sum())


def score_of(deviations: Floats) -> Floats:
    return (deviations - TAIL_START) / DEVIATIONS_PER_DECADE


def threshold(people: int, false_accept_rate: float) -> float:
    return math.log10(people / false_accept_rate)


def is_match(score: float, level: float) -> bool:
    """The one place where a score becomes a name. Anything that is not a number gets none."""
    return math.isfinite(score) and score >= level
