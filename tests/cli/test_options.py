"""Every option acts, or is refused."""

import os
import shutil
import subprocess
import sys
import threading
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from helpers import ONE_JOB, frames_of
from threadpoolctl import threadpool_info, threadpool_limits

from gaitid import Gallery
from gaitid.threads import run_in_threads, using_cores


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("evaluate", "--keep", 5, "--select", "none"), "--keep does nothing"),
        (("evaluate", "--as-published"), "applies only to --method angles"),
        (("train", "--keep", 5, "--blocks", "strips"), "do not apply"),
        (("train", "--minutes", 1), "--minutes applies only"),
        (("evaluate", "--minutes", 1, "--protocol", "cross-view"), "--minutes applies only"),
        (("train", "--device", "cpu"), "--device applies only"),
        (("extract", "--background", "empty.mp4"), "no clip was given"),
    ],
)
def test_an_option_with_nothing_to_do_is_refused(crowd, tmp_path, gaitid, arguments, cause):
    assert cause in gaitid(*arguments, crowd, "--out", tmp_path / "out.npz", status=2)


def test_a_settings_files_keys_act_or_are_refused(crowd, tmp_path, gaitid):
    config, gallery = tmp_path / "s.toml", tmp_path / "g.db"
    config.write_text('subjects = "75-76"\nviews = 90\njobs = 1')
    assert "2 people: 075, 076" in gaitid("enroll", gallery, crowd, "--config", config)
    assert len(Gallery(gallery).walks()) == 8
    config.write_text('protocol = "cross-view"')
    assert "does not take" in gaitid("enroll", gallery, crowd, "--config", config, status=2)


def cores(*_):
    return threading.get_ident(), max(pool["num_threads"] for pool in threadpool_info())


def test_one_job_starts_no_thread():
    with using_cores(1):
        assert set(run_in_threads(cores, range(50))) == {(threading.get_ident(), 1)}


def test_one_job_fits_a_gallery_on_one_core(tmp_path, monkeypatch):
    seen, eigh = set(), np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda matrix: seen.add(cores()) or eigh(matrix))
    with threadpool_limits(2):
        gallery = Gallery(tmp_path / "g.db", ONE_JOB)
        gallery.enroll(frames_of(1, 0), frames_of(1, 1), name="alice")
        gallery.identify(frames_of(1, 5))
    assert seen == {(threading.get_ident(), 1)}


@pytest.mark.skipif(os.name != "posix" or not shutil.which("make"), reason="needs make")
def test_make_replaces_an_old_environment_and_expands_the_home_folder(tmp_path):
    def make(*arguments):
        command = ["make", "-f", Path(__file__).parents[2] / "Makefile", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    (tmp_path / "pyproject.toml").touch()
    assert f'"{os.environ["HOME"]}/casia"' in make("-n", "run", "DATA=~/casia").stdout
    (tmp_path / ".venv/bin").mkdir(parents=True)
    (tmp_path / ".venv/pyvenv.cfg").touch()
    (tmp_path / ".venv/bin/python").symlink_to(shutil.which("false"))
    assert "needs Python 3.14" in make(".venv/.installed", "PYTHON=false").stdout
    stand_in = tmp_path / "python"  # tells what it is asked, since a real one would install
    stand_in.write_text(f'#!/bin/sh\necho "$@"\n[ "$1" = -c ] && exec {sys.executable} "$@"')
    stand_in.chmod(0o755)
    assert "-m venv --clear .venv" in make(".venv/.installed", f"PYTHON={stand_in}").stdout


@pytest.mark.skipif(not find_spec("triton"), reason="needs triton, which comes with torch")
def test_a_command_ends_quietly_after_torch_has_loaded_triton():
    program = "import triton; from gaitid.cli import main; main()"
    ended = subprocess.run([sys.executable, "-c", program, "--version"], capture_output=True)
    assert (ended.returncode, ended.stderr) == (0, b"")
