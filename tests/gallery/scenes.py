"""Synthetic walkers before several cameras and in several scenes, and galleries of them."""

from functools import cache

import cv2
import numpy as np
from helpers import ONE_JOB, frames_of

from gaitid import clean_walk, extract_blocks
from gaitid.gallery import decision
from gaitid.gallery.judge import Judge

STRANGERS = range(40, 60)
# Ellipses that everyone in a scene has: the height of the centre and two radii, in body heights.
MARKS = {"shadow": (0, 0.2, 0.05), "helmet": (0.95, 0.1, 0.08), "gown": (0.5, 0.14, 0.27)}


def marked(frame, level, *radii):
    rows, columns = np.nonzero(frame)
    height = np.ptp(rows)
    centre = round(columns.mean()), round(rows.max() - level * height)
    return cv2.ellipse(frame.copy(), centre, [round(r * height) for r in radii], 0, 0, 360, 255, -1)


def measure(frames):
    return extract_blocks(clean_walk(frames), ["strips", "stride", "angles"])


def stacked(walks):
    return {name: np.array([walk[name] for walk in walks]) for name in walks[0]}


@cache
def measured(person, sequence, view, masks="whole"):
    frames = frames_of.__wrapped__(person, sequence, view)
    if masks == "no legs":
        frames = frames[:, :130]
    elif masks == "smooth":
        frames = np.array([cv2.GaussianBlur(frame, (0, 0), 2.5) > 90 for frame in frames])
    elif masks == "fat":
        frames = np.array([cv2.GaussianBlur(frame, (0, 0), 3) > 85 for frame in frames])
    elif masks in MARKS:
        frames = np.array([marked(frame, *MARKS[masks]) for frame in frames])
    return measure(frames)


def fitted(cameras, also=None, walks=2):
    """Person n is enrolled from `cameras[n]`, and person 0 from the camera `also` too."""
    seen = [(0, also)] * bool(also) + list(enumerate(cameras))
    blocks = stacked([measured(n, k, *camera) for n, camera in seen for k in range(walks)])
    return Judge.fit(ONE_JOB.preset, blocks, np.repeat([n for n, _ in seen], walks), None)


def names(judge, walks, rate=0.01):
    assessment, found = judge.assess(stacked(walks)), []
    for row in range(len(walks)):
        walk = assessment.take([row])
        people, scores = judge.verdict(walk)
        found.append(people[0] if scores[0] >= decision.threshold(walk.rivals, rate) else None)
    return found
