"""Run one function over many items, on this machine's cores or on a cluster."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain

from gaitid.errors import GaitError
from gaitid.pipeline.settings import Settings

Progress = Callable[[str, int, int], None]  # what is being done, how many are done, of how many
LONG_TASK = "Training the network"


def no_progress(task: str, done: int, total: int) -> None:
    """The default `Progress`, which shows nothing."""


def _reuse_memory() -> None:
    """Once it has freed a block this large, glibc stops giving memory back after every walk."""
    import numpy as np

    np.empty(30 << 20, np.uint8)


def _run_chunk[Item, Result](
    function: Callable[[Item], Result], chunk: Sequence[Item]
) -> list[Result]:
    import cv2

    cv2.setNumThreads(1)  # the workers fill the cores already
    _reuse_memory()
    return [function(item) for item in chunk]


def _connect(address: str, stack: ExitStack) -> None:
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError:
        raise GaitError('--scheduler needs dask; run: pip install ".[cluster]"') from None
    try:
        stack.enter_context(Client(address, timeout=10))
    except (OSError, ValueError) as error:
        raise GaitError(
            f"no dask scheduler answers at {address} ({error}); check the address"
        ) from None
    stack.enter_context(parallel_config("dask"))


def run_all[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], settings: Settings, chunk: int = 1
) -> Iterator[Result]:
    """Give the results in order, as they come. Workers take `chunk` items at a time."""
    if not settings.scheduler and (settings.jobs == 1 or len(items) < 2 * chunk):
        _reuse_memory()
        yield from map(function, items)
        return
    from joblib import Parallel, delayed

    chunks = (items[start : start + chunk] for start in range(0, len(items), chunk))
    with ExitStack() as stack:
        if settings.scheduler:
            _connect(settings.scheduler, stack)
        parallel = Parallel(
            settings.jobs or -1, return_as="generator", batch_size=1, pre_dispatch="4*n_jobs"
        )
        # With psutil there, joblib takes a late import of torch for a leak, and renews the worker.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        results = parallel(delayed(_run_chunk)(function, part) for part in chunks)
        try:
            yield from chain.from_iterable(results)
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib warns of the work it cancels
                results.close()
