"""The gait cycle: two steps, which a silhouette cannot tell apart."""

import numpy as np

from gaitid.arrays import Floats, Image

_SHORTEST_STEP, _LONGEST_CYCLE = 5, 60  # frames
# From the side the legs repeat every step, from elsewhere only every cycle. At 25 or 30 frames
# a second, steps are shorter than this and cycles longer.
_SHORTEST_CYCLE = 19
_MAX_FRAMES = 400  # enough to find the cycle in
_KNEE = 46  # row
_LEG_ROWS, _LEG_COLUMNS = slice(41, None, 2), slice(8, 56)
_MIN_RISE = 0.08  # of the legs' variance: a peak that rises less above its trough is noise
_STRONG_RISE = 0.6  # of the highest rise
_ALIKE_STEPS = 0.35  # of the variance: steps that agree this well tell the cycle before it repeats


def leg_spread(frames: Image) -> Floats:
    """The root mean square distance of the lower legs from their middle, in pixels."""
    columns = frames[:, _KNEE:].sum(1, dtype=np.uint16).astype(np.float32)
    x = np.arange(frames.shape[2], dtype=np.float32)
    mass = np.maximum(columns.sum(1), 1)
    return np.sqrt(np.maximum(columns @ x**2 / mass - (columns @ x / mass) ** 2, 0))


def _leg_autocorrelation(frames: Image) -> Floats:
    """The mean product of two frames' legs, about the mean frame, for each lag between them."""
    legs = frames[:_MAX_FRAMES, _LEG_ROWS, _LEG_COLUMNS].astype(np.float32)
    signal = (legs - legs.mean(0)).reshape(len(legs), -1)
    times = np.arange(len(signal))
    lags = np.abs(times[:, None] - times).ravel()
    return np.bincount(lags, (signal @ signal.T).ravel()) / np.bincount(lags)


def cycle_length(frames: Image) -> float | None:
    """Frames per cycle, from the autocorrelation of the legs. None if the walk is too short."""
    longest = min(_LONGEST_CYCLE, len(frames) - 4)
    if longest <= _SHORTEST_STEP:
        return None
    curve = _leg_autocorrelation(frames)[: longest + 2]
    rise = curve - np.minimum.accumulate(curve)
    peaks = 1 + np.flatnonzero((curve[1:-1] > curve[:-2]) & (curve[1:-1] >= curve[2:]))
    peaks = peaks[(peaks >= _SHORTEST_STEP) & (rise[peaks] > _MIN_RISE * curve[0])]
    if not len(peaks):
        return None
    lag = peaks[rise[peaks] > _STRONG_RISE * rise[peaks].max()][0]
    # The top of a parabola through three lags gives a fraction of a frame.
    before, at, after = curve[lag - 1 : lag + 2]
    period = float(lag + (before - after) / (2 * (before - 2 * at + after)))
    if period >= _SHORTEST_CYCLE:
        return period
    # Seen at a slant, the two steps seem of unequal length, so one is not half of the cycle.
    too_short = 2 * period > longest and at < _ALIKE_STEPS * curve[0]
    return None if too_short else 2 * period


def step_phase(frames: Image, cycle: float | None) -> Floats:
    """Each frame's place in its step, in radians, with 0 where the legs are widest apart."""
    if cycle is None:
        return np.zeros(len(frames))
    spread = leg_spread(frames)
    steady = np.arange(len(frames)) * 4 * np.pi / cycle
    # Demodulation over about two steps follows a pace that drifts, and bridges lost frames.
    window = np.hanning(2 * round(0.75 * cycle) + 1)
    turned = (spread - spread.mean()) * np.exp(-1j * steady)
    local = np.convolve(turned, window)[len(window) // 2 :][: len(frames)]
    return (steady + np.angle(local)) % (2 * np.pi)


def whole_cycles(count: int, cycle: float | None) -> slice:
    """The middle frames that make up whole cycles, or all frames if there is less than one."""
    length = round(count // cycle * cycle) if cycle and count >= cycle else count
    return slice((count - length) // 2, (count - length) // 2 + length)
