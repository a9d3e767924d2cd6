"""Newcomers join a gallery without a refit, and are recognised as the others are."""

import shutil
from dataclasses import replace

import pytest
from helpers import ONE_JOB, frames_of, save_people

from gaitid import Gallery, train
from gaitid.gallery.judge import Judge
from gaitid.pipeline import stages

FOUNDERS = range(1, 14)


@pytest.fixture(scope="module")
def founders(tmp_path_factory):
    return save_people(tmp_path_factory.mktemp("founders"), FOUNDERS, ("nm-01", "nm-02"))


@pytest.fixture(scope="module", params=["built-in", "none", "trained"])
def enrolled(request, founders, crowd, tmp_path_factory):
    folder = tmp_path_factory.mktemp("upkeep")
    model = {"built-in": None, "none": "none", "trained": folder / "m.npz"}[request.param]
    if request.param == "trained":
        train(crowd, replace(ONE_JOB, views="90")).save(model)
    Gallery(folder / "g.db", replace(ONE_JOB, model=model)).enroll(founders)
    return folder / "g.db"


@pytest.fixture
def path(enrolled, tmp_path):
    return shutil.copy(enrolled, tmp_path / "g.db")


def identities(path, *walks):
    return [answer.identity for answer in Gallery(path, ONE_JOB).identify(*walks)]


def test_newcomers_cost_only_their_own_walks(path, monkeypatch):
    measured, measure = [], stages.extract_blocks
    monkeypatch.setattr(stages, "extract_blocks", lambda *a: measured.append(1) or measure(*a))
    monkeypatch.setattr(Judge, "fit", lambda *_: pytest.fail("a refit"))
    for person, name in ((20, "zoe"), (21, "00")):
        Gallery(path).enroll(frames_of(person, 0), frames_of(person, 1), name=name)
    probes = [frames_of(person, 5) for person in (20, 21, 3, 30)]
    assert identities(path, *probes) == ["zoe", "00", "003", None]
    assert len(measured) == 4 + len(probes)
    monkeypatch.setattr(Judge, "updated", lambda *_: pytest.fail("the newcomers were not stored"))
    assert identities(path, *probes) == ["zoe", "00", "003", None]


def test_another_view_joins_a_persons_record(path, monkeypatch):
    monkeypatch.setattr(Judge, "fit", lambda *_: pytest.fail("a refit"))
    gallery = Gallery(path, ONE_JOB)
    gallery.enroll(frames_of(3, 0, 18), frames_of(3, 1, 18), name="003")
    answers = gallery.identify(frames_of(3, 5, 18), frames_of(3, 5), frames_of(4, 5))
    assert [answer.candidates[0].name for answer in answers] == ["003", "003", "004"]
    assert len({candidate.name for candidate in answers[0].candidates}) == 5


def test_an_outgrown_gallery_answers_as_one_enrolled_at_once(founders, tmp_path):
    together, in_turn = (Gallery(tmp_path / name, ONE_JOB) for name in ("a.db", "b.db"))
    together.enroll(founders)
    for person in sorted(founders.iterdir()):
        in_turn.enroll(person, name=person.name)
    assert in_turn.identify(frames_of(3, 5)) == together.identify(frames_of(3, 5))


def test_forgetting_a_newcomer_restores_the_answers(path):
    before = Gallery(path, ONE_JOB).identify(frames_of(20, 5))
    Gallery(path).enroll(frames_of(20, 0), name="zoe")
    assert identities(path, frames_of(20, 0)) == ["zoe"]
    Gallery(path).forget("zoe")
    assert Gallery(path, ONE_JOB).identify(frames_of(20, 5)) == before
