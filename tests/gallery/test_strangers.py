"""Strangers stay unknown in any gallery, and the enrolled get their names."""

from functools import cache

import cv2
import numpy as np
import pytest
from helpers import ONE_JOB, frames_of, json_lines, save_stack
from scipy.stats import fisk

from gaitid import GaitError, Gallery, Settings, clean_walk, extract_blocks
from gaitid.classifiers.fused.built_in_similarity import DESCRIBED
from gaitid.classifiers.fused.gallery_projection import group_similar
from gaitid.classifiers.fused.part_scorer import TrainedOpinion
from gaitid.features.angles import CADENCE_COLUMN
from gaitid.features.blocks import take
from gaitid.gallery import decision
from gaitid.gallery.cohorts import form_cohorts
from gaitid.gallery.evidence import TUNING, evidence_of
from gaitid.gallery.judge import Judge
from gaitid.gallery.mean_walks import Templates, embed_probes
from gaitid.models.built_in import built_in_model

STRANGERS = range(40, 60)
# Ellipses that everyone in a scene has: the height of the centre and two radii, in body heights.
MARKS = {"shadow": (0, 0.2, 0.05), "helmet": (0.95, 0.1, 0.08), "gown": (0.5, 0.14, 0.27)}


def marked(frame, level, *radii):
    rows, columns = np.nonzero(frame)
    height = np.ptp(rows)
    centre = round(columns.mean()), round(rows.max() - level * height)
    return cv2.ellipse(frame.copy(), centre, [round(r * height) for r in radii], 0, 0, 360, 255, -1)


def measure(frames):
    return extract_blocks(clean_walk(frames), ["strips", "stride", "angles"])


def stacked(walks):
    return {name: np.array([walk[name] for walk in walks]) for name in walks[0]}


@cache
def measured(person, sequence, view, masks="whole"):
    frames = frames_of.__wrapped__(person, sequence, view)
    if masks == "no legs":
        frames = frames[:, :130]
    elif masks == "smooth":
        frames = np.array([cv2.GaussianBlur(frame, (0, 0), 2.5) > 90 for frame in frames])
    elif masks == "fat":
        frames = np.array([cv2.GaussianBlur(frame, (0, 0), 3) > 85 for frame in frames])
    elif masks in MARKS:
        frames = np.array([marked(frame, *MARKS[masks]) for frame in frames])
    return measure(frames)


def fitted(cameras, also=None, walks=2):
    """Person n is enrolled from `cameras[n]`, and person 0 from the camera `also` too."""
    seen = [(0, also)] * bool(also) + list(enumerate(cameras))
    blocks = stacked([measured(n, k, *camera) for n, camera in seen for k in range(walks)])
    return Judge.fit(ONE_JOB.preset, blocks, np.repeat([n for n, _ in seen], walks), None)


def names(judge, walks, rate=0.01):
    assessment, found = judge.assess(stacked(walks)), []
    for row in range(len(walks)):
        walk = assessment.take([row])
        people, scores = judge.verdict(walk)
        found.append(people[0] if scores[0] >= decision.threshold(walk.rivals, rate) else None)
    return found


@pytest.mark.parametrize("odd", [(0,), (54,), (90, "no legs"), (90, "smooth")], ids=str)
@pytest.mark.parametrize("others", [0, 3, 11])
def test_someone_filmed_unlike_the_rest_draws_no_strangers(odd, others):
    judge = fitted([odd] + [(90,)] * others)
    strangers = names(judge, [measured(person, 0, *odd) for person in STRANGERS])
    assert sum(name is not None for name in strangers) <= 1
    again = names(judge, [measured(0, sequence, *odd) for sequence in (2, 3, 4)])
    assert set(again) <= {0, None}
    assert again.count(0) >= (
        2 if "no legs" in odd else 3
    )  # without legs, the view is often misjudged


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize(("alike", "others"), [(1, 0), (1, 5), (4, 0)])
def test_what_everyone_in_a_scene_has_names_no_stranger(mark, alike, others):
    judge = fitted([(90, mark)] * alike + [(90,)] * others)
    strangers = names(judge, [measured(person, 0, 90, mark) for person in STRANGERS])
    assert sum(name is not None for name in strangers) <= 1
    assert 0 in names(judge, [measured(0, sequence, 90, mark) for sequence in (2, 3)])


@pytest.mark.parametrize("odd", [(0,), (90, "no legs"), (90, "shadow"), (0, "gown")], ids=str)
@pytest.mark.parametrize("walks", [1, 2])
def test_someone_who_is_enrolled_in_a_second_scene_draws_none_of_its_strangers(odd, walks):
    judge = fitted([(90,)] * 12, also=odd, walks=walks)
    strangers = names(judge, [measured(person, 0, *odd) for person in STRANGERS])
    assert sum(name is not None for name in strangers) <= 1
    assert names(judge, [measured(0, sequence, 90) for sequence in (2, 3)]) == [0, 0]


@pytest.mark.parametrize("mark", ["none", *MARKS])
@pytest.mark.parametrize("others", [0, 11])
def test_one_walk_reaches_no_stranger_of_its_scene(mark, others):
    judge = fitted([(90, mark)] + [(90, "smooth")] * others, walks=1)
    strangers = names(judge, [measured(person, 0, 90, mark) for person in STRANGERS])
    assert sum(name is not None for name in strangers) <= 1


@pytest.mark.parametrize("mark", MARKS)
def test_what_all_the_peers_have_names_no_stranger_who_lacks_it(mark):
    judge = fitted([(90,)] + [(90, mark)] * 5, walks=1)
    strangers = names(judge, [measured(person, 0, 90) for person in STRANGERS])
    assert sum(name is not None for name in strangers) <= 1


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


def test_walks_from_two_scenes_are_two_templates_and_either_closes_the_gap():
    judge = fitted([(90,)] * 3, also=(90, "fat"), walks=1)
    assert judge.templates.owners.tolist() == [0, 0, 1, 2]
    both = stacked([measured(0, 0, 90, masks) for masks in ("fat", "whole")])
    assert not group_similar(both["strips"], np.zeros(2, int)).any()  # their outlines are alike
    probes = embed_probes(stacked([measured(40, 0, 90, "fat")]))
    ((_, pairs),) = judge.comparisons(probes, np.zeros((1, 3)))
    first, second, *others = pairs.filming_gap[0]
    assert first == second < min(others) / 3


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


def test_without_the_blocks_of_motion_the_outline_still_gives_names():
    walks, people = stacked([measured(n // 2, n % 2, 90) for n in range(8)]), np.arange(8) // 2
    judge = Judge.fit(ONE_JOB.preset, {"strips": walks["strips"]}, people, None)
    probes = [{"strips": measured(person, 5, 90)["strips"]} for person in (0, 3, *STRANGERS)]
    assert names(judge, probes) == [0, 3] + [None] * len(STRANGERS)


def test_people_in_another_view_do_not_change_a_score():
    probe = stacked([measured(0, 5, 0)])
    alone, among_others = (fitted([(0,)] + [(90,)] * n).assess(probe).evidence for n in (0, 5))
    assert alone[0, :, 0] == pytest.approx(among_others[0, :, 0], rel=1e-4)


def test_silhouettes_are_no_peers_of_someone_from_video():
    walks, people = stacked([measured(n // 2, n % 2, 90) for n in range(12)]), np.arange(12) // 2
    probe = stacked([measured(0, 5, 90)])
    mixed = Judge.fit(ONE_JOB.preset, walks, people, None, from_video=people == 0)
    alone = fitted([(90,)]).assess(probe).evidence
    assert mixed.assess(probe).evidence[0, :, 0] == pytest.approx(alone[0, :, 0], rel=1e-3)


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


def test_a_walk_of_someone_else_stays_out_of_the_template():
    walks = stacked([measured(person, n, 90) for n, person in enumerate((1, 1, 2, 3, 3, 3))])
    templates, pair = (Templates.fit(take(walks, np.arange(n)), np.arange(n) // 3) for n in (6, 2))
    assert templates.owners.tolist() == [0, 0, 1]
    assert np.allclose(templates.vectors[0], pair.vectors[0], atol=1e-3)
    assert templates.noise[:2] == pytest.approx([pair.noise[0], 0], rel=1e-3)


@pytest.mark.parametrize(("difference", "cohorts"), [(0, 1), (1, 2)])
def test_coming_and_going_are_kept_apart(difference, cohorts):
    """Everyone's walks 1 and 3 differ from their 0 and 2 in the same way."""
    model, rng, people = built_in_model(), np.random.default_rng(0), np.arange(20) // 4
    shape = model.view_means.shape[1:]
    bodies, going = rng.normal(0, 0.01, (5, *shape)), rng.normal(0, 0.008 * difference, shape)
    walks = model.view_means[5] + bodies[people] + rng.normal(0, 0.003, (20, *shape))
    walks[1::2] += going
    blocks = {"strips": np.ones((20, 1)), DESCRIBED["strips"]: np.stack([walks, walks], axis=1)}
    found = form_cohorts(Templates.fit(blocks, people))
    assert [cohort.owners.tolist() for cohort in found] == [[0, 1, 2, 3, 4]] * cohorts
    means = sorted(
        (cohort.templates.vectors for cohort in found), key=lambda means: np.vdot(means[0], going)
    )
    expected = walks.reshape(5, -1, cohorts, *shape).mean(1).swapaxes(0, 1)
    assert np.allclose(means, expected, atol=1e-3)


def test_other_masks_are_told_from_another_body():
    (cohort,) = fitted([(90, "smooth")] + [(90,)] * 11).cohorts
    assert cohort.mismatch[0] > 2 * TUNING.usual_mismatch > cohort.mismatch[1:].max()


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


def test_standing_out_names_those_whom_other_masks_put_out_of_reach():
    judge, probes = (
        fitted([(90,)] * 12),
        [measured(person, 5, 90, "smooth") for person in range(12)],
    )
    named = sum(name == person for person, name in enumerate(names(judge, probes)))
    closeness = np.diag(judge.assess(stacked(probes)).evidence[:, 0])
    by_closeness = decision.score_of(closeness, *np.zeros((2, 12))) >= decision.threshold(12, 0.01)
    assert named >= by_closeness.sum() + 3
    assert set(names(judge, [measured(n, 0, 90, "smooth") for n in STRANGERS])) == {None}


def test_a_score_is_the_logarithm_of_a_strangers_rarity():
    """Strangers who follow the fitted law pass a threshold at the rate that it was set for."""
    tails, rng = decision.TAILS, np.random.default_rng(0)
    closeness = fisk.rvs(tails.power, 0, tails.closeness_unit, 200_000, random_state=rng)
    scores = decision.score_of(closeness, *np.zeros((2, len(closeness))))
    for rate in (0.05, 0.01):
        assert np.mean(scores >= decision.threshold(1, rate)) == pytest.approx(rate, rel=0.1)


@pytest.mark.parametrize("score", [np.nan, np.inf])
def test_a_score_that_is_no_number_gets_no_name(score):
    assert not decision.is_match(score, 2.0)


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    gallery = Gallery(tmp_path_factory.mktemp("strangers") / "g.db", ONE_JOB)
    for person in range(1, 6):
        gallery.enroll(frames_of(person, 0), frames_of(person, 1), name=f"p{person}")
    gallery.enroll(frames_of(6, 0, 0), name="frontal")
    return gallery


def test_the_walks_of_one_person_give_one_answer(gallery, tmp_path, gaitid):
    walks = [frames_of(2, 5), frames_of(2, 6), frames_of(2, 5)[:4]]
    for number, frames in enumerate(walks):
        save_stack(tmp_path / f"{number}.npz", frames)
    (pooled,) = json_lines(gaitid("identify", gallery.path, tmp_path, "--same-person", "--json"))
    single = [answer.candidates[0].score for answer in gallery.identify(*walks[:2])]
    assert pooled["identity"] == "p2"
    assert pooled["candidates"][0]["score"] >= np.mean(single) - 1e-3
    (twice,) = gallery.verify("p2", walks[0], walks[0])
    assert twice.candidates[0].score == single[0]


def test_a_stranger_gains_nothing_by_many_tries(gallery):
    (answer,) = gallery.verify("p2", frames_of(2, 5), *(frames_of(9, n) for n in range(6)))
    assert answer.status == "unknown"


def test_gallery_test_tells_who_is_weakly_enrolled(gallery, gaitid):
    spots = gallery.test()[0].weak_spots
    assert [spot.split(",")[0][:12] for spot in spots["frontal"]] == [
        "has one walk",
        "nobody else ",
    ]
    assert not any("enrolled from" in spot for spot in spots.get("p1", []))
    assert "frontal: nobody else is enrolled from" in gaitid("gallery", "test", gallery.path)


def test_gallery_test_gives_the_same_in_pieces(gallery, monkeypatch):
    whole = gallery.test()[0]
    monkeypatch.setattr("gaitid.gallery.trial._RECORDINGS_AT_ONCE", 1)
    assert whole.ranked_first.trials > 4 and gallery.test()[0] == whole


def test_a_gallery_keeps_to_the_model_that_it_was_made_with(tmp_path, gallery):
    alone = Gallery(tmp_path / "g.db", Settings(model="none"))
    alone.enroll(frames_of(1, 0), name="alice")
    reopened = Gallery(alone.path)
    assert reopened.identify(frames_of(1, 5))[0].identity == "alice"
    assert not reopened.settings.preset.built_in
    overruled, before = Gallery(gallery.path, Settings(model="none")), gallery.path.read_bytes()
    assert overruled.identify(frames_of(2, 5))[0].identity == "p2"
    assert gallery.path.read_bytes() == before
    with pytest.raises(GaitError, match="another model"):
        overruled.enroll(frames_of(7), name="bob")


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
