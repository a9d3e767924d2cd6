"""Learned features: what a trained network makes of each band of the body."""

import hashlib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

import cv2
import numpy as np

from gaitid.arrays import Floats, Image, Ints
from gaitid.errors import GaitError
from gaitid.features.edges import BANDS
from gaitid.features.straightening import frame_weights, straighten

if TYPE_CHECKING:
    from gaitid.features.layers import Layers

DIMENSIONS = 128
_MOMENTS_AT_ONCE = 32
_SOFTEN = np.array([0.12, 0.76, 0.12])  # training clips are resampled, which blurs them this much


@dataclass(eq=False)
class Network:
    """A trained `Layers` as plain arrays, which can be stored and opened without torch."""

    widths: list[int]
    weights: dict[str, Floats]

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(b"".join(w.tobytes() for w in self.weights.values())).hexdigest()

    # Workers get a new copy with every few walks, and must know it for the same network.
    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Network) and self.digest == other.digest


def require_torch() -> None:
    if not find_spec("torch"):
        raise GaitError('the method net needs torch; in the clone, run: pip install ".[torch]"')


def require_network(network: Network | None) -> Network:
    require_torch()
    if network is None:
        raise GaitError(
            "the method net needs a trained network; make one with gaitid train --method net, "
            "and give it with --model"
        )
    return network


def _as_image(straight: Floats) -> Image:
    return (straight[:, 1:-1, 1:-1] * 255 + 0.5).astype(np.uint8)


def network_input(frames: Image) -> Image:
    """Cleaned frames as the network sees them: straightened, and (frames, 64, 48)."""
    return _as_image(straighten(frames))


def with_neighbours(numbers: Ints, length: int) -> Ints:
    """A moment is a frame with those on either side, which show what moves."""
    return (numbers[:, None] + [-1, 0, 1]).clip(0, length - 1)


@lru_cache(1)
def _layers(network: Network) -> Layers:
    import torch

    from gaitid.features.layers import Layers

    with torch.random.fork_rng(devices=[]):  # the caller's own random numbers go on undisturbed
        views, experts = network.weights["mixes"].shape
        layers = Layers(network.widths, views, experts, DIMENSIONS)
    layers.load_state_dict({name: torch.tensor(array) for name, array in network.weights.items()})
    return layers.eval().requires_grad_(False)


def learned_features(frames: Image, network: Network) -> Floats:
    """The walk band after band, then its mirror image. In float32, so that all CPUs agree."""
    import torch

    layers, numbers = _layers(network), np.arange(0, len(frames), 2)
    straight = straighten(frames)
    weights = frame_weights(straight)[numbers]
    shares = torch.from_numpy(weights / weights.sum()).float().split(_MOMENTS_AT_ONCE)
    soft = np.array([cv2.sepFilter2D(f, -1, _SOFTEN, _SOFTEN) for f in _as_image(straight)])
    moments = torch.from_numpy(soft[with_neighbours(numbers, len(frames))])
    means = torch.zeros(2, *layers.heads.shape[:2])
    for share, some in zip(shares, moments.split(_MOMENTS_AT_ONCE), strict=True):
        for side, seen in enumerate((some, some.flip(3))):
            maps = layers.maps(seen.permute(0, 2, 3, 1).contiguous() / 255)
            means[side] += torch.tensordot(share, maps, 1)
    return layers.embed(means, layers.view_scores(means).softmax(1)).numpy().ravel()


def learned_names() -> list[str]:
    return [
        f"{side}band{band:02d}.{n:03d}"
        for side in ("", "mirrored.")
        for band in range(BANDS)
        for n in range(DIMENSIONS)
    ]


def learned_mirror() -> Ints:
    """The order of columns that turns a walk's features into those of its mirror image."""
    return np.roll(np.arange(2 * BANDS * DIMENSIONS), BANDS * DIMENSIONS)
