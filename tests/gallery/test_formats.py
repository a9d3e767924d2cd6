"""Files written by earlier releases still open, whole. They are made from synthetic walkers."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import frames_of

from gaitid import GaitError, Gallery
from gaitid.preprocessing import alignment

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.mark.parametrize(
    "name", ["gallery-1.db", "gallery-1-with-model-1.db", "gallery-1-with-model-2.db"]
)
def test_stored_galleries_and_models_open_and_recognise(tmp_path, name):
    if "model-2" in name:
        pytest.importorskip("torch", reason="its model is of the method net")
    gallery = Gallery(shutil.copy(FORMATS / name, tmp_path))
    assert [(walk.person, walk.frames) for walk in gallery.walks()] == [("alice", 36), ("bob", 36)]
    answers = gallery.identify(frames_of(1, 5), frames_of(2, 5))
    assert [answer.candidates[0].name for answer in answers] == ["alice", "bob"]
    assert len(gallery.enroll(frames_of(3), name="carol").added) == 1


def test_a_walk_that_another_release_cleaned_otherwise_is_not_enrolled_twice(tmp_path, monkeypatch):
    frames, gallery = frames_of().copy(), Gallery(tmp_path / "people.db")
    frames[5:17, : np.flatnonzero(frames.any((0, 2)))[0] + 24] = 0  # the head
    np.save(path := tmp_path / "walk.npy", frames)
    with monkeypatch.context() as earlier:
        earlier.setattr(alignment, "lost_ends", lambda frames: np.zeros((len(frames), 2)))
        gallery.enroll(path, name="alice")
    assert gallery.enroll(frames, name="alice").already_there == ["array"]
    with pytest.raises(GaitError, match="enrolled already, as alice"):
        gallery.enroll(path, name="bob")
    assert len(gallery.enroll(frames_of(1, 1), name="alice").added) == 1
