import numpy as np
import pytest

from gaitid.arrays import as_float16, as_float32, median, percentiles

EVERY_HALF = np.arange(2**16, dtype=np.uint16).view(np.float16)


@pytest.mark.parametrize("shape", [(-1,), (1, -1), (-1, 4), (64, 2, -1)])
@pytest.mark.parametrize("part", [np.s_[:], np.s_[:3], np.s_[..., ::-2], np.s_[:0]])
def test_half_precision_is_converted_as_numpy_does(shape, part):
    values = EVERY_HALF.reshape(shape)[part]
    np.testing.assert_array_equal(as_float32(values), values.astype(np.float32), strict=True)


def test_single_precision_is_rounded_as_numpy_does():
    values = np.exp(np.random.default_rng(0).uniform(-20, 10, 10_000), dtype=np.float32)
    np.testing.assert_array_equal(as_float16(values), values.astype(np.float16), strict=True)


@pytest.mark.parametrize("shape", [(1,), (2,), (11,), (40, 3)])
def test_percentiles_are_numpys(shape):
    values, percents = np.random.default_rng(0).normal(size=shape), (0, 10, 75, 100)
    np.testing.assert_allclose(percentiles(values, *percents), np.percentile(values, percents, 0))
    np.testing.assert_array_equal(median(values), np.median(values, 0))
