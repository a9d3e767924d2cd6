import tracemalloc

import cv2
import numpy as np
import pytest
from helpers import frames_of, json_lines

from gaitid import Gallery, clean_walk, extract, synthetic_walk
from gaitid.gallery.store import transaction
from gaitid.preprocessing.cleanup import clean_masks
from gaitid.video.background import _median
from gaitid.video.figures import Figure
from gaitid.video.passes import read_passes
from gaitid.video.tracking import find_tracks

RNG = np.random.default_rng(0)
SCENE = cv2.resize(
    RNG.integers(110, 170, (24, 200, 3), np.uint8), (2000, 240), interpolation=cv2.INTER_CUBIC
)
NAVY, RED = (70, 30, 20), (30, 30, 220)
NOBODY = np.zeros((15, 240, 320), np.uint8)


def walking(person, sequence=0, view=90, frames=50):
    return synthetic_walk(person, sequence, view, frames=frames).frames


def film(path, *actors, width=320, pan=0, rate=25, brightness=None):
    """Each actor is masks and a colour. They cast a faint shadow on the ground."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), rate, (width, 240))
    for n in range(len(actors[0][0])):
        image = SCENE[:, n * pan : n * pan + width].copy()
        for masks, colour in actors:
            x, y, w, h = cv2.boundingRect(masks[n])
            shade = np.s_[max(y + h - 4, 0) : y + h + 3, x : x + 3 * w]
            image[shade] = image[shade] * 0.85
            image[masks[n] > 0] = colour
        writer.write(image if brightness is None else cv2.add(image, (brightness[n],) * 4))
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


def test_a_background_clip_needs_no_segmenter(tmp_path, gaitid, monkeypatch):
    monkeypatch.setattr("gaitid.video.segmenters.resolve", lambda _: pytest.fail("it was sought"))
    clip = film(tmp_path / "a.avi", (walking(1), NAVY))
    empty = film(tmp_path / "empty.avi", (NOBODY, NAVY))
    gaitid("extract", clip, "--background", empty, "--out", tmp_path / "f.npz", "--jobs", 1)
    assert (tmp_path / "f.npz").exists()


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


@pytest.mark.parametrize(("colour", "tracks"), [(NAVY, 4), (RED, 2)])
def test_a_track_goes_through_a_crossing_only_if_the_clothes_differ(tmp_path, colour, tracks):
    there, back = walking(1, frames=64), walking(2, frames=64)[..., ::-1].copy()
    clip = film(tmp_path / "a.avi", (there, NAVY), (back, colour))
    found = {one["track"]: one["boxes"] for _, one in read_passes(clip)}
    assert len(found) == tracks
    for boxes in found.values():
        assert not np.isin(boxes[:, 0], range(30, 35)).any()
        misses = [
            max(abs(cv2.boundingRect(masks[frame])[0] - left) for frame, left, *_ in boxes)
            for masks in (there, back)
        ]
        assert min(misses) < 15


@pytest.mark.parametrize("turns", [0, 1, 3])
def test_a_video_of_masks_is_read_as_masks_whichever_way_it_lies(tmp_path, turns):
    truth, path = walking(1), tmp_path / "a.avi"
    stored = np.rot90(truth, turns, axes=(1, 2))
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 25, stored.shape[:0:-1])
    for mask in stored:
        writer.write(np.dstack([mask] * 3))
    writer.release()
    ((masks, clip),) = read_passes(path, segmenter="network")
    assert clip["segmenter"] == "masks"
    assert agreement(masks, truth) > 0.97
    boxes = [cv2.boundingRect(stored[frame].copy()) for frame in clip["boxes"][:, 0]]
    np.testing.assert_allclose(clip["boxes"][:, 1:], boxes, atol=2)


def test_a_video_of_masks_that_are_cropped_to_the_body_is_a_walk(tmp_path):
    truth, path = clean_walk(walking(1), erosion=0).frames, tmp_path / "a.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 25, (64, 64))
    for mask in truth:
        writer.write(np.dstack([mask] * 3))
    writer.release()
    ((masks, clip),) = read_passes(path)
    assert "fault" not in clip
    assert agreement(masks, truth) > 0.9


@pytest.mark.parametrize(("every", "stated_rate"), [(2, 12.5), (2, 25), (1, 1000), (1, 10)])
def test_time_comes_from_the_stamps_and_the_steps(tmp_path, every, stated_rate):
    truth = walking(1, frames=64)
    clip = film(tmp_path / "a.avi", (truth[::every], NAVY), rate=stated_rate)
    ((masks, _),) = read_passes(clip)
    assert 0.75 < clean_masks(masks).cycle / clean_walk(truth).cycle < 1.75
    if stated_rate == 12.5:
        assert len(list(next(read_passes(clip))[0])) == 63


def test_cadence_is_in_true_time_and_a_gallery_keeps_it(tmp_path):
    walk = synthetic_walk(1, frames=64)
    clip = film(tmp_path / "a.avi", (walk.frames, NAVY), rate=30)
    table = extract(clip)
    cadence = table.matrix[0, table.names.index("angles.cadence")]
    assert 25 * cadence == pytest.approx(30 / walk.cycle, rel=0.03)
    Gallery(tmp_path / "people.db").enroll(clip, name="ada")
    with transaction(tmp_path / "people.db") as store:
        assert store.silhouettes(store.walks()[0].id).cadence == pytest.approx(cadence)


def test_subtraction_follows_an_exposure_that_swings(tmp_path):
    truth = np.concatenate([NOBODY, walking(1), NOBODY])
    swing = 40 * np.sin(np.arange(len(truth)) / 8)
    clip = film(tmp_path / "a.avi", (truth, NAVY), brightness=swing)
    ((masks, _),) = read_passes(clip, segmenter="background")
    assert agreement(masks, walking(1)) > 0.88


def test_tracks_lists_draws_and_annotates_each_track(tmp_path, gaitid):
    walker = np.pad(walking(1), ((0, 0), (0, 0), (0, 320)))
    shift = 360 - cv2.boundingRect(walker[0])[0]
    statue = np.array([np.roll(walker[0], shift + 4 * n, axis=1) for n in range(50)])
    clip = film(tmp_path / "a.avi", (walker, NAVY), (statue, RED), width=640)
    out, video = tmp_path / "pictures", tmp_path / "b.mp4"
    command = "tracks", clip, "--out", out, "--annotate", video
    tracks = {one["usable"]: one for one in json_lines(gaitid(*command, "--json"))}
    assert (tracks[True]["start"], tracks[True]["end"], tracks[True]["frames"]) == (0, 49, 50)
    assert tracks[False]["reason"].startswith("nobody walks")
    assert sorted(map(str, out.iterdir())) == sorted(one["picture"] for one in tracks.values())
    assert cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FRAME_COUNT) == 50
    assert "usable: 1" in gaitid(*command)
    assert len(extract(clip).walks) == 1
    assert "Enrolled 1 walk" in gaitid("enroll", tmp_path / "g.db", clip, "--name", "ann")

    (out / "track-1.png").write_bytes(b"mine")
    assert "--force" in gaitid(*command, status=2)
    assert (out / "track-1.png").read_bytes() == b"mine"

    command = "inspect", clip, "--out", tmp_path / "walk.png", "--track"
    assert "no track 3" in gaitid(*command, 3, status=2)
    gaitid(*command, tracks[True]["track"])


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


@pytest.mark.slow
def test_memory_does_not_grow_with_the_clip(tmp_path):
    peaks, once = [], np.concatenate([walking(1), NOBODY])
    for repeats in (4, 9):
        clip = film(tmp_path / "a.avi", (np.concatenate([once] * repeats), NAVY))
        tracemalloc.start()
        assert len(spans(clip)) == repeats
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


def test_an_outline_that_takes_in_a_passing_leg_is_left_out():
    figures = []
    for n, frame in enumerate(frames_of(1)):
        frame = np.pad(frame, ((0, 0), (0, 100)))
        left, top, width, height = cv2.boundingRect(frame)
        if n == 20:
            width += height // 2
            frame[top + height - 8 : top + height, left : left + width] = 255
        mask = frame[top : top + height, left : left + width]
        figures.append(Figure(n, n / 25, left, top, mask, np.zeros((4, 3)), 100.0, True))
    (track,) = find_tracks({0: figure} for figure in figures)
    assert set(figures) - set(track) == {figures[20]}
