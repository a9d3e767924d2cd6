"""Match someone who is seen from all round by their mean over all views.

A walker who turns gives many stretches, each too short and too unsteady to carry a name. Their
mean is steady, and much the same from any camera. People differ less in it than in one view, so
it has a scale of its own.
"""

import numpy as np

from gaitid.arrays import Floats, Ints, rows_of
from gaitid.classifiers.fused.canonical_gallery import by_view
from gaitid.gallery.cohorts import Cohort
from gaitid.gallery.evidence import USUAL_NOISE, Tuning, closeness
from gaitid.gallery.mean_walks import Probes, Templates
from gaitid.models.built_in import built_in_model

CLOSENESS_PER_DECADE = 0.068  # of a stranger's rarity. benchmarks/tune_thresholds.py fits it
_LEAST_VIEWS = 3  # that are not alike
# With fewer peers, nothing tells what all share before this camera, and strangers come closer.
_LEAST_PEERS, _CAUTION = 2, 0.6
_VIEW = 2  # such a mean is compared as a walk from 36 degrees is, which shows front and side
_NEARER = Tuning(front_reach=0.06, side_reach=0.06)


def is_all_round(views: Ints) -> bool:
    return len(views) >= _LEAST_VIEWS and len(by_view(views)) >= _LEAST_VIEWS


def _mean(vectors: Floats, views: Ints) -> Floats:
    """Each walk counts by how it differs from its view's mean, so the mix of views matters less."""
    view_means = built_in_model().view_means
    return (vectors - view_means[views]).mean(0) + view_means[_VIEW]


def all_round_cohort(templates: Templates) -> Cohort | None:
    """The mean template of each person who is enrolled from all round."""
    rows = [own for own in rows_of(templates.owners) if is_all_round(templates.views[own])]
    if not rows:
        return None
    means = [_mean(templates.vectors[own], templates.views[own]) for own in rows]
    owners = templates.owners[[own[0] for own in rows]]
    return Cohort(_VIEW, owners, np.array(means), np.full(len(rows), USUAL_NOISE))


def all_round_closeness(cohort: Cohort, vectors: Floats, views: Ints) -> Floats:
    """Of some walks' mean to each template of the cohort. The mean serves as its own mirror."""
    mean = Probes(np.array([_mean(vectors, views)] * 2), np.array([_VIEW]))
    caution = 1 if cohort.other_people >= _LEAST_PEERS else _CAUTION
    return caution * closeness(cohort.compare(mean), _NEARER)[0]
