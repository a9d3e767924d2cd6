"""A damaged, locked or deleted gallery never gives a wrong name, and `forget` forgets."""

import csv
import io
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import ONE_JOB, frames_of, save_people, save_stack

from gaitid import GaitError, Gallery, Model, clean_walk, extract, train
from gaitid.gallery import connection, contents
from gaitid.packing import pack, unpack
from gaitid.pipeline import stages

SECTOR = 512


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory):
    gallery = Gallery(tmp_path_factory.mktemp("gallery") / "g.db", ONE_JOB)
    for name, person in (("alice", 1), ("bob", 2)):
        gallery.enroll(frames_of(person, 0), frames_of(person, 1), name=name)
    gallery.identify(frames_of())  # so that the stored fit knows both
    return gallery.path


@pytest.fixture
def path(enrolled, tmp_path):
    return shutil.copy(enrolled, tmp_path / "g.db")


def with_sector(content, offset, byte):
    start = offset - offset % SECTOR
    return (
        content[:start] + bytes([byte]) * len(content[start:][:SECTOR]) + content[start + SECTOR :]
    )


@pytest.mark.parametrize("byte", [0, 0xFF])
def test_a_damaged_sector_changes_no_answer_or_is_refused(enrolled, path, byte):
    content, probes = enrolled.read_bytes(), (frames_of(2, 5), frames_of(9))
    expected = Gallery(path, ONE_JOB).identify(*probes)
    assert [answer.identity for answer in expected] == ["bob", None]
    rng, page = np.random.default_rng(byte), 16384
    offsets = [
        *rng.integers(0, len(content), 15),
        *range(0, 8 * page, page),  # the tables' first pages
        *(page * rng.integers(8, len(content) // page, 6)),
        *(content.index(text) for text in (b"bob", b"settings{", b"revision")),
    ]
    outcomes = set()
    for offset in offsets:
        path.write_bytes(with_sector(content, offset, byte))
        try:
            answers = Gallery(path, ONE_JOB).identify(*probes)
        except GaitError as error:
            assert "damaged" in str(error) or "not a gaitid gallery" in str(error)
            outcomes.add("refused")
        else:
            assert answers == expected
            outcomes.add("answered")
    assert outcomes == {"refused", "answered"}


def test_broken_derived_tables_are_rebuilt(path):
    with closing(sqlite3.connect(path)) as database:
        query = "SELECT rootpage FROM sqlite_master WHERE name IN ('features', 'fitted')"
        pages = database.execute(query).fetchall()
    for (page,) in pages:
        path.write_bytes(with_sector(path.read_bytes(), (page - 1) * 16384, 0xFF))
    assert Gallery(path).enroll(frames_of(3), name="carol").added
    assert Gallery(path).identify(frames_of(2, 5))[0].identity == "bob"
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_changed_name_is_refused_and_never_sealed_in(path):
    kept = Gallery(path)
    kept.identify(frames_of())
    path.write_bytes(path.read_bytes().replace(b"bobarray", b"eveArray"))
    for use in (Gallery(path).walks, lambda: kept.enroll(frames_of(3), name="carol")):
        with pytest.raises(GaitError, match="damaged"):
            use()


@pytest.fixture(scope="module")
def model(crowd):
    return train(crowd, replace(ONE_JOB, subjects="65-70", views="90"))


@pytest.mark.parametrize("byte", [0, 0xFF])
def test_a_model_with_a_damaged_sector_is_whole_or_refused(model, byte):
    content, refused = model.to_bytes(), 0
    directory = range(len(content) - 8 * SECTOR, len(content), SECTOR)
    for offset in (0, *np.random.default_rng(byte).integers(0, len(content), 12), *directory):
        try:
            loaded = Model.from_bytes(with_sector(content, offset, byte), "it")
        except GaitError:
            refused += 1
        else:
            first, second = (unpack(one)[0] for one in (content, loaded.to_bytes()))
            assert all(np.array_equal(first[name], second[name]) for name in first)
    assert refused > 12


def test_a_model_that_holds_nan_is_refused(model):
    arrays, metadata = unpack(model.to_bytes())
    max((a for a in arrays.values() if a.dtype.kind == "f"), key=np.size).flat[0] = np.nan
    with pytest.raises(GaitError, match="damaged"):
        Model.from_bytes(pack(arrays, metadata), "it")


def count_calls(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(1) or function(*a, **k))
    return calls


def test_after_an_upgrade_walks_are_measured_once(path, monkeypatch):
    measured = count_calls(monkeypatch, stages, "extract_blocks")
    monkeypatch.setattr(contents, "code_version", lambda *folders: " ".join(folders))
    Gallery(path).identify(frames_of(2, 5))
    assert len(measured) == 4 + 1
    Gallery(path).identify(frames_of(2, 5))
    assert len(measured) == 4 + 1 + 1
    assert "preprocessing" in Gallery(path)._contents._stamp()


def test_a_kept_gallery_whose_file_was_deleted_starts_a_new_one(path):
    kept = Gallery(path)
    kept.identify(frames_of())
    path.unlink()
    kept.enroll(frames_of(3), name="carol")
    assert [walk.person for walk in Gallery(path).walks()] == ["carol"]
    assert Gallery(path).identify(frames_of(3, 1))[0].identity == "carol"


def test_a_locked_gallery_says_so_and_waits_in_short_steps(path, monkeypatch, caplog):
    monkeypatch.setattr(connection, "_POLL_SECONDS", 0.01)
    monkeypatch.setattr(connection, "_POLLS", 5)
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(GaitError, match="locked"):
            Gallery(path).walks()
    assert "waiting" in caplog.text


@pytest.mark.skipif(os.name != "posix", reason="needs Unix signals")
def test_ctrl_c_ends_the_wait_for_a_locked_gallery(path):
    command = [sys.executable, "-m", "gaitid", "gallery", "list", path]
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with subprocess.Popen(
            command,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # as in a terminal
        ) as waiting:
            assert "waiting" in waiting.stderr.readline()
            waiting.send_signal(signal.SIGINT)
            assert waiting.wait() == 130


def test_a_still_pose_is_unusable(path):
    pose, square = frames_of()[10], np.ones((3, 3), np.uint8)
    coins = np.random.default_rng(0).random((40, *pose.shape)) < 0.5
    flickering = np.where(coins, cv2.erode(pose, square), cv2.dilate(pose, square))
    (answer,) = Gallery(path).identify(flickering)
    assert (answer.status, str(answer.reason)[:12]) == ("unusable", "nobody walks")


def test_forget_takes_only_that_persons_cache_entries(path, tmp_path, cache, monkeypatch):
    data = save_people(tmp_path / "data", (1, 2))
    network = cache / "gaitid-networks/one"
    network.parent.mkdir()
    network.write_bytes(pack({"fingerprints": clean_walk(frames_of(1, 0)).fingerprints[:1]}))
    cleaned = count_calls(monkeypatch, stages, "clean_masks")

    def cleaned_again(person):
        cleaned.clear()
        extract(data, replace(ONE_JOB, subjects=person, method="gei"))
        return len(cleaned)

    assert (cleaned_again(1), cleaned_again(2)) == (3, 3)
    Gallery(path).forget(walk=Gallery(path).walks("alice")[1].id)
    assert (cleaned_again(1), cleaned_again(2)) == (1, 0)
    Gallery(path).forget("alice")
    assert (cleaned_again(1), cleaned_again(2)) == (3, 0)
    assert network.exists()


def test_a_read_only_cache_keeps_nobody_enrolled(path, tmp_path, gaitid, monkeypatch, cache):
    extract(save_stack(tmp_path / "w.npz", frames_of(1, 0)), ONE_JOB)

    def refuse(*_, **__):
        raise PermissionError

    with monkeypatch.context() as patch:
        patch.setattr(os, "unlink", refuse)
        assert "cannot be deleted" in gaitid("gallery", "forget", path, "alice", status=2)
    assert not Gallery(path).walks("alice")


def test_forget_tells_of_a_model_that_was_trained_on_them(crowd, model, tmp_path, caplog):
    model.save(tmp_path / "m.npz")
    gallery = Gallery(tmp_path / "g.db", replace(ONE_JOB, model=tmp_path / "m.npz"))
    for name, person in (("alice", "065"), ("bob", "080")):
        gallery.enroll(crowd / person / "nm-01/090.npz", name=name)
    gallery.forget("bob")
    assert not caplog.text
    Gallery(gallery.path).forget("alice")
    assert "trained on these walks" in caplog.text


def test_verify_of_an_unusable_walk_is_a_mistake_and_not_a_no(path, tmp_path, gaitid):
    probe = save_stack(tmp_path / "p.npz", frames_of()[:4])
    assert "too short" in gaitid("verify", path, "alice", probe, status=2)


def test_a_name_stays_one_cell_of_text_in_any_terminal(path, tmp_path):
    names, probes = ["a\r=1+1", "a\n=1+1", "a\x1b[2J", "a\x9b2J", "陈"], []
    for person, name in enumerate(names, 8):
        Gallery(path).enroll(frames_of(person), name=name)
        probes.append(save_stack(tmp_path / f"{person}.npz", frames_of(person)))
    command = [sys.executable, "-m", "gaitid", "identify", path, *probes, "--csv"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    rows = csv.DictReader(io.StringIO(printed.decode(), newline=None))
    expected = [name if name.isprintable() else ascii(name)[1:-1] for name in names]
    assert [row["identity"] for row in rows] == expected


def test_wildcards_and_the_home_folder_need_no_shell(path, tmp_path, gaitid, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    for person in (1, 2):
        save_stack(tmp_path / f"clips/{person}.npz", frames_of(person, 5))
    assert len(gaitid("identify", "~/g.db", "~/clips/*.npz", "--json").splitlines()) == 2
