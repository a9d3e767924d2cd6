"""Floors on real data. data/README.md says where the sets go."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import ONE_JOB, cropped, partly_hidden

from gaitid import Gallery, clean_walk, evaluate, extract, find_walks, summarise
from gaitid.datasets.reading import Recording
from gaitid.models.scorers import enroll_by_parts
from gaitid.preprocessing import alignment

SIDE = replace(ONE_JOB, views="90")
GALLERY = ["nm-01", "nm-02", "nm-03", "nm-04"]


@pytest.fixture(scope="module")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("real-cache")


@pytest.fixture(autouse=True)
def cache(shared_cache, monkeypatch):
    monkeypatch.setenv("GAITID_CACHE", str(shared_cache))


def figures(data, settings):
    results = summarise(evaluate(data, settings))["classifiers"]
    return {
        name: np.array([c["same_view"] for c in own["conditions"].values()])
        for name, own in results.items()
    }


@pytest.mark.parametrize(
    ("method", "classifier", "floors"),
    [
        ("fused", "knn", (99.5, 98.5, 93)),
        ("gei", "knn", (94.2, 32.9, 11.1)),
    ],
)
def test_casia_b_side_view(real, method, classifier, floors):
    reached = figures(real("casia-b-pkl"), replace(SIDE, method=method))
    assert (reached[classifier] >= floors).all()
    assert reached["rvm"][0] >= reached["svm"][0] - 4


@pytest.mark.parametrize(("name", "column"), [("casia-a", "probe_view"), ("casia-c", "condition")])
def test_at_most_one_miss_in_each_direction_or_condition(real, name, column):
    scores = evaluate(real(name), replace(ONE_JOB, classifier="knn")).scores
    missed = (scores["knn.rank"] != 1) & (scores["probe_view"] == scores["gallery_view"])
    assert np.bincount(scores[column], missed).max() <= 1


def test_repair_recovers_what_was_cut_out(real):
    rng, recovered, before, after = np.random.default_rng(0), [], [], []
    for walk in find_walks(real("casia-b-pkl")).walks:
        if (walk.sequence, walk.view) != ("nm-02", "090") or walk.subject < "100":
            continue
        whole = np.array(list(next(Recording(walk.source).passes()).masks))
        cut, chosen = whole.copy(), rng.choice(len(whole), len(whole) // 4, replace=False)
        for n, frame in enumerate(chosen):
            y, x = rng.integers(6, 56), rng.integers(22, 34)
            cut[frame][np.s_[y : y + 5] if n % 2 else np.s_[y : y + 10, x : x + 10]] = 0
        result = clean_walk(cut, erosion=0)
        if len(result.frames) == len(whole):
            truth, damaged, repaired = (
                frames[chosen] > 127 for frames in (whole, cut, result.frames)
            )
            recovered.append(repaired[truth & ~damaged].mean())
            before.append((damaged & truth).sum() / (damaged | truth).sum())
            after.append((repaired & truth).sum() / (repaired | truth).sum())
    print(
        f"recovered {np.mean(recovered):.1%}; overlap {np.mean(before):.3f} to {np.mean(after):.3f}"
    )
    assert len(recovered) > 20
    assert np.mean(recovered) >= 0.7
    assert np.mean(after) > np.mean(before)


def test_a_walk_that_is_partly_hidden_for_a_while_is_still_named(real, tmp_path, monkeypatch):
    gallery = Gallery(tmp_path / "g.db", ONE_JOB)
    rng, names, probes = np.random.default_rng(0), [], []
    for walk in find_walks(real("casia-b-pkl")).walks:
        if walk.view != "090" or not "075" <= walk.subject < "100":
            continue
        frames = np.array(list(next(Recording(walk.source).passes()).masks))
        if walk.sequence in GALLERY[:2]:
            gallery.enroll(frames, name=walk.subject)
        elif walk.sequence not in GALLERY:
            lost = (0, rng.uniform(0.15, 0.45)) if len(names) % 2 else (rng.uniform(0.1, 0.2), 0)
            names.append(walk.subject)
            probes.append(cropped(partly_hidden(frames, slice(len(frames) // 2, None), *lost)))

    def named():
        return np.mean(np.equal([one.identity or "" for one in gallery.identify(*probes)], names))

    scaled_back = named()
    monkeypatch.setattr(alignment, "lost_ends", lambda frames: np.zeros((len(frames), 2)))
    as_they_came = named()
    print(f"named {scaled_back:.0%} of {len(names)}; {as_they_came:.0%} if not scaled back")
    assert scaled_back > as_they_came + 0.1


def test_raw_probes_do_as_well_as_their_aligned_copies(real):
    aligned = extract(real("casia-b-pkl"), ONE_JOB)
    raw = extract(real("casia-b-raw"), replace(ONE_JOB, subjects="68,104"))
    right = {"aligned": [], "raw": []}
    for view in set(aligned.labels("view")):
        rows = (aligned.labels("view") == view) & np.isin(aligned.labels("sequence"), GALLERY)
        scorer = enroll_by_parts(
            ONE_JOB.preset, aligned.rows(rows), aligned.labels("subject")[rows]
        )
        for name, table in (("aligned", aligned), ("raw", raw)):
            subjects = table.labels("subject")
            rows = (
                np.isin(subjects, ["068", "104"])
                & (table.labels("view") == view)
                & ~np.isin(table.labels("sequence"), GALLERY)
            )
            right[name] += list(
                scorer.people[scorer.scores(table.rows(rows)).argmax(1)] == subjects[rows]
            )
    print({name: f"{sum(own)} of {len(own)}" for name, own in right.items()})
    assert np.mean(right["raw"]) >= np.mean(right["aligned"]) - 0.03


def test_between_the_front_and_the_side_with_no_training(real):
    settings = replace(ONE_JOB, subjects="75-124", views="0,90", classifier="knn")
    knn = summarise(evaluate(real("casia-b-pkl"), settings))["classifiers"]["knn"]
    reached = np.array([one["cross_view"] for one in knn["conditions"].values()])
    assert (reached >= (28, 24, 16)).all()


@pytest.mark.parametrize(
    ("clip", "view", "worst_rank"), [("006-nm-02-090", "090", 1), ("001-bg-01-000", "000", 5)]
)
def test_a_casia_clip_among_124_people(real, tmp_path, clip, view, worst_rank):
    gallery = Gallery(tmp_path / "g.db", ONE_JOB)
    gallery.enroll(*real("casia-b-pkl").glob(f"*/nm-0[134]/{view}"))
    (answer,) = gallery.identify(real("video") / f"{clip}.avi")
    print(answer)
    assert clip[:3] in [candidate.name for candidate in answer.candidates[:worst_rank]]


def test_kth_in_other_clothes(real, tmp_path):
    gallery = Gallery(tmp_path / "g.db", ONE_JOB)
    for clip in real("video").glob("person*_d1_*"):
        gallery.enroll(clip, name=clip.name[:8])
    answers = [
        (clip.name[:8], answer)
        for clip in real("video").glob("person*_d3_*")
        for answer in gallery.identify(clip)
    ]
    first = [name in [one.name for one in answer.candidates[:1]] for name, answer in answers]
    assert np.mean(first) >= 0.8
    assert all(answer.identity in (None, name) for name, answer in answers)
