"""The cleanup stage, from a walk's masks to a `CleanWalk`."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from gaitid.arrays import Bools, Floats, Image, Ints
from gaitid.choices import DEFAULT_EROSION
from gaitid.datasets.reading import stack_masks
from gaitid.datasets.stacks import as_stack
from gaitid.preprocessing import energy
from gaitid.preprocessing.alignment import align, running_median
from gaitid.preprocessing.cycle import cycle_length, step_phase
from gaitid.preprocessing.direction import mirror, walking_direction


@dataclass
class CleanWalk:
    """A walk at 64x64, repaired, and turned so that the person faces left."""

    frames: Image  # (frames, 64, 64)
    numbers: Ints  # each frame's place in the input
    broken: Bools  # frames that needed repair
    clusters: Ints  # each frame's group, by height and width
    fingerprints: Ints  # a hash of each input frame, to find duplicate walks
    direction: int  # before turning: -1 left, 1 right, 0 toward or away from the camera
    cycle: float | None  # frames per two steps; None if the walk is too short to tell
    damage: float  # the share of the body that repair had to add
    boxes: Floats | None = None  # top, height, centre x, width in pixels; None for aligned input
    dropped: dict[str, int] = field(default_factory=dict)  # frames left out, by reason
    clip: dict[str, Any] = field(default_factory=dict)  # where in a video the walk is

    @property
    def frequency(self) -> float:
        """Cycles per frame; 0 where no cycle was seen."""
        return 1 / self.cycle if self.cycle else 0.0

    @cached_property
    def phase(self) -> Floats:
        return step_phase(self.frames, self.cycle)

    @cached_property
    def deis(self) -> Image:
        return energy.dominant_energy_images(self.frames, self.clusters, self.broken)


def clean_masks(
    masks: Iterable[Image | None], repair: bool = True, erosion: float = DEFAULT_EROSION
) -> CleanWalk:
    """Clean masks that come from the reading layer, one at a time."""
    walk = align(masks)
    boxes = walk.boxes if walk.true_size else None
    direction = walking_direction(walk.frames, boxes)
    frames = mirror(walk.frames) if direction > 0 else walk.frames

    # Sizes are relative, so that walking toward the camera does not sort frames by distance.
    heights, widths = walk.boxes[:, 1], walk.boxes[:, 3]
    clusters = energy.cluster_frames(heights / running_median(heights).clip(1), widths / heights)
    broken = walk.pieces > 1
    deis = energy.dominant_energy_images(frames, clusters, broken)
    broken |= energy.find_holes(frames, deis, clusters)
    damage = 0.0
    if repair and broken.any():
        deis = energy.dominant_energy_images(frames, clusters, broken)
        before = cv2.sumElems(frames.reshape(-1, 64))[0]
        frames = energy.repair(frames, deis, clusters, broken)
        damage = 1 - before / max(cv2.sumElems(frames.reshape(-1, 64))[0], 1)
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


def clean_walk(frames: Any, repair: bool = True, erosion: float = DEFAULT_EROSION) -> CleanWalk:
    """Clean one walk, given as an array of shape (frames, height, width) in any mask format."""
    return clean_masks(stack_masks(as_stack(np.asarray(frames))), repair, erosion)
