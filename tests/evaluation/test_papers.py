from dataclasses import replace

import numpy as np
import pytest
from helpers import read_csv, save_people

from gaitid import Settings, evaluate, extract, summarise, train
from gaitid.evaluation.claims import judge_claims

ANGLES = Settings(method="angles", classifier="knn", jobs=1)


def rates(data, settings):
    results = summarise(evaluate(data, settings))["classifiers"]
    return {
        name: np.array([figures["same_view"] for figures in result["conditions"].values()])
        for name, result in results.items()
    }


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    sequences = ("nm-01", "nm-02", "nm-05", "cl-01")
    return save_people(tmp_path_factory.mktemp("people"), range(1, 9), sequences)


def test_painted_copies_carry_synthetic_walkers_through_a_coat(people):
    body = replace(ANGLES, method="body")
    normal, coat = rates(people, body)["knn"]
    assert normal == coat == 100
    assert coat > rates(people, replace(body, as_published=True))["knn"][1]


def test_copies_reach_the_scorer_from_a_table_but_no_file(people, tmp_path, gaitid):
    table = extract(people, ANGLES)
    from_table, from_path = (evaluate(data, ANGLES).scores for data in (table, people))
    assert np.array_equal(from_table["knn.top_scores"], from_path["knn.top_scores"])
    gaitid("extract", people, "--out", tmp_path / "f.csv", "--method", "angles", "--jobs", 1)
    assert list(read_csv(tmp_path / "f.csv")[0])[4:] == table.names
    assert {name.partition(".")[0] for name in table.names} == {"angles", "size", "contour"}


@pytest.mark.parametrize("as_published", [False, True])
def test_a_model_fixes_whether_the_method_is_as_published(people, tmp_path, as_published):
    training = replace(ANGLES, subjects="1-4", as_published=as_published)
    train(people, training).save(tmp_path / "model.npz")
    settings = Settings(model=tmp_path / "model.npz", subjects="5-8", classifier="knn", jobs=1)
    results = summarise(evaluate(people, settings))
    assert results["settings"]["as_published"] == as_published
    assert results["classifiers"]["knn"]["conditions"]["nm"]["same_view"] == 100


def test_verdicts_follow_the_figures():
    def run(*same_view):
        conditions = {
            n: {"same_view": rate, "cross_view": None} for n, rate in enumerate(same_view)
        }
        classifiers = {name: {"conditions": conditions} for name in ("knn", "rvm", "svm")}
        return {"views": ["090"], "classifiers": classifiers}

    def curve(needed, levels_off, last):
        goals = {"90": needed, "95": needed}
        return {"features_needed": goals, "levels_off": levels_off, "mean": [97.0, last]}

    rules = {
        "cife": curve(None, 150, 99.0),
        "jmi": curve(20, 50, 97.5),
        "anova": curve(30, 100, 99.0),
        "correlation": curve(None, 200, 60.0),
    }
    block = {"features": 73, "sizes": [36, 73], "criteria": rules}
    study = {"blocks": {"body": block, "symmetry": block}}
    claims = judge_claims(run(99.0, 50.0, 31.0), run(99.0, 90.0, 81.0), study)
    found = {
        row["claim"]: (row["paper"], row["as_published"], row["default"], row["verdict"])
        for row in claims["fathima"] + claims["guo_nixon"]
    }
    ours = "Holds by our default only"
    assert found["SVM under clothing change (%)"] == (90.64, 60, 90, ours)
    assert found["SVM in the gallery's view (%)"] == (91.9, 99, 99, "Holds")
    assert found["SVM beats RVM (points)"] == (2.62, 0, 0, "Does not hold")
    assert found["Symmetry pixels for 95%"] == (200, None, 20, ours)
    assert found["Pixels at which the curve levels off"] == (100, 150, 50, ours)
    assert found["Half of the body features can go: loss (points)"] == (None, 2, 0.5, ours)
    assert "View 0 recognises view 180 (%)" not in found


@pytest.mark.parametrize(
    ("method", "floors"),
    [("angles", (98.5, 95, 94)), ("body", (97.5, 89, 85)), ("symmetry", (98, 94, 83))],
)
def test_casia_b_side_view_under_bags_and_coats(real, method, floors):
    reached = rates(real("casia-b-pkl"), Settings(method=method, views="90", jobs=1))
    assert (reached["svm"] >= floors).all(), reached
    assert reached["rvm"].mean() >= reached["svm"].mean() - 4
    assert reached["knn"].mean() >= reached["svm"].mean() - 8


def test_casia_b_side_view_as_published(real):
    settings = replace(ANGLES, views="90", classifier="svm", as_published=True)
    reached = rates(real("casia-b-pkl"), settings)["svm"]
    assert (reached >= (96.5, 36, 15)).all(), reached


@pytest.mark.parametrize("method", ["angles", "body", "symmetry"])
def test_painted_bags_carry_over_to_casia_cs_backpacks(real, method):
    normal, _, _, backpack = rates(real("casia-c"), replace(ANGLES, method=method))["knn"]
    assert min(normal, backpack) >= 92
