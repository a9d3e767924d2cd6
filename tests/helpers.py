"""Synthetic walks, saved in the ways that tests need."""

import csv
import json
from functools import cache

import cv2
import numpy as np

from gaitid import Settings, synthetic_walk
from gaitid.features.blocks import BLOCKS

FIXED_BLOCKS = [block for block in BLOCKS if block != "learned"]
ONE_JOB = Settings(jobs=1)


@cache
def frames_of(person=1, sequence=0, view=90, condition="nm"):
    """Narrower than the camera's picture, which keeps the files small."""
    frames = synthetic_walk(person, sequence, view, condition, frames=36).frames[:, 30:220, 40:280]
    frames.flags.writeable = False
    return frames


def save_walk(folder, frames, name="{:03d}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate(frames, 1):
        path = folder / name.format(number)
        cv2.imencode(path.suffix, frame)[1].tofile(path)
    return folder


def save_stack(path, frames):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(path, frames=frames)
    return path


def save_people(root, people, sequences=("nm-01", "nm-02", "nm-05"), views=(90,)):
    for person in people:
        for number, sequence in enumerate(sequences):
            for view in views:
                frames = frames_of.__wrapped__(person, number, view, sequence[:2])
                save_stack(root / f"{person:03d}" / sequence / f"{view:03d}.npz", frames)
    return root


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_results(folder):
    return json.loads((folder / "results.json").read_text())


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]
