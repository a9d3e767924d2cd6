import numpy as np
import pytest
from helpers import frames_of
from scipy import ndimage

from gaitid import clean_walk, extract_blocks, feature_names, measure_pose
from gaitid.features.blocks import copies_of, with_painted
from gaitid.features.outfits import painted_copies
from gaitid.preprocessing.energy import fdei_silhouettes


def median_columns(frames):
    columns = frames.sum(1).cumsum(1)
    return [np.interp(row[-1] / 2, row, np.arange(1, 65)) for row in columns]


@pytest.mark.parametrize(("person", "view"), [(1, 90), (2, 0), (3, 54)])
def test_outfits_only_add_spare_crown_and_shins_and_stay_centred(person, view):
    walk = clean_walk(frames_of(person, view=view))
    rows, added = walk.frames.sum(2, dtype=int), []
    for copy in painted_copies(walk):
        gained = copy.frames.sum(2, dtype=int) - rows
        assert gained.min() == 0
        assert not gained[:, :6].any() and not gained[:, 52:].any()
        shifts = np.subtract(median_columns(copy.frames), median_columns(walk.frames))
        assert abs(shifts.mean()) < 0.25
        added.append(gained.sum() / rows.sum())
    assert 0.1 < max(added) < 0.6


def test_a_painted_block_is_the_block_of_each_copy_and_never_changes():
    walk = clean_walk(frames_of())
    blocks = {n: v[None] for n, v in extract_blocks(walk, with_painted(["body"])).items()}
    copies = painted_copies(clean_walk(frames_of()))
    expected = [extract_blocks(copy, ["body"])["body"] for copy in copies]
    assert np.array_equal(copies_of(blocks, "body")[0], expected)
    assert len(np.unique(expected, axis=0)) == 4


def test_the_contour_gives_a_leaning_bars_width_and_lean():
    frames = np.zeros((20, 64, 64), np.uint8)
    for y in range(64):
        frames[:, y, 40 - y // 2 : 50 - y // 2] = 255
    frames[:, 20:22, 34:36] = 0
    walk = clean_walk(frames_of())
    walk = type(walk)(**vars(walk) | {"frames": frames, "cycle": None})
    values = extract_blocks(walk, ["contour"])["contour"] * 64
    named = dict(zip(feature_names("contour"), values, strict=True))
    assert named["contour.width_y20.mean"] == pytest.approx(10)
    assert named["contour.filled_y20.mean"] == pytest.approx(8)
    assert named["contour.filled_y22.mean"] == pytest.approx(10)
    assert named["contour.lean_y30.mean"] == pytest.approx(1)


def test_fathimas_silhouettes_are_the_eroded_fdei_where_a_frame_is_broken():
    cut = frames_of().copy()
    cut[20, 50:85] = 0
    walk = clean_walk(cut, repair=False)
    frames = fdei_silhouettes(walk.frames, walk.deis, walk.clusters, walk.broken)
    assert np.flatnonzero((frames != walk.frames).any((1, 2))).tolist() == [20]
    lost = np.maximum(walk.frames[19].astype(float) - walk.frames[20], 0)
    fdei = np.minimum(walk.deis[walk.clusters[20]] + lost, 255)
    eroded = ndimage.grey_erosion(fdei, footprint=ndimage.generate_binary_structure(2, 1))
    assert np.abs(frames[20] - (0.9 * fdei + 0.1 * eroded)).max() <= 1
    whole = measure_pose(clean_walk(frames_of()).frames).filled[20, 14:24]
    assert measure_pose(walk.frames).filled[20, 14:24].min() == 0
    assert measure_pose(frames).filled[20, 14:24] == pytest.approx(whole, abs=3)
    blocks = extract_blocks(walk, ["angles", "fdei_angles"])
    assert not np.array_equal(*blocks.values())
