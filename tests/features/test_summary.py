import numpy as np
import pytest

from gaitid.features.summary import percentiles, waves


@pytest.mark.parametrize("shape", [(1,), (2,), (11,), (40, 3)])
def test_percentiles_are_numpys(shape):
    values, percents = np.random.default_rng(0).normal(size=shape), (0, 10, 75, 100)
    np.testing.assert_allclose(percentiles(values, *percents), np.percentile(values, percents, 0))


def test_waves_alternate_cosines_and_sines():
    phase = np.array([0.3, 2.0])
    expected = [np.cos(phase), np.sin(phase), np.cos(2 * phase), np.sin(2 * phase)]
    np.testing.assert_allclose(waves(phase, 2).T, expected)
