"""Time as the legs tell it: how many frames a step takes, and frames in between the filmed ones.

Both work on aligned silhouettes, from video or from anywhere else.
"""

from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from gaitid.arrays import Floats, Image

USUAL_RATE = 25.0  # frames a second, assumed where there are no times that can be believed
USUAL_STEP = 13.0  # frames, at that rate
_LEGS = np.s_[:, 36:, 8:56]
_LONGEST_LAG = 160  # frames; a step in slow motion at 240 a second takes about 130
_FAINT_DIP, _SHALLOW_DIP = 0.05, 0.28
_STRIDE_FROM_THE_FRONT, _STRIDE_FROM_THE_SIDE = 22, 31  # pixels, up to 36 and from 72 degrees
_FLOW_SIZE, _GAIN = 64, 1.5


class Rhythm(NamedTuple):
    """How the legs repeat."""

    step: float  # frames from one footfall to the next
    depth: float  # 1 where the legs come back to just the same shape, 0 where nothing repeats


def leg_differences(frames: Image) -> Floats:
    """How unlike the legs are in each pair of (frames, 64, 64): 0 the same, 1 no overlap."""
    legs = frames[_LEGS].astype(np.float32)
    legs = (legs[:, ::2] + legs[:, 1::2]).reshape(len(legs), -1)
    energy = np.einsum("tp,tp->t", legs, legs)
    return 1 - (2 * (legs @ legs.T) + 1) / (energy[:, None] + energy + 1)


def _dips(curve: Floats) -> list[Rhythm]:
    """The lags at which the difference falls back, and by what share of its height so far."""
    depths = 1 - curve / np.maximum.accumulate(curve).clip(1e-6)
    dips = []
    for lag in 2 + np.flatnonzero((curve[2:-1] < curve[1:-2]) & (curve[2:-1] <= curve[3:])):
        reach = max(int(lag) // 4, 1)
        if depths[lag] > _FAINT_DIP and curve[lag] == curve[lag - reach : lag + reach + 1].min():
            before, at, after = curve[lag - 1 : lag + 2]
            lowest = lag + (before - after) / (2 * (before - 2 * at + after))  # of the parabola
            dips.append(Rhythm(float(lowest), float(depths[lag])))
    return dips


def _stride(frames: Image) -> float:
    """Pixels that the shins and feet span when they are far apart."""
    legs = frames[:, 46:].max(1) > 127
    spans = legs.shape[1] - legs[:, ::-1].argmax(1) - legs.argmax(1)
    return float(np.sort(spans * legs.any(1))[len(spans) * 9 // 10])


def find_rhythm(frames: Image, expected_step: float = USUAL_STEP) -> Rhythm | None:
    """Measure the step from the lag at which the legs look the same again.

    From the side that lag is one step, and from the front two. Where the silhouettes do not show
    which it is, the reading nearer to `expected_step` is taken.

    Parameters
    ----------
    frames
        Aligned silhouettes, (frames, 64, 64).
    expected_step
        Frames that a step should take at the stated rate.

    Returns
    -------
    None if nothing repeats.
    """
    order = np.arange(len(frames))
    lags = np.abs(order[:, None] - order).ravel()
    curve = np.bincount(lags, leg_differences(frames).ravel()) / np.bincount(lags)
    curve = curve[:-2][:_LONGEST_LAG]  # the last lags have too few pairs
    dips = _dips(curve) if len(curve) > 3 else []
    if not dips:
        return None
    (lag, depth), *later = dips
    if (
        later
        and abs(later[0].step / lag - 2) < 0.6
        and depth < min(0.6 * later[0].depth, _SHALLOW_DIP)
    ):
        return Rhythm(later[0].step / 2, later[0].depth)  # the two steps differ, seen at a slant
    stride = _stride(frames)
    if stride >= _STRIDE_FROM_THE_SIDE:
        readings = [lag]
    elif stride <= _STRIDE_FROM_THE_FRONT and depth > _SHALLOW_DIP and len(frames) > 2.5 * lag:
        readings = [lag / 2]
    else:
        readings = [lag, lag / 2]
    return Rhythm(min(readings, key=lambda step: abs(np.log(step / expected_step))), depth)


def _shaded(mask: Image) -> Image:
    """Brightness by distance from the outline, which gives optical flow something to hold."""
    small = cv2.resize(mask, (_FLOW_SIZE, _FLOW_SIZE), interpolation=cv2.INTER_AREA)
    body = (small > 127).view(np.uint8)
    depth = cv2.distanceTransform(body, cv2.DIST_L2, 3) - cv2.distanceTransform(
        1 - body, cv2.DIST_L2, 3
    )
    return (128 + 14 * depth.clip(-_FLOW_SIZE, _FLOW_SIZE)).clip(0, 255).astype(np.uint8)


@cache
def _places(size: int) -> Floats:
    """Each pixel's x and y."""
    return np.dstack(np.meshgrid(*[np.arange(size, dtype=np.float32)] * 2))


def _flow_at(share: float, first: Image, second: Image) -> Floats:
    """The whole move from `first` to `second` of what passes each pixel at `share` of the way."""
    matcher: Any = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    matcher.setFinestScale(0)
    matcher.setGradientDescentIterations(6)
    matcher.setVariationalRefinementIterations(0)
    flow = passing = matcher.calc(_shaded(first), _shaded(second), None)
    for _ in range(2):  # the flow is known where a pixel starts, not where it passes
        start = _places(_FLOW_SIZE) - share * passing
        passing = cv2.remap(flow, start, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    return cv2.resize(passing * (len(first) / _FLOW_SIZE), first.shape)


def in_between(first: Image, second: Image, share: float) -> Image:
    """The silhouette `share` (0 to 1) of the way between two aligned ones, of 64 rows or more.

    Each is moved along the optical flow toward the other (Kroeger et al., 2016). A plain blend
    would show four legs.
    """
    share = float(share)
    flow, places = _flow_at(share, first, second), _places(len(first))
    forward = cv2.remap(first, places - share * flow, None, cv2.INTER_LINEAR)
    backward = cv2.remap(second, places + (1 - share) * flow, None, cv2.INTER_LINEAR)
    # The blend's contrast is raised about mid-grey, which keeps the outline sharp.
    return cv2.addWeighted(forward, _GAIN * (1 - share), backward, _GAIN * share, 127 * (1 - _GAIN))
