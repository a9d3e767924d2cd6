"""Tell the two legs apart in every row, also where a coat or a bag hides the thighs.

A silhouette shows a front and a rear leg, not a left and a right one. The front leg is the one
nearer the image's left edge, where the cleaned walker is heading. Spans are arrays of
(frames, 64, 2, 2): in each row, the first and the end column of the front leg, then of the rear.
"""

import numpy as np

from gaitid.arrays import Floats, Image, Ints, compiled, percentiles
from gaitid.features.outline import ANKLE, HIP, KNEE, Outline
from gaitid.features.summary import bridge
from gaitid.preprocessing.runs import BODY_LEVEL, SIZE

FINGERTIPS = KNEE - 4  # the row that hanging hands reach
_THINNEST_LEG = 0.45  # of a row's widest run: hands hang beside the thighs, and are much thinner
_CALF_ROWS = slice(KNEE + 2, KNEE + 8)
_LEG_WIDTHS = {HIP: 1.5, KNEE: 1.1, ANKLE - 4: 0.8, ANKLE: 2.0}  # by row, in widths of a calf
_KNEE_ROWS = slice(KNEE - 3, KNEE + 2)
# Thighs swing further forward than back, so the hip lies behind the knees' mean place, by this
# share of their swing. Simulated walkers, whose legs follow motion capture, gave the figure.
_HIP_BEHIND_KNEES = 0.45
_SIDE_VIEW_SWING = 4.0  # pixels: with this much swing, one hip hides the other
_MIN_FRAMES, _MIN_SWING = 10, 0.25  # pixels; with less, the knees do not tell where the hips are
_THIGH_MARGIN = 0.5  # pixels


@compiled
def _outer_runs(frames: Image, firsts: Ints, lasts: Ints) -> Ints:
    """In each row from the hip down, the first and the last run that is wide enough for a leg."""
    spans = np.zeros((len(frames), SIZE, 2, 2), np.int64)
    starts, ends = np.empty(SIZE, np.int64), np.empty(SIZE, np.int64)
    for t in range(len(frames)):
        for y in range(HIP, SIZE):
            x, last = firsts[t, y], lasts[t, y]
            count, widest = 0, 0
            while x <= last:
                starts[count] = x
                while x <= last and frames[t, y, x] > BODY_LEVEL:
                    x += 1
                ends[count], widest = x, max(widest, x - starts[count])
                count += 1
                while x <= last and frames[t, y, x] <= BODY_LEVEL:
                    x += 1
            for run in range(count):
                if y >= FINGERTIPS or ends[run] - starts[run] >= _THINNEST_LEG * widest:
                    if spans[t, y, 0, 1] == 0:
                        spans[t, y, 0, 0], spans[t, y, 0, 1] = starts[run], ends[run]
                    spans[t, y, 1, 0], spans[t, y, 1, 1] = starts[run], ends[run]
    return spans


def _one_leg_widths(outline: Outline) -> Floats:
    """The width of a leg in each row. It tapers from the hip, and is measured at the calf."""
    (calf,) = percentiles(outline.filled[:, _CALF_ROWS].mean(1) / 2, 75)
    return calf * np.interp(np.arange(SIZE), list(_LEG_WIDTHS), list(_LEG_WIDTHS.values()))


@compiled
def _split_merged(spans: Ints, widths: Ints) -> None:
    """Where the legs overlap, each keeps one leg's width from its side."""
    for t in range(len(spans)):
        for y in range(HIP, SIZE):
            first, end = spans[t, y, 0, 0], spans[t, y, 1, 1]
            if first == spans[t, y, 1, 0]:
                spans[t, y, 0, 1] = min(first + widths[y], end)
                spans[t, y, 1, 0] = max(end - widths[y], first)


def _knees(spans: Ints) -> Floats:
    """The x of the front and the rear knee: (frames, 2)."""
    first, end = spans[:, _KNEE_ROWS, :, 0], spans[:, _KNEE_ROWS, :, 1]
    with np.errstate(invalid="ignore"):  # a knee that no row shows
        knees = (first + end).sum(1) / 2 / (end > 0).sum(1)
    return np.column_stack([bridge(knee) for knee in knees.T])


def _hips(knees: Floats) -> Floats | None:
    """The x of the two hips. Clothes hide them, so they are placed by how the knees swing."""
    nearest, widest = percentiles((knees[:, 1] - knees[:, 0]) / 2, 10, 90)
    swing = widest - nearest
    if len(knees) < _MIN_FRAMES or swing < _MIN_SWING:
        return None
    side_by_side = nearest * max(1 - swing / _SIDE_VIEW_SWING, 0)
    return knees.mean() + _HIP_BEHIND_KNEES * swing + np.array([-side_by_side, side_by_side])


def _cut_out_thighs(spans: Ints, widths: Floats) -> None:
    """Keep what lies along the line from hip to knee. Beside it hangs a hem, a bag or a hand."""
    knees = _knees(spans)
    hips, rows = _hips(knees), slice(HIP, _KNEE_ROWS.start)
    if hips is None:
        return
    way_down = (np.arange(SIZE)[rows, None] - HIP) / (KNEE - 1 - HIP)
    axes = hips + (knees - hips)[:, None] * way_down
    reach = widths[rows, None] / 2 + _THIGH_MARGIN
    leftmost, rightmost = spans[:, rows, :1, 0].copy(), spans[:, rows, 1:, 1].copy()
    spans[:, rows, :, 0] = np.clip(np.round(axes - reach), leftmost, rightmost)
    spans[:, rows, :, 1] = np.clip(np.round(axes + reach), leftmost, rightmost)


def find_legs(frames: Image, outline: Outline) -> Ints:
    """The spans of both legs. Above the hip, and where a leg is not seen, they are empty."""
    spans, widths = _outer_runs(frames, outline.first, outline.last), _one_leg_widths(outline)
    _split_merged(spans, np.round(widths).astype(np.int64))
    _cut_out_thighs(spans, widths)
    return spans
