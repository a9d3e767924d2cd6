"""Choose how a clip's people are cut out, and run that."""

import math
import os
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from gaitid.arrays import Image
from gaitid.errors import GaitError, UnusableWalk, notices
from gaitid.video.background import estimate_background
from gaitid.video.decoding import Clip
from gaitid.video.figures import Figure
from gaitid.video.following import follow
from gaitid.video.networks import PoseNetwork
from gaitid.video.preview import Preview, preview, upright
from gaitid.video.subtraction import SAMPLE_EVERY, mask_figures, subtract
from gaitid.video.weights import load_weights, needs_fetching

_NETWORK_SIDE = 720  # pixels at which clips are analysed, at most
_SUBTRACTION_SIDE = 360  # subtraction works on every pixel, so more would only cost time
_MAX_RATE = 32  # frames a second; 50 is thinned to 25, and 60 to 30
# The network sets the pace. It sees every frame up to the first rate, and beyond that only
# the second rate's worth. Masks for the others are made in between.
_FULL_NETWORK_RATE, _THINNED_NETWORK_RATE = 26, 15
_MAX_THREADS = 2


class Segmented(NamedTuple):
    """Figures, and how the pictures that they were found in differ from the clip."""

    figures: Iterator[dict[int, Figure]]  # for each frame, by a number that stays with the person
    segmenter: str  # network or background; masks or drawn where the setting plays no part
    scale: float
    quarter_turns: int  # counter-clockwise


def _weights() -> dict[str, bytes]:
    if find_spec("ai_edge_litert") is None:
        raise GaitError("the person segmenter needs ai-edge-litert, which this system lacks")
    return load_weights()


@cache
def resolve(segmenter: str) -> str:
    """What a `--segmenter` setting comes to on this machine: `network` or `background`."""
    if segmenter == "background":
        return segmenter
    try:
        _weights()
    except GaitError as error:
        if segmenter == "network":
            raise
        notices.warning(f"Using background subtraction, since {error}")
        return "background"
    return "network"


def _preview(clip: Clip) -> Preview:
    rate = _FULL_NETWORK_RATE if clip.rate <= _FULL_NETWORK_RATE else _THINNED_NETWORK_RATE
    return preview(clip.frames(_NETWORK_SIDE, rate))


def segmenter_for(path: Path, segmenter: str) -> str:
    """As `resolve`, but nothing is fetched for a damaged clip, or one of masks or drawings."""
    if segmenter != "background" and needs_fetching():
        kind = _preview(Clip(path)).kind
        if kind != "filmed":
            return kind
    return resolve(segmenter)


def _network() -> PoseNetwork:
    # Workers are started with OMP_NUM_THREADS at their share of the cores.
    share = os.environ.get("OMP_NUM_THREADS", "")
    cores = int(share) if share.isdecimal() else os.cpu_count() or 1
    return PoseNetwork(_weights(), max(min(cores, _MAX_THREADS), 1))


def _empty_scene(path: Path, clip: Clip, quarter_turns: int) -> Image:
    empty = Clip(path)
    if (empty.width, empty.height) != (clip.width, clip.height):
        raise UnusableWalk(
            f"the background clip is not {clip.width}x{clip.height}; film it with the same camera"
        )
    frames = islice(empty.frames(_SUBTRACTION_SIDE, _MAX_RATE), 0, 25 * SAMPLE_EVERY, SAMPLE_EVERY)
    return estimate_background([frame.turned(quarter_turns).image for frame in frames])


def segment(clip: Clip, segmenter: str, background: Path | None) -> Iterator[Segmented]:
    """Cut the people out of a clip.

    A video of masks is read as masks, and figures drawn in one flat colour are subtracted, which
    is exact for them. So is any clip whose `background`, a clip of the empty scene, is given.

    Returns
    -------
    One part, or two if it becomes clear only late that the clip lies on its side.
    """
    kind, turns, frames = _preview(clip)
    if kind == "filmed" and not background and resolve(segmenter) == "network":
        network, scale = _network(), clip.scale_for(_NETWORK_SIDE)
        for turns, part in groupby(upright(frames, network), lambda frame: frame.quarter_turns):
            yield Segmented(follow(part, network), "network", scale, turns)
        return
    from gaitid.video.linking import link  # SciPy's optimisers are slow to import

    side = _NETWORK_SIDE if kind == "masks" else _SUBTRACTION_SIDE
    rate = _MAX_RATE if clip.rate <= _MAX_RATE else clip.rate / math.ceil(clip.rate / _MAX_RATE)
    frames = (frame.turned(turns) for frame in clip.frames(side, rate))
    if kind == "masks":
        yield Segmented(link(map(mask_figures, frames)), "masks", clip.scale_for(side), turns)
    else:
        empty_scene = _empty_scene(background, clip, turns) if background else None
        name = "drawn" if kind == "drawn" else "background"
        yield Segmented(link(subtract(frames, empty_scene)), name, clip.scale_for(side), turns)
