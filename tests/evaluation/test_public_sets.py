"""Each public data set, filled with drawn walkers, gets its standard test."""

import json
import pickle
from functools import cache
from itertools import product

import numpy as np
import pytest
from helpers import frames_of, save_stack, save_walk

from gaitid import Settings, clean_walk, evaluate, extract, summarise
from gaitid.reports.feature_files import write_features

GEI = {"method": "gei", "classifier": "knn", "jobs": 1}


@cache
def frames(person, number, view):
    return clean_walk(frames_of(person, number, view)).frames[:16]


def save(path, walk):
    """As OpenGait's several pickles, as its one, or as images, by the end of the path."""
    if not path.suffix:
        return save_walk(path, walk)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pickle.dumps(walk))
    if "sils" in path.name.lower():
        path.with_name("00-ratios.pkl").write_bytes(pickle.dumps(np.ones(len(walk))))
    return path


def predictions(evaluation, people):
    """Each probe's person and prediction, as places in `people`, with its score."""
    scores = evaluation.scores
    places = np.array([people.index(name) for name in scores["subjects"]])
    rows = places[scores["subject"]], places[scores["knn.top"][:, 0]], scores["knn.own_score"]
    return sorted(zip(*(np.round(column, 2).tolist() for column in rows), strict=True))


# The path of a walk; its gallery sequence, its probe sequence, and one that is neither; its views.
SETS = {
    "OU-MVLP": ("Silhouette_{v}-{s}/{p}", ("01", "00"), ("045", "090")),
    "OU-MVLP, rearranged": ("{p}/{s}/{v}/{v}.pkl", ("01", "00"), ("045", "090")),
    "OU-ISIR": ("{s}/{v}/{p}", ("Seq00", "Seq01"), ("55", "85")),
    "CASIA-B*": ("{p}/{s}/{v}/{v}-aligned-sils.pkl", ("nm-04", "cl-01"), ("054", "090")),
    "CASIA-E": (
        "{p}/H/{s[0]}/{s[1]}/{v}/1",
        (("scene1", "nm"), ("scene2", "bg"), ("scene1", "cl")),
        ("045", "090"),
    ),
    "CASIA-E, rearranged": (
        "{p}/{s}/{v}/{v}.pkl",
        ("L-scene1-nm-2", "H-scene3_s-nm-1", "H-scene1-bg-1"),
        ("045", "090"),
    ),
    "CCPG": ("{p}/{s}/{v}_0/{v}_0-aligned-sils.pkl", ("U1_D1", "U1_D0", "U0_D3"), ("01", "02")),
    "SUSTech1K": (
        "{p}/{s}/{v}/06-{v}-Camera-Sils_aligned.pkl",
        ("00-nm", "01-bg"),
        ("000-far", "090"),
    ),
    "GREW, rearranged": ("{p}/{s}/a{s}{p}/a{s}{p}.pkl", ("01", "02"), ("",)),
    "GREW": ("test/gallery/{p}/{s}{p}", ("aaa", "bbb"), ("",)),
    "Gait3D": ("{p}/{s}/seq0/sils-seq0.pkl", ("camid1_videoid2", "camid7_videoid1"), ("",)),
}


@pytest.mark.parametrize("name", SETS)
def test_it_scores_as_the_same_walks_do_in_a_plain_layout(tmp_path, name):
    template, sequences, views = SETS[name]
    people, plain = ["00002", "00004", "00006"], ["al", "bo", "cy"]
    for person, (number, sequence), (camera, view) in product(
        range(3), enumerate(sequences), enumerate(views)
    ):
        walk = frames(person, number, (90, 45)[camera])
        save(tmp_path / "set" / template.format(p=people[person], s=sequence, v=view), walk)
        if number < 2:
            save_stack(
                tmp_path
                / "plain"
                / plain[person]
                / "ab"[number]
                / f"{camera}90.npz".replace("190", "045"),
                walk,
            )
    evaluation = evaluate(tmp_path / "set", Settings(**GEI))
    assert name.startswith(evaluation.table.layout)
    expected = evaluate(tmp_path / "plain", Settings(**GEI))
    assert predictions(evaluation, people) == predictions(expected, plain)
    # Its features, saved and evaluated as embeddings, get the same test.
    write_features(extract(tmp_path / "set", Settings(**GEI)), tmp_path / "f.npz")
    again = evaluate(tmp_path / "f.npz")
    assert (again.plan.splits, again.plan.protocol) == (
        evaluation.plan.splits,
        evaluation.plan.protocol,
    )


def from_opengait(people, types, views):
    """Embeddings as OpenGait holds them, with the folders' names for labels."""
    labels, types, views = zip(*product(people, types, views), strict=True)
    features = np.random.default_rng(0).normal(size=(len(labels), 4, 2))
    return {"embeddings": features, "labels": labels, "types": types, "views": views}


def sequences_in(keys):
    return {sequence for _, sequence, _ in keys}


def test_ccpg_has_a_gallery_for_each_condition():
    outfits = ["U0_D0", "U0_D0_BG", "U1_D0", "U1_D1", "U2_D2", "U3_D3", "U0_D3"]
    data = from_opengait(["099", "100", "101"], outfits, ["01_0", "01_1", "02_0"])
    evaluation = evaluate(data, Settings(protocol="cross-view"))
    assert evaluation.plan.tested == {"100", "101"}
    sides = {
        split.condition: [
            {s[:-2] for s in sequences_in(side)} for side in (split.gallery, split.probes)
        ]
        for split in evaluation.plan.splits
    }
    assert sides == {
        "cl": [{"U1_D1", "U2_D2", "U3_D3"}, {"U0_D0", "U0_D0_BG"}],
        "up": [{"U0_D3"}, {"U3_D3"}],
        "dn": [{"U1_D1"}, {"U1_D0"}],
        "bg": [{"U0_D0"}, {"U0_D0_BG"}],
    }
    results = summarise(evaluation)
    assert list(results["classifiers"]["knn"]["conditions"]) == ["cl", "up", "dn", "bg"]
    assert (results["views"], results["kinds"][0]) == (["01", "02"], "cross_view")


def test_a_sustech_walk_counts_in_each_of_its_conditions():
    data = from_opengait(["0001", "0003"], ["00-nm", "01-nm", "02-bg-ub", "03-bg"], ["000", "090"])
    results = summarise(evaluate(data))
    conditions = results["classifiers"]["knn"]["conditions"]
    probes = {name: figures["cross_view_probes"] for name, figures in conditions.items()}
    assert probes == {"nm": 4, "bg": 8, "ub": 4, "all": 12}
    assert "SUSTech1K.json" in results["plan"]


def test_ou_mvlp_tests_the_even_people_and_the_last():
    data = from_opengait(
        ["00001", "00002", "10305", "10306", "10307"], ["00", "01"], ["000", "015"]
    )
    assert evaluate(data, Settings(protocol="cross-view")).plan.tested == {
        "00002",
        "10306",
        "10307",
    }


def test_casia_e_leaves_out_its_view_270():
    data = from_opengait(["201", "202"], ["H-scene1-nm-1", "H-scene2-nm-1"], ["000", "090", "270"])
    assert (
        summarise(evaluate(data))["classifiers"]["knn"]["conditions"]["nm"]["cross_view_probes"]
        == 4
    )


def test_gait3d_takes_its_probes_from_the_partition_file(tmp_path):
    data = from_opengait(
        ["0000", "0001", "0002"], ["camid0_videoid2", "camid3_videoid1"], ["seq0", "seq1"]
    )
    probes = ["0001-camid0_videoid2-seq1", "0002-camid3_videoid1-seq0"]
    partition = {"TRAIN_SET": ["0000"], "TEST_SET": ["0001", "0002"], "PROBE_SET": probes}
    (tmp_path / "p.json").write_text(json.dumps(partition))
    (split,) = evaluate(data, Settings(partition=tmp_path / "p.json")).plan.splits
    assert sorted(f"{subject}-{sequence}" for subject, sequence, _ in split.probes) == probes
    assert len(split.gallery) == 6


def test_grew_tests_neither_its_training_people_nor_its_distractors(tmp_path):
    paths = [
        "train/00001/aaaaaaa1",
        "train/00001/aaaaaaa2",
        "distractor/dddddddd",
        "test/probe/pppppppp",
    ]
    paths += [f"test/gallery/0000{person}/bbbbbb{person}{n}" for person in (1, 2) for n in (1, 2)]
    for number, path in enumerate(paths):
        save_walk(tmp_path / path, frames(number % 3, number // 3, 90))
    evaluation = evaluate(tmp_path, Settings(**GEI))
    assert (evaluation.plan.protocol, evaluation.plan.tested) == ("pooled", {"00001", "00002"})
    assert evaluation.scores["subjects"].tolist() == ["00001", "00002", "distractor-dddddddd"]
    assert (evaluation.scores["knn.top"][:, :3] >= 0).all()
