"""Enrolling refuses several people under one name, and one person under several."""

import pytest
from helpers import frames_of, save_stack, save_walk

from gaitid import Gallery


def test_several_people_under_one_name_are_refused(tmp_path, gaitid):
    for person in range(1, 7):
        for sequence in range(2):
            save_stack(tmp_path / f"six/{person}-{sequence}.npz", frames_of(person, sequence))
    command = "enroll", tmp_path / "g.db", tmp_path / "six", "--name", "alice"
    assert ".npz" in gaitid(*command, status=2).partition("several people")[2]
    assert not (tmp_path / "g.db").exists()
    assert "Enrolled 12 walks" in gaitid(*command, "--force")


def test_one_persons_views_and_clothes_go_under_one_name(tmp_path):
    walks = [
        frames_of(1, n, view, c) for view in (0, 54, 90) for n, c in enumerate(["nm", "bg", "cl"])
    ]
    assert len(Gallery(tmp_path / "g.db").enroll(*walks, name="alice").added) == 9


@pytest.mark.parametrize("views", [(90, 90), (90, 0), (90,)])
def test_one_persons_days_are_not_taken_for_people(tmp_path, gaitid, views):
    for number, (day, view) in enumerate(zip(("monday", "tuesday"), views, strict=False)):
        save_walk(tmp_path / "alice" / day, frames_of(1, number, view))
    command = "enroll", tmp_path / "g.db", tmp_path / "alice"
    assert "--name" in gaitid(*command, status=2)
    assert "of alice" in gaitid(*command, "--name", "alice")
