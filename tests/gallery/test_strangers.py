"""Strangers stay unknown in any gallery, and the enrolled get their names."""

import numpy as np
import pytest
from helpers import ONE_JOB, frames_of, json_lines, save_stack
from scenes import MARKS, STRANGERS, fitted, measured, names, stacked
from scipy.stats import fisk

from gaitid import GaitError, Gallery, Settings
from gaitid.gallery import decision
from gaitid.gallery.judge import Judge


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


def test_without_the_blocks_of_motion_the_outline_still_gives_names():
    walks, people = stacked([measured(n // 2, n % 2, 90) for n in range(8)]), np.arange(8) // 2
    judge = Judge.fit(ONE_JOB.preset, {"strips": walks["strips"]}, people, None)
    probes = [{"strips": measured(person, 5, 90)["strips"]} for person in (0, 3, *STRANGERS)]
    assert names(judge, probes) == [0, 3] + [None] * len(STRANGERS)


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


def test_the_walks_of_one_person_give_one_answer(mixed_gallery, tmp_path, gaitid):
    walks = [frames_of(2, 5), frames_of(2, 6), frames_of(2, 5)[:4]]
    for number, frames in enumerate(walks):
        save_stack(tmp_path / f"{number}.npz", frames)
    (pooled,) = json_lines(
        gaitid("identify", mixed_gallery.path, tmp_path, "--same-person", "--json")
    )
    single = [answer.candidates[0].score for answer in mixed_gallery.identify(*walks[:2])]
    assert pooled["identity"] == "p2"
    assert pooled["candidates"][0]["score"] >= np.mean(single) - 1e-3
    (twice,) = mixed_gallery.verify("p2", walks[0], walks[0])
    assert twice.candidates[0].score == single[0]


def test_a_stranger_gains_nothing_by_many_tries(mixed_gallery):
    (answer,) = mixed_gallery.verify("p2", frames_of(2, 5), *(frames_of(9, n) for n in range(6)))
    assert answer.status == "unknown"


def test_a_gallery_keeps_to_the_model_that_it_was_made_with(tmp_path, mixed_gallery):
    alone = Gallery(tmp_path / "g.db", Settings(model="none"))
    alone.enroll(frames_of(1, 0), name="alice")
    reopened = Gallery(alone.path)
    assert reopened.identify(frames_of(1, 5))[0].identity == "alice"
    assert not reopened.settings.preset.built_in
    overruled, before = (
        Gallery(mixed_gallery.path, Settings(model="none")),
        mixed_gallery.path.read_bytes(),
    )
    assert overruled.identify(frames_of(2, 5))[0].identity == "p2"
    assert mixed_gallery.path.read_bytes() == before
    with pytest.raises(GaitError, match="another model"):
        overruled.enroll(frames_of(7), name="bob")
