"""From masks of any size to 64x64 frames of the walker alone, all at one scale."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gaitid.arrays import Bools, Floats, Image, Ints, median
from gaitid.errors import RefusedWalk, UnusableWalk
from gaitid.limits import MAX_WALK_RUNS
from gaitid.preprocessing import blobs, runs
from gaitid.preprocessing.lost_ends import lost_ends
from gaitid.preprocessing.runs import AREA, BOTTOM, LEFT, MEAN_X, RIGHT, TOP

_MIN_FRAMES = 8  # poor frames are kept rather than leave fewer
_CROPPED_HEIGHT = 0.95  # of the image: a body this tall was cropped already
_FRAGMENT = 0.4  # of the walk's usual area
# In body heights.
_STRAIGHT_SIDE = 0.08  # a body's first or last column is no taller, unless it is cut off
_CENTRED = 0.01
_JUMP = 0.06  # of the top or bottom, from the frames around it


@dataclass
class AlignedWalk:
    """The frames that show the walker, at one scale, and where each came from."""

    frames: Image  # (frames, 64, 64)
    numbers: Ints  # each frame's place among the masks given
    pieces: Ints  # blobs that make up the body; more than one is a broken frame
    boxes: Floats  # (frames, 4): top, height, centre x and width in the source, in pixels
    true_size: bool  # False if the input came cropped to the body
    fingerprints: Ints  # a hash of each source frame's pixels
    dropped: dict[str, int]  # frames left out, by reason


def running_median(values: Floats, reach: int = 6) -> Floats:
    """Filter out brief jumps. The ends are reflected about a line, so that trends survive."""
    if len(values) < 3:
        return values
    half = len(values) // 2
    trend = np.arange(len(values)) * median(values[half : 2 * half] - values[:half]) / half
    places = np.abs(np.arange(len(values))[:, None] + np.arange(-reach, reach + 1))
    places = np.abs(np.minimum(places, 2 * (len(values) - 1) - places)) % len(values)
    return np.sort((values - trend)[places], axis=1)[:, reach] + trend


def _encode(masks: Iterable[Image | None], dropped: Counter[str]) -> tuple[list[Ints], Ints, Ints]:
    """Return each usable frame's runs, its number, and its image's height and width."""
    buffer = np.empty((runs.MAX_RUNS, 4), np.int32)
    encoded, numbers, image_sizes, total = [], [], [], 0
    for number, mask in enumerate(masks):
        if mask is None:
            dropped["unreadable"] += 1
            continue
        count = runs.encode(mask, buffer)
        if count <= 0:
            dropped["noise" if count < 0 else "blank"] += 1
            continue
        encoded.append(buffer[:count].copy())
        numbers.append(number)
        image_sizes.append(mask.shape)
        total += count
        if total > MAX_WALK_RUNS:
            raise RefusedWalk("the walk's outlines are past the limit; scale it down or split it")
    if not encoded:
        reasons = ", ".join(f"{count} {reason}" for reason, count in dropped.items())
        raise UnusableWalk(f"no frame shows a silhouette ({reasons or 'no frames'})")
    return encoded, np.array(numbers), np.array(image_sizes)


def _cut_off(boxes: Floats, sides: Floats, image_sizes: Ints) -> Bools:
    """Find the frames where the image's edge, or a border inside it, cuts the walker."""
    heights = boxes[:, BOTTOM] - boxes[:, TOP]
    cut = (boxes[:, LEFT] == 0) | (boxes[:, RIGHT] == image_sizes[:, 1])
    if np.ptp(boxes[:, MEAN_X]) > median(heights):
        # A border shows as a straight side at the very end of the path.
        straight = sides > _STRAIGHT_SIDE * heights[:, None]
        cut |= straight[:, 0] & (boxes[:, LEFT] == boxes[:, LEFT].min())
        cut |= straight[:, 1] & (boxes[:, RIGHT] == boxes[:, RIGHT].max())
    # A body that nearly always touches the top or bottom is only framed tightly.
    for touching in (boxes[:, TOP] == 0, boxes[:, BOTTOM] == image_sizes[:, 0]):
        if touching.mean() < 0.5:
            cut |= touching
    return cut


def _drop(usable: Bools, bad: Bools, reason: str, dropped: Counter[str]) -> Bools:
    """Drop the bad frames, unless that leaves too few: a poor walk is still scored."""
    if (usable & ~bad).sum() < min(_MIN_FRAMES, usable.sum()):
        return usable
    dropped[reason] += int((usable & bad).sum())
    return usable & ~bad


def _find_body(all_runs: Ints, starts: Ints) -> tuple[Bools, Floats, Ints]:
    """Mark the walker's runs. Also give each frame's box around them, and its count of blobs."""
    blob_of_run, blob_starts = runs.label(all_runs, starts)
    found = runs.measure(all_runs, blob_of_run, blob_starts[-1])
    is_body = blobs.gather(found, blob_starts, blobs.follow(found, blob_starts))
    kept = is_body[blob_of_run]
    frame_of_run = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    boxes = runs.measure(all_runs, np.where(kept, frame_of_run, -1), len(starts) - 1)
    return kept, boxes, np.add.reduceat(is_body, blob_starts[:-1], dtype=np.int64)


def _is_cropped(boxes: Floats, image_sizes: Ints) -> bool:
    image_heights, image_widths = image_sizes.T
    fill = median((boxes[:, BOTTOM] - boxes[:, TOP]) / image_heights)
    return bool(fill > _CROPPED_HEIGHT and (image_widths <= image_heights).all())


def _cropped_centres(centres: Floats, height: float) -> Floats:
    """Where frames are centred already, a shift by whole pixels keeps them as they are."""
    middle = median(centres)
    if median(np.abs(centres - middle)) < _CENTRED * height:
        return np.full(len(centres), np.floor(middle) + height / runs.SIZE / 2)
    return centres


def _steady_extent(boxes: Floats, usable: Bools) -> tuple[Floats, Floats]:
    """Each frame's top and height. A lost head or foot must not stretch the rest of the body."""
    top, bottom = boxes[:, TOP].copy(), boxes[:, BOTTOM].copy()
    usual_top, usual_bottom = running_median(top[usable]), running_median(bottom[usable])
    usual_height = np.maximum(usual_bottom - usual_top, 1)
    for edge, usual in ((top, usual_top), (bottom, usual_bottom)):
        jumped = np.abs(edge[usable] - usual) > _JUMP * usual_height
        edge[usable] = np.where(jumped, usual, edge[usable])
    return top, np.maximum(bottom - top, 1)


def _fingerprints(encoded: Iterable[Ints]) -> Ints:
    return np.frombuffer(b"".join(hashlib.sha1(f.data).digest()[:8] for f in encoded), np.int64)


def align(masks: Iterable[Image | None]) -> AlignedWalk:
    """Keep the walker's blobs, scale the body to 64 rows and centre its median column."""
    dropped: Counter[str] = Counter()
    encoded, numbers, image_sizes = _encode(masks, dropped)
    all_runs, starts = np.concatenate(encoded), np.cumsum([0, *map(len, encoded)])
    kept, boxes, pieces = _find_body(all_runs, starts)
    centres, side_heights = runs.columns(all_runs, starts, kept, boxes)

    usable, cropped = np.ones(len(boxes), bool), _is_cropped(boxes, image_sizes)
    if cropped:
        tops, heights = np.zeros(len(boxes)), image_sizes[:, 0].astype(float)
        centres = _cropped_centres(centres, heights[0])
    else:
        cut = _cut_off(boxes, side_heights, image_sizes)
        usable = _drop(usable, cut, "cut by the edge", dropped)
        tops, heights = _steady_extent(boxes, usable)
    areas = boxes[:, AREA] / heights**2
    usable = _drop(usable, areas < _FRAGMENT * median(areas[usable]), "a fragment", dropped)

    chosen = np.flatnonzero(usable)
    windows = np.column_stack([tops, heights, centres, boxes[:, RIGHT] - boxes[:, LEFT]])[chosen]
    frames = runs.draw(all_runs, starts, kept, chosen, windows)
    lost = lost_ends(frames)
    if (partial := lost.any(1)).any():
        windows[:, 1] /= 1 - lost.sum(1)
        windows[:, 0] -= lost[:, 0] * windows[:, 1]
        frames[partial] = runs.draw(all_runs, starts, kept, chosen[partial], windows[partial])
    return AlignedWalk(
        frames=frames,
        numbers=numbers[chosen],
        pieces=pieces[chosen],
        boxes=windows,
        true_size=not cropped,
        fingerprints=_fingerprints(encoded[n] for n in chosen),
        dropped=dict(+dropped),
    )
