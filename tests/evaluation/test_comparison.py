"""`compare`, and what reports export for a thesis."""

import shutil
import subprocess

import numpy as np
import pytest
from helpers import read_csv, read_results
from scipy.stats import bootstrap
from test_embeddings import embeddings

from gaitid import Settings, compare, evaluate, write_evaluation


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """`worse` is `base` with a little more noise, and its rows in another order."""
    folder, data = tmp_path_factory.mktemp("runs"), embeddings(people=40)
    rng = np.random.default_rng(1)
    order = rng.permutation(480)
    worse = data | {"features": data["features"] + rng.normal(0, 0.5, (480, 8))}
    evaluations = {
        "base": evaluate(data),
        "worse": evaluate({name: values[order] for name, values in worse.items()}),
        "fewer": evaluate(data, Settings(subjects=range(30))),
    }
    for name, evaluation in evaluations.items():
        write_evaluation(evaluation, folder / name)
    return folder


def hits_by_person(folder):
    hits = np.zeros(40)
    for row in read_csv(folder / "predictions.csv"):
        if row["probe_view"] != row["gallery_view"]:
            hits[int(row["subject"])] += (row["predicted"] == row["subject"]) / 12
    return 100 * hits


def test_the_interval_is_scipys_paired_bootstrap(runs, tmp_path, gaitid):
    printed = gaitid("compare", runs / "base", runs / "worse", "--out", tmp_path)
    group = read_results(tmp_path)["conditions"]["all"]["cross_view"]
    gain = hits_by_person(runs / "worse") - hits_by_person(runs / "base")
    expected = bootstrap([gain], np.mean, method="percentile", random_state=0).confidence_interval
    assert group["differences"][0]["difference"] == pytest.approx(gain.mean(), abs=0.01)
    assert group["differences"][0]["interval"] == pytest.approx(expected, abs=0.5)
    # Pairing tells the two apart, although their own intervals overlap.
    assert expected.high < 0
    assert group["runs"]["worse"]["interval"][1] > group["runs"]["base"]["interval"][0]
    assert " worse\n" in printed
    row = read_csv(tmp_path / "tables/differences.csv")[1]
    assert (row["Views"], row["Verdict"]) == ("across views", "worse")
    assert float(row["Low"]) < float(row["Difference"]) < float(row["High"]) < 0


def test_other_probes_and_galleries_are_told(runs):
    assert not compare([runs / "base", runs / "worse"])["cautions"]
    results = compare([runs / "base", runs / "fewer"])
    assert results["people_tested"] == 30
    assert "different probes" in results["cautions"][0]
    assert "galleries differ" in results["cautions"][1]


def test_what_cannot_be_compared_is_refused(runs, tmp_path, gaitid):
    write_evaluation(evaluate(embeddings(), Settings(protocol="pooled")), tmp_path / "pooled")
    for other, cause in (
        ([], "nothing to compare"),
        ([runs / "base"], "given twice"),
        ([tmp_path / "pooled"], "no probe and gallery view in common"),
        ([tmp_path / "absent"], "holds no results.json"),
    ):
        assert cause in gaitid("compare", runs / "base", *other, "--out", tmp_path / "o", status=2)
    command = "compare", runs / "base", runs / "worse", "--out", runs / "base", "--force"
    assert "one of the inputs" in gaitid(*command, status=2)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    data = embeddings(noise=2)
    data["subject"] = [f"[{n}]_a&b%#$^~\\{{" for n in data["subject"]]
    data["condition"] = np.where(data["sequence"] == "c", "../50%", "_x")
    write_evaluation(evaluate(data), folder := tmp_path_factory.mktemp("exported") / "out")
    return folder


def test_every_table_and_figure_is_exported_twice(exported):
    for folder, suffixes in (("tables", (".csv", ".tex")), ("figures", (".svg", ".pdf"))):
        first, second = ({p.stem for p in (exported / folder).glob(f"*{s}")} for s in suffixes)
        assert first == second
        assert len(first) >= 2
    assert all(path.read_bytes()[:4] == b"%PDF" for path in exported.glob("figures/*.pdf"))
    assert len(list(exported.glob("tables/views-knn*.csv"))) == 2
    accuracy = read_csv(exported / "tables/accuracy.csv")[0]
    assert (
        float(accuracy["Same: low"]) < float(accuracy["Same view"]) < float(accuracy["Same: high"])
    )
    assert r"]\_a\&b\%\#\$" in (exported / "tables/hardest-people.tex").read_text()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on the PATH")
def test_the_tables_compile(exported, tmp_path):
    inputs = "".join(rf"\input{{{p.as_posix()}}}\clearpage" for p in exported.glob("tables/*.tex"))
    (tmp_path / "thesis.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}"
        rf"\begin{{document}}{inputs}\end{{document}}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "thesis.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout
