import numpy as np
import pytest
from helpers import frames_of
from sklearn.cross_decomposition import CCA

from gaitid import clean_walk
from gaitid.classifiers.fused.canonical_fitting import canonical_pair
from gaitid.classifiers.fused.canonical_gallery import CanonicalGallery
from gaitid.classifiers.fused.canonical_views import VIEWS
from gaitid.classifiers.fused.coarse_parts import coarse_parts
from gaitid.classifiers.fused.quantized import Quantized
from gaitid.features.edges import Edges
from gaitid.features.strips import strip_features, strip_mirror, strip_names
from gaitid.models.built_in import built_in_model


def strips_of(*walks):
    return np.array([strip_features(Edges(clean_walk(frames_of(*one)).frames)) for one in walks])


def test_canonical_correlations_are_scikit_learns():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(400, 2)) * [2, 0.5]
    x, y = (shared @ rng.normal(size=(2, 5)) + rng.normal(size=(400, 5)) for _ in "xy")
    joint = np.cov(x.T, y.T)
    first, second, correlations = canonical_pair(joint[:5, :5], joint[5:, 5:], joint[:5, 5:], 2)
    theirs = CCA(2, tol=1e-12).fit_transform(x, y)
    for a, b in (theirs, (x @ first, y @ second)):
        assert np.allclose(np.diag(np.corrcoef(a.T, b.T), 2), correlations, atol=1e-4)


def test_each_quantized_column_keeps_its_own_precision():
    matrices = np.random.default_rng(0).normal(size=(3, 50, 4)) * [1e-4, 1, 1e3, 0]
    errors = np.abs(Quantized.of(matrices)[:] - matrices).max(1)
    assert (errors <= np.abs(matrices).max(1) / 253).all()


def test_a_feature_reaches_only_the_parts_of_its_band_and_kind():
    for name, expected in (
        ("band00.edge_045_all_apart_b11", [0, 1]),
        ("band15.pair_090_270_down_2", [32, 33]),
    ):
        strips = 10.0 * (np.array(strip_names()) == name)[None]
        lengths = np.linalg.norm(
            [np.linalg.norm(part, axis=1) for part in coarse_parts(strips)], axis=1
        )
        assert np.flatnonzero(lengths).tolist() == expected
        assert np.allclose(lengths[expected], 1, atol=1e-3)


@pytest.mark.parametrize("view", [36, 90, 144])
def test_the_view_is_estimated_whichever_way_the_walker_faces(view):
    strips, model = strips_of((1, 0, view)), built_in_model()
    plain, mirrored = model.embed(strips), model.embed(strips[:, strip_mirror()])
    assert abs(18 * plain.views[0] - view) <= 18
    assert np.allclose(plain.vectors, mirrored.vectors, atol=1e-3)


def test_a_gallery_scores_by_each_persons_templates_and_most_by_the_nearest_view():
    model = built_in_model()
    enrolled, probes = strips_of((1, 0, 18), (1, 0, 90), (2, 0, 126)), strips_of((1, 1), (2, 1, 54))
    enrolled, probes = model.embed(enrolled), model.embed(probes)
    gallery = CanonicalGallery.fit(model, enrolled, np.array([0, 0, 1]))
    votes = np.zeros((2, 3))
    probe_shares = CanonicalGallery(model, probes, np.arange(2)).view_shares
    means = np.einsum("vw,vpc->wpc", probe_shares, model.view_means)
    between = probes.vectors + model.view_means[probes.views] - means
    for probe, walk, b, part in np.ndindex(2, 3, len(VIEWS), len(model.weights)):
        a, uncentred = probes.views[probe], enrolled.vectors + model.view_means[enrolled.views]
        x = between[probe, part] @ model.projections[a, b, part]
        y = (uncentred[walk, part] - model.view_means[b, part]) @ model.projections[b, a, part]
        cosine = x @ y / np.sqrt((x @ x + 0.01) * (y @ y + 0.01))
        weight = gallery.view_shares[b, walk] * model.pair_scales[a, b] * model.weights[part]
        votes[probe, walk] += weight * (cosine + cosine**2) / 2
    nearness = model.pair_scales[np.ix_(probes.views, enrolled.views[:2])] ** -4
    expected = np.column_stack([np.average(votes[:, :2], 1, nearness), votes[:, 2]])
    assert np.allclose(gallery.scores(probes), expected, atol=1e-4)


def test_a_mirror_image_is_described_as_if_it_had_been_measured():
    strips, model = np.random.default_rng(0).random((3, len(strip_names()))), built_in_model()
    literally = model.reduce(coarse_parts(strips[:, strip_mirror()]))
    assert np.allclose(model.reduce(coarse_parts(strips), mirrored=True), literally, atol=1e-5)


def test_a_score_does_not_jump_where_a_templates_likeliest_view_changes():
    model = built_in_model()
    ends = model.describe(strips_of((1, 0, 36), (1, 0, 54)))[:, 0].astype(np.float32)
    shares = np.linspace(0, 1, 101, dtype=np.float32)[:, None, None]
    between = model.about_views((1 - shares) * ends[0] + shares * ends[1])
    assert len(set(between.views)) > 1
    gallery = CanonicalGallery.fit(model, between, np.arange(101))
    scores = gallery.scores(model.embed(strips_of((1, 1, 90), (2, 1, 0))))
    assert np.abs(np.diff(scores)).max() < 0.004


def test_bearings_follow_the_camera_between_the_views():
    model, views = built_in_model(), np.array([36, 45, 54, 126, 135, 144])
    bearings = model.bearings(model.embed(strips_of(*[(1, 0, view) for view in views]))) % 180
    assert np.abs(bearings - views).max() < 15
    assert (np.diff(bearings) > 0).all()


def test_a_same_view_score_is_taken_about_those_who_are_enrolled_there():
    model, views = built_in_model(), (90, 90, 0)
    enrolled = strips_of(*[(person, 0, view) for person, view in enumerate(views)])
    gallery = CanonicalGallery.fit(model, model.embed(enrolled), np.arange(3))
    probe = strips_of((1, 1, 90))
    walks = model.embed(np.vstack([enrolled[:2], probe]))
    view = np.bincount(walks.views[:2]).argmax()
    vectors = walks.vectors + model.view_means[walks.views] - model.view_means[view]
    x = np.einsum("wpc,pcd->wpd", vectors, model.projections[view, view])
    x -= x[:2].sum(0) / 3
    x /= np.sqrt(np.square(x).sum(2, keepdims=True) + 0.01)
    expected = (x[:2] * x[2]).sum(2).clip(0) ** 3 @ model.weights
    assert gallery.same_view_scores(model.embed(probe))[0] == pytest.approx(
        [*expected, 0], abs=1e-3
    )
