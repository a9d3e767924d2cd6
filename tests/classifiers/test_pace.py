import numpy as np
import pytest

from gaitid import feature_names
from gaitid.classifiers.fused.pace import Pace


def walks(*cycles):
    """The block `angles` of walks with so many frames in a cycle, or None for no cycle."""
    is_cadence = np.array(feature_names("angles")) == "angles.cadence"
    return {"angles": np.outer([1 / cycle if cycle else 0 for cycle in cycles], is_cadence)}


def test_the_nearest_cadence_gets_the_most_and_a_far_one_loses():
    pace = Pace.fit(walks(22, 25, 25.4, 28), np.array([0, 1, 1, 2]))
    votes = pace.votes(walks(22.3, 25, 27.5))
    assert np.array_equal(votes > 0, np.eye(3, dtype=bool))


@pytest.mark.parametrize("factor", [0.5, 2])
def test_a_step_that_is_taken_for_a_cycle_changes_nothing(factor):
    pace = Pace.fit(walks(22, 25), np.arange(2))
    assert np.allclose(pace.votes(walks(24 * factor)), pace.votes(walks(24)), atol=1e-6)


def test_a_walk_without_a_cycle_says_nothing():
    pace = Pace.fit(walks(None, None, 25, 25), np.array([0, 1, 1, 2]))
    unknown, known = pace.votes(walks(None, 25))
    assert not unknown.any()
    assert known[0] == 0 < known[1] == known[2]


def test_people_who_are_added_later_get_the_same_votes():
    first = Pace.fit(walks(22, 30, 25), np.arange(3))
    grown = first.updated(np.array([True, False, True]), walks(27), np.arange(1))
    together = Pace.fit(walks(22, 25, 27), np.arange(3))
    assert np.array_equal(grown.votes(walks(23, 26)), together.votes(walks(23, 26)))
