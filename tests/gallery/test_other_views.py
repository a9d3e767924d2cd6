"""A walk from a view that is not enrolled can get a name, and a stranger's still does not."""

import numpy as np
import pytest
from helpers import ONE_JOB
from scenes import STRANGERS, fitted, measured, names, stacked

from gaitid import extract
from gaitid.classifiers.fused.canonical_gallery import CanonicalGallery
from gaitid.classifiers.fused.part_scorer import TrainedOpinion
from gaitid.gallery import decision
from gaitid.gallery.evidence import evidence_of
from gaitid.gallery.judge import Judge
from gaitid.gallery.mean_walks import embed_probes
from gaitid.models.built_in import built_in_model


def test_real_people_enrolled_from_the_side_get_names_from_an_oblique_view(real):
    table = extract(real("casia-a"), ONE_JOB)
    subjects, views = table.labels("subject"), table.labels("view")
    probes = np.flatnonzero(views == "45")
    scores, without, own = [], [], []
    for people in np.unique(subjects).reshape(-1, 2):
        rows = np.flatnonzero(np.isin(subjects, people) & (views == "00"))
        judge = Judge.fit(ONE_JOB.preset, table.rows(rows), subjects[rows], None)
        walks = judge.assess(table.rows(probes))
        first = walks.similarities.argmax(1)
        closeness, standing, resembling = walks.evidence[np.arange(len(probes)), :, first].T
        scores += list(decision.score_of(closeness, standing, resembling))
        without += list(decision.score_of(closeness, standing, 0 * resembling))
        own += list(judge.people[first] == subjects[probes])
    named, named_without = np.array([scores, without]) >= decision.threshold(2, 0.05)
    assert named[own].mean() > named_without[own].mean() + 0.1
    assert named[np.logical_not(own)].mean() < 0.05


@pytest.mark.parametrize("people", [1, 2, 5])
@pytest.mark.parametrize(("enrolled", "probed"), [(36, 18), (54, 0), (90, 54)])
def test_what_all_walkers_of_one_source_share_names_no_stranger(people, enrolled, probed):
    """To the built-in model, any two synthetic walkers are as alike as one real person's views."""
    judge = fitted([(enrolled,)] * people)
    strangers = names(judge, [measured(person, 0, probed) for person in STRANGERS])
    assert sum(name is not None for name in strangers) <= 1


def test_the_votes_are_the_built_in_models_and_the_rivals_are_other_people():
    model, people = built_in_model(), np.arange(4)
    walks, probe = (
        np.array([measured(n, 0, 90)["strips"] for n in people]),
        measured(0, 5, 54)["strips"][None],
    )
    (cohort,) = Judge.fit(ONE_JOB.preset, {"strips": walks}, people, None).cohorts
    pairs = cohort.compare(embed_probes({"strips": probe}))
    (votes,) = CanonicalGallery.fit(model, model.embed(walks), people).scores(model.embed(probe))
    assert pairs.vote[0] == pytest.approx(votes, abs=2e-3)
    others = np.array([np.delete(votes, n) for n in people])
    assert pairs.rival_vote[0] == pytest.approx(others.max(1), abs=2e-3)
    assert pairs.peers_vote[0] == pytest.approx(others.mean(1), abs=2e-3)
    assert pairs.turn == pytest.approx(36, abs=12)


def test_resemblance_is_no_second_try_in_the_enrolled_view():
    (cohort,) = fitted([(90,)] * 4).cohorts
    pairs = cohort.compare(embed_probes(stacked([measured(0, 5, 54)])))
    assert evidence_of(pairs).resemblance[0, 0] > 0
    assert not evidence_of(pairs._replace(turn=0 * pairs.turn)).resemblance.any()


def test_a_trained_model_has_no_say_in_the_resemblance_of_someone_alone():
    probes = embed_probes(stacked([measured(40, 0, 54)]))

    def gain(people):
        (cohort,) = fitted([(90,)] * people).cohorts
        sure = TrainedOpinion(*np.ones((2, 1, people), np.float32))
        return (cohort.compare(probes, trained=sure).vote - cohort.compare(probes).vote)[0, 0]

    assert gain(1) == 0 < gain(4)


def test_a_template_counts_less_where_another_of_the_person_is_nearer_to_the_probes_view():
    judge, probes = fitted([(90,)] * 4, also=(0,)), embed_probes(stacked([measured(0, 5, 0)]))
    (_, side), (_, front) = judge.comparisons(probes, np.zeros((1, 4)))
    assert side.nearest_turn[0] == pytest.approx([front.turn[0, 0], *side.turn[0, 1:]])
    alone = evidence_of(side._replace(nearest_turn=side.turn)).closeness
    shares = (evidence_of(side).closeness / alone)[0]
    assert shares[0] < 0.8
    assert shares[1:] == pytest.approx(1)


def test_more_enrolled_views_give_a_stranger_no_more_tries():
    views, probe = (0, 54, 90), stacked([measured(40, 0, 126)])

    def stranger(*views):
        walks = stacked([measured(0, 0, view) for view in views])
        judge = Judge.fit(ONE_JOB.preset, walks, np.zeros(len(views), int), None)
        return judge.assess(probe).evidence[0, 2, 0]

    each = [stranger(view) for view in views]
    assert min(each) <= stranger(*views) < max(each)
