"""The built-in model as the default. These walkers are the plain ones, which it has never seen."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import ONE_JOB, frames_of, read_results

from gaitid import (
    Cleanup,
    Features,
    FusedClassifier,
    GaitError,
    Model,
    clean_walk,
    extract,
    extract_blocks,
    train,
)
from gaitid.features.blocks import take
from gaitid.models import built_in
from gaitid.models.built_in import BUILT_IN_FILE, built_in_model
from gaitid.models.scorers import enroll_by_parts

FUSED = ONE_JOB.preset


@pytest.fixture(scope="module")
def table(crowd):
    return extract(crowd, ONE_JOB)


def enrolled(table, view, method=FUSED, model=None):
    rows = np.flatnonzero((table.labels("view") == view) & (table.labels("sequence") == "nm-01"))
    return enroll_by_parts(method, table.rows(rows), table.labels("subject")[rows], model=model)


def probes(table, view):
    rows = np.flatnonzero((table.labels("view") == view) & (table.labels("sequence") == "nm-05"))
    return table.rows(rows), table.labels("subject")[rows]


def share_right(scorer, blocks, truth):
    return np.mean(scorer.people[scorer.scores(blocks).argmax(1)] == truth)


def test_it_recognises_across_views_where_the_gallery_alone_cannot(table):
    alone = enrolled(table, "090", replace(ONE_JOB, model="none").preset)
    default = enrolled(table, "090")
    assert share_right(default, *probes(table, "090")) == 1
    walks = [clean_walk(frames_of(int(person), 3, 18)) for person in default.people]
    measured = [extract_blocks(walk, FUSED.blocks) for walk in walks]
    across = {name: np.array([m[name] for m in measured]) for name in FUSED.blocks}, default.people
    assert share_right(default, *across) >= share_right(alone, *across) + 0.25


def test_cadence_adds_to_the_outline_across_views():
    def measured(sequence, view):
        walks = [clean_walk(frames_of(person, sequence, view)) for person in range(1, 13)]
        rows = [extract_blocks(walk, FUSED.blocks) for walk in walks]
        return {name: np.array([row[name] for row in rows]) for name in FUSED.blocks}

    gallery, probed = measured(0, 90), measured(1, 18)

    def lead(*names):
        """Of each walker's own score over the others', in their deviations."""
        scorer = enroll_by_parts(FUSED, {n: gallery[n] for n in names}, np.arange(12))
        scores = scorer.scores({n: probed[n] for n in names})
        return np.mean((scores.diagonal() - scores.mean(1)) / scores.std(1))

    assert lead("strips") < lead("strips", "angles")
    assert 1.5 < lead("strips", "stride") < lead("strips", "stride", "angles")


def test_a_probes_scores_do_not_depend_on_the_other_probes(table):
    scorer, blocks = enrolled(table, "090"), table.rows(np.arange(24))
    singly = [scorer.scores(take(blocks, [row]))[0] for row in range(24)]
    assert np.allclose(scorer.scores(blocks), singly, atol=1e-4)


def test_a_model_of_one_view_keeps_the_others(crowd, table):
    model = train(crowd, replace(ONE_JOB, views="126", subjects="65-70"))
    model = Model.from_bytes(model.to_bytes(), "the model")
    blocks, _ = probes(table, "054")
    with_model, default = enrolled(table, "054", model=model), enrolled(table, "054")
    assert np.allclose(with_model.scores(blocks), default.scores(blocks), atol=1e-3)
    blocks, _ = probes(table, "126")
    with_model, default = enrolled(table, "126", model=model), enrolled(table, "126")
    assert not np.allclose(with_model.scores(blocks), default.scores(blocks), atol=0.01)


def test_a_few_people_teach_what_a_coat_changes_in_others(crowd, table):
    model = train(crowd, replace(ONE_JOB, views="90", subjects="65-70"))
    adapted = Model.from_bytes(model.to_bytes(), "the model").built_in
    others = (table.labels("view") == "090") & (table.labels("subject") > "070")

    def coat_against_people(model):
        normal, coat = (
            model.embed(table.blocks["strips"][others & (table.labels("sequence") == name)]).vectors
            for name in ("nm-01", "cl-01")
        )
        return np.square(coat - normal).mean() / normal.var(0).mean()

    assert coat_against_people(adapted) < 0.8 * coat_against_people(replace(adapted, clothing=[]))


def test_reports_name_the_model_unless_it_is_left_out(crowd, gaitid, tmp_path):
    few = ("--subjects", "65-67", "--views", "90", "--classifier", "knn", "--jobs", 1)
    for folder, options, name in (
        ("a", (), built_in_model().name),
        ("b", ("--model", "none"), None),
    ):
        gaitid("evaluate", crowd, *few, *options, "--out", tmp_path / folder)
        assert read_results(tmp_path / folder)["built_in_model"] == name
        report = (tmp_path / folder / "report.html").read_text(encoding="utf-8")
        assert (built_in_model().name in report) == bool(name)


def test_the_estimator_takes_none_and_refuses_a_path():
    walks = [frames_of(1), frames_of(2), frames_of(1, 1)]
    X = Features().transform(Cleanup().transform(walks))
    default, alone = (FusedClassifier(model).fit(X[:2], [1, 2]) for model in (None, "none"))
    assert default.predict(X[2:]) == alone.predict(X[2:]) == [1]
    assert not np.allclose(default.scores(X), alone.scores(X), atol=0.01)
    with pytest.raises(GaitError, match=r"Model\.load"):
        FusedClassifier("model.npz").fit(X[:2], [1, 2])


def test_a_stored_model_of_format_3_opens_and_recognises(table):
    model = Model.load(Path(__file__).parents[1] / "formats" / "model-3.npz")
    assert model.adaptation.changes and model.pairs.mixes
    assert share_right(enrolled(table, "090", model=model), *probes(table, "090")) == 1


def test_the_file_is_small_and_damage_to_it_is_named(tmp_path, monkeypatch):
    content = bytearray(BUILT_IN_FILE.read_bytes())
    assert len(content) < 25e6
    content[len(content) // 2] ^= 1
    (tmp_path / "model.npz").write_bytes(content)
    monkeypatch.setattr(built_in, "BUILT_IN_FILE", tmp_path / "model.npz")
    with pytest.raises(GaitError, match="install gaitid again"):
        built_in_model.__wrapped__()


@pytest.mark.slow
def test_the_file_was_made_by_todays_simulator_and_features():
    """If this fails after a change to either, run `make model`."""
    pytest.importorskip("anny")
    from gaitid.models.simulated import PEOPLE, simulated_person

    strips, stride, _ = zip(*(simulated_person(PEOPLE + n, 1) for n in range(8)), strict=True)
    for model, people, least in (
        (built_in_model(), strips, 0.35),
        (built_in_model().stride, stride, 0.25),
    ):
        new_people = [model.embed(person) for person in people]
        views = np.array([person.views for person in new_people])
        assert np.mean(np.abs(views - np.arange(11))[:, 2:9] <= 1) > 0.9
        means = np.array([[model.cosines(a, b).mean() for a in new_people] for b in new_people])
        assert np.diag(means).min() > least
        assert abs(means[~np.eye(8, dtype=bool)].mean()) < 0.08
