import os

# Tests run side by side, and idle BLAS threads would spin against each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest


@pytest.fixture(scope="session", autouse=True)
def common_cache(tmp_path_factory):
    """Keeps the tests, and the examples in the docs, away from the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GAITID_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def cache(tmp_path_factory, monkeypatch):
    """An empty cache, for a test that looks into it or changes what would be stored there."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("GAITID_CACHE", str(folder))
    return folder
