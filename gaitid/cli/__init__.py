"""Arguments in, text out. Commands import their work late, so that `--help` is quick."""

import gc
import logging
import os
import sys
from collections.abc import Sequence

import typer

from gaitid.cli import (  # noqa: F401  (importing them adds their commands)
    cache_commands,
    data_commands,
    evaluation_commands,
    gallery_commands,
    paper_commands,
    picture_commands,
)
from gaitid.cli.options import app
from gaitid.cli.terminal import printable
from gaitid.errors import GaitError, notices

# Idle threads of these libraries spin for long, on cores that have other work. Read on import.
_SHORT_SPINS = {
    "OPENBLAS_THREAD_TIMEOUT": "20",  # 2**20 cycles
    "OPENCV_THREAD_POOL_ACTIVE_WAIT_WORKER": "0",
    "OPENCV_THREAD_POOL_ACTIVE_WAIT_MAIN": "0",
}


def _tell(message: str) -> None:
    print(f"gaitid: {printable(' '.join(message.splitlines()))}", file=sys.stderr, flush=True)


class _NoticePrinter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _tell(record.getMessage())


_NOTICE_PRINTER = _NoticePrinter()


def run(arguments: Sequence[str]) -> int:
    """Run a command, and return its exit status. A user's mistake gives one line and status 2."""
    notices.addHandler(_NOTICE_PRINTER)
    try:
        return app(list(arguments) or ["--help"], prog_name="gaitid", standalone_mode=False) or 0
    except GaitError as error:
        message = str(error)
    except typer.TyperException as error:
        message = f"{error.format_message().rstrip('.')}; see --help"
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        message = (
            f"{place}{error.strerror or error}; check the path, its permissions and the free space"
        )
    finally:
        notices.removeHandler(_NOTICE_PRINTER)
    _tell(message)
    return 2


def main() -> None:
    for name, value in _SHORT_SPINS.items():
        os.environ.setdefault(name, value)
    gc.set_threshold(100_000)  # imports make that many objects, and none of them is garbage
    status = run(sys.argv[1:])
    # Collecting numba's objects on the way out takes 0.2 s. But triton, which torch's optimiser
    # loads, would print every one of its own that is left as a leak.
    if "triton" not in sys.modules:
        gc.freeze()
    sys.exit(status)
