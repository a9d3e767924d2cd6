"""Numpy work on shared arrays, side by side. BLAS alone leaves cores idle between products."""

from collections.abc import Callable, Collection, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

MAX_THREADS = 8  # each holds its own working arrays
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


def results_from_threads[Item, Result](
    function: Callable[[Item], Result], items: Collection[Item]
) -> Generator[Result]:
    """Map over the items, with BLAS held to one core in each thread. Results come in order."""
    if len(items) > 1:
        from joblib import cpu_count
        from threadpoolctl import threadpool_limits

        if (threads := min(_cores.get() or cpu_count(), MAX_THREADS)) > 1:
            with threadpool_limits(1), ThreadPoolExecutor(threads, "", _cores.set, (1,)) as pool:
                yield from pool.map(function, items)
            return
    yield from map(function, items)


def run_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Collection[Item]
) -> list[Result]:
    """`results_from_threads`, all at once."""
    return list(results_from_threads(function, items))
