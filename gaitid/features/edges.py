"""Where each frame's outline runs and which way it moves, which `strips` and `stride` sum up."""

import numpy as np

from gaitid.arrays import Floats, Image, compiled
from gaitid.features.straightening import (
    PADDED_HEIGHT,
    PADDED_WIDTH,
    WIDTH,
    frame_weights,
    straighten,
)
from gaitid.preprocessing.runs import SIZE

BANDS = 16  # of four rows each
MOTIONS = ("all", "gaining", "losing")
DIRECTIONS = tuple(range(0, 360, 45))  # of the brightness gradient, clockwise from the right
MIRRORED_DIRECTIONS = (4 - np.arange(8)) % 8  # a degrees become 180 - a
_COS, _SIN = (wave(np.radians(DIRECTIONS)).astype(np.float32) for wave in (np.cos, np.sin))
_CELL_HEIGHT, _CELL_WIDTH = 2, 4
CELL_ROWS, CELL_COLUMNS = SIZE // _CELL_HEIGHT, WIDTH // _CELL_WIDTH
_CELL_PIXELS, _CELLS = _CELL_HEIGHT * _CELL_WIDTH, CELL_ROWS * CELL_COLUMNS


@compiled
def sobel(frame: Floats, slopes_x: Floats, slopes_y: Floats) -> None:
    """Write the gradient of a padded frame, scaled so that a sharp edge gives 1."""
    two, quarter = np.float32(2), np.float32(0.25)
    for y in range(SIZE):
        up, row, down = frame[y], frame[y + 1], frame[y + 2]
        for x in range(WIDTH):
            slopes_x[y, x] = quarter * (
                up[x + 2] - up[x] + two * (row[x + 2] - row[x]) + down[x + 2] - down[x]
            )
        for x in range(WIDTH):
            slopes_y[y, x] = quarter * (
                down[x] - up[x] + two * (down[x + 1] - up[x + 1]) + down[x + 2] - up[x + 2]
            )


@compiled
def _motion(before: Floats, after: Floats, change: Floats, motion: Floats) -> None:
    """Write where the body gains ground (+) and loses it (-), smoothed over a cross of pixels."""
    for y in range(PADDED_HEIGHT):
        for x in range(PADDED_WIDTH):
            change[y, x] = after[y, x] - before[y, x]
    for y in range(SIZE):
        up, row, down = change[y], change[y + 1], change[y + 2]
        for x in range(WIDTH):
            cross = up[x + 1] + down[x + 1] + row[x] + row[x + 1] + row[x + 2]
            motion[y, x] = cross * np.float32(0.4)


@compiled
def _sort_by_cell(image: Floats, by_cell: Floats) -> None:
    """Write an image with the first pixel of every cell first: cells are then summed at once."""
    for y in range(SIZE):
        for x in range(_CELL_WIDTH):
            pixel = y % _CELL_HEIGHT * _CELL_WIDTH + x
            row = by_cell[pixel * _CELLS + y // _CELL_HEIGHT * CELL_COLUMNS :]
            for column in range(CELL_COLUMNS):
                row[column] = image[y, column * _CELL_WIDTH + x]


@compiled
def _write_edges(slopes_x: Floats, slopes_y: Floats, motion: Floats, cells: Floats) -> None:
    """Write a frame's edges to `cells`, of (motion, direction, cell). The images are by cell."""
    zero, share = np.float32(0), np.float32(1 / _CELL_PIXELS)
    for direction in range(len(DIRECTIONS)):
        cos, sin = share * _COS[direction], share * _SIN[direction]
        for cell in range(_CELLS):
            every = gaining = losing = zero
            for pixel in range(_CELL_PIXELS):
                at = pixel * _CELLS + cell
                edge = max(cos * slopes_x[at] + sin * slopes_y[at], zero)
                every += edge
                gaining += edge * max(motion[at], zero)
                losing -= edge * min(motion[at], zero)
            cells[0, direction, cell] = every
            cells[1, direction, cell] = gaining
            cells[2, direction, cell] = losing


@compiled
def _edge_cells(straight: Floats) -> Floats:
    cells = np.empty((len(straight), len(MOTIONS), len(DIRECTIONS), _CELLS), np.float32)
    change = np.empty((PADDED_HEIGHT, PADDED_WIDTH), np.float32)
    images = np.empty((3, SIZE, WIDTH), np.float32)
    by_cell = np.empty((3, _CELL_PIXELS * _CELLS), np.float32)
    last = len(straight) - 1
    for t in range(len(straight)):
        sobel(straight[t], images[0], images[1])
        _motion(straight[max(t - 1, 0)], straight[min(t + 1, last)], change, images[2])
        for n in range(3):
            _sort_by_cell(images[n], by_cell[n])
        _write_edges(by_cell[0], by_cell[1], by_cell[2], cells[t])
    return cells


class Edges:
    """The edges of cleaned frames (frames, 64, 64), as means over cells of 2x4 pixels."""

    def __init__(self, frames: Image) -> None:
        self.frames, self.straight = frames, straighten(frames)
        self.weights = frame_weights(self.straight)
        self._cells = _edge_cells(self.straight).reshape(len(frames), -1)

    def means(self, shares: Floats) -> Floats:
        """Average over time, once for each row of `shares`, which says how much each frame counts.

        Gives (band, mean, motion, direction, row of the band, column).
        """
        shares = shares * self.weights
        means = (shares / shares.sum(1, keepdims=True)).astype(np.float32) @ self._cells
        shape = len(shares), len(MOTIONS), len(DIRECTIONS), BANDS, -1, CELL_COLUMNS
        return np.moveaxis(means.reshape(shape), 3, 0)


def linear_pooling(columns: int, kept: int) -> Floats:
    """A matrix that shares each column between the two nearest of those kept."""
    places = np.linspace(0, kept - 1, columns, dtype=np.float32)
    return (1 - np.abs(places[:, None] - np.arange(kept, dtype=np.float32))).clip(0)
