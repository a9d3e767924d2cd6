"""Numpy work on shared arrays, side by side. BLAS alone leaves cores idle between products."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_MAX_THREADS = 8  # each holds its own working arrays
Item = TypeVar("Item")
Result = TypeVar("Result")


def run_in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int | None = None
) -> list[Result]:
    """Map over the items, with BLAS held to one core in each thread. Default: all cores."""
    from joblib import cpu_count
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1), ThreadPoolExecutor(min(jobs or cpu_count(), _MAX_THREADS)) as pool:
        return list(pool.map(function, items))
