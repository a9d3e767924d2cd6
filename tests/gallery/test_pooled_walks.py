"""The walks of one person add up to a name, and a stranger's do not."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import ONE_JOB, frames_of
from scenes import MARKS, STRANGERS, fitted, measure, measured, stacked

from gaitid import Settings, read_walks
from gaitid.gallery import all_round, decision
from gaitid.gallery.judge import Judge
from gaitid.gallery.mean_walks import Templates, embed_probes
from gaitid.models.built_in import built_in_model


def test_a_mean_over_all_views_names_whom_short_stretches_do_not():
    def stretches(person, sequence):
        views = range(0, 180, 18)
        walks = (frames_of.__wrapped__(person, sequence, view)[view % 7 :][:9] for view in views)
        return [measure(walk) for walk in walks]

    enrolled = stacked([walk for person in range(3) for walk in stretches(person, 0)])
    judge = Judge.fit(ONE_JOB.preset, enrolled, np.arange(30) // 10, None)
    level = decision.threshold(3, 0.01)
    for person in range(6):
        walks = judge.assess(stacked(stretches(person, 5)))
        people, scores = judge.verdict(walks)
        assert (people[0] if scores[0] >= level else None) == (person if person < 3 else None)
    assert list(judge.all_round) == [0, 1, 2]


def test_the_all_round_likeness_is_the_literal_cosine_of_means(monkeypatch):
    """In one view, with every product counted alike, the means can be taken outright."""
    monkeypatch.setattr(all_round, "_OWN_PRODUCT", 1.0)
    model, view = built_in_model(), 5
    walks = np.array(
        [
            measured(person, take, 90)["strips"]
            for person, take in zip((0, 0, 0, 0, 1, 1, 2, 2), range(8), strict=True)
        ]
    )
    vectors, views = model.describe(walks)[:, 0].astype(np.float32), np.full(8, view)
    each = Templates.of_each(embed_probes({"strips": walks[2:]}))
    templates = replace(each, owners=np.arange(6) // 2, views=views[2:])
    enrolled = {person: np.arange(2) + 2 * person for person in range(3)}
    units = model.units(vectors - model.view_means[view], view, view)
    means = (units * np.sqrt(model.weights)[:, None, None]).reshape(34, 4, 2, -1).mean(2)
    probe, own = (means[:, n] - means[:, 2:].sum(1) / 3 for n in (0, 1))
    cosine = np.vdot(probe, own) / np.linalg.norm(probe) / np.linalg.norm(own)
    likeness = all_round.all_round_likeness(templates, enrolled, vectors[:2], views[:2], 0)
    assert likeness == pytest.approx(np.arctanh(min(cosine, 0.99)) / 1.4, rel=0.02)


@pytest.mark.parametrize(("masks", "from_video"), [("smooth", False), ("whole", True)])
def test_all_round_peers_who_were_filmed_otherwise_lend_no_confidence(masks, from_video):
    def likeness(others):
        views = (0, 54, 90, 144)
        own = [measured(0, 0, view, masks) for view in views]
        walks = own + [measured(n, 0, view) for n in others for view in views]
        people = np.arange(len(walks)) // 4
        judge = Judge.fit(ONE_JOB.preset, stacked(walks), people, None, from_video & (people == 0))
        stranger = judge.assess(stacked([measured(9, 5, view, masks) for view in views]))
        assert len(judge.all_round) == 1 + len(others)
        return all_round.all_round_likeness(
            judge.templates,
            judge.all_round,
            stranger.probes.vectors[:, 0],
            stranger.probes.views,
            0,
        )

    assert likeness(range(1, 6)) == pytest.approx(likeness([]), rel=1e-3)


def test_a_strangers_views_pooled_keep_the_spread_of_one():
    covariance = np.full((4, 4), decision.POOLING.correlation)
    np.fill_diagonal(covariance, 1)
    evidence = np.random.default_rng(0).multivariate_normal(np.zeros(4), covariance, 20_000).T
    assert decision.across_views(evidence).std() == pytest.approx(1, abs=0.02)
    assert decision.across_views(np.ones((4, 1))) > 1


def test_short_passes_of_one_view_add_up_for_their_walker_and_not_for_strangers(real):
    settings = Settings(subjects="75-80", views="090", conditions="nm", jobs=1)
    frames = [walk.frames for walk in read_walks(real("casia-b-pkl"), settings)[0]]
    by_person = [frames[first : first + 6] for first in range(0, 36, 6)]
    enrolled = stacked([measure(walk) for walks in by_person[:3] for walk in walks[:2]])
    judge = Judge.fit(ONE_JOB.preset, enrolled, np.arange(6) // 2, None)
    level = decision.threshold(3, 0.01)
    for person, own in enumerate(by_person):
        walks = judge.assess(stacked([measure(walk[10:34]) for walk in own[2:]]))
        alone = np.median([judge.verdict(walks.take([n]))[1][0] for n in range(4)])
        people, scores = judge.verdict(walks)
        if person < 3:
            assert people[0] == person
            assert scores[0] > max(alone + np.log10(2), level)  # twice as rare in a stranger
        else:
            assert scores[0] < level


@pytest.mark.parametrize("mark", MARKS)
def test_a_strangers_mean_walk_gains_no_name_by_the_scene(mark):
    judge, level = fitted([(90, mark)]), decision.threshold(1, 0.01)
    people = (stacked([measured(one, n, 90, mark) for n in (0, 2)]) for one in (0, *STRANGERS[:12]))
    own, *strangers = (judge.verdict(judge.assess(walks))[1][0] >= level for walks in people)
    assert own
    assert sum(strangers) <= 1


def test_the_mean_of_a_crowd_counts_for_little_more_than_its_walks():
    crowd = np.array([measured(person, 0, 90)["strips"] for person in range(12)])
    ordinary = np.sqrt(np.square(crowd[6:], dtype=np.float32).mean(0, keepdims=True))
    judge = Judge.fit(ONE_JOB.preset, {"strips": ordinary}, np.array(["ordinary"]), None)
    walks = judge.assess({"strips": crowd[:6]})
    assert judge.pooled_evidence(walks)[0, 0] <= 1.6 * walks.evidence[:, 0, 0].mean() * 1.001


def test_a_mean_walk_adds_least_to_resemblance_from_another_camera_and_never_costs():
    of_each, of_mean_walk = np.ones((4, 3, 3)), np.tile([9.0, 9.0, 0.5], (3, 1))
    near, far, worse = decision.within_view(of_each, of_mean_walk, np.array([1, 0, 1])).T.tolist()
    assert (near, far, worse) == ([1.6, 1.6, 1.6], [1.6, 1.6, 1.15], [1, 1, 1])
