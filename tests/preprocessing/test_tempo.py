import pickle

import cv2
import numpy as np
import pytest

from gaitid import synthetic_walk
from gaitid.features.edges import Edges
from gaitid.features.strips import strip_distance, strip_features
from gaitid.preprocessing.alignment import align
from gaitid.preprocessing.tempo import at_usual_rate
from gaitid.video.rhythm import find_rhythm, in_between


def distance(a, b):
    return strip_distance(strip_features(Edges(a.frames)), strip_features(Edges(b.frames)))


@pytest.mark.parametrize("view", [0, 36, 90])
def test_a_walk_at_25_frames_a_second_is_left_as_it_is(view):
    walk = align(synthetic_walk(1, 0, view, frames=70).frames)
    assert at_usual_rate(walk) is walk


@pytest.mark.parametrize("every", [2, 3])
def test_a_slow_camera_gives_nearly_the_full_walk(every):
    shares = []
    for person in range(1, 6):
        masks = synthetic_walk(person, frames=67).frames
        full, thin = align(masks), align(masks[::every])
        mended = at_usual_rate(thin)
        assert abs(len(mended.frames) - len(full.frames)) <= 2 * every
        assert np.all(np.diff(mended.numbers) == 1)
        shares.append(distance(mended, full) / distance(thin, full))
    assert np.mean(shares) < 0.6


def test_a_fast_camera_is_thinned():
    masks = synthetic_walk(2, frames=67).frames
    np.testing.assert_array_equal(
        at_usual_rate(align(masks.repeat(3, axis=0))).frames, align(masks).frames
    )


@pytest.mark.parametrize("step", [6.5, 13, 30])
def test_the_step_of_swinging_legs_is_measured(step):
    frames = np.zeros((round(5 * step), 64, 64), np.uint8)
    for n, frame in enumerate(frames):
        reach = round(16 * 16 * np.sin(np.pi * n / step))
        for foot in (512 - reach, 512 + reach):
            cv2.line(frame, (512, 480), (foot, 1010), 255, 6, cv2.LINE_AA, shift=4)
    assert find_rhythm(frames).step == pytest.approx(step, rel=0.03)
    assert find_rhythm(frames[:1].repeat(40, axis=0)) is None


def test_a_frame_in_between_shows_the_limb_on_its_way():
    def leg(foot):
        return cv2.line(np.zeros((64, 64), np.uint8), (32, 10), (foot, 60), 255, 5)

    middle, truth = in_between(leg(27), leg(37), 0.5) > 127, leg(32) > 127
    assert (middle & truth).sum() / (middle | truth).sum() > 0.8


def test_casias_walks_are_left_as_they_are(real):
    files = sorted(real("casia-b-pkl").glob("*/cl-0*/0[09]0/*.pkl"))
    assert len(files) > 400
    for file in files:
        walk = align(pickle.loads(file.read_bytes()))
        assert at_usual_rate(walk) is walk, file
