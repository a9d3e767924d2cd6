"""From a track to what can be matched: stretches of walking in one view, at an even pace."""

from dataclasses import dataclass, field
from itertools import pairwise

import cv2
import numpy as np

from gaitid.arrays import Floats, Image
from gaitid.threads import run_in_threads
from gaitid.video.figures import Figure
from gaitid.video.rhythm import USUAL_RATE, find_rhythm, in_between, leg_differences
from gaitid.video.tracking import MAX_MERGED, merged

MIN_HEIGHT = 40  # pixels; below this, limbs are a pixel or two wide
_USUAL_STEP_SECONDS = 0.54
_BELIEVABLE_STEP = (10.5, 20)  # frames; outside these, it is the file's clock that is wrong
_NATIVE_RATES = (22, 32)  # frames a second that need no resampling
_STILL_LEGS = 0.025  # mean leg difference within half a second; from the front, walking gives 0.05
_CLEAR_RHYTHM, _FAINT_RHYTHM = 0.25, 0.12
_TRAVEL, _APPROACH = 0.35, 1.18  # heights across the picture; a ratio of heights
_MIN_STEPS, _MIN_STEPS_IN_A_TURN, _MIN_STEPS_IN_PLACE = 1.4, 2.0, 3.5
_ONE_VIEW = 45  # degrees
_MAX_GAP_STEPS = 0.5


@dataclass
class Walking:
    """What a track holds."""

    stretches: list[list[Figure]] = field(default_factory=list)
    step_seconds: float = 0.0  # by the file's clock
    fault: str | None = None  # why there is no stretch


def _interval(figures: list[Figure]) -> float:
    """Mean seconds between figures, gaps apart."""
    intervals = np.diff([figure.time for figure in figures])
    return float(intervals[intervals < 2.5 * np.median(intervals)].mean())


def _smoothed(values: Floats, count: float) -> Floats:
    return cv2.blur(values.astype(np.float32)[:, None], (1, round(count) | 1)).ravel()


def _bouts(figures: list[Figure], frames: Image, interval: float) -> list[slice]:
    """The parts of a track in which the legs move, and no more than a moment is missing."""
    reach = max(round(_USUAL_STEP_SECONDS / interval / 2), 2)
    differences = leg_differences(frames)
    windows = (slice(max(n - reach, 0), n + reach + 1) for n in range(len(figures)))
    activity = np.array([differences[window, window].mean() for window in windows])
    moving = np.flatnonzero(_smoothed(activity, reach) > _STILL_LEGS)
    gaps = np.diff([figures[n].time for n in moving])
    longest = max(_MAX_GAP_STEPS * _USUAL_STEP_SECONDS, 1.5 * interval)
    parts = np.split(moving, 1 + np.flatnonzero(gaps > longest))
    return [slice(part[0], part[-1] + 1) for part in parts if len(part)]


def _travels(figures: list[Figure]) -> bool:
    """Across the picture, or toward or away from the camera."""
    heights = _smoothed(np.array([figure.height for figure in figures]), 5)
    across = np.ptp([figure.centre for figure in figures]) / np.median(heights)
    return bool(across > _TRAVEL or heights.max() > _APPROACH * heights.min())


def _step(figures: list[Figure], frames: Image, expected: float) -> float | None:
    """Frames in a step, or None if this bout is no walk.

    A shuffle repeats once or twice by chance. So whoever stays in one place in the picture, as
    before a following camera, must keep it up for longer.
    """

    def keeps_up(step: float) -> bool:
        return _travels(figures) or len(frames) > _MIN_STEPS_IN_PLACE * step

    overall, length = find_rhythm(frames, expected), max(round(3 * expected), 12)
    if overall and overall.step > length and not keeps_up(overall.step):
        overall = None  # whoever circles looks the same again after a lap, which is no step
    if overall and overall.depth > _CLEAR_RHYTHM:
        steps, windows = [overall.step], 1
    else:
        # Someone who turns never looks the same again, but over a short way.
        starts = range(0, max(len(frames) - length, 0) + 1, length // 3)
        found = (find_rhythm(frames[start : start + length], expected) for start in starts)
        steps, windows = (
            [one.step for one in found if one and one.depth > _FAINT_RHYTHM],
            len(starts),
        )
    if len(steps) < windows / 5:
        return None
    step = float(np.median(steps))
    return step if keeps_up(step) else None


def views_of(figures: list[Figure]) -> Floats:
    """Degrees from -90 (walking left) through 0 (to or from the camera) to 90. NaN if unknown."""
    # The network confuses front and back, whose silhouettes are alike: fold them together.
    headings = np.array([figure.heading for figure in figures], float)
    return np.degrees(np.arcsin(np.sin(headings)))


def _view_changes(figures: list[Figure], step: float) -> list[int]:
    """Where the heading has left the view that the stretch began in."""
    views = _smoothed(views_of(figures), 2 * step)
    shortest, cuts = round(_MIN_STEPS_IN_A_TURN * step), [0]
    for n in range(len(views) - shortest + 1):
        if n - cuts[-1] >= shortest and np.ptp(views[cuts[-1] : n + 1]) > _ONE_VIEW:
            cuts.append(n)
    return cuts[1:]


def _reversals(figures: list[Figure]) -> list[int]:
    """Where the path turns back, having gone and then returned by half a height or so."""
    heights = cv2.medianBlur(np.array([figure.height for figure in figures], np.float32), 5).ravel()
    across = np.array([figure.centre for figure in figures]) / (0.5 * np.median(heights))
    nearness = np.log(heights) / 0.25
    path = across if np.ptp(across) > min(np.ptp(nearness), 2) else nearness
    turns, heading, far = [], 0.0, 0
    for n, place in enumerate(path):
        if not heading:
            if abs(place - path[0]) >= 1:
                heading, far = np.sign(place - path[0]), n
        elif (place - path[far]) * heading > 0:
            far = n
        elif (path[far] - place) * heading >= 1:
            turns.append(far)
            heading, far = -heading, n
    return turns


def find_walking(track: list[Figure]) -> Walking:
    """Keep the figures that are whole, large enough and stepping, and cut them where they turn."""
    interval = _interval(track)
    expected = _USUAL_STEP_SECONDS / interval
    enough = max(min(expected, len(track) / 2), 4)
    figures = [figure for figure in track if figure.whole]
    if len(figures) < enough:
        return Walking(fault="cut by the edge: head and feet must be in the picture")
    figures = [figure for figure in figures if figure.height >= MIN_HEIGHT]
    if len(figures) < enough:
        return Walking(fault=f"too small: under {MIN_HEIGHT} pixels tall")
    if merged(figures).mean() > MAX_MERGED:
        return Walking(fault="not alone: two people seem to share one outline")
    frames = np.array([figure.aligned(64) for figure in figures])
    bouts = _bouts(figures, frames, interval)
    steps = [_step(figures[bout], frames[bout], expected) for bout in bouts]
    too_short = "too short: fewer than two steps in full view"
    if not any(steps):
        moving = sum(bout.stop - bout.start for bout in bouts)
        if moving < len(figures) / 2:
            return Walking(fault="nobody walks: the legs do not step")
        brief = moving < 3 * expected * len(bouts)
        return Walking(fault=too_short if brief else "no steady gait: the steps do not repeat")
    walked = [(figures[bout], step) for bout, step in zip(bouts, steps, strict=True) if step]
    step = max(walked, key=lambda pair: len(pair[0]))[1]
    stretches = []
    for bout, _ in walked:
        if len(bout) >= _MIN_STEPS * step:
            cuts = _reversals(bout) if bout[0].heading is None else _view_changes(bout, step)
            stretches += [bout[a:b] for a, b in pairwise([0, *cuts, len(bout)])]
    stretches = [one for one in stretches if len(one) >= _MIN_STEPS * step]
    return Walking(stretches, step * interval, None if stretches else too_short)


def _between(first: Figure, second: Figure, share: float) -> Figure:
    size = 64 if first.height < 96 else 128
    centre, top, height = (
        (1 - share) * getattr(first, name) + share * getattr(second, name)
        for name in ("centre", "top", "height")
    )
    shape = in_between(first.aligned(size), second.aligned(size), share)
    return first.redrawn(shape, centre, round(top), round(height))


def evenly_paced(figures: list[Figure], step_seconds: float) -> tuple[list[Figure], float]:
    """Resample a stretch to about 25 frames a true second, whatever the file's rate or clock.

    Also give the new rate, by that clock.
    """
    times = [figure.time for figure in figures]
    rate = 1 / float(np.quantile(np.diff(times), 0.25))  # the file's, if some frames were skipped
    # At that rate or twice it, every filmed frame is used as it is.
    fitting = (one for one in (rate, 2 * rate) if _NATIVE_RATES[0] <= one <= _NATIVE_RATES[1])
    interval = 1 / next(fitting, USUAL_RATE)
    interval = step_seconds / float(np.clip(step_seconds / interval, *_BELIEVABLE_STEP))
    wanted = np.arange(times[0], times[-1] + interval / 2, interval)

    def figure_at(time: float) -> Figure:
        place = float(np.interp(time, times, np.arange(len(times))))
        nearest, before = round(place), int(place)
        if abs(times[nearest] - time) < 0.3 * interval or before == len(times) - 1:
            return figures[nearest]
        return _between(figures[before], figures[before + 1], place - before)

    return run_in_threads(figure_at, wanted), 1 / interval
