"""Masks as runs of equal pixels: cleanup then costs by the outline, not by the image's area.

A run is a row of `[y, first x, end x, grey level]`. A walk's runs share one array, and frame
`t` owns the rows `starts[t]:starts[t + 1]`.
"""

import numpy as np

from gaitid.arrays import Bools, Floats, Image, Ints, compiled

SIZE = 64  # the height and width of a cleaned frame, in pixels
BODY_LEVEL = 127  # pixels above this grey level are body
CENTRE = 32.5  # where GaitSet's alignment puts the median column, so that the two mix
MAX_RUNS = 40_000
_FAINT, _SOLID = 32, 224  # beyond these, greys are compression noise


@compiled
def encode(mask: Image, runs: Ints) -> int:
    """Write a mask's runs into `runs`. Return their count, or -1 if they do not fit."""
    count = 0
    height, width = mask.shape
    for y in range(height):
        row = mask[y]
        # A plain reduction compiles to vector code; the run search below does not.
        first, last = np.int32(width), np.int32(0)
        for x in range(width):
            lit = row[x] >= _FAINT
            first = min(first, np.int32(x) if lit else np.int32(width))
            last = max(last, np.int32(x) if lit else np.int32(0))
        level, start = 0, 0
        for x in range(first, last + 2):
            value = int(row[x]) if x <= last else 0
            value = 0 if value < _FAINT else 255 if value > _SOLID else value
            if value != level:
                if level:
                    if count == len(runs):
                        return -1
                    runs[count, 0], runs[count, 1] = y, start
                    runs[count, 2], runs[count, 3] = x, level
                    count += 1
                level, start = value, x
    return count


@compiled
def _root(parents: Ints, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@compiled
def label(runs: Ints, starts: Ints) -> tuple[Ints, Ints]:
    """Find 8-connected blobs. Return each run's blob, and where each frame's blobs start."""
    parents = np.arange(len(runs))
    blobs = np.empty(len(runs), np.int64)
    blob_starts = np.zeros(len(starts), np.int64)
    count = 0
    for frame in range(len(starts) - 1):
        above = starts[frame]
        for i in range(starts[frame], starts[frame + 1]):
            y, left, right = runs[i, 0], runs[i, 1], runs[i, 2]
            if i > starts[frame] and runs[i - 1, 0] == y and runs[i - 1, 2] == left:
                parents[i] = _root(parents, i - 1)
            while runs[above, 0] < y - 1 or (runs[above, 0] < y and runs[above, 2] < left):
                above += 1
            j = above
            while runs[j, 0] < y and runs[j, 1] <= right:
                a, b = _root(parents, i), _root(parents, j)
                parents[max(a, b)] = min(a, b)
                j += 1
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
    boxes[:, 0] = boxes[:, 2] = 1e9
    for i in range(len(runs)):
        g = groups[i]
        if g < 0:
            continue
        y, left, right = runs[i, 0], runs[i, 1], runs[i, 2]
        area = (right - left) * runs[i, 3] / 255
        boxes[g, 0], boxes[g, 1] = min(boxes[g, 0], y), max(boxes[g, 1], y + 1)
        boxes[g, 2], boxes[g, 3] = min(boxes[g, 2], left), max(boxes[g, 3], right)
        boxes[g, 4] += area
        boxes[g, 5] += area * (left + right) / 2
    for g in range(count):
        boxes[g, 5] /= max(boxes[g, 4], 1e-9)
    return boxes


@compiled
def columns(runs: Ints, starts: Ints, kept: Bools, boxes: Floats) -> Floats:
    """Give each frame `[median x, height of the first column, height of the last column]`."""
    result = np.zeros((len(boxes), 3))
    for frame in range(len(boxes)):
        left, right = int(boxes[frame, 2]), int(boxes[frame, 3])
        steps = np.zeros(right - left + 1, np.int64)
        for i in range(starts[frame], starts[frame + 1]):
            if kept[i]:
                steps[runs[i, 1] - left] += runs[i, 3]
                steps[runs[i, 2] - left] -= runs[i, 3]
        half, height, before = boxes[frame, 4] * 255 / 2, 0, 0
        for x in range(right - left):
            height += steps[x]
            if before < half <= before + height:
                result[frame, 0] = left + x + (half - before) / height
            before += height
        result[frame, 1], result[frame, 2] = steps[0] / 255, height / 255
    return result


@compiled
def draw(runs: Ints, starts: Ints, kept: Bools, frames: Ints, windows: Floats) -> Image:
    """Scale frames to 64x64 by exact area. A window is `[top, height, centre x]` in the source."""
    result = np.empty((len(frames), SIZE, SIZE), np.uint8)
    # Each run adds a step up and a step down; one running sum per row then fills it.
    steps = np.empty((SIZE + 2, SIZE), np.float32)
    level = np.empty(SIZE, np.float32)
    for n, frame in enumerate(frames):
        top, scale, centre = windows[n, 0], SIZE / windows[n, 1], windows[n, 2]
        steps[:] = 0
        for i in range(starts[frame], starts[frame + 1]):
            if not kept[i]:
                continue
            y0, y1 = (runs[i, 0] - top) * scale, (runs[i, 0] + 1 - top) * scale
            x0 = min(max((runs[i, 1] - centre) * scale + CENTRE, 0.0), SIZE)
            x1 = min(max((runs[i, 2] - centre) * scale + CENTRE, 0.0), SIZE)
            a, b = int(x0), int(x1)
            for y in range(max(int(y0), 0), min(int(np.ceil(y1)), SIZE)):
                ink = (min(y1, y + 1) - max(y0, y)) * runs[i, 3]
                steps[a, y] += ink * (a + 1 - x0)
                steps[a + 1, y] += ink * (x0 - a)
                steps[b, y] -= ink * (b + 1 - x1)
                steps[b + 1, y] -= ink * (x1 - b)
        level[:] = 0.5
        for x in range(SIZE):
            for y in range(SIZE):
                level[y] += steps[x, y]
                result[n, y, x] = np.uint8(level[y])
    return result
