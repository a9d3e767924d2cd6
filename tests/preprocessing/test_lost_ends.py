"""Frames that lack the head or the legs keep the scale of the others. The truth is the cut."""

import numpy as np
import pytest
from helpers import cropped, partly_hidden

from gaitid import clean_walk, synthetic_walk
from gaitid.preprocessing.lost_ends import lost_ends

HIDDEN = slice(12, 32)  # frames of 60: too many for a jump in height to show


@pytest.mark.parametrize("view", [0, 54, 90, 162])
@pytest.mark.parametrize(("above", "below"), [(0.14, 0), (0.3, 0), (0, 0.25), (0, 0.45)])
def test_the_share_that_is_lost_is_found(view, above, below):
    frames = synthetic_walk(4, 0, view, frames=60).frames
    lost = lost_ends(cropped(partly_hidden(frames, HIDDEN, above, below)))
    assert np.median(lost[HIDDEN], axis=0) == pytest.approx([above, below], abs=0.04)
    assert not np.delete(lost, HIDDEN, axis=0).any()


@pytest.mark.parametrize("saved", [np.asarray, cropped])
@pytest.mark.parametrize(
    ("above", "below", "shown"), [(0.14, 0, slice(12, 64)), (0, 0.3, slice(0, 42))]
)
def test_what_is_left_of_the_body_stays_in_its_place(saved, above, below, shown):
    frames = synthetic_walk(5, 0, 36, frames=60).frames
    whole, partial = (
        clean_walk(saved(walk), repair=False).frames[HIDDEN, shown] > 127
        for walk in (frames, partly_hidden(frames, HIDDEN, above, below))
    )
    assert (whole & partial).sum() / (whole | partial).sum() > 0.85


@pytest.mark.parametrize("condition", ["nm", "bg", "cl"])
def test_whole_walkers_lose_nothing_though_they_turn(condition):
    for person in range(4):
        views = [synthetic_walk(person, 0, view, condition, frames=30) for view in (90, 54, 0)]
        walks = [cropped(walk.frames) for walk in views]
        assert not any(lost_ends(walk).any() for walk in (*walks, np.concatenate(walks)))
