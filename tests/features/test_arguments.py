"""Public functions give the right result for what they are handed, or an error of one line."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import frames_of
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import morphology, transform

import gaitid
from gaitid import GaitError, clean_walk, measure_pose, radon, skeletonise, symmetry_map

ESTIMATORS = [
    "KNN",
    "LMNN",
    "SVM",
    "PairwiseSVM",
    "RVM",
    "ReferenceRVM",
    "Whitener",
    "FeatureSelector",
]
X, Y = np.random.default_rng(0).normal(size=(8, 3)), np.arange(8) % 2


def refused(function, *arguments, **options):
    with pytest.raises(GaitError) as caught:
        function(*arguments, **options)
    assert len(str(caught.value).splitlines()) == 1
    return str(caught.value)


@pytest.fixture(scope="module")
def masks():
    return clean_walk(frames_of()).frames[:6] > 127


def test_radon_takes_a_mask_of_any_size():
    mask, degrees = gaitid.synthetic_walk(1, frames=4).frames[0] > 0, np.array([-60.0, 0, 25, 90])
    mask[[0, 0, -1, -1], [0, -1, 0, -1]] = True
    result = radon(mask, degrees)
    margins = [(len(result) // 2 - size // 2,) * 2 for size in mask.shape]
    reference = transform.radon(np.pad(mask, margins).astype(float), -degrees, circle=True)
    assert result.sum(0) == pytest.approx(mask.sum())
    assert np.abs(result - reference).sum() < 0.03 * reference.sum()


@given(st.integers(0, 10**6), st.integers(1, 40), st.sampled_from([1, 7, 63, 64, 65, 128, 320]))
def test_skeletons_of_any_size_equal_the_references(seed, height, width):
    mask = ndimage.uniform_filter(np.random.default_rng(seed).random((height, width)), 5) > 0.47
    assert np.array_equal(skeletonise(mask, "thinning"), morphology.thin(mask))
    eroded, expected = mask, np.zeros_like(mask)
    while eroded.any():
        expected |= eroded & ~ndimage.binary_opening(eroded)
        eroded = ndimage.binary_erosion(eroded)
    assert np.array_equal(skeletonise(mask[None], "morphological")[0], expected)


@pytest.mark.parametrize(
    "form",
    [
        lambda masks: masks,
        lambda masks: masks.tolist(),
        lambda masks: masks.astype(np.uint8),
        lambda masks: masks.astype(np.float16),
        lambda masks: (255 * masks).astype(">u2"),
        lambda masks: np.asfortranarray(255.0 * masks),
        lambda masks: np.uint8(255) * masks.repeat(2, 2)[..., ::2],
    ],
)
def test_every_form_of_the_same_frames_gives_the_same_result(masks, form):
    plain, given = np.uint8(255) * masks, form(masks)
    assert np.array_equal(symmetry_map(given), symmetry_map(plain))
    assert np.array_equal(skeletonise(given), skeletonise(plain))
    assert np.array_equal(radon(given[0], [0, 30]), radon(plain[0], [0, 30]))
    assert np.array_equal(clean_walk(given).frames, clean_walk(plain).frames)
    for part, curve in measure_pose(plain).angles.items():
        assert np.array_equal(measure_pose(given).angles[part], curve)


@pytest.mark.parametrize(
    "function", [clean_walk, measure_pose, skeletonise, symmetry_map, lambda x: radon(x, [0])]
)
@pytest.mark.parametrize(
    "frames",
    [
        None,
        "walk.npy",
        [],
        np.ones(64),
        np.ones((0, 64, 64)),
        np.ones((2, 64, 0)),
        np.ones((2, 2, 2, 64, 64)),
        np.ones((64, 64), complex),
        np.where(np.eye(64), np.nan, 1),
        np.where(np.eye(64), np.inf, 0),
        [np.ones((64, 64)), np.ones((60, 64))],
    ],
)
def test_what_is_no_mask_is_refused(function, frames):
    refused(function, frames)


@pytest.mark.parametrize("function", [measure_pose, symmetry_map])
def test_frames_that_are_not_cleaned_are_refused(function, masks):
    assert "clean_walk" in refused(function, frames_of())
    assert "clean_walk" in refused(function, masks[:, :, 10:54])
    assert "0 to 255" in refused(function, 1000 * masks)
    assert "0 to 255" in refused(function, 2.0 * masks - 1)


def test_senseless_parameters_are_refused(masks):
    for value in (np.nan, np.inf, -1, "1", None, [1, 2]):
        assert "erosion" in refused(clean_walk, masks, erosion=value)
        assert "repair" in refused(clean_walk, masks, repair=value)
        assert "mu" in refused(symmetry_map, masks, mu=value)
        assert "sigma" in refused(symmetry_map, masks, sigma=value)
        refused(skeletonise, masks, value)
        refused(measure_pose, masks, value)
    for degrees in ([np.nan], [np.inf], [], "ten", [[0, 1]]):
        assert "degrees" in refused(radon, masks[0], degrees)
    refused(measure_pose, np.zeros_like(masks))
    walk = clean_walk(masks)
    refused(lambda: replace(walk, frames=walk.frames.repeat(9, 0)).deis)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_estimators_refuse_senseless_data_and_parameters(name):
    kind = getattr(gaitid, name)
    use = "scores" if hasattr(kind, "scores") else "transform"
    fitted = getattr(kind().fit(X, Y), use)
    for bad in (X * np.nan, X[:, 0], X[:0], X[None], [["a"] * 3] * 8, None):
        refused(kind().fit, bad, Y)
        refused(fitted, bad)
    refused(kind().fit, X * 1e200, Y)
    refused(kind().fit, X, Y[1:])
    refused(kind().fit, X, None)
    refused(fitted, X[:, :2])
    refused(getattr(kind(), use), X)
    for parameter in kind().get_params():
        for value in (-1, np.nan, "x", None, [], [(0, 1)]):
            refused(kind(**{parameter: value}).fit, X, Y)
