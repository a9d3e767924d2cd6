"""Masks as runs of equal pixels: cleanup then costs by the outline, not by the image's area.

A run is a row of `[y, first x, end x, grey level]`. A walk's runs share one array, and frame
`t` owns the rows `starts[t]:starts[t + 1]`.
"""

import numpy as np

from gaitid.arrays import Bools, Floats, Image, Ints, compiled

SIZE = 64  # the height and width of a cleaned frame, in pixels
BODY_LEVEL = 127  # pixels above this grey level are body
CENTRE = 32.5  # where GaitSet's alignment puts the median column, so that the two mix
MAX_RUNS = 40_000  # in a frame; more is noise
Y, FIRST, END, LEVEL = range(4)  # the columns of a run
TOP, BOTTOM, LEFT, RIGHT, AREA, MEAN_X = range(6)  # the columns of a box
_FAINT, _SOLID = 32, 224  # beyond these, greys are compression noise


@compiled
def _lit_rows(mask: Image) -> Ints:
    brightest = np.empty(len(mask), np.uint8)
    for y in range(len(mask)):
        grey = np.uint8(0)
        for x in range(mask.shape[1]):
            grey = max(grey, mask[y, x])
        brightest[y] = grey
    return np.flatnonzero(brightest >= _FAINT)


@compiled
def _find_changes(row: Image, levels: Image, changes: Bools) -> None:
    """Write a row's grey levels after one blank pixel, and where they change.

    These loops compile to vector code, which a search for runs does not.
    """
    for x in range(len(row)):
        grey = row[x]
        levels[x + 1] = np.uint8(0) if grey < _FAINT else np.uint8(255) if grey > _SOLID else grey
    for x in range(len(row) + 1):
        changes[x] = levels[x] != levels[x + 1]


@compiled
def encode(mask: Image, runs: Ints) -> int:
    """Write a mask's runs into `runs`. Return their count, or -1 if they do not fit."""
    width = mask.shape[1]
    levels, changes = np.zeros(width + 2, np.uint8), np.zeros(width // 8 * 8 + 8, np.bool_)
    words = changes.view(np.uint64)  # skips eight equal pixels at a time
    count, start = 0, 0
    for y in _lit_rows(mask):
        _find_changes(mask[y], levels, changes)
        for word in range(len(words)):
            if not words[word]:
                continue
            for x in range(8 * word, 8 * word + 8):
                if changes[x]:
                    if levels[x]:  # of the run that ends here
                        if count == len(runs):
                            return -1
                        runs[count, Y], runs[count, FIRST] = y, start
                        runs[count, END], runs[count, LEVEL] = x, levels[x]
                        count += 1
                    start = x
    return count


@compiled
def _root(parents: Ints, node: int) -> int:
    """Union-find: the first run of a run's blob."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@compiled
def _join_touching(runs: Ints, first: int, end: int, parents: Ints) -> None:
    """Join each run of one frame to the run before it and to those above it, where they touch."""
    above = first
    for i in range(first, end):
        y, left, right = runs[i, Y], runs[i, FIRST], runs[i, END]
        if i > first and runs[i - 1, Y] == y and runs[i - 1, END] == left:
            parents[i] = _root(parents, i - 1)
        while runs[above, Y] < y - 1 or (runs[above, Y] < y and runs[above, END] < left):
            above += 1
        j = above
        while runs[j, Y] < y and runs[j, FIRST] <= right:
            a, b = _root(parents, i), _root(parents, j)
            parents[max(a, b)] = min(a, b)
            j += 1


@compiled
def label(runs: Ints, starts: Ints) -> tuple[Ints, Ints]:
    """Find 8-connected blobs. Return each run's blob, and where each frame's blobs start."""
    parents = np.arange(len(runs))
    blobs = np.empty(len(runs), np.int64)
    blob_starts = np.zeros(len(starts), np.int64)
    count = 0
    for frame in range(len(starts) - 1):
        _join_touching(runs, starts[frame], starts[frame + 1], parents)
        for i in range(starts[frame], starts[frame + 1]):
            root = _root(parents, i)
            if root == i:
                blobs[i] = count
                count += 1
            else:
                blobs[i] = blobs[root]
        blob_starts[frame + 1] = count
    return blobs, blob_starts


@compiled
def measure(runs: Ints, groups: Ints, count: int) -> Floats:
    """Give each group of runs `[top, bottom, left, right, area, mean x]`. Group -1 is ignored."""
    boxes = np.zeros((count, 6))
    boxes[:, TOP] = boxes[:, LEFT] = 1e9
    for i in range(len(runs)):
        g = groups[i]
        if g < 0:
            continue
        y, left, right = runs[i, Y], runs[i, FIRST], runs[i, END]
        area = (right - left) * runs[i, LEVEL] / 255
        boxes[g, TOP], boxes[g, BOTTOM] = min(boxes[g, TOP], y), max(boxes[g, BOTTOM], y + 1)
        boxes[g, LEFT], boxes[g, RIGHT] = min(boxes[g, LEFT], left), max(boxes[g, RIGHT], right)
        boxes[g, AREA] += area
        boxes[g, MEAN_X] += area * (left + right) / 2
    for g in range(count):
        boxes[g, MEAN_X] /= max(boxes[g, AREA], 1e-9)
    return boxes


@compiled
def columns(runs: Ints, starts: Ints, kept: Bools, boxes: Floats) -> tuple[Floats, Floats]:
    """Give each frame's median x, and the pixels in its first and its last column."""
    medians, sides = np.zeros(len(boxes)), np.zeros((len(boxes), 2))
    for frame in range(len(boxes)):
        left, right = int(boxes[frame, LEFT]), int(boxes[frame, RIGHT])
        # A run steps the column's sum up at its first pixel, and down at its end.
        steps = np.zeros(right - left + 1, np.int64)
        for i in range(starts[frame], starts[frame + 1]):
            if kept[i]:
                steps[runs[i, FIRST] - left] += runs[i, LEVEL]
                steps[runs[i, END] - left] -= runs[i, LEVEL]
        half, height, before = boxes[frame, AREA] * 255 / 2, 0, 0
        for x in range(right - left):
            height += steps[x]
            if before < half <= before + height:
                medians[frame] = left + x + (half - before) / height
            before += height
        sides[frame, 0], sides[frame, 1] = steps[0] / 255, height / 255
    return medians, sides


@compiled
def draw(runs: Ints, starts: Ints, kept: Bools, frames: Ints, windows: Floats) -> Image:
    """Scale frames to 64x64 by exact area. A window is `[top, height, centre x]` in the source."""
    result = np.empty((len(frames), SIZE, SIZE), np.uint8)
    # Each run adds a step up and a step down; one running sum per row then fills it.
    steps = np.empty((SIZE + 2, SIZE), np.float32)
    level = np.empty(SIZE, np.float32)
    for n, frame in enumerate(frames):
        top, height, centre = windows[n, :3]
        scale = SIZE / height
        steps[:] = 0
        for i in range(starts[frame], starts[frame + 1]):
            if not kept[i]:
                continue
            y0, y1 = (runs[i, Y] - top) * scale, (runs[i, Y] + 1 - top) * scale
            x0 = min(max((runs[i, FIRST] - centre) * scale + CENTRE, 0.0), SIZE)
            x1 = min(max((runs[i, END] - centre) * scale + CENTRE, 0.0), SIZE)
            first, last = int(x0), int(x1)
            for y in range(max(int(y0), 0), min(int(np.ceil(y1)), SIZE)):
                coverage = (min(y1, y + 1) - max(y0, y)) * runs[i, LEVEL]
                steps[first, y] += coverage * (first + 1 - x0)
                steps[first + 1, y] += coverage * (x0 - first)
                steps[last, y] -= coverage * (last + 1 - x1)
                steps[last + 1, y] -= coverage * (x1 - last)
        level[:] = 0.5  # so that the cast rounds
        for x in range(SIZE):
            for y in range(SIZE):
                level[y] += steps[x, y]
                result[n, y, x] = np.uint8(level[y])
    return result
