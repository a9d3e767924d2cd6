"""Find the frames that show only part of the body, and were scaled up as if that were all of it.

A head is lost against a dark wall, and legs behind a car. Most data sets then come with each frame
cropped to what is left. The width of each row gives that away: it is that of the walk's whole
frames, but stretched.
"""

from functools import cache

import cv2
import numpy as np

from gaitid.arrays import Floats, Image, Ints, compiled, median
from gaitid.preprocessing.runs import SIZE

# Each way to show a body, as the shares of its height that are lost above and below. First, none.
_LOSSES = 1 - 1.04 ** -np.arange(2, 22)  # from 8% to 56%
_CUTS = np.array([(0, 0), *((0, loss) for loss in _LOSSES), *((loss, 0) for loss in _LOSSES)])
_SHOWN = 1 - _CUTS.sum(1, keepdims=True, dtype=np.float32)
_HEAD_ROWS = 12
_SURELY_WHOLE = 35  # percent of the frames: those with the least in these rows
_LEAST_SPREAD, _PIXEL_SPREAD = 0.1, 0.3  # of a row's width: as a share of it, and in pixels
# A misfit is in such spreads, as a mean over the rows.
_SUSPECT_MISFIT = 0.7  # a frame that is nearer to the whole ones is not worth trying
_MOST_MISFIT = 1.0  # a cut that leaves more explains nothing, as when the walker has turned
_LEAST_GAIN = 0.3  # in log likelihood a row, by which a cut must beat the whole body
_LEAST_GAIN_OVER_WIDER = 0.05  # and a body that is as much wider, with no row moved


@cache
def _stretching() -> Floats:
    """Takes a whole body's row widths to those under each cut: (cuts, rows, rows of the body)."""
    edges = SIZE * _CUTS[:, :1] + _SHOWN * np.arange(SIZE + 1)
    overlaps = np.diff((edges[..., None] - np.arange(SIZE)).clip(0, 1), axis=1)
    return (overlaps / np.square(_SHOWN)[..., None]).astype(np.float32)


@compiled
def _misfits(widths: Floats, expected: Floats, weights: Floats) -> Floats:
    expected, weights = expected.T.copy(), weights.T.copy()  # so that the cuts are summed at once
    sums = np.zeros((len(widths), len(_CUTS)), np.float32)
    for frame in range(len(widths)):
        for y in range(SIZE):
            for cut in range(len(_CUTS)):
                sums[frame, cut] += abs(widths[frame, y] - expected[y, cut]) * weights[y, cut]
    return sums / SIZE


def _fits(widths: Floats, expected: Floats, spreads: Floats) -> tuple[Floats, Floats]:
    """The misfit, and the cost: less the log likelihood of a Laplace law. As (frames, cuts)."""
    misfits = _misfits(widths, expected, 1 / spreads)
    return misfits, misfits + np.log(spreads).mean(1)


def _likeliest_cuts(widths: Floats, whole: Floats) -> Ints:
    """For each frame, an index into `_CUTS`. `whole` holds the widths of uncut frames."""
    usual = median(whole)
    spread = np.abs(whole - usual).mean(0) + _LEAST_SPREAD * usual + _PIXEL_SPREAD
    suspect = (np.abs(widths - usual) / spread).mean(1) > _SUSPECT_MISFIT
    cuts = np.zeros(len(widths), int)
    if not suspect.any():
        return cuts
    misfits, costs = _fits(widths[suspect], _stretching() @ usual, _stretching() @ spread)
    _, costs_if_wider = _fits(widths[suspect], usual / _SHOWN, spread / _SHOWN)
    explained = (misfits < _MOST_MISFIT) & (costs + _LEAST_GAIN_OVER_WIDER < costs_if_wider)
    costs[:, 1:] += np.where(explained[:, 1:], _LEAST_GAIN, np.inf)
    cuts[suspect] = costs.argmin(1)
    return cuts


def lost_ends(frames: Image) -> Floats:
    """The shares of the body's height that each frame lacks above and below, as (frames, 2).

    A walk that lacks the same in all its frames cannot show it.
    """
    rows = cv2.reduce(frames.reshape(-1, SIZE), 1, cv2.REDUCE_SUM, dtype=cv2.CV_32F)
    widths = rows.reshape(-1, SIZE) / np.float32(255)
    # Either loss puts more into the top rows: the shoulders, or a larger head.
    heads = widths[:, :_HEAD_ROWS].sum(1)
    most = np.sort(heads)[(len(heads) - 1) * _SURELY_WHOLE // 100]
    cuts = _likeliest_cuts(widths, widths[heads <= most])
    if cuts.any() and not cuts.all():  # the first guess held only some of a stride's poses
        cuts = _likeliest_cuts(widths, widths[cuts == 0])
    return _CUTS[cuts]
