import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.linear_model import Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from gaitid import KNN, LMNN, RVM, SVM, GaitError, PairwiseSVM, ReferenceRVM, Whitener
from gaitid.classifiers.fused import gallery_projection
from gaitid.classifiers.fused.contrast import Contrast
from gaitid.classifiers.fused.gallery_projection import (
    GalleryProjection,
    WhitenedPart,
    group_similar,
)
from gaitid.classifiers.fused.view_pair_templates import ViewPairTemplates
from gaitid.classifiers.fused.view_pairs import ViewPairs, shared_projections
from gaitid.classifiers.knn import lmnn_loss
from gaitid.classifiers.registry import CLASSIFIERS, FittedClassifier, require_capacity


def people(count, walks, noise=0.5, seed=0):
    y = np.repeat(np.arange(count), walks)
    centres = np.random.default_rng(0).normal(size=(count, 10))
    return centres[y] + noise * np.random.default_rng(seed + 1).normal(size=(len(y), 10)), y


@parametrize_with_checks([KNN(), KNN(3), LMNN(), SVM(), PairwiseSVM(), RVM(), Whitener()])
def test_scikit_learn_accepts_the_estimator(estimator, check):
    check(estimator)


@pytest.mark.slow
@parametrize_with_checks([ReferenceRVM(steps=1)])
def test_scikit_learn_accepts_the_reference_rvm(estimator, check):
    check(estimator)


def test_knn_is_scikit_learns():
    (X, y), (probes, _) = people(9, 4, 1.5), people(9, 4, 1.5, seed=1)
    assert np.array_equal(
        KNN().fit(X, y).predict(probes), KNeighborsClassifier(1).fit(X, y).predict(probes)
    )
    assert np.array_equal(KNN(99).fit(X, y).scores(probes), KNN(4).fit(X, y).scores(probes))


def test_svm_is_scikit_learns_one_against_all():
    (X, y), (probes, _) = people(6, 5), people(6, 2, seed=1)
    reference = OneVsRestClassifier(SVC(C=10, gamma=1 / X.var(0).sum())).fit(X, y)
    assert np.allclose(
        SVM([(1, 10)]).fit(X, y).scores(probes), reference.decision_function(probes), atol=5e-3
    )


@pytest.mark.parametrize("count", [2, 3, 40])
@pytest.mark.parametrize("degree", [1, 3])
def test_pairwise_svm_is_scikit_learns(count, degree):
    (X, y), (probes, _) = people(count, 4, 1.0), people(count, 20, 1.0, seed=1)
    centre, scale = X.mean(0), np.sqrt(X.var(0).sum())
    reference = SVC(kernel="poly", degree=degree, C=10, gamma=1, coef0=1)
    expected = reference.fit((X - centre) / scale, y).decision_function((probes - centre) / scale)
    scores = PairwiseSVM([(degree, 10)]).fit(X, y).scores(probes)
    assert np.allclose(scores if count > 2 else scores[:, 1], expected)


def test_validation_picks_the_better_hyperparameters():
    assert SVM([(1e4, 1e-3), (1, 10)]).fit(*people(8, 4)).chosen_ == (1, 10)


def test_lmnn_has_the_right_gradient_and_ignores_a_noisy_feature():
    X, y = people(4, 3, 1)
    arguments, start = (
        (X[:, :3], y, np.array([[0, 1], [0, 2], [4, 3], [9, 11]])),
        np.eye(3).ravel() + 0.1,
    )
    numeric = approx_fprime(start, lambda flat: lmnn_loss(flat, *arguments)[0], 1e-7)
    assert np.allclose(lmnn_loss(start, *arguments)[1], numeric, atol=1e-3)
    (X, y), (probes, truth) = people(12, 4, 0.2), people(12, 4, 0.2, seed=1)
    X[:, 0], probes[:, 0] = 25 * np.random.default_rng(5).normal(size=(2, 48))
    assert LMNN().fit(X, y).score(probes, truth) > KNN().fit(X, y).score(probes, truth) + 0.2


def test_rvm_is_sparse_and_near_the_true_probabilities_and_its_peer():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 2
    X, grid = rng.normal(size=(300, 1)) + 2 * y[:, None] - 1, np.linspace(-1.5, 1.5, 13)[:, None]
    machine = RVM(0.5).fit(X, y)
    assert len(machine.relevance_vectors_) < 10
    assert np.abs(machine.predict_proba(grid)[:, 1] - 1 / (1 + np.exp(-2 * grid[:, 0]))).max() < 0.1
    ours, peer = (kind(0.5).fit(X[:100], y[:100]) for kind in (RVM, ReferenceRVM))
    assert np.abs(ours.predict_proba(grid) - peer.scores(grid)).max() < 0.1


def test_rvm_with_nothing_to_learn_gives_the_priors():
    machine = RVM().fit(np.ones((8, 3)), [0, 0, 0, 0, 0, 0, 1, 1])
    assert machine.predict_proba(np.ones((1, 3)))[0] == pytest.approx([0.75, 0.25], abs=0.01)


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize("walks", [1, 4])
def test_each_classifier_recognises_people(name, walks):
    (X, y), (probes, truth) = people(6, walks, 0.2), people(6, 3, 0.2, seed=1)
    scores = FittedClassifier(name, np.vstack([X, X[:1]]), np.append(y, 0), projected=False).scores(
        probes
    )
    assert np.isfinite(scores).all()
    assert np.mean(scores.argmax(1) == truth) > 0.9


def test_a_classifier_that_cannot_cope_says_so():
    require_capacity("knn", 10_000, 20_000)
    with pytest.raises(GaitError, match="use --classifier knn"):
        require_capacity("svm", 10_000, 20_000)


def test_gallery_whitening_ignores_what_varies_within_a_person():
    rng = np.random.default_rng(0)
    y, centres, drift = (
        np.repeat(np.arange(12), 4),
        rng.normal(size=(12, 200)),
        rng.normal(size=200),
    )
    gallery, probes = (
        centres[y] + 6 * rng.normal(size=(48, 1)) * drift + 0.3 * rng.normal(size=(48, 200))
        for _ in "ab"
    )
    similarity = GalleryProjection.fit([gallery], y, y).parts[0].cosines(probes.astype(np.float32))
    assert np.mean(similarity.argmax(1) == y) > 0.95 > KNN().fit(gallery, y).score(probes, y)


@pytest.mark.parametrize("count", [6, 60])  # the larger is fitted in threads
def test_gallery_whitening_is_the_inverse_of_the_shrunk_scatter(count):
    X, y = people(count, 3)
    parts = [X[:, :6], X[:, 3:]]
    fitted = GalleryProjection.fit(parts, y, y)
    for part, whitened in zip(parts, fitted.parts, strict=True):
        means = part.reshape(count, 3, -1).mean(1)
        within, between = part - means[y], means - means.mean(0)
        ridge = 0.5 * np.square(within).sum() / (len(y) - count)
        scatter = within.T @ within + 0.7**2 * between.T @ between
        expected = between @ np.linalg.inv(scatter + ridge * np.eye(part.shape[1]))
        assert np.allclose(normalize(whitened.means[:].T), normalize(expected), atol=0.02)


def test_a_newcomer_is_whitened_by_the_scatter_and_by_their_own_walks():
    X, y = people(8, 3)
    founders = WhitenedPart.fit(X[y < 6], y[y < 6], y[y < 6])
    joined = founders.joined_by(X[y >= 6], y[y >= 6] - 6)
    means = X.reshape(8, 3, -1).mean(1)
    for person in (6, 7):
        known = np.isin(y, [*range(6), person])
        between = means[np.unique(y[known])] - founders.centre
        rows = np.vstack([(X - means[y])[known], 0.7 * between])
        shrunk = rows.T @ rows + founders.ridge * np.eye(X.shape[1])
        expected = np.linalg.solve(shrunk, between[-1])
        assert normalize([expected]) @ normalize(joined.means[:].T)[person] > 0.97


def test_people_past_the_founders_keep_their_places(monkeypatch):
    monkeypatch.setattr(gallery_projection, "_MAX_SCATTER_ROWS", 100)
    X, y = people(50, 3)
    votes = GalleryProjection.fit([X], y, y).votes([X.astype(np.float32)], np.ones(1))
    assert np.mean(votes.argmax(1) == y) > 0.95


def test_votes_across_views_are_weighted_cosines_in_each_pairs_projection():
    X, y = people(12, 8)
    views, weights = np.arange(len(y)) % 2, np.array([0.7, 0.3], np.float32)
    X = (X + 5 * views[:, None]).astype(np.float32)
    parts = [X[:, :6], X[:, 3:]]
    model = ViewPairs.fit(parts, y, views, np.array([0.0, 90.0]), 0, lambda done: None)
    components = model.components(parts)
    gallery, owners = ViewPairTemplates.fit(model, components, y)
    votes, (reduced, estimated) = gallery.votes(components, weights), model.about_views(components)
    assert np.array_equal(estimated, views)
    assert np.mean(owners[votes.argmax(1)] == y) > 0.9
    expected = np.zeros_like(votes)
    for walk, template, part in np.ndindex(*votes.shape, 2):
        projection = model.projection(part, views[walk], gallery.views[template])
        a = (reduced[part][walk] - gallery.centres[part]) @ projection
        b = gallery.templates[part][template].astype(float) @ projection
        lengths = np.sqrt((a @ a + gallery.prior_variance) * (b @ b + gallery.prior_variance))
        cosine = (a @ b + gallery.prior_variance) / lengths
        expected[walk, template] += weights[part] * (0.77 * cosine + 0.23 * cosine**2)
    assert np.allclose(votes, expected, atol=1e-5)


def test_unlike_walks_of_one_person_fall_into_groups_of_their_own():
    vectors = np.array([[1, 0], [0, 1], [1, 0.05], [1, 0]])
    assert group_similar(vectors, np.array([0, 0, 0, 1])).tolist() == [0, 1, 0, 2]


@pytest.mark.parametrize("people", [1, 2, 30])
def test_contrast_is_ridge_regression_on_the_gallery(people):
    rng = np.random.default_rng(people)
    gallery, probes = (normalize(rng.normal(0.3, 1, (n, 20))) for n in (people, 5))
    contrast = Contrast.fit(gallery @ gallery.T)
    shares = Ridge(2 + 0.04 * people, fit_intercept=False).fit(gallery.T, probes.T).coef_
    ratios = contrast.apply(probes @ gallery.T) / shares.reshape(5, people)
    assert np.allclose(ratios, ratios.mean(), rtol=1e-2)
    assert np.trace(contrast.apply(gallery @ gallery.T)) == pytest.approx(people, rel=1e-4)


def test_an_updated_contrast_is_the_inverse_for_its_new_people():
    vectors, kept = (
        normalize(np.random.default_rng(0).normal(0.3, 1, (12, 20))),
        np.arange(9) % 4 > 0,
    )
    now = np.vstack([vectors[:9][kept], vectors[9:]])
    updated = Contrast.fit(vectors[:9] @ vectors[:9].T).updated(kept, vectors[9:] @ now.T)
    expected = np.linalg.inv(now @ now.T + updated.ridge * np.eye(len(now)))
    assert np.allclose(updated.inverse, expected, atol=1e-5)


def test_projections_that_differ_only_by_a_turn_share_one():
    rng = np.random.default_rng(0)
    one = rng.normal(size=(20, 6))
    projections = np.array([one @ np.linalg.qr(rng.normal(size=(6, 6)))[0] for _ in range(10)])
    shared, mixes = shared_projections(projections, 1)
    restored = np.tensordot(mixes, shared, 1)
    assert np.allclose(restored @ restored.mT, one @ one.T)
