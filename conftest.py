import os

# Tests run side by side, and idle BLAS threads would spin against each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """Keeps the tests, and the examples in the docs, away from the user's own cache."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("GAITID_CACHE", str(folder))
    return folder
