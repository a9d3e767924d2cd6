import numpy as np
import pytest
from sklearn.feature_selection import f_classif
from sklearn.metrics import mutual_info_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from gaitid import FeatureSelector
from gaitid.choices import CRITERIA
from gaitid.features.information import GaussianInformation, quantile_bins


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(1)
    y = np.repeat(np.arange(6), 15)
    return (rng.normal(size=(6, 12))[y] + rng.normal(size=(90, 12))) @ (
        np.eye(12) + 0.3 * rng.normal(size=(12, 12))
    ), y


@parametrize_with_checks([FeatureSelector(criterion, 2) for criterion in CRITERIA])
def test_scikit_learn_accepts_the_selector(estimator, check):
    check(estimator)


@pytest.mark.parametrize("criterion", ["cife", "jmi", "mrmr"])
def test_choices_follow_the_literal_formula(data, criterion):
    X, y = data
    codes, chosen = quantile_bins(X, 4), []

    def gain(f):
        plain = sum(mutual_info_score(codes[:, f], codes[:, s]) for s in chosen)
        given = sum(
            mutual_info_score(codes[y == c, f], codes[y == c, s]) / 6
            for s in chosen
            for c in range(6)
        )
        share = 1 if criterion == "cife" else 1 / max(len(chosen), 1)
        return mutual_info_score(codes[:, f], y) - share * (plain - given * (criterion != "mrmr"))

    for _ in range(5):
        chosen.append(max((f for f in range(12) if f not in chosen), key=gain))
    assert FeatureSelector(criterion, 5, "bins").fit(X, y).ranking_.tolist() == chosen


def test_the_gaussian_estimate_finds_known_information():
    rng = np.random.default_rng(0)
    y, noise = np.repeat(np.arange(40_000), 5), rng.normal(size=(200_000, 2))
    X = np.column_stack([np.sqrt(3) * rng.normal(size=40_000)[y] + noise[:, 0], noise @ [0.6, 0.8]])
    information = GaussianInformation(X, y)
    assert information.relevance == pytest.approx([np.log(4) / 2, 0], abs=0.03)
    assert information.overlap(0)[1][1] == pytest.approx(-np.log(1 - 0.36) / 2, abs=0.04)


@pytest.mark.parametrize("people", [3, 6, 20, 124])
@pytest.mark.parametrize("walks", [2, 3, 10])
@pytest.mark.parametrize("noise", [0.02, 0.2])
def test_the_papers_rule_does_not_choose_a_near_copy_next(people, walks, noise):
    rng = np.random.default_rng(people)
    y = np.repeat(np.arange(people), walks)
    strong, *weaker = (
        rng.permutation(np.linspace(-2, 2, people))[y] + spread * rng.normal(size=len(y))
        for spread in (noise, 0.7, 0.7, 0.7, 0.7)
    )
    X = np.column_stack([strong, strong + 0.05 * noise * rng.normal(size=len(y)), *weaker])
    assert set(FeatureSelector("anova", 2).fit(X, y).ranking_) == {0, 1}
    first, second = FeatureSelector("cife", 2).fit(X, y).ranking_
    assert first in (0, 1) and second > 1


@pytest.mark.parametrize("people", [4, 6])
def test_the_shipped_cife_follows_the_literal_formula_for_normal_features(data, people):
    X, y = (part[: 15 * people] for part in data)
    total = np.cov(X.T)
    within = np.mean([np.cov(X[y == c].T) for c in range(people)], axis=0) + 0.02 * total

    def entropy(covariance, *columns):
        return np.linalg.slogdet(covariance[np.ix_(columns, columns)])[1] / 2

    def information(covariance, f, s):
        return entropy(covariance, f) + entropy(covariance, s) - entropy(covariance, f, s)

    def gain(f):
        overlap = sum(information(total, f, s) - information(within, f, s) for s in chosen)
        return entropy(total, f) - entropy(within, f) - overlap

    chosen = []
    for _ in range(8):
        chosen.append(max((f for f in range(12) if f not in chosen), key=gain))
    assert FeatureSelector("cife", 8).fit(X, y).ranking_.tolist() == chosen


def test_the_baselines_rank_as_their_statistics_do(data):
    X, y = data
    assert (
        FeatureSelector("anova", 12).fit(X, y).ranking_.tolist()
        == np.argsort(-f_classif(X, y)[0]).tolist()
    )
    r = [max(abs(np.corrcoef(column, y == c)[0, 1]) for c in range(6)) for column in X.T]
    assert (
        FeatureSelector("correlation", 12).fit(X, y).ranking_.tolist()
        == np.argsort(r)[::-1].tolist()
    )


@pytest.mark.parametrize("criterion", CRITERIA)
def test_awkward_data(data, criterion):
    X, y = data
    padded = np.column_stack([np.ones(90), X, X[:, 3]])
    ranking = FeatureSelector(criterion, 99).fit(padded, y).ranking_
    assert ranking[-2:].tolist() == [0, 13]
    assert np.array_equal(
        FeatureSelector(criterion, 99).fit(padded, (y * 5 + 2) % 6).ranking_, ranking
    )
    assert len(set(FeatureSelector(criterion, 4).fit(X[::15], y[::15]).ranking_)) == 4
