"""The stride's phase and features. These walkers are not the ones that the mean strides are of."""

import numpy as np
import pytest

from gaitid import clean_walk, extract_blocks, feature_names, synthetic_walk
from gaitid.features.edges import Edges
from gaitid.features.straightening import straighten
from gaitid.features.stride import stride_features, stride_mirror
from gaitid.features.stride_phase import stride_phase


def phase_errors(walk, kept):
    """In radians, against the drawn thighs: the left one leads most at 0."""
    even = 2 * np.pi * np.arange(len(walk.frames)) / walk.cycle
    lead = walk.thighs[:, 0] - walk.thighs[:, 1]
    waves = np.column_stack([np.cos(even), -np.sin(even)])
    cos, sin = np.linalg.lstsq(waves, lead)[0]
    clean = clean_walk(walk.frames[kept])
    found = stride_phase(straighten(clean.frames), clean.cycle)
    return np.angle(np.exp(1j * (found - (even + np.arctan2(sin, cos))[kept][clean.numbers])))


@pytest.mark.parametrize("view", [0, 27, 54, 90, 135, 180])
def test_the_phase_is_that_of_the_drawn_legs_in_any_view(view):
    for person in (1, 2):
        errors = phase_errors(synthetic_walk(person, view=view), slice(None))
        assert np.abs(errors).mean() < (0.5 if view % 180 else 1)  # head-on, the legs show less


def test_the_phase_follows_a_camera_that_loses_frames():
    walk, lost = synthetic_walk(1, view=54, frames=110), [60, 63, 66, 69, 72]
    errors = phase_errors(walk, np.delete(np.arange(110), lost))
    assert abs(errors[:30].mean() - errors[-20:].mean()) < 0.3  # five frames are 1.2 radians


@pytest.mark.parametrize("view", [36, 90])
def test_a_slow_walker_goes_through_one_stride_for_each_two_steps(view):
    walk = synthetic_walk(1, view=view, frames=70)
    slowed = walk.frames[np.arange(0, 69, walk.cycle / 43).round().astype(int)]
    clean = clean_walk(slowed)
    phase = stride_phase(straighten(clean.frames), clean.cycle)
    assert 2 * np.pi / np.diff(phase).mean() == pytest.approx(43, rel=0.05)


@pytest.mark.parametrize("view", [0, 36, 90])
def test_mirroring_the_walk_only_reorders_the_features(view):
    walk = clean_walk(synthetic_walk(1, view=view).frames)
    plain, mirrored = (
        stride_features(Edges(np.ascontiguousarray(frames)), walk.cycle)
        for frames in (walk.frames, walk.frames[..., ::-1])
    )
    assert np.allclose(plain[stride_mirror()], mirrored, atol=2e-3)


def test_it_matters_more_who_walks_than_where_the_walk_starts():
    def measured(person, start):
        frames = synthetic_walk(person, view=54, frames=70).frames[start : start + 52]
        return extract_blocks(clean_walk(frames), ["stride"])["stride"].astype(float)

    first, later, other = measured(1, 0), measured(1, 13), measured(2, 0)
    assert np.linalg.norm(first - later) < 0.6 * np.linalg.norm(first - other)


def test_what_does_not_move_leaves_no_trace():
    frame = clean_walk(synthetic_walk(1).frames).frames[:1]
    assert np.abs(stride_features(Edges(frame.repeat(30, 0)), None)).max() < 1e-3


def test_from_the_side_the_feet_reach_furthest_twice_in_a_stride():
    features = extract_blocks(clean_walk(synthetic_walk(1).frames), ["stride"])["stride"]
    named = dict(zip(feature_names("stride"), features, strict=True))
    toes = [named[f"stride.band14.phase{p:03d}_edge_000_all_front"] for p in range(0, 360, 90)]
    assert min(toes[0], toes[2]) > 0 > max(toes[1], toes[3])
