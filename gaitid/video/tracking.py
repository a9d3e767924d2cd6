"""From numbered figures to tracks, each of one person. Where that is in doubt, a track is cut."""

from collections.abc import Iterable, Iterator
from itertools import combinations, pairwise

import numpy as np

from gaitid.video.figures import Figure, overlap

_MAX_GAP_SECONDS = 0.35
_HIDDEN_SECONDS = 0.5  # someone who vanished behind another is taken to be there this long
_MAX_FIGURES = 1800  # a minute; bounds the memory
_TOUCH = 0.02  # heights between two outlines
_RIVAL = 0.45  # of a figure's height; anyone smaller cannot be mistaken for them
_COMPARED = 6  # figures on each side of a possible change of person
_OTHER_COLOURS, _OTHER_HEIGHT = 45, 1.3  # grey levels in any band; a ratio
_LEAP = 0.5  # heights from one frame to the next


def _touching(figures: dict[int, Figure]) -> Iterator[tuple[int, int]]:
    """Pairs of a figure and another who touches it and could spoil or steal its mask."""
    for (a, first), (b, second) in combinations(figures.items(), 2):
        if overlap(first, second, margin=round(_TOUCH * min(first.height, second.height))):
            if second.height > _RIVAL * first.height:
                yield a, b
            if first.height > _RIVAL * second.height:
                yield b, a


def _clear_runs(frames: Iterable[dict[int, Figure]]) -> Iterator[list[Figure]]:
    """Each follower's figures while nobody touches them, given once the run has ended."""
    runs: dict[int, list[Figure]] = {}
    contacts: dict[tuple[int, int], float] = {}  # when each pair last touched
    time, idle = 0.0, 0
    for figures in frames:
        time = next((figure.time for figure in figures.values()), time)
        idle = 0 if figures else idle + 1
        contacts = {
            (a, b): last
            for (a, b), last in contacts.items()
            if b not in figures and time - last < _HIDDEN_SECONDS
        } | dict.fromkeys(_touching(figures), time)
        crowded = {a for a, _ in contacts}
        for number, run in list(runs.items()):
            lost = time - run[-1].time > _MAX_GAP_SECONDS or idle > 15
            if lost or number in crowded or len(run) == _MAX_FIGURES:
                yield runs.pop(number)
        for number in sorted(figures.keys() - crowded):
            runs.setdefault(number, []).append(figures[number])
    yield from runs.values()


def _changes(run: list[Figure]) -> list[int]:
    """Where a run leaps, or its clothes or height change at once: it may have changed person."""
    leaps = [
        n + 1
        for n, (a, b) in enumerate(pairwise(run))
        if abs(a.centre - b.centre) > _LEAP * max(a.height, b.height)
    ]
    whole = [n for n, figure in enumerate(run) if figure.whole]
    if len(whole) < 2 * _COMPARED:
        return leaps
    # Scaled so that a step of 1 is a change. The feet's band is left out: it is mostly ground.
    looks = np.array(
        [
            [
                *run[n].colours[:-1].ravel() / _OTHER_COLOURS,
                np.emath.logn(_OTHER_HEIGHT, run[n].height),
            ]
            for n in whole
        ]
    )
    usual = np.median(np.lib.stride_tricks.sliding_window_view(looks, _COMPARED, axis=0), axis=2)
    steps = np.abs(usual[_COMPARED:] - usual[:-_COMPARED]).max(1)
    return sorted({*leaps, *(whole[n + _COMPARED] for n in np.flatnonzero(steps > 1))})


def find_tracks(frames: Iterable[dict[int, Figure]]) -> Iterator[list[Figure]]:
    """Give each track once it has ended.

    Parameters
    ----------
    frames
        Each frame's figures, by a number that a segmenter keeps with each person. The
        segmenter may confuse people who touch, so tracks hold only figures that touch nobody.
    """
    for run in _clear_runs(frames):
        for start, end in pairwise([0, *_changes(run), len(run)]):
            yield run[start:end]
