"""A short pass through every command. `make oldest` runs it on the lowest versions allowed."""

import cv2
import numpy as np
import pytest
from helpers import json_lines, read_results

from gaitid import synthetic_walk

LINES = """
synth data --subjects 6 --views 90
check data --subjects 1
preprocess data --out cleaned --subjects 1
extract data --out features.csv --subjects 1 --conditions cl
select data --out select --subjects 1-3 --conditions nm --method body --keep 4 --select jmi
evaluate data --out evaluate --subjects 1-3 --classifier knn,lmnn,svm,svm-ovo,rvm,rvm-em
reproduce data --out reproduce --subjects 1-2 --conditions nm --jobs 1
inspect data/001/nm-01 --out walk.png
train data --out model.npz
enroll people.db data --subjects 1-3 --conditions nm
verify people.db 001 data/001/nm-01
gallery list people.db
gallery test people.db
gallery forget people.db 003
cache info
cache clear
"""


@pytest.mark.slow
def test_every_command_runs(tmp_path, gaitid, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in LINES.strip().splitlines():
        gaitid(*line.split())
    figures = read_results(tmp_path / "evaluate")["classifiers"]
    assert figures["knn"]["conditions"]["nm"]["same_view"] == 100
    assert "--method" in gaitid("extract", "data", "--metod", "gei", status=2)

    writer = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 25, (320, 240))
    for mask in synthetic_walk(2, sequence=7).frames:
        writer.write(np.where(mask[..., None], [70, 30, 20], [150, 140, 150]).astype(np.uint8))
    writer.release()
    printed = gaitid("identify", "people.db", "clip.avi", "--json", "--annotate", "named.mp4")
    assert json_lines(printed)[0]["candidates"][0]["name"] == "002"
