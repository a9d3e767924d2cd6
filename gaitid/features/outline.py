"""A cleaned walk row by row: where the body's outline lies, and the rows of its landmarks."""

from typing import NamedTuple

import numpy as np

from gaitid.arrays import Floats, Image, Ints, compiled
from gaitid.preprocessing.runs import BODY_LEVEL, CENTRE

# Rows of 64, from the fractions of height 0.13, 0.18, 0.47, 0.715 and 0.96.
CHIN, SHOULDER, HIP, KNEE, ANKLE = 8, 12, 30, 46, 61


class Outline(NamedTuple):
    """Arrays of (frames, 64), in pixels. In an empty row both edges lie at the centre."""

    left: Floats  # the outer edges, to a fraction of a pixel
    right: Floats
    filled: Floats  # the body's width without the gaps
    first: Ints  # the first and last column of the body; in an empty row, last is -1
    last: Ints


@compiled
def _scan_rows(frames: Image) -> tuple[Floats, Floats, Floats, Ints, Ints]:
    count, height, width = frames.shape
    left, right = np.full((count, height), CENTRE), np.full((count, height), CENTRE)
    filled = np.empty((count, height))
    firsts, lasts = np.empty((count, height), np.int64), np.empty((count, height), np.int64)
    for t in range(count):
        for y in range(height):
            row, total = frames[t, y], np.int32(0)
            first, last = np.int32(width), np.int32(-1)
            for x in range(width):
                total += row[x]
                first = min(first, np.int32(x) if row[x] > BODY_LEVEL else np.int32(width))
                last = max(last, np.int32(x) if row[x] > BODY_LEVEL else np.int32(-1))
            filled[t, y], firsts[t, y], lasts[t, y] = total / 255, first, last
            if last >= 0:
                # Grey levels say how much of an edge pixel is body.
                before = row[first - 1] / 255 if first else 0
                after = row[last + 1] / 255 if last + 1 < width else 0
                left[t, y] = first + 1 - (row[first] / 255 + before)
                right[t, y] = last + row[last] / 255 + after
    return left, right, filled, firsts, lasts


def find_outline(frames: Image) -> Outline:
    """Scan cleaned frames of shape (frames, 64, 64)."""
    return Outline(*_scan_rows(frames))
