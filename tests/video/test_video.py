import tracemalloc

import cv2
import numpy as np
import pytest
from helpers import frames_of, json_lines

from gaitid import Gallery, clean_walk, extract, synthetic_walk
from gaitid.preprocessing.cleanup import clean_masks
from gaitid.video.background import _median
from gaitid.video.passes import read_passes

RNG = np.random.default_rng(0)
SCENE = cv2.resize(
    RNG.integers(110, 170, (24, 200, 3), np.uint8), (2000, 240), interpolation=cv2.INTER_CUBIC
)
NAVY, RED = (70, 30, 20), (30, 30, 220)
NOBODY = np.zeros((15, 240, 320), np.uint8)


def walking(person, sequence=0, view=90, frames=50):
    return synthetic_walk(person, sequence, view, frames=frames).frames


def film(path, *actors, width=320, pan=0):
    """Each actor is masks and a colour. They cast a faint shadow on the ground."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 25, (width, 240))
    for n in range(len(actors[0][0])):
        image = SCENE[:, n * pan : n * pan + width].copy()
        for masks, colour in actors:
            x, y, w, h = cv2.boundingRect(masks[n])
            shade = np.s_[max(y + h - 4, 0) : y + h + 3, x : x + 3 * w]
            image[shade] = image[shade] * 0.85
            image[masks[n] > 0] = colour
        writer.write(image)
    writer.release()
    return path


def agreement(masks, truth):
    a, b = clean_masks(masks).frames.mean(0), clean_walk(truth).frames.mean(0)
    return np.minimum(a, b).sum() / np.maximum(a, b).sum()


def spans(path):
    return [(clip["start"], clip["end"]) for _, clip in read_passes(path, None)]


@pytest.mark.parametrize("view", [90, 0])
def test_silhouettes_come_back_without_shadow_or_hollow(tmp_path, view):
    truth = walking(1, view=view)
    ((masks, _),) = read_passes(film(tmp_path / "a.avi", (truth, NAVY)), None)
    assert agreement(masks, truth) > 0.9


@pytest.mark.parametrize("count", [1, 2, 9, 30])
def test_the_median_is_the_middle_of_the_sorted_pixels(count):
    images = np.random.default_rng(count).integers(0, 256, (count, 7, 45, 3), np.uint8)
    np.testing.assert_array_equal(_median(list(images)), np.sort(images, 0)[count // 2])


def test_an_hd_clip_gives_the_walk_and_the_boxes_of_its_small_original(tmp_path):
    truth = np.concatenate([NOBODY, walking(1), NOBODY])
    small, large = film(tmp_path / "small.avi", (truth, NAVY)), tmp_path / "large.mp4"
    capture = cv2.VideoCapture(str(small))
    writer = cv2.VideoWriter(str(large), cv2.VideoWriter.fourcc(*"mp4v"), 25, (1280, 960))
    while (read := capture.read())[0]:
        writer.write(cv2.resize(read[1], (1280, 960)))
    writer.release()
    ((masks, clip),), ((_, original),) = read_passes(large, None), read_passes(small, None)
    assert agreement(masks, walking(1)) > 0.85
    boxes, small_boxes = (np.median(one["boxes"][:, 1:], axis=0) for one in (clip, original))
    np.testing.assert_allclose(boxes, 4 * small_boxes, atol=12)


def test_a_background_clip_is_used_and_checked(tmp_path, gaitid):
    truth, empty = walking(1, view=0), film(tmp_path / "empty.avi", (NOBODY, NAVY))
    clip = film(tmp_path / "a.avi", (truth, NAVY))
    ((masks, _),) = read_passes(clip, empty)
    assert agreement(masks, truth) > 0.93
    wide = film(tmp_path / "wide.avi", (np.tile(NOBODY, 2), NAVY), width=640)
    assert "same camera" in gaitid("check", clip, "--background", wide, status=2)


def test_a_clip_is_split_at_gaps_and_turns(tmp_path):
    there = walking(1)
    clip = film(
        tmp_path / "a.avi", (np.concatenate([NOBODY, there, there[..., ::-1], NOBODY, there]), NAVY)
    )
    assert np.abs(np.subtract(spans(clip), [(15, 114), (15, 114), (130, 179)])).max() <= 6
    assert [walk.sequence for walk in extract(clip).walks] == ["a#1", "a#2", "a#3"]
    assert (
        len(
            Gallery(tmp_path / "g.db")
            .enroll(
                film(tmp_path / "b.avi", (np.concatenate([there, NOBODY, walking(1, 1)]), NAVY)),
                name="a",
            )
            .added
        )
        == 2
    )


def side_by_side(path):
    left, right = (
        np.pad(walking(1, 4), ((0, 0), (0, 0), (0, 320))),
        np.pad(walking(2, 4), ((0, 0), (0, 0), (320, 0))),
    )
    return film(path, (left, NAVY), (right, NAVY), width=640)


def one_after_another(path, colour=NAVY, person=2):
    blank = np.zeros((65, 240, 320), np.uint8)
    return film(
        path,
        (np.concatenate([walking(1), blank]), NAVY),
        (np.concatenate([blank, walking(person, 1)]), colour),
    )


@pytest.mark.parametrize(
    "make", [side_by_side, one_after_another, lambda path: one_after_another(path, RED, 1)]
)
def test_a_passer_by_never_joins_a_record(tmp_path, gaitid, make):
    command = "enroll", tmp_path / "g.db", make(tmp_path / "a.avi"), "--name", "alice"
    assert "several people" in gaitid(*command, status=2)
    assert "no track 3" in gaitid(*command, "--track", 3, status=2)
    assert not (tmp_path / "g.db").exists()
    assert "Enrolled 1 walk of alice" in gaitid(*command, "--track", 2)


def test_people_who_cross_are_never_joined_into_one_track(tmp_path):
    clip = film(
        tmp_path / "a.avi",
        (walking(1, frames=64), NAVY),
        (walking(2, frames=64)[..., ::-1].copy(), RED),
    )
    found = spans(clip)
    assert len(found) == 4
    assert all(end < 34 or start > 30 for start, end in found)


def test_identify_names_each_track_and_writes_the_clip_back(tmp_path, gaitid):
    gallery = Gallery(tmp_path / "g.db")
    for person in (1, 2, 3):
        gallery.enroll(*(frames_of(person, n) for n in range(3)), name=f"p{person}")
    clip, out = side_by_side(tmp_path / "a.avi"), tmp_path / "named.mp4"
    answers = json_lines(gaitid("identify", gallery.path, clip, "--json", "--annotate", out))
    assert sorted(answer["candidates"][0]["name"] for answer in answers) == ["p1", "p2"]
    assert [(a["track"], a["start"], a["end"]) for a in answers] == [(1, 0, 49), (2, 0, 49)]
    written, original = cv2.VideoCapture(str(out)), cv2.VideoCapture(str(clip))
    assert written.get(cv2.CAP_PROP_FRAME_COUNT) == 50
    assert (cv2.absdiff(written.read()[1], original.read()[1]).max(2) > 50).sum() > 200
    assert "overwritten" in gaitid("identify", gallery.path, clip, "--annotate", clip, status=2)


def test_an_empty_clip_and_a_moving_camera_are_named(tmp_path, gaitid):
    assert "nobody walks" in gaitid("check", film(tmp_path / "a.avi", (NOBODY, NAVY)), status=2)
    panned = film(tmp_path / "b.avi", (walking(1), NAVY), pan=2)
    assert "camera moves" in gaitid("tracks", panned, "--segmenter", "background", status=2)


def test_memory_does_not_grow_with_the_clip(tmp_path):
    peaks, once = [], np.concatenate([walking(1), NOBODY])
    for repeats in (5, 15):
        clip = film(tmp_path / "a.avi", (np.concatenate([once] * repeats), NAVY))
        tracemalloc.start()
        assert len(spans(clip)) == repeats
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]
