"""What the speed benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run(*arguments: object) -> tuple[float, float]:
    """Run Python, start-up included. Give the seconds, and the gigabytes of its largest process."""
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode > 1:
        sys.exit(f"failed: {arguments}")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def gaitid(*arguments: object) -> tuple[float, float]:
    return run("-m", "gaitid", *arguments)
