"""Each frame's place in the whole stride, in any view.

The legs' spread repeats with every step, and hardly changes from the front. But the near foot is
lower in the picture than the far one, so a stride has two halves that can be told apart. A walk is
matched against the mean stride of simulated people, in each of their views.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gaitid.arrays import Floats

MEAN_STRIDES_FILE = Path(__file__).with_name("mean_strides.npy")  # `make model` writes it
_HARMONICS = np.array([1, 2])  # what repeats once a stride, and once a step
_TOP_ROW = 24  # from the hips down
_USUAL_CYCLE, _CYCLES = 25.0, (19, 47)  # frames. Cleanup resamples a walk that is slower still
_STARTS = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_DRIFTS = np.linspace(-1.2, 1.2, 25)  # radians by which a walk may stray from an even pace


def _turns(phase: Floats) -> np.ndarray:
    """A unit complex number for each (harmonic, phase)."""
    return np.exp(1j * _HARMONICS[:, None] * phase)


def _moving_legs(straight: Floats) -> Floats:
    """At half size and less their mean, as (frames, rows, columns)."""
    legs = straight[:, 1 + _TOP_ROW : -1, 1:-1]
    legs = legs[:, ::2] + legs[:, 1::2]
    legs = legs[..., ::2] + legs[..., 1::2]
    return legs - legs.mean(0)


def stride_harmonics(straight: Floats, phase: Floats) -> np.ndarray:
    """How the legs move in a walk of known phase: complex, as (harmonics, rows, columns)."""
    return np.tensordot(_turns(-phase), _moving_legs(straight), 1) / len(phase)


@cache
def _mean_strides() -> np.ndarray:
    """As (pixels, views * harmonics), each view of length one. Then their mirror images."""
    strides = np.load(MEAN_STRIDES_FILE)
    # In a mirror the other foot leads, which is half a stride later.
    strides = np.vstack([strides, strides[..., ::-1] * (-1.0) ** _HARMONICS[:, None, None]])
    strides /= np.linalg.norm(strides.reshape(len(strides), -1), axis=1)[:, None, None, None]
    return np.ascontiguousarray(strides.reshape(-1, strides[0, 0].size).T, np.complex64)


class _Fit(NamedTuple):
    """The mean stride that a walk is most like, at one even pace."""

    goodness: float
    cycle: float
    start: float  # the phase of the first frame
    likeness: np.ndarray  # (harmonics, frames), with that pace taken out


def even_phase(frames: int, cycle: float) -> Floats:
    return np.arange(frames) * 2 * np.pi / cycle


def _fit(likeness: np.ndarray, cycle: float) -> _Fit:
    """From each frame's complex likeness to each mean stride, as (views, harmonics, frames)."""
    likeness = likeness * _turns(even_phase(likeness.shape[2], cycle))
    fits = (likeness.sum(2) @ _turns(_STARTS)).real
    view, start = np.unravel_index(fits.argmax(), fits.shape)
    return _Fit(float(fits[view, start]), cycle, float(_STARTS[start]), likeness[view])


def _readings(cycle: float) -> list[float]:
    """Cleanup may take two strides for one, or a slow step for a stride."""
    return [cycle, *(one for one in (cycle / 2, 2 * cycle) if _CYCLES[0] < one < _CYCLES[1])]


def stride_phase(straight: Floats, cycle: float | None) -> Floats:
    """Radians for each straightened frame: 0 where the left thigh is furthest before the right.

    Left and right change places in a walk that cleanup has mirrored.
    """
    frames = len(straight)
    legs = _moving_legs(straight).reshape(frames, -1)
    likeness = (legs @ _mean_strides().view(np.float32)).view(np.complex64)
    likeness = likeness.T.reshape(-1, len(_HARMONICS), frames)
    fits = [_fit(likeness, reading) for reading in _readings(cycle or _USUAL_CYCLE)]
    best = max(fits, key=lambda fit: fit.goodness)
    # The same fit over two cycles about each frame follows a pace that drifts, and lost frames.
    reach = int(best.cycle)
    window = np.hanning(2 * reach + 1)
    local = np.array([np.convolve(one, window)[reach : reach + frames] for one in best.likeness])
    starts = best.start + _DRIFTS
    return even_phase(frames, best.cycle) + starts[(local.T @ _turns(starts)).real.argmax(1)]
