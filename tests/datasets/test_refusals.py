"""Input that is no walk gets one line that names the cause."""

import io
import os
import pickle
import shutil
import tarfile
import tempfile
import zipfile
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import frames_of, save_stack, save_walk
from hypothesis import given
from hypothesis import strategies as st

from gaitid import GaitError, Settings, clean_walk, extract

SETTINGS = Settings(blocks="angles,size,gei", jobs=1, no_cache=True)
FRAMES = frames_of()[:14]


class Runs:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def zipped(content, name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def huge_png():
    content = bytearray(cv2.imencode(".png", FRAMES[0])[1])
    content[16:24] = (50_000).to_bytes(4) * 2
    return bytes(content)


def huge_tar_entry():
    entry = tarfile.TarInfo("a/b/1.png")
    entry.size = 2**32
    return entry.tobuf()


def photograph():
    noise = np.random.default_rng(0).integers(0, 255, (6, 8, 3), np.uint8)
    return cv2.imencode(".jpg", cv2.resize(noise, (320, 240)))[1].tobytes()


def mean_frame():
    return clean_walk(frames_of()).frames.mean(0).astype(np.uint8)


def energy_image():
    return cv2.imencode(".png", mean_frame())[1].tobytes()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("notes.txt", lambda _: b"", "no walks under"),
        ("1.jpg", lambda _: photograph(), "photographs"),
        ("1.png", lambda _: energy_image(), "ready-made energy images"),
        ("1.png", lambda _: huge_png(), "megapixels"),
        ("a.pkl", lambda path: pickle.dumps(Runs(str(path / "ran"))), "plain arrays"),
        ("a.pkl", lambda _: pickle.dumps(np.array([None])), "plain arrays"),
        ("a.pkl", lambda _: pickle.dumps({"a": FRAMES}), "plain arrays"),
        ("a.pkl", lambda _: pickle.dumps(FRAMES)[:99], "damaged"),
        ("a.pkl", lambda _: pickle.dumps(np.ones((20_001, 2, 2))), "20,000 a walk"),
        ("a.pkl", lambda _: pickle.dumps([np.ones((999, 999))] * 999), "512 MiB"),
        ("a.zip", lambda _: zipped(b"", "../1.png"), "points outside"),
        ("a.zip", lambda _: zipped(b"", "C:\\1.png"), "points outside"),
        (
            "a.zip",
            lambda _: zipped(zipped(zipped(zipped(b"", "1.png"), "d.zip"), "c.zip"), "b.zip"),
            "nest past",
        ),
        ("a.tar", lambda _: huge_tar_entry(), "512 MiB"),
        ("a.avi", lambda _: b"RIFF", "not a video"),
    ],
)
def test_refusals_name_their_cause(tmp_path, gaitid, name, content, cause):
    (data := tmp_path / "data").mkdir()
    (data / name).write_bytes(content(tmp_path))
    assert cause in gaitid("extract", data, "--out", tmp_path / "f.npz", "--jobs", 1, status=2)
    assert os.listdir(tmp_path) == ["data"]


def test_ready_made_energy_images_serve_the_gei_method(tmp_path):
    (tmp_path / "1.png").write_bytes(energy_image())
    assert extract(tmp_path, Settings(method="gei")).matrix.sum() == pytest.approx(
        mean_frame().sum() / 255, rel=0.1
    )


@pytest.mark.parametrize(
    "name", ["{1}/{2:03d}.jpg", "{1}/{0}-{1}-{2:03d}.png", "{1}/{2:03d}/{2:03d}.png"]
)
@pytest.mark.parametrize("packed", [False, True])
def test_energy_images_named_by_view_are_views(tmp_path, gaitid, name, packed):
    data = tmp_path / "data"
    walks = list(product(("001", "002"), ("nm-01", "nm-05"), (0, 90, 180)))
    for person, sequence, view in walks:
        energy = clean_walk(frames_of(int(person), int(sequence[-1]), view)).frames.mean(0)
        path = data / person / name.format(person, sequence, view)
        save_walk(path.parent, [energy.astype(np.uint8)], path.name)
    if packed:
        data = shutil.make_archive(data, "zip", data)
    assert "--method gei" in gaitid("evaluate", data, "--out", tmp_path / "out", status=2)
    table = extract(data, Settings(method="gei", jobs=1))
    assert [(w.subject, w.sequence, int(w.view)) for w in table.walks] == walks


NAMES = st.sampled_from(
    ["001", "1", "nm-01", "090", "00_1", "fn00", "a b", "=x", ".git", "__MACOSX", "人"]
)


@given(
    st.lists(
        st.tuples(st.lists(NAMES, max_size=5), st.sampled_from(["png", "npz", "zip", "empty"])),
        max_size=6,
    )
)
def test_random_trees_give_walks_or_a_refusal(entries):
    with tempfile.TemporaryDirectory() as root:
        for parts, kind in entries:
            (folder := Path(root, *parts)).mkdir(parents=True, exist_ok=True)
            if kind == "png":
                save_walk(folder, FRAMES[:2])
            elif kind == "npz":
                save_stack(folder / "090.npz", FRAMES[:2])
            elif kind == "zip":
                (folder / "1.zip").write_bytes(
                    zipped(cv2.imencode(".png", FRAMES[0])[1], "x/1.png")
                )
        try:
            table = extract(root, SETTINGS)
        except GaitError as error:
            assert "no walks" in str(error)
        else:
            assert np.isfinite(table.matrix).all()
            assert all(walk.subject and walk.sequence for walk in table.walks)
