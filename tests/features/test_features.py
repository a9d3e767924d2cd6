from itertools import combinations

import cv2
import numpy as np
import pytest
from helpers import FIXED_BLOCKS, frames_of
from scipy import ndimage
from skimage import morphology, transform

from gaitid import (
    clean_walk,
    extract_blocks,
    feature_names,
    radon,
    skeletonise,
    symmetry_map,
    synthetic_walk,
)
from gaitid.features import strips
from gaitid.features.edges import Edges
from gaitid.features.radon import peak_angles


@pytest.fixture(scope="module")
def walk():
    return clean_walk(frames_of())


def named(walk, block):
    return dict(zip(feature_names(block), extract_blocks(walk, [block])[block], strict=True))


def test_thinning_is_scikit_images(walk):
    masks = np.concatenate(
        [walk.frames[::6] > 127, np.random.default_rng(0).random((3, 64, 64)) < 0.6]
    )
    assert np.array_equal(skeletonise(masks, "thinning"), [morphology.thin(mask) for mask in masks])


def test_the_morphological_skeleton_follows_the_papers_formula(walk):
    eroded, expected = walk.frames[4] > 127, np.zeros((64, 64), bool)
    while eroded.any():
        expected |= eroded & ~ndimage.binary_opening(eroded)
        eroded = ndimage.binary_erosion(eroded)
    assert np.array_equal(skeletonise(walk.frames[4:5] > 127, "morphological")[0], expected)


def test_radon_agrees_with_scikit_image(walk):
    mask, degrees = walk.frames[7] > 127, np.arange(-80.0, 81, 10)
    reference = transform.radon(np.pad(mask, 16).astype(float), -degrees, circle=True)
    assert np.abs(radon(mask, degrees) - reference).sum() < 0.03 * reference.sum()


@pytest.mark.parametrize("degrees", [-50, -22, 0, 13, 37])
def test_the_radon_peak_is_a_drawn_lines_angle(degrees):
    mask, rows = np.zeros((1, 16, 64), bool), np.arange(16)
    mask[0, rows, np.round(32 - rows * np.tan(np.radians(degrees))).astype(int)] = True
    assert peak_angles(mask)[0] == pytest.approx(degrees, abs=2)


def test_the_symmetry_map_equals_a_literal_double_loop(walk):
    frame = walk.frames[9]
    padded = np.pad(frame / 255, 1)
    gx, gy = (ndimage.sobel(padded, axis)[1:-1, 1:-1] for axis in (1, 0))
    size, theta = np.hypot(gx, gy), np.arctan2(gy, gx)
    expected = np.zeros((64, 64))
    for i, j in combinations(
        map(tuple, np.argwhere((frame > 127) & ~ndimage.binary_erosion(frame > 127))), 2
    ):
        dy, dx = j[0] - i[0], j[1] - i[1]
        value = (
            np.exp(-((np.hypot(dy, dx) - 10) ** 2) / (2 * 8**2))
            * (1 - np.cos(theta[i] + theta[j] - 2 * np.arctan2(dy, dx)))
            * (1 - np.cos(theta[i] - theta[j]))
            * np.log(1 + size[i])
            * np.log(1 + size[j])
        )
        for y in ((i[0] + j[0]) // 2, (i[0] + j[0] + 1) // 2):
            for x in ((i[1] + j[1]) // 2, (i[1] + j[1] + 1) // 2):
                expected[y, x] += value / 4
    # The fast code leaves out pairs whose distance weight is under about 1%.
    assert np.abs(symmetry_map(frame[None]) - expected).max() < 0.003 * expected.max()


def test_strip_edges_equal_opencvs_gradients(walk):
    edges = Edges(walk.frames[:1])
    upward = np.maximum(-cv2.Sobel(edges.straight[0], -1, 0, 1)[1:-1, 1:-1] / 4, 0)
    expected = np.sqrt(upward.reshape(32, 2, 12, 4).mean((1, 3)))
    chosen = [".edge_270_all_apart_" in name for name in feature_names("strips")]
    assert np.allclose(strips.strip_features(edges)[chosen], expected.ravel(), atol=1e-3)


def test_mirroring_the_walk_only_reorders_strip_features(walk):
    mirrored = strips.strip_features(Edges(np.ascontiguousarray(walk.frames[..., ::-1])))
    assert np.allclose(
        strips.strip_features(Edges(walk.frames))[strips.strip_mirror()], mirrored, atol=2e-3
    )


@pytest.mark.parametrize("block", FIXED_BLOCKS)
def test_every_feature_has_a_name_of_its_own(walk, block):
    assert len(set(feature_names(block))) == len(extract_blocks(walk, [block])[block])


def test_height_and_speed_of_raw_frames_are_true():
    truth = synthetic_walk(5)
    size = named(clean_walk(truth.frames), "size")
    assert size["size.max_height"] == pytest.approx(truth.height, rel=0.04)
    assert size["size.speed"] == pytest.approx(truth.speed, rel=0.04)


def test_the_73_body_features_vary_and_none_follows_from_the_others():
    walks = [clean_walk(synthetic_walk(p, p % 3, frames=40).frames) for p in range(90)]
    table = np.array([extract_blocks(walk, ["body"])["body"] for walk in walks], float)
    assert table.shape[1] == 73
    assert np.abs(np.corrcoef(table.T) - np.eye(73)).max() < 0.998
    assert np.linalg.matrix_rank((table - table.mean(0)) / table.std(0), tol=1e-3) == 73


def test_a_coat_widens_the_waist_and_not_the_head():
    plain, coat = (named(clean_walk(frames_of(condition=c)), "body") for c in ("nm", "cl"))
    assert coat["body.waist_width"] > 1.1 * plain["body.waist_width"]
    assert coat["body.head_width"] == pytest.approx(plain["body.head_width"], rel=0.03)
