"""Match someone who is seen from all round by their mean over all views.

A walker who turns gives many stretches, each too short and too unsteady to carry a name. Their
mean is steady. Views have no common space to take it in, but the product of two means is the mean
of their walks' products, and the built-in model has those for any two views.
"""

import math

import numpy as np

from gaitid.arrays import Floats, Ints, rows_of
from gaitid.classifiers.fused.canonical_gallery import by_view
from gaitid.classifiers.fused.canonical_views import Embeddings
from gaitid.gallery.filming import filming_mismatch, filming_of
from gaitid.gallery.mean_walks import Templates
from gaitid.models.built_in import built_in_model

# Views that are not alike. A short clip of someone who turns may show only two.
_LEAST_VIEWS, _LEAST_PROBE_VIEWS = 3, 2
_LEAST_PROBE_WALKS = 4
_MOST_PEERS, _MOST_WALKS = 24, 40  # more would hardly move a mean, and memory grows as the square
_NEAR_VIEW_POWER = 2  # two walks count by how well their views agree, to this power
_FAR_VIEW_GAIN = 2 / 3  # the power of `pair_scales` that makes up for their agreeing less
# A walk's product with itself holds its noise, so it counts for little. Means of short stretches
# and of long walks then reach the same cosine.
_OWN_PRODUCT = 0.2
_LEAST_SQUARE, _HIGHEST_COSINE = 0.06, 0.99
_ONE_CAMERA_MISMATCH = 5.5  # the most between means over all views, in squared errors
_CAMERA_CAUTION = 1.2  # the likeness is divided by 1 + this times `_camera_left`


def _is_all_round(views: Ints) -> bool:
    return len(views) >= _LEAST_VIEWS and len(by_view(views)) >= _LEAST_VIEWS


def turns(views: Ints) -> bool:
    """Do a probe's walks show enough views to be matched by their mean?"""
    several = len(views) >= _LEAST_PROBE_WALKS and len(by_view(views)) >= _LEAST_PROBE_VIEWS
    return several or _is_all_round(views)


def all_round_rows(templates: Templates) -> dict[int, Ints]:
    """The templates of each person who is enrolled from all round."""
    by_person = enumerate(rows_of(templates.owners))
    return {person: rows for person, rows in by_person if _is_all_round(templates.views[rows])}


def _thinned(walks: Floats) -> Floats:
    return walks[:: math.ceil(len(walks) / _MOST_WALKS)]


def _products_of_means(vectors: Floats, views: Ints, sets: Ints) -> Floats:
    """As (sets, sets), where `sets` numbers the set that each walk belongs to."""
    model = built_in_model()
    walks = Embeddings(vectors - model.view_means[views], views)
    scales = model.pair_scales[np.ix_(views, views)]
    products = model.cosines(walks, walks) * scales**_FAR_VIEW_GAIN
    weights = scales**-_NEAR_VIEW_POWER
    weights[np.diag_indices(len(views))] *= _OWN_PRODUCT
    members = np.eye(sets.max() + 1, dtype=np.float32)[sets]
    return members.T @ (weights * products) @ members / (members.T @ weights @ members)


def _camera_left(templates: Templates, sets: list[Ints]) -> float:
    """The share of what their camera did to the first set that its peers' centre leaves in it.

    A stranger before that camera has it too. It is 1/n among n people who were filmed alike, and
    all of it where the peers were filmed or cut out in another way.
    """
    if len(sets) == 1:
        return 1.0
    own, *peers = (filming_of(templates.vectors[s], templates.views[s]).mean(1) for s in sets)
    mismatch = filming_mismatch(own, np.mean(peers, 0), len(peers))
    return float(np.clip(mismatch / _ONE_CAMERA_MISMATCH - 1, 1 / len(sets), 1))


def all_round_likeness(
    templates: Templates, enrolled: dict[int, Ints], vectors: Floats, views: Ints, person: int
) -> float:
    """Of some walks' mean to a person's: Fisher's z of their cosine, about the peers' centre.

    `enrolled` is what `all_round_rows` gives.
    """
    from_video = templates.from_video[enrolled[person]].all()
    peers = [
        rows
        for other, rows in enrolled.items()
        if other != person and templates.from_video[rows].all() == from_video
    ][:_MOST_PEERS]
    sets = [_thinned(rows) for rows in (enrolled[person], *peers)]
    vectors, views = _thinned(vectors), _thinned(views)
    rows = np.concatenate(sets)
    products = _products_of_means(
        np.concatenate([vectors, templates.vectors[rows]]),
        np.concatenate([views, templates.views[rows]]),
        np.repeat(np.arange(1 + len(sets)), [len(views), *map(len, sets)]),
    )
    # The two means less the centre, as sums of all the means. That centre lies between the peers'
    # and the model's, which is 0.
    left = _camera_left(templates, sets)
    centred = np.hstack([np.eye(2), np.full((2, len(peers)), (left - 1) / max(len(peers), 1))])
    products = centred @ products @ centred.T
    cosine = products[0, 1] / np.sqrt(np.diag(products).clip(_LEAST_SQUARE).prod())
    return float(np.arctanh(cosine.clip(0, _HIGHEST_COSINE)) / (1 + _CAMERA_CAUTION * left))
