"""The errors that a user can cause, and so can cure."""

import logging
from collections.abc import Collection
from difflib import get_close_matches

# For what the user should hear of, though the work goes on. The command line prints each line.
notices = logging.getLogger("gaitid")


class GaitError(Exception):
    """A mistake in the input or the request. The message is one line: the cause and the cure."""


class UnusableWalk(GaitError):
    """One walk cannot be used. A batch reports it and goes on."""


class RefusedWalk(UnusableWalk):
    """A walk of the wrong kind, or past a limit. A batch that holds nothing else stops early."""


def require_one_of(what: str, value: str, allowed: Collection[str]) -> None:
    """Refuse a misspelled name, and list the right ones."""
    if value not in allowed:
        hint = "".join(f" (did you mean {n!r}?)" for n in get_close_matches(value, allowed, 1))
        raise GaitError(f"unknown {what} {value!r}{hint}; use one of: {', '.join(allowed)}")
