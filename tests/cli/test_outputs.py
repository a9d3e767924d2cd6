"""Output replaces only what the same command wrote, stays private, and leaves no litter."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ONE_JOB, frames_of, save_people

from gaitid import GaitError, Gallery, Model

pytestmark = pytest.mark.usefixtures("blank_charts")
posix = pytest.mark.skipif(os.name != "posix", reason="needs Unix permissions")
QUICK = ("--method", "body", "--jobs", 1)
WRITERS = {
    "train.npz": lambda data: ("train", data, *QUICK),
    "extract.npz": lambda data: ("extract", data, *QUICK),
    "extract.csv": lambda data: ("extract", data, *QUICK),
    **{
        f"inspect.{kind}": lambda data: ("inspect", data / "001/nm-01")
        for kind in ("png", "jpg", "svg", "pdf")
    },
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return save_people(tmp_path_factory.mktemp("data"), (1, 2, 3))


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_gives_way_only_to_the_command_that_wrote_it(data, tmp_path, gaitid, name):
    out = tmp_path / name
    command = *WRITERS[name](data), "--out", out
    Gallery(out, ONE_JOB).enroll(frames_of(), name="alice")
    gallery = out.read_bytes()
    assert "--force" in gaitid(*command, status=2)
    assert out.read_bytes() == gallery
    gaitid(*command, "--force")
    gaitid(*command)
    assert os.name != "posix" or stat.S_IMODE(out.stat().st_mode) == 0o600
    assert os.listdir(tmp_path) == [name]


def test_models_features_and_a_users_own_files_are_told_apart(data, tmp_path, gaitid):
    model, features, table = (tmp_path / name for name in ("m.npz", "f.npz", "f.csv"))
    gaitid("train", data, *QUICK, "--out", model)
    for out in (features, table):
        gaitid("extract", data, *QUICK, "--out", out)
    with np.load(features) as arrays:
        np.savez(tmp_path / "mine.npz", **arrays)
    table.write_text(table.read_text().replace("\n", ",my notes\n"))
    for command, out in (
        ("extract", model),
        ("train", features),
        ("extract", tmp_path / "mine.npz"),
        ("extract", table),
    ):
        assert "--force" in gaitid(command, data, *QUICK, "--out", out, status=2)
    with pytest.raises(GaitError, match="force"):
        Model.load(model).save(features)


@pytest.mark.parametrize("name", ["results.json", "predictions.csv", "tables/accuracy.csv"])
def test_results_never_replace_a_users_file(data, tmp_path, gaitid, name):
    command = "evaluate", data, *QUICK, "--classifier", "knn", "--out", tmp_path
    (tmp_path / "tables").mkdir()
    for _ in ("before any run", "in place of a run's own file"):
        (tmp_path / name).write_text("mine")
        assert "--force" in gaitid(*command, status=2)
        assert (tmp_path / name).read_text() == "mine"
        gaitid(*command, "--force")
        gaitid(*command)
    assert "--force" in gaitid("select", data, *QUICK, "--out", tmp_path, status=2)


@posix
@pytest.mark.parametrize("file_format", ["npz", "png"])
def test_cleaned_walks_and_the_cache_are_private(data, tmp_path, gaitid, cache, file_format):
    command = "preprocess", data, "--out", tmp_path, "--format", file_format, "--subjects", 1
    gaitid(*command)
    files = [path for root in (tmp_path, cache) for path in root.rglob("*") if path.is_file()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    mine = tmp_path / "001/nm-01" / ("090.npz" if file_format == "npz" else "090/notes.txt")
    mine.write_text("mine")
    assert "--force" in gaitid(*command, status=2)
    assert mine.read_text() == "mine"


def test_the_next_run_removes_what_a_killed_one_left(data, tmp_path, gaitid, cache):
    out = tmp_path / "out"
    targets = [tmp_path / "m.npz", out / "tables/a.csv", cache / "gaitid-walks/entry"]
    writer = (
        "import sys, pathlib, gaitid.storage as s\n"
        "open_ = [s.replacing(pathlib.Path(p)) for p in sys.argv[1:]]\n"
        "[one.__enter__().touch() for one in open_]; print(flush=True); input()"
    )

    def left_after_runs():
        gaitid("train", data, *QUICK, "--out", targets[0])
        gaitid("evaluate", data, *QUICK, "--classifier", "knn", "--out", out)
        return len([*tmp_path.rglob(".*.part*"), *cache.rglob(".*.part*")])

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", writer, *targets], **pipes) as running:
        running.stdout.readline()
        assert left_after_runs() == 3
        running.kill()
    assert left_after_runs() == 0


@pytest.mark.slow
def test_loops_compile_where_no_folder_can_be_written(tmp_path):
    package = Path(__file__).parents[2] / "gaitid"
    copy = shutil.copytree(package, tmp_path / "gaitid", ignore=shutil.ignore_patterns("__pyc*"))
    for folder in [copy, *filter(Path.is_dir, copy.iterdir())]:
        (folder / "__pycache__").touch()  # stops root too, as permissions would not
    nowhere = str(copy / "__pycache__")
    homeless = os.environ | {"HOME": nowhere, "XDG_CACHE_HOME": nowhere, "PYTHONPATH": ""}
    code = "import gaitid, numpy; print(gaitid.radon(numpy.eye(64) > 0, [0]).sum())"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=homeless)
    assert float(printed) == 64
