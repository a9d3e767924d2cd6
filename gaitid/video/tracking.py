"""From numbered figures to tracks, each of one person. Where that is in doubt, a track is cut.

A segmenter may confuse people who touch, so a track holds only figures that touch nobody. It goes
on after a crossing only if the path and the clothes both leave no doubt who is who.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations, pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gaitid.arrays import Bools, Floats
from gaitid.video.figures import Figure, overlap

MAX_MERGED = 0.2  # a track with more of its figures merged holds two people throughout
_MAX_GAP_SECONDS, _MAX_CROSSING_SECONDS = 0.35, 2.0
_HIDDEN_SECONDS = 0.5  # someone who vanished behind another is taken to be there this long
_MAX_EMPTY_FRAMES = 15
_MAX_FIGURES = 1800  # a minute; bounds the memory
_COMPARED = 6  # figures on each side of a possible change of person
_JUST_PARTED = 2  # figures after a crossing, whose outlines may still hold some of the other
_RIVAL = 0.45  # of a figure's height; anyone smaller cannot be mistaken for them
_OTHER_HEIGHT = 1.3  # a ratio
_SAME_COLOURS, _OTHER_COLOURS = 20, 45  # grey levels, in the band and channel that differ most
# In heights:
_TOUCH = 0.02  # between two outlines
_LEAP = 0.5  # from one frame to the next
_JERK = 0.12  # off the usual step, at either end of a run
_ON_PATH, _NEARBY = 0.35, 2.5
_WIDEST_HEAD = 0.21
_BULGE = 0.22  # wider than the figures on both sides of it; a full stride gains about 0.1


@dataclass(eq=False)
class _Trail:
    figures: list[Figure] = field(default_factory=list)
    rivals: list[Floats] = field(default_factory=list)  # the colours of those near a crossing


def _colours(figures: list[Figure]) -> Floats:
    """The feet's band is left out: it is mostly ground."""
    return np.median([figure.colours[:-1] for figure in figures], axis=0)


def _touching(figures: dict[int, Figure]) -> Iterator[tuple[int, int]]:
    """Pairs of a figure and another who touches it and could spoil or steal its mask."""
    for (a, first), (b, second) in combinations(figures.items(), 2):
        if overlap(first, second, margin=round(_TOUCH * min(first.height, second.height))):
            if second.height > _RIVAL * first.height:
                yield a, b
            if first.height > _RIVAL * second.height:
                yield b, a


def _continues(before: _Trail, after: list[Figure]) -> bool:
    """Is this where the path led, in the same clothes, and dressed unlike everyone else there?"""
    recent, colours = before.figures[-2 * _COMPARED :], _colours(after)
    times, places = zip(*[(one.time, (one.centre, one.top)) for one in recent], strict=True)
    speed, start = np.polyfit(times, places, 1)
    miss = np.hypot(*(start + speed * after[0].time - (after[0].centre, after[0].top)))
    return bool(
        after[0].time > times[-1]
        and miss < _ON_PATH * recent[-1].height
        and np.abs(colours - _colours(recent)).max() < _SAME_COLOURS
        and all(np.abs(colours - rival).max() > _OTHER_COLOURS for rival in before.rivals)
    )


class _Runs:
    """Each follower's figures since anyone last touched them, and runs that a crossing paused."""

    def __init__(self) -> None:
        self.open: dict[int, _Trail] = {}
        self.paused: list[_Trail] = []
        self.contacts: dict[tuple[int, int], float] = {}  # when each pair last touched

    def advance(self, figures: dict[int, Figure], time: float) -> Iterator[list[Figure]]:
        """Take one frame, and give the runs that have ended."""
        self.contacts = {
            (a, b): last
            for (a, b), last in self.contacts.items()
            if b not in figures and time - last < _HIDDEN_SECONDS
        } | dict.fromkeys(_touching(figures), time)
        crowded = {a for a, _ in self.contacts}
        for number in crowded & self.open.keys():
            self._note_rivals(number)
        for number, run in list(self.open.items()):
            lost = time - run.figures[-1].time > _MAX_GAP_SECONDS
            if lost or number in crowded or len(run.figures) >= _MAX_FIGURES:
                del self.open[number]
                if run.rivals:
                    self.paused.append(run)
                else:
                    yield run.figures
        for run in list(self.paused):
            if time - run.figures[-1].time > _MAX_CROSSING_SECONDS:
                self.paused.remove(run)
                yield run.figures
        for number in sorted(figures.keys() - crowded):
            run = self.open.setdefault(number, _Trail())
            run.figures.append(figures[number])
            if len(run.figures) == _COMPARED:
                self._resume(run)

    def _note_rivals(self, number: int) -> None:
        """A run may go on later only if all who touch it were seen apart, and so have colours."""
        run, last = self.open[number], self.open[number].figures[-1]
        if len(run.figures) >= _COMPARED and all(
            b in self.open for a, b in self.contacts if a == number
        ):
            run.rivals = [
                _colours(other.figures[-2 * _COMPARED :])
                for other in (*self.open.values(), *self.paused)
                if other is not run
                and abs(other.figures[-1].centre - last.centre) < _NEARBY * last.height
            ]

    def _resume(self, run: _Trail) -> None:
        earlier = [one for one in self.paused if _continues(one, run.figures)]
        if len(earlier) == 1:
            self.paused.remove(earlier[0])
            run.figures[:_JUST_PARTED] = earlier[0].figures

    def close(self) -> list[list[Figure]]:
        """End every run."""
        ended = [run.figures for run in (*self.paused, *self.open.values())]
        self.open, self.paused = {}, []
        return ended


def _clear_runs(frames: Iterable[dict[int, Figure]]) -> Iterator[list[Figure]]:
    runs, empty = _Runs(), 0
    for figures in frames:
        empty = 0 if figures else empty + 1
        if figures:
            yield from runs.advance(figures, next(iter(figures.values())).time)
        elif empty == _MAX_EMPTY_FRAMES:
            yield from runs.close()
    yield from runs.close()


def merged(figures: list[Figure]) -> Bools:
    """Mark the outlines that seem to hold a second person, who was never found: two heads wide."""
    widths = np.array([figure.head_width if figure.whole else 0.0 for figure in figures])
    usual = np.quantile(widths[widths > 0], 0.25) if widths.any() else 0.0
    return widths > np.clip(1.45 * usual, _WIDEST_HEAD, 1.5 * _WIDEST_HEAD)


def _bulging(run: list[Figure]) -> Bools:
    """Mark the outlines that take in, for one frame, someone who is about to pass."""
    widths = np.pad([figure.width / figure.height for figure in run], 1, mode="edge")
    return widths[1:-1] > np.maximum(widths[:-2], widths[2:]) + _BULGE


def _steps(values: Floats) -> Floats:
    """At each place, how far the median of the next few rows lies from that of the last few."""
    usual = np.median(sliding_window_view(values, _COMPARED, axis=0), axis=-1)
    return np.abs(usual[_COMPARED:] - usual[:-_COMPARED])


def _jerks_at_the_ends(run: list[Figure]) -> set[int]:
    """A run may end on someone who was never found, with too few figures left to compare."""
    if len(run) <= 2 * _COMPARED:
        return set()
    steps = np.diff([one.centre for one in run]) / np.diff([one.frame for one in run])
    height, jerks = np.median([one.height for one in run]), set()
    for inward in (np.arange(len(steps)), np.arange(len(steps))[::-1]):
        usual, outermost = np.median(steps[inward[: 2 * _COMPARED]]), inward[:_COMPARED]
        jerks |= {int(n) + 1 for n in outermost if abs(steps[n] - usual) > _JERK * height}
    return jerks


def _changes(run: list[Figure]) -> set[int]:
    """Where a run leaps, or its clothes or height change at once: it may have changed person."""
    changes = {
        n + 1
        for n, (a, b) in enumerate(pairwise(run))
        if abs(a.centre - b.centre) > _LEAP * max(a.height, b.height)
        and b.time - a.time < _MAX_GAP_SECONDS
    }
    whole = [n for n, figure in enumerate(run) if figure.whole]
    if len(whole) >= 2 * _COMPARED:
        seen = [run[n] for n in whole]
        colours = np.array([figure.colours[:-1] for figure in seen])
        lights = np.array([figure.light + 1 for figure in seen])
        relit = colours * (lights.mean() / lights)[:, None, None]  # as if the exposure were steady
        bands = np.minimum(_steps(colours), _steps(relit)).max(2)
        changed = (
            (bands.mean(1) > _OTHER_COLOURS)
            | (bands.max(1) > 2 * _OTHER_COLOURS)
            | (_steps(np.log([figure.height for figure in seen])) > np.log(_OTHER_HEIGHT))
        )
        changes |= {whole[n + _COMPARED] for n in np.flatnonzero(changed)}
    return changes


def find_tracks(frames: Iterable[dict[int, Figure]]) -> Iterator[list[Figure]]:
    """Give each track once it has ended.

    Parameters
    ----------
    frames
        Each frame's figures, by a number that the segmenter tries to keep with each person.
    """
    for run in _clear_runs(frames):
        doubtful = merged(run)
        if doubtful.mean() > MAX_MERGED:
            yield run  # whole, so that it is refused with its reason
            continue
        doubtful |= _bulging(run)
        lasting = np.flatnonzero(doubtful[:-2] & doubtful[1:-1] & doubtful[2:])
        cuts = sorted({0, len(run), *_changes(run), *(lasting + 1).tolist()})
        for start, end in pairwise(cuts):
            if track := [run[n] for n in range(start, end) if not doubtful[n]]:
                ends = sorted({0, len(track), *_jerks_at_the_ends(track)})
                yield from (track[first:last] for first, last in pairwise(ends))
