import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import ONE_JOB, frames_of, read_csv, read_results, save_people, save_stack
from sklearn.metrics import roc_curve

from gaitid import GaitError, Model, Settings, evaluate, extract, find_walks, summarise, train
from gaitid.choices import METHODS
from gaitid.classifiers.registry import CLASSIFIERS
from gaitid.evaluation.protocols import make_plan
from gaitid.evaluation.running import evaluate_table
from gaitid.features.strips import strip_mirror
from gaitid.models.scorers import enroll_by_parts, enroll_scorer
from gaitid.packing import pack, unpack

KNN = replace(ONE_JOB, classifier="knn")


def figure(results, condition="nm", kind="same_view", classifier="knn"):
    return results["classifiers"][classifier]["conditions"][condition][kind]


@pytest.fixture(scope="module")
def table(crowd):
    return extract(crowd, ONE_JOB)


@pytest.fixture(scope="module")
def model(crowd, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.npz"
    train(crowd, replace(ONE_JOB, subjects="1-74")).save(path)
    return path


def run_on(table, settings):
    return evaluate_table(table, make_plan(table.walks, table.layout, settings), settings)


def test_result_files_agree_with_each_other(walkers, tmp_path, gaitid):
    printed = gaitid("evaluate", walkers, "--out", tmp_path, "--jobs", 1)
    results, rows = read_results(tmp_path), read_csv(tmp_path / "predictions.csv")
    assert "synthetic" in printed
    assert "View matrix" in printed
    assert len(rows) == 4 * 6 * 2 * 2 * 3  # people, probes, probe views, gallery views, classifiers
    for classifier in ("knn", "svm", "rvm"):
        assert figure(results, classifier=classifier) == 100
        across = [
            row["predicted"] == row["subject"]
            for row in rows
            if row["classifier"] == classifier
            and row["sequence"][:2] == "cl"
            and row["probe_view"] != row["gallery_view"]
        ]
        assert figure(results, "cl", "cross_view", classifier) == pytest.approx(
            100 * np.mean(across), abs=0.01
        )
    with np.load(tmp_path / "scores.npz") as scores:
        # Four people, so the five candidates hold everyone.
        chances = 1 / (1 + np.exp(-scores["rvm.top_scores"][:, :4].astype(float)))
        expected = chances / chances.sum(1, keepdims=True)
        assert np.allclose(scores["rvm.top_probabilities"][:, :4], expected, atol=1e-5)
        written = [float(row["probability"]) for row in read_csv(tmp_path / "probabilities.csv")]
        assert np.allclose(written, expected[:, 0], atol=1e-4)
        assert scores["subjects"][scores["knn.top"][:, 0]].tolist() == [
            row["predicted"] for row in rows[:96]
        ]


@pytest.mark.parametrize("method", [name for name in METHODS if name != "net"])
def test_every_method_works_with_every_classifier(walkers, method):
    settings = replace(
        ONE_JOB, method=method, classifier=",".join(CLASSIFIERS), views="90", conditions="nm"
    )
    results = summarise(evaluate(walkers, settings))
    assert min(figure(results, classifier=name) for name in CLASSIFIERS) >= 85


def test_the_equal_error_rate_is_scikit_learns(table):
    settings = replace(KNN, method="angles", select="jmi", keep=2)
    small = replace(table, blocks={"angles": table.blocks["angles"]})
    subjects, views, enrolled = (
        table.labels("subject"),
        table.labels("view"),
        np.isin(table.labels("sequence"), ["nm-01", "nm-02"]),
    )
    truth, scores = [], []
    for view in set(views):
        gallery, probes = enrolled & (views == view), ~enrolled & (views == view)
        scorer = enroll_scorer(settings.preset, small.rows(gallery), subjects[gallery])
        scores += scorer.classifier_scores(small.rows(probes))["knn"].ravel().tolist()
        truth += (subjects[probes, None] == scorer.people).ravel().tolist()
    false, true, _ = roc_curve(truth, scores)
    expected = 100 * np.interp(0, false + true - 1, false)
    assert expected > 5
    assert summarise(run_on(small, settings))["classifiers"]["knn"][
        "equal_error_rate"
    ] == pytest.approx(expected, abs=2)


def test_galleries_matched_side_by_side_give_the_same_scores(table, monkeypatch):
    monkeypatch.setattr("gaitid.evaluation.matching.MAX_THREADS", 2)
    alone, together = (evaluate(table, Settings(jobs=jobs)).scores for jobs in (1, 2))
    for name in ("subject", "gallery_view", "knn.rank", "svm.rank", "rvm.rank"):
        np.testing.assert_array_equal(alone[name], together[name])
    np.testing.assert_allclose(alone["knn.own_score"], together["knn.own_score"], atol=1e-4)


def test_shuffled_labels_give_chance(table):
    names = np.random.default_rng(0).permutation(table.labels("subject"))
    shuffled = replace(
        table,
        walks=[
            replace(walk, subject=str(name)) for walk, name in zip(table.walks, names, strict=True)
        ],
    )
    assert figure(summarise(run_on(table, KNN))) == 100
    assert np.mean(run_on(shuffled, KNN).scores["knn.rank"] == 1) < 2 / 16


@pytest.mark.parametrize("protocol", ["gallery", "cross-view"])
def test_renaming_a_probes_folders_changes_no_prediction(crowd, tmp_path, protocol):
    renamed = shutil.copytree(crowd, tmp_path / "data")
    (renamed / "079/bg-07").mkdir()
    (renamed / "076/cl-01/054.npz").rename(renamed / "079/bg-07/126.npz")

    def answers(data, *labels):
        scores = evaluate(data, replace(ONE_JOB, protocol=protocol, subjects="69-80")).scores
        columns = (("subjects", "subject"), ("sequences", "sequence"), ("views", "probe_view"))
        rows = np.all(
            [
                scores[names][scores[codes]] == label
                for (names, codes), label in zip(columns, labels, strict=True)
            ],
            0,
        )
        return np.array(
            [
                scores[f"{name}.{column}"][rows]
                for name in ONE_JOB.classifiers
                for column in ("top", "top_scores")
            ]
        )

    before = answers(crowd, "076", "cl-01", "054")
    assert before.shape[1] == 3
    assert np.allclose(before[:, :, 0], answers(renamed, "079", "bg-07", "126")[:, :, 0], atol=1e-3)


def test_a_model_helps_across_views_and_survives_its_file(crowd, model):
    others = replace(KNN, subjects="75-80")
    trained = evaluate(crowd, replace(KNN, protocol="cross-view"))
    loaded = evaluate(crowd, replace(others, model=model))
    assert np.array_equal(trained.scores["knn.top_scores"], loaded.scores["knn.top_scores"])
    trained, built_in, alone = (
        figure(summarise(one), kind="cross_view")
        for one in (loaded, evaluate(crowd, others), evaluate(crowd, replace(others, model="none")))
    )
    assert trained >= built_in > max(75, alone)
    with np.load(model, allow_pickle=False) as file:
        assert all(file[name] is not None for name in file)


def test_the_model_estimates_views(table, model):
    loaded, rows = Model.load(model), table.labels("subject") > "074"
    estimated = loaded.pairs.about_views(loaded.trained_parts.components(table.rows(rows))[:, 0])[1]
    assert (
        np.array(["054", "090", "126"])[estimated].tolist() == table.labels("view")[rows].tolist()
    )


def test_a_model_never_scores_its_own_people(crowd, model, tmp_path, gaitid):
    command = "--out", tmp_path / "out", "--model", model, "--jobs", 1
    assert "trained on 1 of" in gaitid("evaluate", crowd, "--subjects", "74-76", *command, status=2)
    for old, new in (("070", "alias"), ("076", "076")):
        shutil.copytree(crowd / old, tmp_path / "data" / new)
    assert "such as alias" in gaitid("evaluate", tmp_path / "data", *command, status=2)


def test_damaged_and_newer_models_are_refused(crowd, model, tmp_path, gaitid):
    arrays, metadata = unpack(model.read_bytes())
    for content, cause in (
        (model.read_bytes()[:-999], "damaged"),
        (pack(arrays, metadata | {"format": 99}), "newer"),
    ):
        (tmp_path / "m.npz").write_bytes(content)
        assert cause in gaitid(
            "evaluate", crowd, "--out", tmp_path / "o", "--model", tmp_path / "m.npz", status=2
        )


@pytest.mark.parametrize(
    "change",
    [
        lambda frames: frames[..., ::-1],
        lambda frames: np.array(
            [cv2.resize(f, None, fx=2.3, fy=2.3, interpolation=cv2.INTER_NEAREST) for f in frames]
        ),
        lambda frames: np.array(
            [np.pad(cv2.resize(f, None, fx=0.7, fy=0.7) > 127, 50) for f in frames]
        ),
    ],
    ids=["mirrored", "larger image", "farther away"],
)
def test_direction_size_and_distance_do_not_change_who_walks(tmp_path, change):
    save_people(tmp_path, range(1, 6), ["nm-01"], (0, 90))
    for person in range(1, 6):
        for view in (0, 90):
            save_stack(
                tmp_path / f"00{person}/nm-05/{view:03d}.npz", change(frames_of(person, 5, view))
            )
    assert figure(summarise(evaluate(tmp_path, KNN))) == 100


def test_gaps_leaks_and_unusable_probes(tmp_path, gaitid):
    data = save_people(tmp_path / "data", (1, 2, 3), ("nm-01", "nm-05"), (54, 90))
    save_stack(data / "001/nm-06/090.npz", frames_of(1, 0)[3:30])  # part of a gallery walk
    save_stack(data / "002/nm-06/090.npz", frames_of() * 0)
    save_stack(data / "003/nm-06/090.npz", frames_of(3, 7)[:1])
    save_stack(data / "004/nm-05/090.npz", frames_of(4))
    (data / "003/nm-01/054.npz").unlink()
    gaitid("evaluate", data, "--out", tmp_path / "out", "--classifier", "knn", "--jobs", 1)
    rows = {
        tuple(row.values())[:4]: row["predicted"]
        for row in read_csv(tmp_path / "out/predictions.csv")
    }
    results = read_results(tmp_path / "out")
    assert not [key for key in rows if key[0] == "004" or key[:2] == ("001", "nm-06")]
    assert rows["002", "nm-06", "090", "090"] == ""
    assert rows["003", "nm-06", "090", "090"] != ""
    assert figure(results, kind="per_view")[0] == pytest.approx(200 / 3, abs=0.01)
    assert results["people_without_gallery"] == ["004"]
    assert sum("same frames" in note["reason"] for note in results["data"]["skipped"]) == 1


def test_half_splits_keep_all_views_of_a_sequence_together(walkers):
    walks = find_walks(walkers).walks
    plan = make_plan(walks, "CASIA-B", Settings(protocol="half-split"))
    assert len(set(plan.splits)) == 10
    for split in range(10):
        gallery, probes = (
            {(w.subject, w.sequence) for w in walks if side(w, split)}
            for side in (plan.is_enrolled, plan.is_probe)
        )
        assert (len(gallery), len(probes), gallery & probes) == (20, 20, set())


@pytest.mark.parametrize(
    ("partition", "outcome"),
    [
        ({"TRAIN_SET": [f"0{n}" for n in range(70, 81)], "TEST_SET": ["065", 66, "999"]}, None),
        ({"TRAIN_SET": ["065", "066"], "TEST_SET": ["066"]}, "in both"),
        ({"TRAIN_SET": "065", "TEST_SET": ["066"]}, "each a list"),
        ({"TRAIN_SET": [], "TEST_SET": ["066", "067"]}, "no one to train on"),
    ],
)
def test_partition_files(crowd, tmp_path, gaitid, partition, outcome):
    (tmp_path / "p.json").write_text(json.dumps(partition), encoding="utf-8-sig")
    options = (
        "--protocol",
        "cross-view",
        "--partition",
        tmp_path / "p.json",
        "--method",
        "body",
        "--views",
        90,
        "--jobs",
        1,
    )
    printed = gaitid("evaluate", crowd, "--out", tmp_path, *options, status=2 if outcome else 0)
    assert (outcome or "2 people tested, with a model trained on 11 others") in printed


def test_a_default_that_was_asked_for_is_not_overruled_by_a_model():
    fixed = Settings(method="angles", skeleton="thinning").shaping_features()
    assert Settings().adopting(fixed, "fixed").method == "angles"
    for asked in ({"method": "fused"}, {"skeleton": "morphological"}):
        with pytest.raises(GaitError, match="cannot change"):
            Settings(**asked).adopting(fixed, "fixed")


def test_a_gallery_walk_that_faces_the_wrong_way_draws_nobody_else(crowd):
    model = train(crowd, replace(ONE_JOB, subjects="65-74"))
    table = extract(crowd, replace(ONE_JOB, subjects="75-80", conditions="nm"))
    subjects, side = table.labels("subject"), table.labels("view") == "090"
    gallery, probes = table.rows(side), table.rows(~side & (subjects != "075"))
    gallery["strips"][0] = gallery["strips"][0, strip_mirror()]
    scorer = enroll_by_parts(ONE_JOB.preset, gallery, subjects[side], model=model)
    scores = scorer.scores(probes)
    assert (scorer.people[scores.argmax(1)] == subjects[~side & (subjects != "075")]).all()
    assert scores[:, 0].mean() < np.sort(scores)[:, -2].mean()
    probes["strips"] = probes["strips"][:, strip_mirror()]
    assert np.mean(scorer.scores(probes).argmax(1) == scores.argmax(1)) > 0.9


def test_no_usable_probe_gives_no_figure(tmp_path, gaitid):
    data = save_people(tmp_path / "data", (1, 2), ["nm-01"], (54, 90))
    command = "evaluate", data, "--out", tmp_path / "out", "--jobs", 1
    for person in ("001", "002"):
        save_stack(data / person / "nm-05/090.npz", frames_of() * 0)
    assert "none of the probes" in gaitid(*command, status=2)
    save_stack(data / "001/nm-05/018.npz", frames_of(1, 5, 18))
    gaitid(*command)
    assert read_results(tmp_path / "out")["classifiers"]["knn"]["equal_error_rate"] is None


def test_the_threshold_comes_from_people_who_are_really_left_out(crowd, model, table):
    settings = replace(KNN, subjects="75-78", views="90", model=model)
    reported = evaluate(crowd, settings).scores["knn.stranger_scores"]
    subjects, literal = table.labels("subject"), []
    tested = (subjects >= "075") & (subjects <= "078") & (table.labels("view") == "090")
    enrolled = np.isin(table.labels("sequence"), ["nm-01", "nm-02"])
    for stranger in np.unique(subjects[tested]):
        rest = tested & enrolled & (subjects != stranger)
        scorer = enroll_by_parts(
            settings.preset, table.rows(rest), subjects[rest], model=Model.load(model)
        )
        probes = table.rows(tested & ~enrolled & (subjects == stranger))
        literal += scorer.scores(probes).max(1).tolist()
    assert np.allclose(np.sort(reported), np.sort(literal), atol=1e-4)


@pytest.mark.parametrize(("probe_view", "kind"), [(90, "same view"), (54, "across views")])
def test_each_figure_names_its_views_and_repeats_are_told(tmp_path, gaitid, probe_view, kind):
    save_people(tmp_path / "data", (1, 2), ["nm-01"])
    for person in (1, 2):
        walk = frames_of(person, 5, probe_view)
        save_stack(tmp_path / f"data/00{person}/nm-05/{probe_view:03d}.npz", walk)
    printed = gaitid("evaluate", tmp_path / "data", "--out", tmp_path / "out", "--jobs", 1)
    assert f"false accepts, {kind}" in printed
    assert f"knn, nm, {kind}" in (tmp_path / "out/tables/rank-curve.csv").read_text()
    assert "svm and rvm only repeat knn" in printed


def test_a_name_marks_a_training_person_only_in_the_same_folder(crowd, tmp_path, gaitid):
    train(crowd, replace(ONE_JOB, subjects="65-70", views="90")).save(tmp_path / "m.npz")
    options = "--out", tmp_path / "out", "--model", tmp_path / "m.npz", "--jobs", 1
    assert "trained on 6 of" in gaitid("evaluate", crowd, "--views", 54, *options, status=2)
    for old, new in (("079", "065"), ("080", "066")):
        shutil.copytree(crowd / old, tmp_path / "other" / new)
    assert "2 people tested" in gaitid("evaluate", tmp_path / "other", *options)
