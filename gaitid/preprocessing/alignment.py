"""From masks of any size to 64x64 frames of the walker alone, all at one scale."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gaitid.arrays import Bools, Floats, Image, Ints
from gaitid.errors import RefusedWalk, UnusableWalk
from gaitid.limits import MAX_WALK_RUNS
from gaitid.preprocessing import blobs, runs
from gaitid.preprocessing.blobs import AREA, BOTTOM, LEFT, MEAN_X, RIGHT, TOP


@dataclass
class AlignedWalk:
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
    slope = np.median(values[len(values) // 2 :][: len(values) // 2] - values[: len(values) // 2])
    trend = np.arange(len(values)) * slope / (len(values) // 2)
    places = np.abs(np.arange(len(values))[:, None] + np.arange(-reach, reach + 1))
    places = np.abs(np.minimum(places, 2 * (len(values) - 1) - places)) % len(values)
    return np.sort((values - trend)[places], axis=1)[:, reach] + trend


def _encode(masks: Iterable[Image | None], dropped: Counter[str]) -> tuple[list[Ints], Ints]:
    """Return each usable frame's runs, and its `[number, image height, image width]`."""
    buffer = np.empty((runs.MAX_RUNS, 4), np.int32)
    encoded, facts, total = [], [], 0
    for number, mask in enumerate(masks):
        count = 0 if mask is None else runs.encode(mask, buffer)
        if mask is None or count <= 0:
            dropped["unreadable" if mask is None else "noise" if count else "blank"] += 1
        else:
            encoded.append(buffer[:count].copy())
            facts.append((number, *mask.shape))
            if (total := total + count) > MAX_WALK_RUNS:
                raise RefusedWalk(
                    "the walk's outlines are past the limit; scale it down or split it"
                )
    if not encoded:
        reasons = ", ".join(f"{count} {reason}" for reason, count in dropped.items())
        raise UnusableWalk(f"no frame shows a silhouette ({reasons or 'no frames'})")
    return encoded, np.array(facts)


def _cut_off(boxes: Floats, sides: Floats, image_sizes: Ints) -> Bools:
    """Find the frames where the image's edge, or a border inside it, cuts the walker."""
    heights = boxes[:, BOTTOM] - boxes[:, TOP]
    cut = (boxes[:, LEFT] == 0) | (boxes[:, RIGHT] == image_sizes[:, 1])
    if np.ptp(boxes[:, MEAN_X]) > np.median(heights):
        # A border shows as a straight side at the very end of the path.
        straight = sides > 0.08 * heights[:, None]
        cut |= straight[:, 0] & (boxes[:, LEFT] == boxes[:, LEFT].min())
        cut |= straight[:, 1] & (boxes[:, RIGHT] == boxes[:, RIGHT].max())
    for touching in (boxes[:, TOP] == 0, boxes[:, BOTTOM] == image_sizes[:, 0]):
        if touching.mean() < 0.5:
            cut |= touching
    return cut


def _spare(usable: Bools, bad: Bools, reason: str, dropped: Counter[str]) -> Bools:
    """Drop the bad frames, unless that leaves too few: a poor walk is still scored."""
    if (usable & ~bad).sum() < min(8, usable.sum()):
        return usable
    dropped[reason] += int((usable & bad).sum())
    return usable & ~bad


def align(masks: Iterable[Image | None]) -> AlignedWalk:
    """Keep the walker's blobs, scale the body to 64 rows and centre its median column."""
    dropped: Counter[str] = Counter()
    encoded, facts = _encode(masks, dropped)
    counts = [len(frame) for frame in encoded]
    all_runs, starts = np.concatenate(encoded), np.cumsum([0, *counts])

    blob_of_run, blob_starts = runs.label(all_runs, starts)
    found = runs.measure(all_runs, blob_of_run, blob_starts[-1])
    body = blobs.gather(found, blob_starts, blobs.follow(found, blob_starts))
    kept = body[blob_of_run]
    frame_of_run = np.repeat(np.arange(len(counts)), counts)
    boxes = runs.measure(all_runs, np.where(kept, frame_of_run, -1), len(counts))
    columns = runs.columns(all_runs, starts, kept, boxes)

    image_heights, centres = facts[:, 1], columns[:, 0]
    heights = boxes[:, BOTTOM] - boxes[:, TOP]
    cropped = np.median(heights / image_heights) > 0.95 and (facts[:, 2] <= image_heights).all()
    usable = np.ones(len(boxes), bool)
    if cropped:
        top, heights = np.zeros(len(boxes)), image_heights.astype(float)
        middle = np.median(centres)
        if np.median(np.abs(centres - middle)) < 0.01 * heights[0]:
            # Centred already: a shift by whole pixels keeps the frames as they are.
            centres = np.full(len(boxes), np.floor(middle) + heights[0] / runs.SIZE / 2)
    else:
        cut = _cut_off(boxes, columns[:, 1:], facts[:, 1:])
        usable = _spare(usable, cut, "cut by the edge", dropped)
        top, bottom = boxes[:, TOP].copy(), boxes[:, BOTTOM].copy()
        usual_top, usual_bottom = running_median(top[usable]), running_median(bottom[usable])
        usual_height = np.maximum(usual_bottom - usual_top, 1)
        # A lost head or foot must not stretch the rest of the body.
        for edge, usual in ((top, usual_top), (bottom, usual_bottom)):
            jumped = np.abs(edge[usable] - usual) > 0.06 * usual_height
            edge[usable] = np.where(jumped, usual, edge[usable])
        heights = np.maximum(bottom - top, 1)
    bulk = boxes[:, AREA] / heights**2
    usable = _spare(usable, bulk < 0.4 * np.median(bulk[usable]), "a fragment", dropped)

    chosen = np.flatnonzero(usable)
    windows = np.column_stack([top, heights, centres, boxes[:, RIGHT] - boxes[:, LEFT]])[chosen]
    hashes = b"".join(hashlib.sha1(encoded[n].data).digest()[:8] for n in chosen)
    return AlignedWalk(
        frames=runs.draw(all_runs, starts, kept, chosen, windows),
        numbers=facts[chosen, 0],
        pieces=np.add.reduceat(body, blob_starts[:-1], dtype=np.int64)[chosen],
        boxes=windows,
        true_size=not cropped,
        fingerprints=np.frombuffer(hashes, np.int64),
        dropped=dict(+dropped),
    )
