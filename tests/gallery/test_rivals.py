"""People from other cameras are no further tries for a stranger."""

import numpy as np
import pytest
from helpers import ONE_JOB, frames_of
from hypothesis import given
from hypothesis import strategies as st
from scenes import fitted, measured, stacked

from gaitid import Gallery
from gaitid.gallery.rivals import count_rivals


def rivals(cameras, *probes):
    return fitted(cameras).assess(stacked([measured(40, 0, *one) for one in probes])).rivals


@given(st.lists(st.floats(1e-6, 1), min_size=1, max_size=30), st.randoms())
def test_rivals_are_at_least_those_as_exposed_as_the_first_and_at_most_all(exposures, random):
    first = random.randrange(len(exposures))
    as_exposed = sum(one >= exposures[first] for one in exposures)
    assert as_exposed <= count_rivals(np.array([exposures]), first) <= len(exposures)


@pytest.mark.parametrize("other", [(0,), (90, "fat")], ids=str)
def test_people_from_another_camera_hardly_count(other):
    assert rivals([(90,)] * 3 + [other] * 8, (90,)) == pytest.approx(3, abs=0.8)


@pytest.mark.parametrize("probe", [(90,), (54,), (90, "smooth")], ids=str)
def test_people_from_one_camera_all_count_wherever_the_probe_is_from(probe):
    assert rivals([(90,)] * 11, probe) > 8


def test_walks_from_two_cameras_meet_the_people_of_both():
    assert rivals([(90,)] * 4 + [(0,)] * 4, (90,), (0,)) > 5


def test_each_answer_has_its_own_threshold(tmp_path):
    gallery = Gallery(tmp_path / "people.db", ONE_JOB)
    for person, view in enumerate([0, 90, 90, 90, 90]):
        gallery.enroll(*(frames_of(person, n, view) for n in (0, 1)), name=str(person))
    front, side, blank = gallery.identify(
        frames_of(0, 2, 0), frames_of(1, 2, 90), np.zeros((20, 64, 64))
    )
    assert (front.identity, side.identity, blank.status) == ("0", "1", "unusable")
    assert front.threshold == pytest.approx(np.log10(100), abs=0.1)
    assert np.log10(300) < side.threshold < np.log10(450)
    assert blank.threshold == gallery.test()[1] == pytest.approx(np.log10(500), abs=1e-4)
