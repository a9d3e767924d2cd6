"""Files written by earlier releases still open, whole. They are made from synthetic walkers."""

import shutil
from pathlib import Path

import pytest
from helpers import frames_of

from gaitid import Gallery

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
