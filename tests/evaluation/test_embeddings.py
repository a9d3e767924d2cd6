"""Anyone's features through the protocols, against literal formulas and scikit-learn."""

import json
from itertools import product

import numpy as np
import pytest
from helpers import read_csv, read_results
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_curve, top_k_accuracy_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gaitid import GaitError, Settings, evaluate, extract, summarise
from gaitid.evaluation import matching

VIEWS = ["000", "045", "090"]


def embeddings(people=24, shape=(8,), noise=1.0, seed=0):
    """Each person's own vector plus noise. `a` and `b` are enrolled, `c` and `d` are probes."""
    rng = np.random.default_rng(seed)
    labels = list(product(range(people), "abcd", VIEWS))
    subject, sequence, view = map(np.array, zip(*labels, strict=True))
    features = rng.normal(size=(people, *shape))[subject]
    features += 3 + noise * rng.normal(size=features.shape)
    return {"features": features, "subject": subject, "sequence": sequence, "view": view}


def figures_of(evaluation, condition="all", classifier="knn"):
    return summarise(evaluation)["classifiers"][classifier]["conditions"][condition]


def distances(data, probes, gallery, metric="euclidean"):
    parts = np.atleast_3d(data["features"]).transpose(2, 0, 1)
    return np.mean([cdist(part[probes], part[gallery], metric) for part in parts], axis=0)


def literal(data, probes, gallery, metric="euclidean"):
    """Sort the gallery for each probe, and count."""
    rows = []
    for row, person in zip(
        distances(data, probes, gallery, metric), data["subject"][probes], strict=True
    ):
        right = (data["subject"][gallery] == person)[np.argsort(row)]
        ranks = np.flatnonzero(right) + 1
        precision = np.mean([right[:rank].mean() for rank in ranks])
        assert precision == pytest.approx(average_precision_score(right, -np.sort(row)))
        rows.append([*(ranks[0] <= k for k in (1, 5, 10)), precision, len(ranks) / ranks[-1]])
    return 100 * np.mean(rows, axis=0)


def reported(figures):
    return [figures[name] for name in ("rank_1", "rank_5", "rank_10", "mAP", "mINP")]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("shape", [(8,), (4, 3)])
def test_pooled_figures_are_the_literal_ones(metric, shape):
    data = embeddings(shape=shape)
    gallery = np.isin(data["sequence"], ["a", "b"])
    figures = figures_of(evaluate(data, Settings(protocol="pooled", metric=metric)))
    assert 20 < figures["pooled"] < 90
    assert reported(figures) == pytest.approx(literal(data, ~gallery, gallery, metric), abs=0.01)
    nearest = distances(data, ~gallery, gallery, metric).reshape(-1, 24, 6).min(axis=2)
    for k in (1, 5, 10):
        expected = top_k_accuracy_score(data["subject"][~gallery], -nearest, k=k)
        assert figures["rank_curve"][k - 1] == pytest.approx(100 * expected, abs=0.01)


def test_cells_are_averaged_with_and_without_the_identical_view():
    data = {name: np.delete(values, range(6, 70, 12), 0) for name, values in embeddings().items()}
    enrolled = np.isin(data["sequence"], ["a", "b"])
    cells = np.array(
        [
            [
                literal(data, ~enrolled & (data["view"] == p), enrolled & (data["view"] == g))
                for p in VIEWS
            ]
            for g in VIEWS
        ]
    )
    figures, same = figures_of(evaluate(data)), np.eye(3, dtype=bool)
    assert np.allclose(figures["matrix"], cells[..., 0], atol=0.01)
    assert np.allclose(reported(figures), cells[same].mean(0), atol=0.01)
    assert np.allclose(reported(figures["ranking"]["cross_view"]), cells[~same].mean(0), atol=0.01)
    assert np.allclose(figures["per_probe_view"], (cells[..., 0] * ~same).sum(0) / 2, atol=0.01)


def test_error_rates_use_every_impostor_score_or_say_so(monkeypatch):
    data = embeddings()
    gallery = np.isin(data["sequence"], ["a", "b"])
    scores = -distances(data, ~gallery, gallery).reshape(-1, 24, 6).min(axis=2)
    false, true, _ = roc_curve(
        (data["subject"][~gallery, None] == np.arange(24)).ravel(), scores.ravel()
    )
    expected = 100 * np.interp(0, false + true - 1, false)
    result = summarise(evaluate(data, Settings(protocol="pooled")))["classifiers"]["knn"]
    assert (result["impostor_scores"], result["impostors_sampled"]) == (144 * 23, False)
    assert result["equal_error_rate"] == pytest.approx(expected, abs=0.05)
    monkeypatch.setattr(matching, "MOST_IMPOSTOR_SCORES", 2000)
    result = summarise(evaluate(data, Settings(protocol="pooled")))["classifiers"]["knn"]
    assert result["impostors_sampled"]
    assert result["equal_error_rate"] == pytest.approx(expected, abs=2)


def test_features_that_are_all_alike_give_chance():
    data = embeddings(people=10) | {"features": np.zeros((120, 4))}
    for metric in ("euclidean", "cosine"):
        assert figures_of(evaluate(data, Settings(metric=metric)))["same_view"] == 10


def test_a_probe_set_and_distractors(tmp_path, gaitid):
    data = embeddings()
    data["subject"] = np.array(
        [f"distractor{n}" if n > 19 else f"{n:03d}" for n in data["subject"]]
    )
    partition = {
        "TRAIN_SET": ["000", "001"],
        "TEST_SET": [f"{n:03d}" for n in range(2, 20)],
        "PROBE_SET": [f"{n:03d}-a-045" for n in range(2, 18)],
    }
    (tmp_path / "p.json").write_text(json.dumps(partition))
    np.savez(tmp_path / "e.npz", **data)
    out = tmp_path / "out"
    printed = gaitid(
        "evaluate", tmp_path / "e.npz", "--partition", tmp_path / "p.json", "--out", out
    )
    assert "48 walks of distractors" in printed
    assert "other views of some probes" in printed
    names = [
        "-".join(row) for row in zip(data["subject"], data["sequence"], data["view"], strict=True)
    ]
    probes = np.isin(names, partition["PROBE_SET"])
    gallery = ~probes & ~np.isin(data["subject"], partition["TRAIN_SET"])
    figures = read_results(out)["classifiers"]["knn"]["conditions"]["all"]
    assert reported(figures) == pytest.approx(literal(data, probes, gallery), abs=0.01)
    assert len(read_csv(out / "predictions.csv")) == 16


def test_what_extract_writes_is_evaluated_as_its_table_is(walkers, tmp_path, gaitid):
    gaitid("extract", walkers, "--method", "gei", "--out", tmp_path / "f.npz", "--jobs", 1)
    printed = gaitid("evaluate", tmp_path / "f.npz", "--out", tmp_path / "out")
    assert "synthetic" in printed
    assert "person 003, sequence bg-01, view 054, condition bg" in printed
    settings = Settings(method="gei", classifier="knn", jobs=1)
    table = extract(walkers, settings)
    saved = read_results(tmp_path / "out")["classifiers"]["knn"]["conditions"]["cl"]["matrix"]
    for data in (walkers, table):
        assert figures_of(evaluate(data, settings), "cl")["matrix"] == saved
    fewer = evaluate(
        table, Settings(method="gei", classifier="knn", subjects=range(1, 3), views=[90])
    )
    assert (summarise(fewer)["people_tested"], summarise(fewer)["views"]) == (2, ["090"])


def test_a_feature_function_and_a_classifier_of_ones_own(walkers):
    settings, seen = Settings(views="90", jobs=1), []

    def energy(walk):
        seen.append(walk.frames.mean(0).ravel())
        return seen[-1]

    nearest = evaluate(walkers, settings, features=energy)
    assert len(seen) == 40
    assert figures_of(nearest, "nm")["same_view"] == 100
    learned = evaluate(walkers, settings, features=energy, classifier=KNeighborsClassifier(1))
    assert np.array_equal(
        learned.scores["KNeighborsClassifier.top"][:, 0], nearest.scores["knn.top"][:, 0]
    )


@pytest.mark.parametrize("people", [2, 12])
def test_a_pipeline_is_fitted_on_the_gallery_alone(people):
    data, pipeline = (
        embeddings(people, noise=2),
        make_pipeline(StandardScaler(), LogisticRegression()),
    )
    gallery = np.isin(data["sequence"], ["a", "b"])
    evaluation = evaluate(data, Settings(protocol="pooled"), classifier=pipeline)
    pipeline.fit(data["features"][gallery], data["subject"][gallery])
    expected = 100 * pipeline.score(data["features"][~gallery], data["subject"][~gallery])
    assert figures_of(evaluation, "all", "LogisticRegression")["pooled"] == pytest.approx(
        expected, abs=0.01
    )


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"features": np.full((288, 2), np.nan)}, [], "NaN"),
        ({"features": np.zeros(288)}, [], "shape (walks, D)"),
        ({"view": np.zeros(5)}, [], "one label for each of the 288"),
        ({"subject": np.array([None] * 288)}, [], "dtype=str"),
        ({"subject": None}, [], "no array 'subject'"),
        ({}, ["--method", "gei"], "--method does nothing"),
        ({}, ["--layout", "{view}/{subject}"], "unknown layout"),
    ],
)
def test_faulty_embeddings_are_refused(tmp_path, gaitid, change, options, cause):
    arrays = {
        name: values for name, values in (embeddings() | change).items() if values is not None
    }
    np.savez(tmp_path / "e.npz", **arrays)
    assert cause in gaitid(
        "evaluate", tmp_path / "e.npz", "--out", tmp_path / "o", *options, status=2
    )


def test_a_metric_needs_embeddings(walkers):
    with pytest.raises(GaitError, match="applies to embeddings"):
        evaluate(walkers, Settings(metric="cosine"))


def test_results_show_briefly_in_a_notebook():
    data = embeddings() | {"condition": ["<b>"] * 288}
    evaluation = evaluate(data)
    assert repr(evaluation) == "<Evaluation: gallery, 24 people; knn>"
    assert len(repr(summarise(evaluation)).splitlines()) == 3
    assert "<td>&lt;b&gt;</td>" in evaluation._repr_html_()
