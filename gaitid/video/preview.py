"""A look at the first seconds in which something moves: what kind of footage, and which way up."""

from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain
from typing import Literal, NamedTuple

import cv2
import numpy as np

from gaitid.arrays import Image
from gaitid.video.background import camera_moves, estimate_background, foreground, thumbnail
from gaitid.video.decoding import Frame
from gaitid.video.figures import above
from gaitid.video.following import SEARCH_SECONDS, people_in, settle
from gaitid.video.motion import Motion
from gaitid.video.networks import Outlining, PoseNetwork, Square
from gaitid.video.subtraction import is_mask, mask_levels

Kind = Literal["masks", "drawn", "filmed"]
_LEAD_SECONDS, _SURVEY_SECONDS = 1.5, 2.0  # kept from before the first motion, and after it
_SAMPLES, _SAMPLE_SIDE = 10, 240
_FLAT_LEVELS, _FLAT_SHARE = 2.5, 0.8
_CLEAR_OUTLINE = 0.7  # crispness
_VOTES_TO_KEEP, _VOTES_TO_TURN = 2, 3


class Preview(NamedTuple):
    """`drawn` figures are of one flat colour, as renderers make them, before a fixed camera."""

    kind: Kind
    quarter_turns: int  # that stand the moving blobs upright; a guess without the network
    frames: Iterator[Frame]  # the clip, from just before the first motion


def _first_motion(frames: Iterator[Frame]) -> deque[Frame]:
    held: deque[Frame] = deque()
    searched = None
    for frame in frames:
        held.append(frame)
        while held[0].time < frame.time - _LEAD_SECONDS:
            held.popleft()
        if searched is None or frame.time >= searched.time + SEARCH_SECONDS:
            if searched and Motion(searched, frame).boxes:
                break
            searched = frame
    end = held[-1].time + _SURVEY_SECONDS
    for frame in frames:
        held.append(frame)
        if frame.time > end:
            break
    return held


def _largest_blob(mask: Image) -> Image | None:
    """The largest blob, if it may be a whole person."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
    if len(stats) < 2:
        return None
    largest = 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
    if stats[largest, 2:4].max() < 0.2 * min(mask.shape):
        return None
    return np.asarray(labels == largest).view(np.uint8)


def _is_flat(image: Image, blob: Image) -> bool:
    grey = cv2.blur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (3, 3))
    pixels = grey[cv2.erode(blob, np.ones((5, 5), np.uint8)) > 0]
    if len(pixels) < 0.25 * blob.sum():
        return False  # too thin to tell
    near = np.abs(pixels - np.median(pixels)) < _FLAT_LEVELS
    return bool(near.mean() > _FLAT_SHARE)


def _turns_of_blobs(blobs: list[Image]) -> int:
    """Blobs that lie flat are stood on the end whose width varies, as legs open and close."""
    boxes = np.array([cv2.boundingRect(blob) for blob in blobs]).reshape(-1, 4)
    lying = boxes[:, 2] > 1.2 * boxes[:, 3]
    if not len(blobs) or lying.mean() < 0.7:
        return 0
    ends = [
        [
            cv2.boundingRect(blob[:, at : at + width // 6])[3] / width
            for at in (x, x + 5 * width // 6)
        ]
        for blob, (x, _, width, _) in zip(blobs, boxes, strict=True)
    ]
    left, right = np.std(ends, axis=0)
    return 1 if left > right else 3


def preview(frames: Iterator[Frame]) -> Preview:
    """Skip to the first motion, and tell masks and drawings from film."""
    held = _first_motion(frames)
    chosen = np.unique(np.linspace(0, len(held) - 1, _SAMPLES).astype(int))
    samples = [held[n].image for n in chosen]
    if (scale := _SAMPLE_SIDE / min(samples[0].shape[:2])) < 1:
        samples = [
            cv2.resize(one, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)
            for one in samples
        ]
    kind: Kind = "filmed"
    if set(map(is_mask, samples)) - {None} == {True}:
        kind, masks = "masks", [above(mask_levels(one), 64) for one in samples]
    elif camera_moves(list(map(thumbnail, samples))):
        masks = []
    else:
        background = estimate_background(samples)
        masks = [foreground(one, background)[0] for one in samples]
    blobs = {n: blob for n, mask in enumerate(masks) if (blob := _largest_blob(mask)) is not None}
    flat = [_is_flat(samples[n], blob) for n, blob in blobs.items()]
    if kind == "filmed" and sum(flat) >= max(3, 0.6 * len(flat)):
        kind = "drawn"
    turns = _turns_of_blobs(list(blobs.values()))
    return Preview(kind, turns, chain(_draining(held), frames))


def _draining(frames: deque[Frame]) -> Iterator[Frame]:
    while frames:
        yield frames.popleft()


def _score(pose: Outlining | None) -> float:
    """How much a pose looks like someone standing upright. 0 for not at all."""
    if pose is None or pose.figure.height < 1.4 * pose.figure.width:
        return 0.0
    return pose.crispness if pose.crispness > _CLEAR_OUTLINE else 0.0


def _vote(earlier: Frame, later: Frame, network: PoseNetwork) -> int | None:
    """The quarter turns at which the network sees a person best. It half sees one at any."""
    for turns in (0, 1, 3, 2):
        now = later.turned(turns)
        best = max(people_in(earlier.turned(turns), now, network), key=_score, default=None)
        if best and _score(best):
            rows, columns = now.image.shape[:2]
            x, y, side = best.square
            inverted = settle(network, now.turned(2), Square(columns - x, rows - y, side))
            return (turns + 2) % 4 if _score(inverted) > _score(best) else turns
    return None


def upright(frames: Iterator[Frame], network: PoseNetwork) -> Iterator[Frame]:
    """Turn the frames of a clip that lies on its side, or on its head, with no flag to say so."""
    held: deque[Frame] = deque()
    votes: Counter[int] = Counter()
    searched, turns = None, 0
    for frame in frames:
        held.append(frame)
        if held[0].time < frame.time - _LEAD_SECONDS - _SURVEY_SECONDS:
            yield held.popleft()
        if searched is None or frame.time >= searched.time + SEARCH_SECONDS:
            vote = searched and _vote(searched, frame, network)
            searched = frame
            if vote is not None:
                votes[vote] += 1
                lead = 2 * votes[vote] - votes.total()
                if lead >= (_VOTES_TO_TURN if vote else _VOTES_TO_KEEP):
                    break
    if votes and max(votes.values()) >= _VOTES_TO_KEEP:
        turns = max(range(4), key=lambda n: votes[n])
    yield from (frame.turned(turns) for frame in chain(_draining(held), frames))
