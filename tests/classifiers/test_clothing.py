import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power

from gaitid.choices import AS_PUBLISHED, METHODS
from gaitid.classifiers.clothing import ClothingSpace
from gaitid.classifiers.preparation import Preparation
from gaitid.classifiers.registry import CLASSIFIERS
from gaitid.classifiers.vector_scorer import VectorScorer

CLOTHED = 6  # of 12 features; they tell people apart best until a coat comes


def walks(people, each, seed, coat=0.0):
    centres = np.random.default_rng(0).normal(size=(people, 12))
    rng, y = np.random.default_rng(seed), np.repeat(np.arange(people), each)
    noise = np.repeat([0.03, 0.15], CLOTHED)
    return dressed(centres[y] + noise * rng.normal(size=(len(y), 12)), rng, coat), y


def dressed(X, rng, coat):
    return X + coat * rng.normal(size=X.shape) * (np.arange(12) < CLOTHED)


def gallery(people, each):
    X, y = walks(people, each, seed=1)
    copies = dressed(X[:, None].repeat(4, 1), np.random.default_rng(2), coat=3)
    return {"body": X, "painted_body": copies.reshape(len(X), -1)}, y


@pytest.mark.parametrize("features", [5, 80])  # fewer than the rows, and more
def test_whitening_is_the_inverse_root_of_the_shrunk_scatter(features):
    rng, y = np.random.default_rng(0), np.repeat(np.arange(4), 3)
    X, changes = rng.normal(size=(12, features)), rng.normal(1, 2, (12, 2, features))
    within = X - X.reshape(4, 3, -1).mean(1)[y]
    scatter = within.T @ within / 12 + np.einsum("wof,wog->fg", changes, changes) / 24
    ridge = 0.2 * np.trace(scatter) / features
    root = fractional_matrix_power(scatter / ridge + np.eye(features), -0.5)
    space = ClothingSpace.fit(X, X[:, None] + changes, y)
    assert np.allclose(space._whitened(X), (X - X.mean(0)) @ root)


def test_selection_passes_over_what_the_copies_change():
    blocks, y = gallery(20, 4)
    method = METHODS["body"]._replace(select="anova", keep=CLOTHED)
    assert Preparation.fit(method, blocks, y).columns["body"].min() == CLOTHED
    assert Preparation.fit(method, {"body": blocks["body"]}, y).columns["body"].max() == CLOTHED - 1


@pytest.mark.parametrize("name", sorted(set(CLASSIFIERS) - {"rvm-em"}))
@pytest.mark.parametrize("each", [1, 4])
def test_every_classifier_learns_what_a_coat_leaves(name, each):
    (blocks, y), (probes, truth) = gallery(20, each), walks(20, 5, seed=3, coat=3)

    def recognised(method, enrolled):
        scores = VectorScorer.enroll(method, enrolled, y, [name]).classifier_scores(
            {"body": probes}
        )
        return np.mean(scores[name].argmax(1) == truth)

    assert recognised(METHODS["body"], blocks) > 0.9
    assert recognised(AS_PUBLISHED["body"], {"body": blocks["body"]}) < 0.7


def test_a_probes_copies_count_for_nothing():
    blocks, y = gallery(5, 2)
    scorer = VectorScorer.enroll(METHODS["body"], blocks, y, ["svm"])
    spoiled = blocks | {"painted_body": blocks["painted_body"] * np.nan}
    assert np.array_equal(*(scorer.classifier_scores(b)["svm"] for b in (blocks, spoiled)))


@pytest.mark.parametrize("value", [0.0, 1.0])
def test_a_gallery_with_nothing_to_learn_gives_finite_scores(value):
    X = np.vstack([np.zeros(12), np.full(12, value)])
    blocks = {"body": X, "painted_body": np.tile(X, 4)}
    scorer = VectorScorer.enroll(METHODS["body"], blocks, np.arange(2), ["knn", "svm", "rvm"])
    for scores in scorer.classifier_scores(blocks).values():
        assert scores[1].argmax() == value
