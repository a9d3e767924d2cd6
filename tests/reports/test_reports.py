import shutil

import cv2
import pytest
from helpers import read_csv, read_results, save_people


@pytest.fixture(scope="module")
def page():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=program, args=flags).new_page()


def look(page, folder):
    """Open a report at a phone's width, and check what must hold for every report."""
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.set_viewport_size({"width": 400, "height": 800})
    page.goto((folder / "report.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert not errors
    assert page.evaluate(
        "document.images.length > 1 && [...document.images].every(i => i.naturalWidth)"
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert "95% interval" in page.locator(".headline").first.inner_text()
    tables = page.evaluate("[...document.querySelectorAll('table')].map(table => table.id)")
    assert sorted(tables) == sorted(path.stem for path in folder.glob("tables/*.csv"))


def test_the_evaluation_page_shows_the_results_and_keeps_names_as_text(tmp_path, gaitid, page):
    data = save_people(tmp_path / "data", (1, 2, 3), ("nm-01", "nm-05", "cl-01"), (0, 90))
    for person, name in (("001", "<b>x"), ("002", "=1+1")):
        (data / person / "nm-05/090.npz").write_text("damaged")
        (data / person).rename(data / name)
    gaitid("evaluate", data, "--out", tmp_path / "out", "--jobs", 1)
    look(page, tmp_path / "out")
    figure = read_results(tmp_path / "out")["classifiers"]["knn"]["conditions"]["nm"]["same_view"]
    assert page.locator(".headline b").first.inner_text() == f"{figure:.1f}%" == "66.7%"
    assert "<b>x" in page.locator("#hardest-people").inner_text()
    assert not page.locator("td b").count()
    page.get_by_text("Skipped in whole or part").click()
    assert page.locator("#skipped").is_visible()
    assert "'=1+1" in {row["subject"] for row in read_csv(tmp_path / "out/predictions.csv")}


def test_the_comparison_page_shows_each_difference(walkers, tmp_path, gaitid, page):
    for method in ("gei", "body"):
        options = "--method", method, "--classifier", "knn", "--views", 90, "--jobs", 1
        gaitid("evaluate", walkers, "--out", tmp_path / method, *options)
    gaitid("compare", tmp_path / "gei", tmp_path / "body", "--out", tmp_path / "out")
    look(page, tmp_path / "out")
    gei, body = (
        read_results(tmp_path / method)["classifiers"]["knn"]["conditions"]["cl"]["same_view"]
        for method in ("gei", "body")
    )
    assert page.locator(".headline b").last.inner_text() == f"{body - gei:+.1f}"


@pytest.mark.slow
def test_reproduce_stands_beside_both_papers(walkers, tmp_path, gaitid, page):
    gaitid("reproduce", walkers, "--out", tmp_path, "--views", 90, "--jobs", 1)
    look(page, tmp_path)
    assert "synthetic" in page.title()
    assert "a leak" in page.locator("#frame-leak").inner_text()
    assert read_csv(tmp_path / "tables/fathima-svm-paper.csv")[0]["Set 5"] == "98.33"
    assert list(read_csv(tmp_path / "tables/fathima-svm.csv")[0])[1:] == [
        "bg-01",
        "bg-02",
        "cl-01",
        "cl-02",
        "nm-05",
        "nm-06",
    ]
    claim = read_csv(tmp_path / "tables/fathima-claims.csv")[0]
    assert (claim["Paper"], claim["Verdict"]) == ("90.64", "Holds")
    assert float(claim["Our default"]) >= float(claim["As written"]) > 90
    assert "our 73 features" in page.locator("#guo-nixon-claims").inner_text()
    leak = read_results(tmp_path)["fathima"]["frame_leak"]
    assert leak["by_frame"] > leak["by_walk"] > 25


def test_select_draws_curves_and_names_features(crowd, tmp_path, gaitid):
    options = (
        "--method",
        "body",
        "--select",
        "jmi,anova",
        "--keep",
        20,
        "--conditions",
        "nm",
        "--jobs",
        1,
    )
    gaitid("select", crowd, "--out", tmp_path, *options)
    results = read_results(tmp_path)
    jmi = results["blocks"]["body"]["criteria"]["jmi"]
    assert (results["view"], results["splits"]) == ("090", 10)
    assert jmi["mean"][0] < jmi["mean"][-1] > 95
    assert len(read_csv(tmp_path / "tables/body-top.csv")) == 15


def test_inspect_draws_one_walk(walkers, tmp_path, gaitid):
    gaitid("inspect", walkers / "001/nm-01/090", "--out", tmp_path / "walk.png")
    picture = cv2.imread(str(tmp_path / "walk.png"))
    assert 0.15 < (picture.max(2) < 40).mean() < 0.6  # the silhouettes' black grounds
    assert "holds 20 walks" in gaitid(
        "inspect", walkers / "001", "--out", tmp_path / "x.png", status=2
    )
