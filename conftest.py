import os

# Tests run side by side, and idle BLAS threads would spin against each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("slow: make test ARGS=--slow runs it, as CI does")


@pytest.fixture(scope="session", autouse=True)
def common_cache(tmp_path_factory):
    """Keeps the tests, and the examples in the docs, away from the user's own cache.

    The workers of one run share it, so that each walk is measured once.
    """
    own = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        run = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
        patch.setenv("GAITID_CACHE", str(run / "common-cache"))
        yield


@pytest.fixture
def cache(tmp_path_factory, monkeypatch):
    """An empty cache, for a test that looks into it or changes what would be stored there."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("GAITID_CACHE", str(folder))
    return folder
