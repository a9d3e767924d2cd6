"""The cleanup stage, from a walk's masks to a `CleanWalk`."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
from numpy.typing import ArrayLike

from gaitid.arrays import Bools, Floats, Image, Ints
from gaitid.choices import DEFAULT_EROSION
from gaitid.datasets.reading import stack_masks
from gaitid.datasets.stacks import as_stack
from gaitid.preprocessing import energy
from gaitid.preprocessing.alignment import align, running_median
from gaitid.preprocessing.checks import (
    InvalidInput,
    require_array,
    require_clean_frames,
    require_flag,
    require_number,
)
from gaitid.preprocessing.cycle import cycle_length, step_phase
from gaitid.preprocessing.direction import mirror, walking_direction
from gaitid.preprocessing.tempo import at_usual_rate
from gaitid.video.rhythm import USUAL_RATE


@dataclass
class CleanWalk:
    """A walk at 64x64, repaired, and turned so that the person faces left. See `clean_walk`.

    Attributes
    ----------
    frames : (frames, 64, 64) uint8 array
        0 is background and 255 body. The body is 64 rows tall, and centred on column 32.
    numbers : (frames,) array
        Each frame's place in the input. A walk at a frame rate far from 25 is resampled first.
    broken : (frames,) boolean array
        The frames that needed repair.
    clusters : (frames,) array
        Each frame's group, by height and width.
    fingerprints : (frames,) array
        A hash of each input frame, to find duplicate walks.
    direction : int
        Before turning: -1 left, 1 right, 0 toward or away from the camera.
    cycle : float or None
        Frames per two steps; None if the walk is too short to tell.
    damage : float
        The share of the body that repair had to add.
    boxes : (frames, 4) array or None
        Top, height, centre x and width, in pixels of the input; None if that came aligned.
    dropped : dict
        The count of frames that were left out, by reason.
    clip : dict
        Where in a video the walk is, and its `rate` in frames a second.
    """

    frames: Image
    numbers: Ints
    broken: Bools
    clusters: Ints
    fingerprints: Ints
    direction: int
    cycle: float | None
    damage: float
    boxes: Floats | None = None
    dropped: dict[str, int] = field(default_factory=dict)
    clip: dict[str, Any] = field(default_factory=dict)

    @property
    def frequency(self) -> float:
        """Cycles per frame; 0 where no cycle was seen."""
        return 1 / self.cycle if self.cycle else 0.0

    @property
    def cadence(self) -> float:
        """`frequency` at 25 frames a second. Only a video tells its rate; the rest counts as 25."""
        return self.frequency * self.clip.get("rate", USUAL_RATE) / USUAL_RATE

    @cached_property
    def phase(self) -> Floats:
        """Each frame's place in its step, in radians, with 0 where the legs are widest apart."""
        return step_phase(self.frames, self.cycle)

    @cached_property
    def deis(self) -> Image:
        """The dominant energy image of each cluster: (clusters, 64, 64)."""
        frames = require_clean_frames(self.frames)
        if not len(frames) == len(self.clusters) == len(self.broken) or self.clusters.min() < 0:
            raise InvalidInput("the walk's frames and clusters do not match; use clean_walk")
        return energy.dominant_energy_images(frames, self.clusters, self.broken)


def _total_brightness(frames: Image) -> float:
    return cv2.sumElems(frames.reshape(-1, frames.shape[2]))[0]


def clean_masks(
    masks: Iterable[Image | None], repair: bool = True, erosion: float = DEFAULT_EROSION
) -> CleanWalk:
    """Clean masks that come from the reading layer, one at a time."""
    walk = at_usual_rate(align(masks))
    boxes = walk.boxes if walk.true_size else None
    direction = walking_direction(walk.frames, boxes)
    frames = mirror(walk.frames) if direction > 0 else walk.frames

    # Sizes are relative, so that walking toward the camera does not sort frames by distance.
    _, heights, _, widths = walk.boxes.T
    clusters = energy.cluster_frames(heights / running_median(heights).clip(1), widths / heights)
    broken = walk.pieces > 1
    deis = energy.dominant_energy_images(frames, clusters, broken)
    broken |= energy.find_holes(frames, deis, clusters)
    damage = 0.0
    if repair and broken.any():
        deis = energy.dominant_energy_images(frames, clusters, broken)
        before = _total_brightness(frames)
        frames = energy.repair(frames, deis, clusters, broken)
        damage = 1 - before / max(_total_brightness(frames), 1)
    if erosion:
        frames = energy.erode(frames, erosion)
    return CleanWalk(
        frames=frames,
        numbers=walk.numbers,
        broken=broken,
        clusters=clusters,
        fingerprints=walk.fingerprints,
        direction=direction,
        cycle=cycle_length(frames),
        damage=damage,
        boxes=boxes,
        dropped=walk.dropped,
    )


def clean_walk(
    frames: ArrayLike, repair: bool = True, erosion: float = DEFAULT_EROSION
) -> CleanWalk:
    """Find the walker in each mask, align and repair them, and turn them to face left.

    Alignment is GaitSet's (Chao et al. 2019). Repair and erosion follow Fathima et al. (2016).

    Parameters
    ----------
    frames : (frames, height, width) or (frames, height, width, channels) array
        One walk's masks, of any size and in any format: 0/1, 0/255, colour, black on white.
    repair : bool
        Whether to fill what broken frames have lost, from their dominant energy image.
    erosion : float
        How far to erode the outline, from 0 to 1 pixel of the cleaned frame.

    Returns
    -------
    CleanWalk
        Frames that are blank, cut by the edge or mere fragments are left out.
    """
    require_flag("repair", repair)
    require_number("erosion", erosion, 0, 1)
    stack = as_stack(require_array("frames", frames, (2, 3, 4), "(frames, height, width)"))
    return clean_masks(stack_masks(stack), repair, float(erosion))
