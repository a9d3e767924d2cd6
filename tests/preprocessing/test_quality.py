import cv2
import numpy as np
import pytest

from gaitid import Settings, clean_walk, read_walks, synthetic_walk
from gaitid.preprocessing.quality import walk_fault

FRAMES = 40


def still_poses(pose, rng):
    """One pose, with each kind of noise that a segmenter or a camera adds."""
    thin, thick = (change(pose, np.ones((3, 3), np.uint8)) for change in (cv2.erode, cv2.dilate))
    noise = rng.standard_normal((FRAMES, *pose.shape), np.float32)
    blotches = np.array([cv2.GaussianBlur(frame, (0, 0), 3) for frame in noise])
    flicker = np.where(noise > 0, thin, thick)
    feet = np.argwhere(pose)[-1, ::-1].astype(float)
    turns = (cv2.getRotationMatrix2D(feet, 2 * np.sin(t / 4), 1) for t in range(FRAMES))
    return {
        "flicker": flicker,
        "repeated frames": flicker[:20].repeat(3, 0),
        "blotches": np.where(blotches > 0, thin, thick),
        "rim": np.array([thin, pose, thick])[rng.integers(3, size=FRAMES)],
        "shake": [np.roll(pose, rng.integers(-1, 2, 2), (0, 1)) for _ in range(FRAMES)],
        "slide": [np.roll(frame, 2 * t - FRAMES, 1) for t, frame in enumerate(flicker)],
        "sway": [cv2.warpAffine(pose, turn, pose.shape[::-1]) for turn in turns],
    }


@pytest.mark.parametrize(("person", "view"), [(1, 90), (2, 0), (3, 54)])
def test_a_still_pose_is_no_walk_whatever_its_noise(person, view):
    pose = synthetic_walk(person, view=view, frames=20).frames[10]
    for kind, frames in still_poses(pose, np.random.default_rng(person)).items():
        assert str(walk_fault(clean_walk(frames))).startswith("nobody walks"), kind


@pytest.mark.parametrize(("height", "width"), [(150, 50), (60, 20), (40, 12)])
def test_a_box_that_jitters_is_no_walk(height, width):
    frames, rng = np.zeros((FRAMES, 200, 200), np.uint8), np.random.default_rng(height)
    for frame in frames:
        top, bottom, left, right = 20 + rng.integers(-1, 2, 4)
        frame[top : bottom + height, left : right + width] = 255
    assert walk_fault(clean_walk(frames)).startswith("nobody walks")


@pytest.mark.parametrize("view", [0, 36, 90, 180])
@pytest.mark.parametrize("stride", [1, 2, 2.5])
def test_a_walk_is_usable_at_25_and_at_10_frames_a_second(view, stride):
    frames = synthetic_walk(4, view=view, frames=56).frames
    assert walk_fault(clean_walk(frames[np.arange(0, 56, stride).astype(int)])) is None


def test_short_and_broken_walks_say_so():
    noise = np.random.default_rng(0).random((30, 24, 32)).repeat(8, 1).repeat(8, 2) < 0.3
    assert walk_fault(clean_walk(noise)).startswith("too broken")
    assert walk_fault(clean_walk(synthetic_walk(1, frames=14).frames)).startswith("too short")


@pytest.mark.parametrize("views", ["0", "90"])
def test_real_walks_are_usable(real, views):
    settings = Settings(subjects="6-15", views=views, jobs=1)
    walks = read_walks(real("casia-b-pkl"), settings)[0]
    assert np.mean([walk_fault(walk) is None for walk in walks]) >= 0.99
    slow = (walk.frames[np.arange(0, len(walk.frames), 2.5).astype(int)] for walk in walks)
    assert np.mean([walk_fault(clean_walk(frames)) is None for frames in slow]) >= 0.95
