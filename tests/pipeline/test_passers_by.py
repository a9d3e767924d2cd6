"""Commands over clips: nobody else gets a folder's name, and no other video is replaced."""

import cv2
import numpy as np
from helpers import ONE_JOB, frames_of

from gaitid import Gallery, Settings, evaluate, synthetic_walk, train


def film(path, *people, sequence=0):
    """The people walk side by side."""
    path.parent.mkdir(parents=True, exist_ok=True)
    masks = np.dstack([synthetic_walk(person, sequence, frames=50).frames for person in people])
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 25, masks.shape[:0:-1])
    for mask in masks:
        writer.write(np.where(mask[..., None], [70, 30, 20], [150, 140, 150]).astype(np.uint8))
    writer.release()
    return path


def test_a_passer_by_is_neither_tested_nor_trained_on(tmp_path):
    for name, person in (("ann", 1), ("ben", 2)):
        for sequence in (1, 2):
            film(tmp_path / name / f"walk{sequence}.avi", person, sequence=sequence)
    crowded = film(tmp_path / "ann/walk0.avi", 1, 9)
    table = evaluate(tmp_path, ONE_JOB).table
    assert len(table.walks) == 4
    assert "several people" in dict(table.skipped)[str(crowded)]
    assert len(train(tmp_path, Settings(method="body", jobs=1)).fingerprints) == 4


def test_annotate_replaces_only_a_video_that_it_wrote(tmp_path, gaitid):
    Gallery(tmp_path / "g.db").enroll(frames_of(), name="ann")
    clip, holiday = film(tmp_path / "a.avi", 1), film(tmp_path / "holiday.avi", 2)
    command, before = (
        ("identify", tmp_path / "g.db", clip, "--annotate", holiday),
        holiday.read_bytes(),
    )
    assert "--force" in gaitid(*command, status=2)
    assert holiday.read_bytes() == before
    gaitid(*command, "--force")
    gaitid(*command)
