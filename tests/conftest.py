import os
from pathlib import Path

import pytest
from helpers import ONE_JOB, frames_of, save_people
from hypothesis import settings

from gaitid import Gallery
from gaitid.cli import run
from gaitid.reports.document import Chart
from gaitid.video.segmenters import resolve

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def segmenter_at_hand():
    """Fetches it first, so that the notice lands in no test's output, whatever their order."""
    resolve("auto")


@pytest.fixture(scope="session")
def walkers(tmp_path_factory):
    """Four synthetic people in two views, as PNG files laid out as CASIA-B."""
    folder = tmp_path_factory.mktemp("data") / "walkers"
    assert run(["synth", str(folder), "--subjects", "4", "--views", "54,90", "--jobs", "1"]) == 0
    return folder


@pytest.fixture(scope="session")
def crowd(tmp_path_factory):
    """People 065-080 in three views, as stacks: ten fall on the training side of cross-view."""
    sequences = ("nm-01", "nm-02", "nm-05", "cl-01")
    return save_people(tmp_path_factory.mktemp("crowd"), range(65, 81), sequences, (54, 90, 126))


@pytest.fixture(scope="session")
def mixed_gallery(tmp_path_factory):
    """Five people from the side, and one with one walk from the front."""
    gallery = Gallery(tmp_path_factory.mktemp("mixed") / "g.db", ONE_JOB)
    for person in range(1, 6):
        gallery.enroll(frames_of(person, 0), frames_of(person, 1), name=f"p{person}")
    gallery.enroll(frames_of(6, 0, 0), name="frontal")
    return gallery


@pytest.fixture
def gaitid(capsys):
    """Run a command that must end with `status`, and give what it printed."""

    def call(*arguments, status=0):
        capsys.readouterr()
        ended = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert ended == status, err
        if status == 2:
            assert len(err.splitlines()) == 1, err
            return err
        return out

    return call


@pytest.fixture
def blank_charts(monkeypatch):
    """For tests of which files are written where. Rendering would take most of their time."""
    monkeypatch.setattr(
        "gaitid.reports.plots._finished", lambda title, canvas: Chart(title, b"<svg/>", b"%PDF")
    )


@pytest.fixture(scope="session")
def real():
    def find(name):
        folder = Path(os.environ.get("GAITID_REAL_DATA", "data")) / name
        if not folder.exists():
            pytest.skip(f"needs the real data set {name}: see data/README.md")
        return folder

    return find
