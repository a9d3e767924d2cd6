"""Numpy work on shared arrays, side by side. BLAS alone leaves cores idle between products."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

_MAX_THREADS = 8  # each holds its own working arrays
_cores: ContextVar[int | None] = ContextVar("cores", default=None)


@contextmanager
def using_cores(jobs: int | None) -> Iterator[None]:
    """Hold BLAS and `run_in_threads` to that many cores within the block. None means all."""
    if jobs is None:
        yield
        return
    from threadpoolctl import threadpool_limits

    before = _cores.set(jobs)
    try:
        with threadpool_limits(jobs):
            yield
    finally:
        _cores.reset(before)


def run_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Collection[Item]
) -> list[Result]:
    """Map over the items, with BLAS held to one core in each thread."""
    if len(items) < 2:
        return list(map(function, items))
    from joblib import cpu_count
    from threadpoolctl import threadpool_limits

    threads = min(_cores.get() or cpu_count(), _MAX_THREADS)
    if threads == 1:
        return list(map(function, items))
    with threadpool_limits(1), ThreadPoolExecutor(threads, "", _cores.set, (1,)) as pool:
        return list(pool.map(function, items))
