"""Match someone who is seen from all round by their mean over all views.

A walker who turns gives many stretches, each too short and too unsteady to carry a name. Their
mean is steady, and much the same from any camera. People differ less in it than in one view, so
it has a scale of its own.
"""

import numpy as np

from gaitid.arrays import Floats, Ints, rows_of
from gaitid.gallery.cohorts import USUAL_NOISE, Cohort
from gaitid.gallery.mean_walks import Probes, Templates, by_view

CLOSENESS_PER_DECADE = 0.126  # of a stranger's rarity. benchmarks/tune_thresholds.py fits it
_LEAST_VIEWS = 3  # that are not alike
_VIEW = 1  # such a mean looks most like a walk seen from 18 degrees


def is_all_round(views: Ints) -> bool:
    return len(views) >= _LEAST_VIEWS and len(by_view(views)) >= _LEAST_VIEWS


def all_round_cohort(templates: Templates) -> Cohort | None:
    """The mean template of each person who is enrolled from all round."""
    rows = [own for own in rows_of(templates.owners) if is_all_round(templates.views[own])]
    if not rows:
        return None
    means = [templates.vectors[own].mean(0, dtype=np.float32) for own in rows]
    owners = templates.owners[[own[0] for own in rows]]
    return Cohort(_VIEW, owners, np.array(means), np.full(len(rows), USUAL_NOISE))


def all_round_closeness(cohort: Cohort, vectors: Floats) -> Floats:
    """For each of the cohort. `vectors` are (walks, 2, parts, components), with mirror images."""
    return cohort.closeness(cohort.cosines(Probes(vectors.mean(0), np.array([_VIEW]))))[0]
