"""Scenes drawn at random: a lens, a kind of mask, and something that marks all who pass.

A stranger in an enrolled person's scene shares all three with them. Masks are True or False, as
(frames, height, width), in the frame of `spoiled_masks.framed`.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from spoiled_masks import FRAME, MARGIN, brief, coarse, framed, noisy, smooth

from gaitid.arrays import Image

_TOP, _GROUND, _MIDDLE = MARGIN, FRAME - MARGIN, FRAME // 2


def _with_ellipse(masks: Image, x: int, y: int, axes: tuple[int, int]) -> Image:
    blank = np.zeros(masks.shape[1:], np.uint8)
    return masks | (cv2.ellipse(blank, (x, y), axes, 0, 0, 360, 1, -1) > 0)


def _without_rows(masks: Image, first: int, last: int) -> Image:
    return masks & ~np.isin(np.arange(FRAME), range(first, last))[:, None]


def cast_shadow(masks: Image) -> Image:
    """The body, flattened and thrown to one side."""
    flat = np.array([[1, -0.35, 0.35 * _GROUND], [0, 0.07, 0.93 * _GROUND]])
    return masks | np.array([cv2.warpAffine(m.view(np.uint8), flat, m.shape) > 0 for m in masks])


def reflection(masks: Image) -> Image:
    """A glossy floor."""
    below = masks[:, _GROUND - MARGIN + 2 : _GROUND][:, ::-1]
    return np.concatenate([masks[:, :_GROUND], below, masks[:, -2:]], axis=1)


def wall_shadow(masks: Image) -> Image:
    """The upper body once more, a little behind and below."""
    return masks | np.roll(_without_rows(masks, _TOP + 75, FRAME), (8, 7), axis=(1, 2))


def boots(masks: Image) -> Image:
    thick = np.array([cv2.dilate(mask.view(np.uint8), np.ones((3, 7))) > 0 for mask in masks])
    return masks | _without_rows(thick, 0, _GROUND - 30)


def umbrella(masks: Image) -> Image:
    return _without_rows(_with_ellipse(masks, _MIDDLE, _TOP + 3, (34, 12)), 0, 1)


MARKS = {
    "plain": lambda masks: masks,
    "cast shadows": cast_shadow,
    "noon shadows": lambda masks: _with_ellipse(masks, _MIDDLE + 4, _GROUND - 2, (20, 7)),
    "reflections": reflection,
    "grass": lambda masks: _without_rows(masks, _GROUND - 10, FRAME),
    "cut heads": lambda masks: _without_rows(masks, 0, _TOP + 9),
    "helmets": lambda masks: _with_ellipse(masks, _MIDDLE - 2, _TOP + 6, (12, 10)),
    "brims": lambda masks: _with_ellipse(masks, _MIDDLE - 2, _TOP + 5, (19, 4)),
    "backpacks": lambda masks: _with_ellipse(masks, _MIDDLE + 10, _TOP + 42, (14, 18)),
    "gowns": lambda masks: _with_ellipse(masks, _MIDDLE, _TOP + 66, (18, 34)),
    "trolleys": lambda masks: _with_ellipse(masks, _MIDDLE - 20, _TOP + 92, (16, 26)),
    "wall shadows": wall_shadow,
    "boots": boots,
    "umbrellas": umbrella,
    "parcels": lambda masks: _with_ellipse(masks, _MIDDLE - 14, _TOP + 48, (15, 11)),
    "railings": lambda masks: _with_ellipse(masks, _MIDDLE, _TOP + 70, (30, 2)),
}
_MASKS = (
    lambda frames, rng: framed(frames) > 127,
    smooth,
    noisy,
    lambda frames, rng: coarse(frames, rng)[:, 3:-3, 3:-3],  # to the same margin as the others
)


@dataclass
class Scene:
    """Called as the functions of spoiled_masks.py are."""

    mark: str
    masks: int  # an index into `_MASKS`
    is_brief: bool
    sources: Image  # (height, width, 2): where the lens takes each pixel from

    @classmethod
    def drawn(cls, mark: str, seed: int) -> Self:
        rng = np.random.default_rng(seed)
        width, lean, taper, stretch = rng.uniform(-1, 1, 4) * (0.12, 0.06, 0.12, 0.08)
        y, x = np.mgrid[-1 : 1 : FRAME * 1j, -1 : 1 : FRAME * 1j]
        bent = np.dstack([x * (1 + width + taper * y) + lean * y, y + stretch * (1 - y * y)])
        sources = ((bent + 1) * (FRAME - 1) / 2).astype(np.float32)
        return cls(mark, rng.choice(4, p=(0.3, 0.4, 0.2, 0.1)), rng.random() < 0.5, sources)

    def __call__(self, frames: Image, rng: np.random.Generator) -> Image:
        frames = brief(frames, rng) if self.is_brief else frames
        masks = _MASKS[self.masks](frames, rng).astype(np.uint8) * 255
        masks = np.array([cv2.resize(mask, (FRAME, FRAME)) > 127 for mask in masks])
        marked = MARKS[self.mark](masks).astype(np.uint8) * 255
        return np.array([cv2.remap(m, self.sources, None, cv2.INTER_LINEAR) > 127 for m in marked])


def _scenes(marks: list[str], first_seed: int) -> dict[str, Scene]:
    return {f"scene {n} ({mark})": Scene.drawn(mark, n) for n, mark in enumerate(marks, first_seed)}


_TUNING_MARKS = "cast shadows", "helmets", "grass", "backpacks", "gowns", "noon shadows"
_MORE_MARKS = (
    "cast shadows",
    "gowns",
    "noon shadows",
    "reflections",
    "brims",
    "cut heads",
    "trolleys",
)
_UNSEEN_MARKS = "wall shadows", "boots", "umbrellas", "parcels", "railings"
TUNING_SCENES = _scenes(["plain"] * 5 + [*_TUNING_MARKS], 1) | _scenes([*_MORE_MARKS], 24)
# Other lenses and masks, and marks that the tuning never sees.
REPORT_SCENES = _scenes(["plain"] * 3 + ["cast shadows", "noon shadows", *_UNSEEN_MARKS], 41)
