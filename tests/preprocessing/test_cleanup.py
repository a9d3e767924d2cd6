import cv2
import numpy as np
import pytest
from helpers import FIXED_BLOCKS, frames_of
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from gaitid import GaitError, clean_walk, extract_blocks, synthetic_walk
from gaitid.preprocessing import energy, runs

MASKS = arrays(
    np.uint8,
    st.tuples(st.integers(1, 24), st.integers(1, 24)),
    elements=st.sampled_from([0, 0, 120, 255]),
)


def encoded(mask):
    buffer = np.empty((runs.MAX_RUNS, 4), np.int32)
    count = runs.encode(mask, buffer)
    return buffer[:count], np.array([0, count])


def overlap(a, b):
    return ((a > 127) & (b > 127)).sum() / ((a > 127) | (b > 127)).sum()


@given(arrays(np.uint8, st.tuples(st.integers(1, 6), st.integers(1, 70))))
def test_runs_paint_the_mask_again_without_its_compression_noise(mask):
    painted = np.zeros_like(mask)
    for y, first, end, level in encoded(mask)[0]:
        painted[y, first:end] += np.uint8(level)
    np.testing.assert_array_equal(painted, np.where(mask > 224, 255, mask * (mask >= 32)))


@given(MASKS)
def test_blobs_are_those_that_opencv_finds(mask):
    found, starts = encoded(mask)
    blobs, blob_starts = runs.label(found, starts)
    count, labels = cv2.connectedComponents(mask)
    assert blob_starts[-1] == count - 1
    assert len(set(zip(blobs, labels[found[:, 0], found[:, 1]], strict=True))) == count - 1


def test_scaling_is_by_exact_area():
    mask = np.ascontiguousarray(frames_of()[18, 10:138, 60:188])
    found, starts = encoded(mask)
    drawn = runs.draw(
        found, starts, np.ones(len(found), bool), np.array([0]), np.array([[0, 128, 65.0]])
    )
    assert (
        np.abs(
            drawn[0].astype(int) - cv2.resize(mask, (64, 64), interpolation=cv2.INTER_AREA)
        ).max()
        <= 1
    )


def test_dei_and_fdei_follow_their_formulas():
    frames, clusters = clean_walk(frames_of()).frames, np.arange(36) % 3
    deis = energy.dominant_energy_images(frames, clusters, np.zeros(36, bool))
    mean = frames[clusters == 1].mean(0)
    assert (
        np.abs(deis[1] - np.where(mean >= energy.DEI_THRESHOLD * mean.max(), mean, 0)).max() <= 0.51
    )
    expected = deis[1] + np.maximum(frames[3].astype(float) - frames[4], 0)
    assert np.allclose(
        energy.frame_difference_energy_images(frames, deis, clusters)[4], expected / 255
    )


def test_a_whole_pixel_of_erosion_is_scipys():
    frames = clean_walk(frames_of(), erosion=0).frames
    cross = ndimage.generate_binary_structure(2, 1)[None]
    assert np.array_equal(energy.erode(frames, 1), ndimage.grey_erosion(frames, footprint=cross))


def test_cut_bands_are_found_and_repaired():
    whole, cut = clean_walk(frames_of(), erosion=0), frames_of().copy()
    cut[[8, 20], 70:80] = 0
    repaired, left = clean_walk(cut, erosion=0), clean_walk(cut, repair=False, erosion=0)
    assert np.flatnonzero(repaired.broken).tolist() == [8, 20]
    for n in (8, 20):
        assert (
            overlap(repaired.frames[n], whole.frames[n])
            > overlap(left.frames[n], whole.frames[n]) + 0.03
        )
    assert np.array_equal(repaired.frames[~repaired.broken], whole.frames[~repaired.broken])


def test_a_detached_or_lost_head_does_not_rescale_the_body():
    whole, cut = clean_walk(frames_of()), frames_of().copy()
    top = np.flatnonzero(cut[10].any(1))[0]
    cut[5, top + 18 : top + 24] = 0
    cut[10, : top + 22] = 0
    walk = clean_walk(cut)
    assert min(overlap(walk.frames[n], whole.frames[n]) for n in (5, 10)) > 0.88


def test_a_speck_above_the_head_and_a_second_person_are_dropped():
    frames = np.pad(frames_of(), ((0, 0), (0, 0), (0, 240)))
    littered = frames.copy()
    for frame in littered:
        y, x = np.argwhere(frame)[0]
        frame[y - 12 : y - 8, x : x + 4] = 255
    littered[10:20, :, 240:] = cv2.dilate(
        frames_of(2)[12], np.ones((5, 5))
    )  # larger than the walker
    assert np.array_equal(clean_walk(littered).frames, clean_walk(frames).frames)


@pytest.mark.parametrize("border", [0, 30])
def test_frames_cut_by_an_edge_or_an_inner_border_are_left_out(border):
    frames = synthetic_walk(1, frames=70).frames[:, :, 70:].copy()
    frames[:, :, :border] = 0
    walk = clean_walk(frames)
    assert walk.dropped["cut by the edge"] > 5
    assert frames[walk.numbers].sum((1, 2)).min() > 0.8 * np.median(frames[:30].sum((1, 2)))


@pytest.mark.parametrize("view", [0, 36, 90, 144])
def test_the_cycle_is_found_in_any_view(view):
    truth = synthetic_walk(3, view=view, frames=70)
    assert clean_walk(truth.frames).cycle == pytest.approx(truth.cycle, abs=1)


def test_less_than_a_cycle_tells_its_length_from_the_side_and_seldom_a_wrong_one_at_a_slant():
    def errors(view):
        walks = [synthetic_walk(p, view=view, frames=n) for p in range(6) for n in (18, 22)]
        found = np.array([clean_walk(walk.frames).cycle for walk in walks], float)
        return np.abs(found / [walk.cycle for walk in walks] - 1)  # NaN where none is given

    assert (errors(90) < 0.03).all()
    assert np.mean([errors(view) > 0.1 for view in (36, 54, 126, 144)]) < 0.1


def test_walking_the_other_way_gives_the_same_frames():
    left, right = clean_walk(frames_of()), clean_walk(frames_of()[..., ::-1])
    assert (left.direction, right.direction) == (-1, 1)
    assert np.abs(left.frames.astype(int) - right.frames).max() <= 1
    assert clean_walk(left.frames[..., ::-1]).direction == 1  # from the feet alone
    assert clean_walk(frames_of(view=0)).direction == 0


def test_aligned_input_is_kept_as_it_is_and_has_no_size():
    aligned = np.where(clean_walk(frames_of(), erosion=0).frames > 127, 255, 0).astype(np.uint8)
    again = clean_walk(aligned, erosion=0)
    assert np.array_equal(again.frames[~again.broken], aligned[~again.broken])
    assert again.boxes is None
    assert len(extract_blocks(again, ["size"])["size"]) == 0


@given(
    st.integers(0, 10**6),
    st.integers(1, 30),
    st.integers(1, 90),
    st.integers(1, 90),
    st.floats(0, 1),
    st.integers(1, 9),
)
def test_random_masks_give_finite_features_or_a_refusal(seed, count, height, width, share, grain):
    coarse = (
        np.random.default_rng(seed).random((count, -(-height // grain), -(-width // grain))) < share
    )
    try:
        walk = clean_walk(coarse.repeat(grain, 1).repeat(grain, 2))
    except GaitError as error:
        assert "no frame shows a silhouette" in str(error)
    else:
        assert all(
            np.isfinite(vector).all() for vector in extract_blocks(walk, FIXED_BLOCKS).values()
        )
