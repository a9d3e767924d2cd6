"""What each kind of evidence gains and loses by."""

import numpy as np
import pytest
from scenes import STRANGERS, fitted, measured, stacked

from gaitid.classifiers.fused.part_scorer import TrainedOpinion
from gaitid.features.angles import CADENCE_COLUMN
from gaitid.gallery.cohorts import form_cohorts
from gaitid.gallery.evidence import TUNING, evidence_of
from gaitid.gallery.mean_walks import Templates, embed_probes
from gaitid.models.built_in import built_in_model


def test_odd_peers_bring_no_stranger_closer_than_they_are_with_no_peers():
    probes = stacked([measured(person, 0, 90) for person in STRANGERS])
    among, alone = (
        fitted([(90,)] + [(90, "gown")] * peers).assess(probes).evidence[:, 0, 0]
        for peers in (8, 0)
    )
    assert among.mean() <= alone.mean()


def test_the_same_distance_is_as_close_about_a_centre_that_lies_further_off():
    (cohort,) = fitted([(90,)]).cohorts
    near = cohort.compare(embed_probes(stacked([measured(n, 5, 90) for n in (0, 40, 41)])))
    far = near._replace(
        cosines=1 - (1 - near.cosines) / 4,
        part_oddness=4 * near.part_oddness,
        oddness=4 * near.oddness,
    )
    trusting = TUNING._replace(half_trust=np.inf)
    expected = evidence_of(near, trusting).closeness
    assert evidence_of(far, trusting).closeness == pytest.approx(expected, rel=1e-3)


def test_only_a_persons_likest_template_takes_their_whole_margin():
    judge = fitted([(90,)] * 3, also=(0,))
    probes, similarities = embed_probes(stacked([measured(0, 5, 0)])), np.array([[2.0, 0.1, 0]])
    side, front = (pairs for _, pairs in judge.comparisons(probes, similarities))
    assert front.margin[0, 0] == 2
    assert side.margin[0] == pytest.approx([side.score[0, 0], -1.9, -2])


def test_a_trained_models_score_for_one_view_does_not_stand_out_in_another():
    judge, probes = fitted([(90,)] * 6, also=(0,)), embed_probes(stacked([measured(40, 0, 0)]))
    only_the_first = np.eye(1, 6, dtype=np.float32)  # as for anyone before that camera
    trained = TrainedOpinion(only_the_first, np.ones_like(only_the_first))
    (cohort, side), _ = judge.comparisons(probes, only_the_first, trained)
    assert (
        side.lead[0, 0] == side.score[0, 0] < cohort.compare(probes, None, trained).lead[0, 0] / 3
    )


def test_a_template_that_is_very_odd_stands_out_less_in_proportion():
    (cohort,) = fitted([(90,)] * 4).cohorts
    pairs = cohort.compare(embed_probes(stacked([measured(0, 5, 90)])))
    odd, twice_as_odd = (
        evidence_of(pairs._replace(oddness=level, lone_oddness=level)).standing_out[0, 0]
        for level in np.array([[3.0], [6.0]])
    )
    assert odd == pytest.approx(2 * twice_as_odd) and odd > 0


def test_a_distorted_part_costs_where_it_agrees_and_gains_where_it_does_not():
    (cohort,) = fitted([(90,)] * 4).cohorts
    pairs = cohort.compare(embed_probes(stacked([measured(0, 5, 90)])))
    agrees = np.arange(pairs.cosines.shape[-1]) % 2
    pairs = pairs._replace(cosines=pairs.cosines * agrees)
    shadow, plain, bag = (
        evidence_of(pairs._replace(distortion=distortion)).standing_out[0, 0]
        for distortion in (agrees, 0 * agrees, 1 - agrees)
    )
    assert shadow < 0.7 * plain < plain < bag


def test_another_cadence_weakens_the_evidence_and_an_unknown_one_less():
    judge, walk = fitted([(90,)] * 4), measured(0, 5, 90)
    walks = stacked([walk] * 3)
    walks["angles"][:, CADENCE_COLUMN] *= 1, 0, 1.25
    same, unknown, hurried = judge.assess(walks).evidence[:, 0, 0]
    assert same > unknown > hurried > same / 2


def test_people_in_another_view_do_not_change_a_score():
    probe = stacked([measured(0, 5, 0)])
    alone, among_others = (fitted([(0,)] + [(90,)] * n).assess(probe).evidence for n in (0, 5))
    assert alone[0, :, 0] == pytest.approx(among_others[0, :, 0], rel=1e-4)


def test_standing_out_is_the_literal_score_among_the_other_people():
    people = np.array([0, 0, 1, 2, 3])
    walks = [
        measured(0, 0, 0),
        measured(9, 0, 0),
        *(measured(person, 0, 0) for person in (1, 2, 3)),
    ]
    (cohort,) = form_cohorts(Templates.fit(stacked(walks), people))
    probes = embed_probes(stacked([measured(person, 1, 0) for person in (0, 2, 7)]))
    pairs = cohort.compare(probes)
    scores = pairs.cosines.clip(0) ** 3 @ built_in_model().weights
    plain = dict.fromkeys(("cadence_weight", "stride_in_standing", "gap_gain"), 0)
    never = dict.fromkeys(("usual_oddness", "usual_mismatch", "half_trust"), np.inf)
    never_odd = TUNING._replace(**plain, **never)
    for (row, column), value in np.ndenumerate(evidence_of(pairs, never_odd).standing_out):
        peers = scores[row, cohort.owners != cohort.owners[column]]
        variance = (peers.var() + TUNING.prior_deviation**2 / len(peers)) * (1 + 1 / len(peers))
        literal = max(scores[row, column] - peers.mean(), 0) / variance**0.5
        assert value == pytest.approx(literal, rel=1e-3, abs=1e-4)


def test_the_gallerys_own_vote_has_less_say_for_a_probe_with_other_masks():
    similarity = fitted([(90,)] * 12).scorer.built_in
    probes = stacked([measured(0, 5, 90, masks) for masks in ("whole", "smooth")])
    model, templates = built_in_model(), similarity.canonical.templates
    walks = model.embed(probes["strips"])
    differences = walks.vectors[:, None] - templates.vectors
    literal = (
        np.square(np.einsum("wtpc,pcf->wtf", differences, model.filming_weights)).sum(2).min(1)
    )
    assert similarity.canonical.filming_gaps(walks) == pytest.approx(literal, rel=0.01, abs=0.01)
    alike, other = similarity.scores(probes)[1][:, 0]
    assert alike > 3 * other


def test_the_margin_is_over_the_best_other_person_of_the_view():
    seen = [(0, 0), (9, 0), (1, 0), (2, 0), (3, 90)]
    walks, people = [measured(person, 0, view) for person, view in seen], np.array([0, 0, 1, 2, 3])
    frontal, _ = form_cohorts(Templates.fit(stacked(walks), people))
    probes = embed_probes(stacked([measured(0, 1, 0)]))
    pairs = frontal.compare(probes, np.array([[0.5, 0.2, -0.1, 0.9]]))
    assert pairs.margin[0] == pytest.approx(np.array([0.3, -0.3, -0.6])[frontal.owners])
    without = evidence_of(frontal.compare(probes)).standing_out
    gained = evidence_of(pairs).standing_out > without + 1e-4
    assert np.array_equal(gained[0], frontal.owners == 0)


def test_a_gap_in_filming_gains_little_for_a_distorted_probe_or_from_another_view():
    (cohort,) = fitted([(90,)] * 4).cohorts
    pairs = cohort.compare(embed_probes(stacked([measured(0, 5, 90)])))

    def gain(**changes):
        near, far = (
            evidence_of(pairs._replace(filming_gap=gap, **changes)).standing_out[0, 0]
            for gap in (0, 150)
        )
        return far / near

    turned, under_a_load = np.full_like(pairs.turn, 45), pairs.distortion + 0.2
    assert gain(distortion=0 * pairs.distortion) > 2
    assert 1 < gain(distortion=under_a_load) < 1.25
    assert 1 < gain(turn=turned, nearest_turn=turned) < 1.25
