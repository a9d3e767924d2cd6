import csv
import io
import os
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from helpers import ONE_JOB, frames_of, json_lines, save_people, save_stack, save_walk

from gaitid import GaitError, Gallery, clean_walk, evaluate, extract, train
from gaitid.gallery import contents
from gaitid.gallery.samples import read_samples
from gaitid.packing import loads
from gaitid.pipeline.stages import Stages
from gaitid.pipeline.workers import no_progress
from gaitid.preprocessing.cleanup import CleanWalk

NAMES = {"alice": 1, "bob": 2, "陈": 3}
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals and file limits")


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gallery")
    for name, person in NAMES.items():
        for sequence in range(3):
            save_stack(
                folder / "people" / name / f"walk{sequence}.npz", frames_of(person, sequence)
            )
    Gallery(folder / "g.db", ONE_JOB).enroll(folder / "people")
    shutil.rmtree(folder / "people")  # the gallery is complete without them
    return folder / "g.db"


@pytest.fixture
def path(enrolled, tmp_path):
    return shutil.copy(enrolled, tmp_path / "g.db")


def test_matches_strangers_and_unusable_walks(path, tmp_path, gaitid, cache):
    noise = np.random.default_rng(0).random((30, 24, 32)).repeat(8, 1).repeat(8, 2) < 0.3
    probes = {
        "a": frames_of(2, 5),
        "b": frames_of(9),
        "c": frames_of(2, 5)[:4],
        "d": noise,
        "e": frames_of(2)[:1].repeat(30, 0),
    }
    for name, frames in probes.items():
        save_walk(tmp_path / "probes" / name, frames.astype(np.uint8))
    answers = json_lines(gaitid("identify", path, tmp_path / "probes", "--json"))
    assert [(a["status"], a["identity"]) for a in answers] == [
        ("match", "bob"),
        ("unknown", None),
        *[("unusable", None)] * 3,
    ]
    assert [a["reason"].split(":")[0] for a in answers[2:]] == [
        "too short",
        "too broken",
        "nobody walks",
    ]
    assert answers[0]["walk"] == str(tmp_path / "probes/a")
    scores = [candidate["score"] for candidate in answers[0]["candidates"]]
    assert scores[0] >= answers[0]["threshold"] > scores[1] >= scores[2]
    rows = list(csv.DictReader(io.StringIO(gaitid("identify", path, tmp_path / "probes", "--csv"))))
    assert [row["identity"] for row in rows] == ["bob", "", "", "", ""]
    assert f"bob {scores[0]:.2f}" in gaitid("identify", path, tmp_path / "probes/a")
    assert not os.listdir(cache)


def test_verify(path, tmp_path, gaitid):
    probe = save_stack(tmp_path / "p.npz", frames_of(3, 6))
    assert "Match for 陈" in gaitid("verify", path, "陈", probe)
    assert "No match" in gaitid("verify", path, "alice", probe, status=1)
    assert "nobody called" in gaitid("verify", path, "carol", probe, status=2)


@pytest.mark.parametrize("people", [1, 2, 5])
def test_strangers_stay_unknown_in_small_galleries_and_other_views(tmp_path, people):
    gallery = Gallery(tmp_path / "g.db")
    for person in range(people):
        gallery.enroll(frames_of(person, 0), frames_of(person, 1), name=f"p{person}")
    strangers = [
        frames_of.__wrapped__(person, 0, view) for person in range(30, 50) for view in (90, 36)
    ]
    assert sum(answer.status == "match" for answer in gallery.identify(*strangers)) <= 1
    assert gallery.identify(frames_of(0, 4))[0].identity == "p0"


def test_a_lower_false_accept_rate_raises_the_threshold(path):
    levels = [
        Gallery(path, replace(ONE_JOB, false_accept_rate=r)).identify(frames_of())[0].threshold
        for r in (0.1, 0.01, 0.001)
    ]
    assert levels[0] < levels[1] < levels[2]


def test_enrolling_again_changes_nothing_and_a_kept_gallery_sees_additions(path, tmp_path, gaitid):
    before, kept_open = path.read_bytes(), Gallery(path)
    assert kept_open.identify(frames_of(7, 3))[0].status == "unknown"
    again = save_walk(tmp_path / "again", frames_of(1, 0) // 255, "{}.bmp")
    assert "there already" in gaitid("enroll", path, again, "--name", "alice")
    new = save_stack(tmp_path / "new.npz", frames_of(7, 0))
    assert "already, as alice" in gaitid("enroll", path, new, again, "--name", "dan", status=2)
    assert "--name" in gaitid("enroll", path, again, status=2)
    assert path.read_bytes() == before
    gaitid("enroll", path, new, "--name", "dan")
    assert kept_open.identify(frames_of(7, 3))[0].identity == "dan"


def test_first_level_folders_are_people(tmp_path):
    for name, person in (("ann", 1), ("ben", 2)):
        save_walk(tmp_path / "flat" / name, frames_of(person))
    save_walk(tmp_path / "one" / "cat" / "monday", frames_of(3))
    save_people(tmp_path / "wrapped" / "casia", (4, 5), ["nm-01"])
    gallery = Gallery(tmp_path / "g.db")
    gallery.enroll(tmp_path / "flat", tmp_path / "one", tmp_path / "wrapped")
    assert [walk.person for walk in gallery.walks()] == ["004", "005", "ann", "ben", "cat"]


def test_gallery_test_finds_a_wrong_walk_which_can_be_removed(path, gaitid):
    ((wrong, _, _),) = Gallery(path).enroll(frames_of(2, 4), name="alice").added
    assert f"walk {wrong} of alice: more like bob" in gaitid("gallery", "test", path)
    gaitid("gallery", "forget", path, "--walk", wrong)
    trial, _ = Gallery(path).test()
    assert (trial.ranked_first.hits, trial.ranked_first.trials, trial.strangers_named.trials) == (
        9,
        9,
        9,
    )
    assert "People: 3, walks: 9" in gaitid("gallery", "list", path)


def test_forget_leaves_nothing(path, tmp_path, gaitid, cache):
    extract(save_stack(tmp_path / "w.npz", frames_of(1, 0)), ONE_JOB)
    with closing(sqlite3.connect(path)) as connection:
        (walk,) = connection.execute(
            "SELECT silhouettes FROM walks WHERE person = 'alice'"
        ).fetchone()
        (fitted,) = connection.execute(
            "SELECT value FROM fitted WHERE name LIKE '%.vectors'"
        ).fetchone()
    assert np.array_equal(loads(walk, CleanWalk).frames, clean_walk(frames_of(1, 0)).frames)
    pieces = [b"alice", walk[3000:3100], fitted[2000:2040]]
    assert all(piece in path.read_bytes() for piece in pieces)
    gaitid("gallery", "forget", path, "alice")
    assert not any(piece in path.read_bytes() for piece in pieces)
    assert not list(cache.rglob("*/*"))
    assert sorted(os.listdir(tmp_path)) == ["g.db", "w.npz"]
    assert Gallery(path).identify(frames_of(1, 5))[0].status == "unknown"


def test_names_stay_text(path, tmp_path, gaitid):
    name = "=1+1'); DROP TABLE walks;--"
    Gallery(path).enroll(frames_of(8), name=name)
    assert f"'{name}" in gaitid(
        "identify", path, save_stack(tmp_path / "p.npz", frames_of(8)), "--csv"
    )


def test_a_later_release_measures_the_stored_silhouettes_again(path, monkeypatch):
    before = Gallery(path).identify(frames_of(2, 5))
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE fitted SET value = x'00' WHERE name LIKE '%.codes'")
    monkeypatch.setattr(contents, "code_version", lambda *_: "later")
    assert Gallery(path).identify(frames_of(2, 5)) == before


def test_a_gallery_carries_its_model_and_ranks_as_evaluate_does(crowd, tmp_path):
    settings = replace(ONE_JOB, model=tmp_path / "m.npz", classifier="knn")
    train(crowd, replace(ONE_JOB, subjects="1-74")).save(settings.model)
    scores = evaluate(crowd, replace(settings, subjects="75-77", views="90", probes="nm-05")).scores
    Gallery(tmp_path / "g.db", settings).enroll(*crowd.glob("07[567]/nm-0[12]/090.npz"))
    settings.model.unlink()
    answers = Gallery(tmp_path / "g.db").identify(*sorted(crowd.glob("07[567]/nm-05/090.npz")))
    ranked = scores["subjects"][scores["knn.top"][:, :3]].tolist()
    assert [[candidate.name for candidate in answer.candidates] for answer in answers] == ranked


def test_damaged_newer_and_foreign_files_are_refused_and_left_alone(path, tmp_path, gaitid):
    probe = save_stack(tmp_path / "p.npz", frames_of(5))
    (cut := tmp_path / "cut.db").write_bytes(path.read_bytes()[:50_000])
    for file, statement in (
        (path, "PRAGMA user_version = 99"),
        (tmp_path / "other.db", "CREATE TABLE t (a)"),
    ):
        with closing(sqlite3.connect(file)) as connection:
            connection.execute(statement)
    for file, cause in (
        (path, "newer"),
        (tmp_path / "other.db", "not a gaitid gallery"),
        (cut, "damaged"),
        (probe, "not a gaitid gallery"),
    ):
        before = file.read_bytes()
        assert cause in gaitid("enroll", file, probe, "--name", "x", status=2)
        assert file.read_bytes() == before
    assert "no gallery at" in gaitid("identify", tmp_path / "absent.db", probe, status=2)


@posix
def test_only_its_owner_can_read_it(enrolled):
    assert stat.S_IMODE(enrolled.stat().st_mode) == 0o600


def enroll_in_child(path, walks, name, prepare=lambda: None):
    child = os.fork()
    if not child:
        try:
            prepare()
            Gallery(path).enroll(*walks, name=name)
            os._exit(0)
        except GaitError:
            os._exit(2)
        finally:
            os._exit(1)
    return child


@posix
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.slow
def test_killing_enroll_at_many_moments_loses_nothing(enrolled, tmp_path, monkeypatch):
    """Moments are counted in SQLite's own steps, so each run is killed at the same ones."""
    # So many walks are fitted at once, in a second transaction.
    walks, counts, connect = [frames_of(6, n)[:16] for n in range(10)], [], sqlite3.connect

    samples = list(read_samples(walks, Stages(ONE_JOB), no_progress, keep=True))  # measured once
    monkeypatch.setattr(
        "gaitid.gallery.gallery.read_samples",
        lambda inputs, *rest: samples if len(inputs) > 1 else read_samples(inputs, *rest),
    )

    def kill_after(steps):
        def tick():
            counts.append(1)
            if len(counts) == steps:
                os.kill(os.getpid(), signal.SIGKILL)

        def connecting(*arguments, **options):
            connection = connect(*arguments, **options)
            connection.execute("PRAGMA cache_size = 2")  # so that half-done work reaches the disk
            connection.set_progress_handler(tick, 1)
            return connection

        return connecting

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sqlite3, "connect", kill_after(0))
        Gallery(shutil.copy(enrolled, tmp_path / "g.db")).enroll(*walks, name="eve")
    total, outcomes = len(counts), set()
    counts.clear()
    for moment in np.random.default_rng(0).integers(1, total * 0.9, 30):
        path = shutil.copy(enrolled, tmp_path / "g.db")
        child = enroll_in_child(
            path, walks, "eve", lambda m=moment: setattr(sqlite3, "connect", kill_after(m))
        )
        assert os.WIFSIGNALED(os.waitpid(child, 0)[1])
        outcomes.add(len(Gallery(path).walks()))
        assert Gallery(path).identify(frames_of(2, 5))[0].identity == "bob"
    assert outcomes == {9, 19}


@posix
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_full_disk_loses_nothing(path):
    import resource

    before = Gallery(path).walks()

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size,) * 2)

    child = enroll_in_child(path, [frames_of(6, n) for n in range(3)], "eve", fill_disk)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2
    assert Gallery(path).walks() == before


def test_two_first_enrollments_at_once_both_land(tmp_path):
    folders = [save_people(tmp_path / f"data{n}", (n, n + 1)) for n in (1, 3)]
    runs = [
        subprocess.Popen([sys.executable, "-m", "gaitid", "enroll", tmp_path / "g.db", f])
        for f in folders
    ]
    assert [run.wait() for run in runs] == [0, 0]
    assert len(Gallery(tmp_path / "g.db").walks()) == 12
