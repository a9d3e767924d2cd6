import cv2
import numpy as np
import pytest

from gaitid.simulation.cameras import Camera, fill_triangles, project
from gaitid.simulation.gaits import draw_gait
from gaitid.simulation.lifelike import lifelike_walk

FAR_SIDE_VIEW = Camera(elevation=0, distance=100, path=0)


def test_triangles_cover_the_pixels_inside_them():
    rng = np.random.default_rng(0)
    for corners in rng.uniform(-5, 45, (30, 3, 2)).astype(np.float32):
        image = np.zeros((1, 40, 40), np.uint8)
        both_sides = np.array([[0, 1, 2], [2, 1, 0]])
        fill_triangles(image, corners.T[None].copy(), both_sides, np.full(2, 255, np.uint8))
        inside = [
            [cv2.pointPolygonTest(corners, (x, y), False) > 0 for x in range(40)] for y in range(40)
        ]
        assert np.array_equal(image[0] > 0, inside)


@pytest.mark.parametrize(("view", "rightward"), [(0, 0), (90, -1), (180, 0), (270, 1)])
def test_views_follow_casia_b(view, rightward):
    feet_head_and_ahead = np.array([[[0, 0, 0], [0, 0, 2], [1, 0, 0]]], np.float32)
    camera = Camera(view=view, elevation=0, distance=1000, path=0, pixels=100)
    ((x, y),) = project(feet_head_and_ahead, camera, 2)[0]
    assert y[0] - y[1] == pytest.approx(100, abs=0.1)
    assert x[2] - x[0] == pytest.approx(50 * rightward, abs=0.1)


def test_gaits_have_human_ranges():
    phase = np.linspace(0, 2 * np.pi, 100)
    for person in range(20):
        angles = draw_gait(np.random.default_rng(person), np.random.default_rng(99)).angles(phase)
        knee = angles["thigh_pitch"] - angles["shin_pitch"]
        assert 45 < knee.max() < 90
        assert np.corrcoef(angles["thigh_pitch"][:, 0], angles["arm_pitch"][:, 0])[0, 1] < 0


@pytest.fixture
def with_anny():
    pytest.importorskip("anny")


@pytest.mark.usefixtures("with_anny")
def test_true_angles_are_those_of_the_drawn_legs():
    walk = lifelike_walk(1, camera=FAR_SIDE_VIEW)
    for truth, top, end in ((walk.thighs, "thigh", "shin"), (walk.shins, "shin", "foot")):
        right, down = (walk.joints[f"left_{end}"] - walk.joints[f"left_{top}"]).T
        assert np.abs(np.degrees(np.arctan2(-right, down)) - truth[:, 0]).max() < 0.5
        x, y = walk.joints[f"left_{end}"].round().astype(int).T
        assert walk.frames[np.arange(len(x)), y, x].all()


@pytest.mark.usefixtures("with_anny")
def test_a_coat_or_a_bag_changes_the_outline_and_not_the_gait():
    plain, again = lifelike_walk(2), lifelike_walk(2)
    assert np.array_equal(plain.frames, again.frames)
    for condition in ("bg", "cl"):
        dressed = lifelike_walk(2, condition=condition)
        assert dressed.frames.mean() > plain.frames.mean()
        assert np.abs(dressed.thighs - plain.thighs).max() < 1.5
