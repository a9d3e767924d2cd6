"""Where the segmenter's files come from. Stand-ins take the place of pip and of the networks."""

import hashlib
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import save_video

from gaitid import GaitError, synthetic_walk
from gaitid.video import segmenters, weights

FILES = {weights.DETECTOR: b"finds people", weights.LANDMARKS: b"outlines them"}


def save_wheel(folder, files):
    with zipfile.ZipFile(Path(folder, "mediapipe-0.10.21-cp311.whl"), "w") as wheel:
        for name, content in files.items():
            wheel.writestr(f"mediapipe/modules/pose/{name}", content)


@pytest.fixture
def releases(tmp_path, monkeypatch):
    """What pip will fetch, call by call."""
    coming = []
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}
    monkeypatch.setattr(weights, "SHA256", hashes)
    monkeypatch.setattr(weights, "user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setattr(subprocess, "run", lambda words, **_: save_wheel(words[-1], coming.pop(0)))
    monkeypatch.delenv(weights.FOLDER_VARIABLE, raising=False)
    segmenters.resolve.cache_clear()
    yield coming
    segmenters.resolve.cache_clear()


def test_the_files_are_fetched_once_and_again_if_damaged(releases, tmp_path, caplog):
    releases += [FILES, FILES]
    assert weights.load_weights() == weights.load_weights() == FILES
    assert (len(releases), caplog.text.count("Fetched")) == (1, 1)
    next(tmp_path.rglob(weights.DETECTOR)).write_bytes(b"damaged")
    assert weights.load_weights() == FILES
    assert not releases


@pytest.mark.parametrize("release", [{}, FILES | {weights.DETECTOR: b"something else"}])
def test_without_the_right_files_auto_says_so_and_subtracts(releases, tmp_path, caplog, release):
    releases += [release, release]
    assert segmenters.resolve("auto") == "background"
    assert "background subtraction" in caplog.text
    with pytest.raises(GaitError):
        segmenters.resolve("network")
    assert not list(tmp_path.rglob("*.tflite"))


def test_a_named_folder_is_used_and_nothing_is_fetched(releases, tmp_path, monkeypatch):
    monkeypatch.setenv(weights.FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(GaitError, match="lacks"):
        weights.load_weights()
    save_wheel(tmp_path, FILES)
    assert weights.load_weights() == FILES


def test_nothing_is_fetched_for_a_damaged_clip(releases, tmp_path, gaitid):
    releases.append(FILES)
    (clip := tmp_path / "walk.avi").write_bytes(b"RIFF")
    assert "not a video" in gaitid(
        "extract", clip, "--out", tmp_path / "f.npz", "--jobs", 1, status=2
    )
    assert releases


def test_nothing_is_fetched_for_a_video_of_masks(releases, tmp_path, gaitid):
    releases.append(FILES)
    masks = synthetic_walk(1, frames=60).frames
    clip = save_video(tmp_path / "masks.mp4", np.stack([masks] * 3, axis=-1))
    gaitid("extract", clip, "--out", tmp_path / "f.npz", "--jobs", 1)
    assert releases
