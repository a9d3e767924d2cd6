"""Find the frames that show only part of the body, and were scaled up as if that were all of it.

A head is lost against a dark wall, and legs behind a car. Most data sets then come with each frame
cropped to what is left. The width of each row gives that away: it is that of the walk's whole
frames, but stretched.
"""

from functools import cache

import numpy as np

from gaitid.arrays import Floats, Image, Ints
from gaitid.preprocessing.runs import SIZE

# Each way to show a body, as the shares of its height that are lost above and below. First, none.
_LOSSES = 1 - 1.04 ** -np.arange(2, 22)  # from 8% to 56%
_CUTS = np.array([(0, 0), *((0, loss) for loss in _LOSSES), *((loss, 0) for loss in _LOSSES)])
_HEAD_ROWS = 12
_SURELY_WHOLE = 35  # percent of the frames: those with the least in these rows
_LEAST_SPREAD, _PIXEL_SPREAD = 0.1, 0.3  # of a row's width: as a share of it, and in pixels
# A misfit is in such spreads, as a mean over the rows.
_SUSPECT_MISFIT = 0.7  # a frame that is nearer to the whole ones is not worth trying
_MOST_MISFIT = 1.0  # a cut that leaves more explains nothing, as when the walker has turned
_LEAST_GAIN = 0.3  # in log likelihood a row, by which a cut must beat the whole body


@cache
def _stretching() -> Floats:
    """Takes a whole body's row widths to those under each cut: (cuts, rows, rows of the body)."""
    shown = 1 - _CUTS.sum(1)
    edges = SIZE * _CUTS[:, :1] + shown[:, None] * np.arange(SIZE + 1)
    overlaps = np.diff((edges[..., None] - np.arange(SIZE)).clip(0, 1), axis=1)
    return (overlaps / np.square(shown)[:, None, None]).astype(np.float32)


def _likeliest_cuts(widths: Floats, whole: Floats) -> Ints:
    """For each frame, an index into `_CUTS`. Each row's width has a Laplace law, from `whole`."""
    usual = np.median(whole, axis=0)
    spread = np.abs(whole - usual).mean(0) + _LEAST_SPREAD * usual + _PIXEL_SPREAD
    suspect = (np.abs(widths - usual) / spread).mean(1) > _SUSPECT_MISFIT
    expected, spreads = _stretching() @ usual, _stretching() @ spread
    misfits = (np.abs(widths[suspect, None] - expected) / spreads).mean(2)
    costs = misfits + np.log(spreads).mean(1)
    costs[:, 1:] += np.where(misfits[:, 1:] < _MOST_MISFIT, _LEAST_GAIN, np.inf)
    cuts = np.zeros(len(widths), int)
    cuts[suspect] = costs.argmin(1)
    return cuts


def lost_ends(frames: Image) -> Floats:
    """The shares of the body's height that each frame lacks above and below, as (frames, 2).

    A walk that lacks the same in all its frames cannot show it.
    """
    widths = frames.sum(2, dtype=np.uint16) / np.float32(255)
    # Either loss puts more into the top rows: the shoulders, or a larger head.
    heads = widths[:, :_HEAD_ROWS].sum(1)
    cuts = _likeliest_cuts(widths, widths[heads <= np.percentile(heads, _SURELY_WHOLE)])
    if cuts.any() and not cuts.all():  # the first guess held only some of a stride's poses
        cuts = _likeliest_cuts(widths, widths[cuts == 0])
    return _CUTS[cuts]
