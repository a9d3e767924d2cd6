import numpy as np

from gaitid.features.summary import waves


def test_waves_alternate_cosines_and_sines():
    phase = np.array([0.3, 2.0])
    expected = [np.cos(phase), np.sin(phase), np.cos(2 * phase), np.sin(2 * phase)]
    np.testing.assert_allclose(waves(phase, 2).T, expected)
