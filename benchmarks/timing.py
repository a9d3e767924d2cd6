"""What the speed benchmarks share."""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

# A child's peak memory starts at its parent's, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = abs(subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL))
print(status, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run(*arguments: object) -> tuple[float, float]:
    """Run Python, start-up included. Give the seconds, and the gigabytes of its largest process."""
    command = [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    status, taken, kilobytes = map(float, subprocess.check_output(command).split())
    if status > 1:
        sys.exit(f"failed: {arguments}")
    return taken, kilobytes / 1e6


def gaitid(*arguments: object) -> tuple[float, float]:
    return run("-m", "gaitid", *arguments)
