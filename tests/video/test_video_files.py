"""Reading and writing video files, whatever they show."""

import os
import sys
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from helpers import save_video

from gaitid import GaitError
from gaitid.reports.annotation import annotate
from gaitid.video.decoding import Clip
from gaitid.video.writing import written_by

SCENE = cv2.resize(np.random.default_rng(0).integers(0, 256, (12, 40, 3), np.uint8), (800, 96))
PAN = [SCENE[:, 4 * n : 4 * n + 128].copy() for n in range(100)]


def save(path, images=PAN, *arguments, **options):
    return save_video(path, images, *arguments, **options)


def error(clip, truth):
    images = [frame.image for frame in clip.frames()]
    return np.abs(np.subtract(images, truth, dtype=float)).mean()


@pytest.mark.parametrize(
    "suffix", ["mp4", "mov", "mkv", "avi", "mts", "ts", "h264", "flv", "3gp", "asf"]
)
def test_each_container_gives_the_same_frames_and_times(tmp_path, caplog, suffix):
    clip = Clip(save(tmp_path / f"a.{suffix}"))
    assert error(clip, PAN) < 6
    np.testing.assert_allclose([f.time for f in clip.frames()], np.arange(100) / 25, atol=0.05)
    assert not caplog.text


@pytest.mark.parametrize("shape", [Fraction(4, 3), Fraction(64, 45), Fraction(8, 9)])
def test_pixels_come_back_square(tmp_path, shape):
    stored = [cv2.resize(image, (round(128 / shape), 96)) for image in PAN]
    clip = Clip(save(tmp_path / "a.mp4", stored, pixel_shape=shape))
    assert (clip.width, clip.height) == (128, 96)
    assert error(clip, PAN) < 8


def test_a_flagged_rotation_is_undone_as_opencv_undoes_it(tmp_path):
    path = save(tmp_path / "a.mp4")
    content, one = path.read_bytes(), 1 << 16
    identity, quarter_turn = (
        np.array([a, b, 0, c, d, 0, 0, 0, 1 << 30], ">i4").tobytes()
        for a, b, c, d in ((one, 0, 0, one), (0, one, -one, 0))
    )
    path.write_bytes(quarter_turn.join(content.rsplit(identity, 1)))
    theirs = cv2.VideoCapture(str(path)).read()[1][..., ::-1]
    assert theirs.shape == (128, 96, 3)
    assert np.abs(next(Clip(path).frames()).image - theirs.astype(int)).mean() < 3


def test_a_variable_rate_is_thinned_by_its_time_stamps(tmp_path):
    times = np.concatenate([np.arange(20) / 25, 0.8 + np.arange(80) / 100])
    clip = Clip(save(tmp_path / "a.mkv", rate=1000, times=times))
    np.testing.assert_allclose([f.time for f in clip.frames(max_rate=25)], np.arange(40) / 25)


@pytest.mark.parametrize("rate", [25, 29.97, 30, 50, 60])
@pytest.mark.parametrize("jitter", [0, 0.002])
def test_thinned_frames_are_those_of_the_whole_clip(tmp_path, rate, jitter):
    times = np.arange(100) / rate + np.random.default_rng(0).uniform(0, jitter, 100)
    clip = Clip(save(tmp_path / "a.mp4", rate=round(rate), times=times))
    whole, thinned = list(clip.frames()), list(clip.frames(max_rate=15))
    assert len(thinned) == pytest.approx(100 / rate * 15, abs=1)
    assert max(np.diff([frame.number for frame in thinned])) <= np.ceil(rate / 15)
    for frame in thinned:
        assert frame.time == pytest.approx(whole[frame.number].time)
        np.testing.assert_array_equal(frame.image, whole[frame.number].image)


@pytest.mark.parametrize("trimmed", [5, 6])
def test_a_clip_that_a_phone_has_trimmed_is_thinned_alike(tmp_path, trimmed):
    """Trimming keeps the frames since the last key frame, and marks them as before the start."""
    path = tmp_path / "trimmed.mp4"
    with av.open(save(tmp_path / "a.mp4", rate=30)) as source, av.open(path, "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in filter(lambda packet: packet.size, source.demux()):
            shift = round(trimmed / 30 / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
            copy.mux(packet)
    whole, thinned = list(Clip(path).frames()), list(Clip(path).frames(max_rate=15))
    assert [frame.number for frame in thinned] == list(range(0, 100 - trimmed, 2))
    np.testing.assert_array_equal([f.image for f in thinned], [f.image for f in whole[::2]])


def test_a_clip_that_falls_to_half_its_rate_loses_no_more_frames(tmp_path):
    times = np.concatenate([np.arange(41), 41 + 2 * np.arange(59)]) / 30
    clip = Clip(save(tmp_path / "a.mp4", rate=30, times=times))
    numbers = [frame.number for frame in clip.frames(max_rate=15)]
    assert numbers == [*range(0, 41, 2), *range(42, 100)]


@pytest.mark.parametrize("suffix", ["mp4", "avi", "mkv", "flv"])
def test_a_file_that_is_cut_off_says_so(tmp_path, caplog, suffix):
    options = {"movflags": "faststart"} if suffix == "mp4" else {}
    path = save(tmp_path / f"a.{suffix}", codec="flv" if suffix == "flv" else "mpeg4", **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 10 < len(list(Clip(path).frames())) < 75
    assert "cut off" in caplog.text


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9"), "12:30", "100%d"])
def test_any_name_can_be_read_and_written(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    source = save(tmp_path / "a.mp4").rename(f"{name}.mp4")
    annotate(source, [], source.with_suffix(".avi"))
    assert error(Clip(source.with_suffix(".avi")), PAN) < 8


@pytest.mark.parametrize("suffix", [".mp4", ".avi"])
def test_an_annotated_clip_keeps_an_odd_rate_and_names_its_writer(tmp_path, suffix):
    source, out = save(tmp_path / "a.mp4", rate=Fraction(119_953, 1000)), tmp_path / f"b{suffix}"
    annotate(source, [], out)
    written = cv2.VideoCapture(str(out))
    assert written.get(cv2.CAP_PROP_FRAME_COUNT) == 100
    assert written.get(cv2.CAP_PROP_FPS) == pytest.approx(119.953, rel=0.02)
    assert (written_by(out), written_by(source)) == ("gaitid identify", None)
    source.write_text("not a video")
    assert written_by(source) is None


@pytest.mark.parametrize("room", [0.01, 0.5, 0.999])
@pytest.mark.parametrize("suffix", [".mp4", ".avi"])
def test_a_full_disk_is_an_error_that_keeps_the_old_file(tmp_path, suffix, room):
    resource = pytest.importorskip("resource")
    source, out = save(tmp_path / "a.mp4"), tmp_path / f"b{suffix}"
    annotate(source, [], out)
    before, limits = out.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(room * len(before)), limits[1]))
    try:
        with pytest.raises(GaitError, match="cannot write"):
            annotate(source, [], out)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert out.read_bytes() == before
    assert sorted(tmp_path.iterdir()) == [source, out]
