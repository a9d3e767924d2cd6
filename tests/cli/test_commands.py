import os
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hatchling.builders.wheel import WheelBuilder
from helpers import ONE_JOB, frames_of, read_csv, read_results, save_people, save_stack, save_walk

from gaitid import Settings, extract, read_walks
from gaitid.datasets import reading
from gaitid.pipeline import cache as caches
from gaitid.pipeline import stages
from gaitid.reports import files

GEI = replace(ONE_JOB, method="gei", subjects="1", views="90")


@pytest.fixture
def cleanups(monkeypatch, cache):
    """Counts the walks that are really cleaned."""
    calls, clean = [], stages.clean_masks
    monkeypatch.setattr(
        stages, "clean_masks", lambda *arguments: calls.append(1) or clean(*arguments)
    )
    return calls


@pytest.mark.parametrize("file_format", ["npz", "png"])
def test_preprocess_writes_walks_that_can_be_read_again(walkers, tmp_path, gaitid, file_format):
    for _ in range(2):
        gaitid(
            "preprocess",
            walkers,
            "--out",
            tmp_path,
            "--format",
            file_format,
            "--subjects",
            1,
            "--views",
            90,
        )
    original, labels, _ = read_walks(walkers, replace(GEI, method="fused"))
    again, labels_again, _ = read_walks(tmp_path, replace(ONE_JOB, erosion=0, repair=False))
    assert [walk.sequence for walk in labels] == [walk.sequence for walk in labels_again]
    assert np.abs(original[0].frames.astype(int) - again[0].frames).mean() < 1


def test_extract_writes_the_same_named_table_in_both_formats(walkers, tmp_path, gaitid):
    for name in ("f.csv", "f.npz"):
        gaitid(
            "extract",
            walkers,
            "--out",
            tmp_path / name,
            "--method",
            "angles",
            "--subjects",
            2,
            "--jobs",
            1,
        )
    rows = read_csv(tmp_path / "f.csv")
    with np.load(tmp_path / "f.npz") as stored:
        assert list(rows[0]) == ["subject", "sequence", "view", "condition", *stored["names"]]
        assert np.allclose(
            [[float(row[name]) for name in stored["names"]] for row in rows],
            stored["features"],
            atol=1e-5,
        )
    assert "size.max_height" in rows[0]


def test_check_tells_what_is_there_and_what_is_not(tmp_path, gaitid):
    save_people(tmp_path, (1, 2, 3))
    (tmp_path / "002/nm-02/090.npz").unlink()
    (tmp_path / "003/nm-01/090.npz").write_text("damaged")
    printed = gaitid("check", tmp_path)
    for expected in (
        "Layout: CASIA-B",
        "People: 3",
        "7 usable",
        "002/nm-02/090",
        "damaged frame stack",
        "tests 3 probes",
        "cross-view: cannot run",
    ):
        assert expected in printed


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--metod", "gei"], "--method"),
        (["--method", "fuzed"], "did you mean 'fused'"),
        (["--classifier", "knn,tree"], "use one of: knn"),
        (["--keep", "0"], "1 or more"),
        (["--views", "90,91"], "91 matches no walk"),
        (["--subjects", "1"], "only one person"),
        (["--gallery", "*"], "no walk to test"),
        (["--gallery", "xx*"], "--gallery"),
        (["--protocol", "cross-view"], "no one to test"),
        (["--model", "absent.npz"], "no model at"),
        (["--config", "absent.toml"], "cannot read"),
    ],
)
def test_mistakes_get_one_line(walkers, tmp_path, gaitid, options, cause):
    assert cause in gaitid("evaluate", walkers, "--out", tmp_path / "out", *options, status=2)
    assert not (tmp_path / "out").exists()


def test_input_is_never_overwritten(tmp_path, gaitid):
    data = save_people(tmp_path / "data", (1,))
    other = shutil.copytree(data, tmp_path / "other")
    assert "within the input" in gaitid("preprocess", data, "--out", data, status=2)
    assert "--force" in gaitid("preprocess", data, "--out", other, status=2)
    assert "overwritten" in gaitid("extract", data, "--out", data / "001/nm-01/090.npz", status=2)
    assert "not empty" in gaitid("synth", data, status=2)


def test_a_settings_file_gives_way_to_options(tmp_path):
    path = tmp_path / "s.toml"
    path.write_bytes(
        b'\xef\xbb\xbfmethod = "body"\r\nviews = [54, 90]\r\nno-cache = true\r\nkeep = 5\r\n'
    )
    assert Settings.load(path, keep=7, seed=None) == Settings(
        method="body", views="54,90", no_cache=True, keep=7
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("kep = 5", "did you mean 'keep'"),
        ('keep = "5"', "whole number"),
        ('repair = "false"', "true or false"),
        ("keep 5", "not valid TOML"),
    ],
)
def test_a_faulty_settings_file_is_refused(walkers, tmp_path, gaitid, text, cause):
    (tmp_path / "s.toml").write_text(text)
    assert cause in gaitid("check", walkers, "--config", tmp_path / "s.toml", status=2)


@pytest.mark.skipif(os.name != "posix", reason="needs the time of a file's last change")
@pytest.mark.parametrize(("save", "name"), [(save_walk, "walk"), (save_stack, "walk.npz")])
def test_unchanged_frames_are_not_read_again(tmp_path, monkeypatch, cache, save, name):
    monkeypatch.setattr(reading, "_SETTLING_NS", 0)
    earlier = extract(save(tmp_path / name, frames_of(2)), Settings(method="gei")).matrix
    walk = save(tmp_path / name, frames_of())
    first = extract(walk, Settings(method="gei")).matrix
    assert not np.array_equal(first, earlier)
    monkeypatch.setattr(reading, "read_files", lambda _: pytest.fail("the frames were read"))
    assert np.array_equal(extract(walk, Settings(method="gei")).matrix, first)


@pytest.mark.parametrize("settling", [0, 3 * 10**9], ids=["old files", "new files"])
def test_the_cache_is_used_and_never_stale(tmp_path, cleanups, monkeypatch, settling):
    monkeypatch.setattr(reading, "_SETTLING_NS", settling)
    settings, walk = Settings(method="gei"), save_walk(tmp_path / "walk", frames_of(), "{}.bmp")
    first = extract(walk, settings).matrix
    assert np.array_equal(extract(walk, settings).matrix, first)
    assert len(cleanups) == 1

    before = (walk / "1.bmp").stat()  # the same size and time, and other pixels
    save_walk(walk, frames_of(2)[:1], "{}.bmp")
    os.utime(walk / "1.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    changed = extract(walk, settings).matrix
    assert not np.array_equal(changed, first)
    assert not np.array_equal(extract(walk, replace(settings, erosion=0.5)).matrix, changed)
    monkeypatch.setattr(stages, "code_version", lambda *_: "other code")
    extract(walk, settings)
    assert len(cleanups) == 4


def test_a_stopped_batch_resumes_and_a_damaged_entry_is_made_again(walkers, cache, cleanups):
    def stop(task, done, total):
        if done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        extract(walkers, GEI, stop)
    whole = extract(walkers, GEI).matrix
    assert len(cleanups) == 10
    for entry in cache.glob("*/*"):
        entry.write_bytes(entry.read_bytes()[:-40])
    assert np.array_equal(extract(walkers, GEI).matrix, whole)


def test_the_cache_keeps_to_its_limit_and_clears_only_its_own(walkers, cache, gaitid, monkeypatch):
    (cache / "mine.txt").write_text("keep")
    monkeypatch.setenv("GAITID_CACHE_GB", "0.0001")
    extract(walkers, GEI)
    assert (
        0
        < sum(size for shelf in caches.CACHE_NAMES for _, size, _ in caches.entries(shelf))
        <= 100_000
    )
    gaitid("cache", "clear")
    assert "Walks: 0 entries" in gaitid("cache", "info")
    assert os.listdir(cache) == ["mine.txt"]


@pytest.mark.usefixtures("blank_charts")
def test_a_failed_write_leaves_the_earlier_results(walkers, tmp_path, gaitid, monkeypatch):
    command = "evaluate", walkers, "--out", tmp_path, "--classifier", "knn", "--jobs", 1
    gaitid(*command)
    before, write = {p: p.read_bytes() for p in tmp_path.rglob("*.*")}, Path.write_bytes

    def fill_disk(path, content):
        if path.suffix == ".npz":
            raise OSError(28, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_disk)
        assert "No space" in gaitid(*command, "--views", 90, status=2)
    assert {p: p.read_bytes() for p in tmp_path.rglob("*.*")} == before
    gaitid(*command, "--views", 90)
    assert read_results(tmp_path)["views"] == ["090"]
    assert not list(tmp_path.glob("tables/views-*"))


@pytest.mark.parametrize("name", ["=1+1", "+x", "-x", "@x", " =x", "\tx"])
def test_names_are_not_formulas(tmp_path, name):
    with files.open_text(tmp_path / "t.csv") as file:
        files.write_csv(file, ["a", "b"], [[name, -1]])
    assert read_csv(tmp_path / "t.csv") == [{"a": f"'{name}", "b": "-1"}]


@pytest.mark.slow
def test_spawned_workers_give_the_same_features_from_a_script_with_no_main_guard(walkers, tmp_path):
    script = (
        f"import gaitid, numpy\nnumpy.save('f', gaitid.extract({str(walkers)!r}, "
        "gaitid.Settings(jobs=2, conditions='nm', no_cache=True)).matrix)"
    )
    (tmp_path / "script.py").write_text(script)
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True)
    assert np.array_equal(
        np.load(tmp_path / "f.npy"), extract(walkers, replace(ONE_JOB, conditions="nm")).matrix
    )


@pytest.mark.slow
def test_a_cluster_takes_a_relative_path_and_survives_a_lost_worker(crowd, monkeypatch):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
    ) as cluster:
        lost = []

        def lose_a_worker(task, done, total):
            if not lost:
                lost.append(cluster.workers[0].pid)
                os.kill(lost[0], 9)

        monkeypatch.chdir(crowd.parent)  # the workers stay where they were started
        settings = Settings(views="90", scheduler=cluster.scheduler_address, no_cache=True)
        remote = extract(crowd.name, settings, lose_a_worker)
    assert lost
    assert np.array_equal(remote.matrix, extract(crowd, replace(ONE_JOB, views="90")).matrix)


def test_help_imports_nothing_heavy():
    code = (
        "import sys, gaitid.cli; gaitid.cli.run(['--help']); print({'numpy', 'cv2', 'numba'} & "
        "set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    root = Path(__file__).parents[2]
    (wheel,) = WheelBuilder(str(root)).build(directory=str(tmp_path), versions=["standard"])
    wanted = {
        str(p.relative_to(root))
        for p in (root / "gaitid").rglob("*.*")
        if "__pycache__" not in p.parts
    }
    assert wanted <= set(zipfile.ZipFile(wheel).namelist())
