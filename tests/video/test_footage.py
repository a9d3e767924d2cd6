"""The real segmenter on real clips."""

from fractions import Fraction
from itertools import islice

import cv2
import numpy as np
import pytest
from helpers import json_lines, save_video

from gaitid import Settings, read_walks
from gaitid.preprocessing.cleanup import clean_masks
from gaitid.video.decoding import Clip
from gaitid.video.figures import overlap
from gaitid.video.following import people_in
from gaitid.video.networks import PoseNetwork
from gaitid.video.passes import read_passes
from gaitid.video.rhythm import Rhythm, find_rhythm
from gaitid.video.weights import load_weights


def images_of(path, start, end):
    return [frame.image for frame in islice(Clip(path).frames(), start, end)]


def save(path, images, rate=25):
    """Without loss, since x264's lossy output differs from run to run."""
    return save_video(path, images, Fraction(rate), qp="0")


def mean_shape(clip):
    ((masks, track),) = read_passes(clip, segmenter="network")
    assert "fault" not in track
    return clean_masks(masks).frames.mean(0)


@pytest.fixture(scope="module")
def one_pass(real, tmp_path_factory):
    images = images_of(real("footage") / "kth/d1/p01/p01_d1.mp4", 0, 75)
    return images, mean_shape(save(tmp_path_factory.mktemp("kth") / "a.mp4", images))


def shaken(image, n):
    shift = np.array([[1, 0, 3 * np.sin(n / 2)], [0, 1, 2 * np.cos(n / 3)]])
    return cv2.warpAffine(image, shift, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


@pytest.mark.parametrize(
    ("change", "every"),
    [
        pytest.param(lambda image, n: cv2.add(image, (40 * np.sin(n / 8),) * 4), 1, id="exposure"),
        pytest.param(shaken, 1, id="shake"),
        pytest.param(lambda image, _: np.rot90(image), 1, id="on its side"),
        pytest.param(lambda image, _: np.rot90(image, 2), 1, id="on its head"),
        pytest.param(lambda image, _: image, 2, id="half the rate"),
    ],
)
def test_a_spoiled_clip_gives_the_same_shape(one_pass, tmp_path, change, every):
    images, usual = one_pass
    images = [change(image, n) for n, image in enumerate(images[::every])]
    shape = mean_shape(save(tmp_path / "a.mp4", images, 25 / every))
    assert np.minimum(shape, usual).sum() / np.maximum(shape, usual).sum() > 0.88


@pytest.mark.parametrize("aside", [0, 0.15])
def test_the_narrowed_network_outlines_as_the_whole_one_does(real, aside):
    frames = list(islice(Clip(real("footage") / "kth/d1/p01/p01_d1.mp4").frames(), 30, 37))
    network = PoseNetwork(load_weights())
    (found,) = people_in(frames[0], frames[-1], network)
    square = found.square._replace(x=found.square.x + aside * found.square.side)
    whole, narrow = network.outline(frames[-1], square), network.begin_outline(frames[-1], square)
    figure = narrow.result().figure
    assert overlap(figure, whole.figure) > 0.95
    assert figure.mask.sum() == pytest.approx(whole.figure.mask.sum(), rel=0.05)
    assert narrow.result().square == pytest.approx(whole.square, abs=4)


def test_shadows_on_a_wall_are_not_other_people(real, tmp_path, gaitid):
    clip = real("footage") / "kth/d4/p03/p03_d4.mp4"
    assert "Enrolled 4 walks" in gaitid("enroll", tmp_path / "g.db", clip, "--name", "p03")


def test_a_walker_who_circles_before_a_following_camera_is_one_track_in_many_views(real, tmp_path):
    images = images_of(real("footage") / "circles/s01/take1-camera1.mp4", 0, 120)
    stretches = [track for _, track in read_passes(save(tmp_path / "a.mp4", images, 20))]
    assert {one["track"] for one in stretches} == {1}
    assert len(stretches) >= 3
    assert np.ptp([one["view"] for one in stretches]) > 60


def test_a_large_walker_keeps_their_shape_and_size_though_the_masks_are_shrunk(
    one_pass, tmp_path, monkeypatch
):
    images = [cv2.resize(image, None, fx=6, fy=6) for image in one_pass[0]]
    clip = save(tmp_path / "a.mp4", images)
    ((shrunk,), *_) = read_walks(clip, Settings(no_cache=True, jobs=1))
    monkeypatch.setattr("gaitid.video.passes._ENOUGH_HEIGHT", 10_000)
    ((whole,), *_) = read_walks(clip, Settings(no_cache=True, jobs=1))
    assert shrunk.clip["pixel"] > whole.clip["pixel"] == 1
    assert np.abs(shrunk.frames.mean(0) - whole.frames.mean(0)).mean() < 1
    assert np.median(shrunk.boxes[:, 1]) == pytest.approx(np.median(whole.boxes[:, 1]), rel=0.02)


def test_a_newcomer_loses_no_frame_where_searches_have_become_seldom(real, tmp_path, monkeypatch):
    walk = images_of(real("footage") / "kth/d1/p01/p01_d1.mp4", 0, 100)
    late = [walk[-1]] * 20 + walk[:80]
    clip = save(tmp_path / "a.mp4", [np.vstack(both) for both in zip(walk, late, strict=True)])

    def spans():
        return [(one["start"], one["end"]) for _, one in read_passes(clip) if "fault" not in one]

    usual = spans()
    monkeypatch.setattr("gaitid.video.following._FRUITLESS_TRIES", 0)
    assert len(usual) == 2
    np.testing.assert_allclose(spans(), usual, atol=3)


def test_a_lap_of_a_circle_is_not_taken_for_a_step(real, tmp_path, monkeypatch):
    def lap_first(frames, expected):  # as some encodings of this clip give
        return Rhythm(53.0, 0.43) if len(frames) > 100 else find_rhythm(frames, expected)

    monkeypatch.setattr("gaitid.video.stretches.find_rhythm", lap_first)
    images = images_of(real("footage") / "circles/s01/take1-camera1.mp4", 0, 120)
    stretches = [track for _, track in read_passes(save(tmp_path / "a.mp4", images, 20))]
    assert len(stretches) >= 3


def test_a_rug_and_people_who_stand_are_not_walks(real, tmp_path, gaitid):
    scenes = real("footage") / "scenes"
    (walker,) = json_lines(gaitid("tracks", scenes / "lab-one.mp4", "--json"))
    assert (walker["usable"], walker["segmenter"]) == (True, "network")
    clip = save(tmp_path / "a.mp4", images_of(scenes / "standing.mp4", 50, 480), 10)
    assert [one["usable"] for one in json_lines(gaitid("tracks", clip, "--json"))] == [False] * 2


def test_people_who_cross_keep_to_their_own_tracks(real, tmp_path):
    """One walks to the right and one to the left, so a track that turns has changed person."""
    left, right = (
        np.array(images_of(real("footage") / f"kth/d4/{name}/{name}_d4.mp4", start, start + 76))
        for name, start in (("p01", 22), ("p03", 3))
    )
    clip = save(tmp_path / "a.mp4", np.minimum(left, right))
    paths = [track["boxes"] @ [0, 1, 0, 0.5, 0] for _, track in read_passes(clip)]
    assert {np.sign(path[-1] - path[0]) for path in paths} == {-1, 1}
    for path in paths:
        assert len(set(np.sign(path[12:] - path[:-12]))) == 1


def test_two_people_in_a_room_are_not_enrolled_as_one(real, tmp_path, gaitid):
    command = "enroll", tmp_path / "g.db", real("footage") / "scenes/lab-two.mp4", "--name", "ann"
    assert "several people" in gaitid(*command, status=2)
