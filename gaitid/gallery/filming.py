"""How a walk seems to be filmed and cut out. Distances are in squared errors of that estimate."""

import numpy as np

from gaitid.arrays import Bools, Floats, Ints
from gaitid.classifiers.fused.owners import group_alike
from gaitid.models.built_in import built_in_model

_OTHER_SCENE = 35.0  # in one scene, under 1% of a person's pairs of walks are this far apart


def filming_of(vectors: Floats, views: Ints | int) -> Floats:
    """As (traits, walks), from walks in the built-in model."""
    model = built_in_model()
    return model.filming(vectors) - model.filming(model.view_means)[:, np.atleast_1d(views)]


def filming_gaps(first: Floats, second: Floats) -> Floats:
    """Between each two `filming_of`, as (first, second)."""
    return np.square(first[..., None] - second[:, None]).sum(0)


def filming_mismatch(own: Floats, of_peers: Floats, peers: Floats | int) -> Floats:
    """How unlike the mean of its peers a `filming_of` is."""
    return np.square(own - of_peers).sum(0) * peers / (peers + 1)  # that mean is uncertain too


def by_scene(vectors: Floats, template_of: Ints) -> Ints:
    """Part a template whose walks come from two scenes.

    Their mean would seem filmed unlike either, and so would excuse a stranger who is in one.
    """
    filming = built_in_model().filming(vectors)  # a view's mean would cancel in each gap

    def alike(rows: Ints) -> Bools:
        return filming_gaps(filming[:, rows], filming[:, rows]) <= _OTHER_SCENE

    return group_alike(template_of, alike)
