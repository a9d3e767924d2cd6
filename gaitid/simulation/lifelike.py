"""Lifelike walkers: a real body shape and a measured gait, dressed, before a camera."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gaitid.arrays import Floats, Image
from gaitid.errors import require_one_of
from gaitid.simulation import clothes
from gaitid.simulation.bodies import SEGMENTS, Mesh, draw_body, segment_rotations
from gaitid.simulation.cameras import Camera, Segmenter, fill_triangles, project, segment
from gaitid.simulation.gaits import Gait, draw_gait

CONDITIONS = ("nm", "bg", "cl")
# Each of these has one colour, which may be close to the background's.
_COLOURED_ALIKE = [
    ("head",),
    ("neck",),
    ("waist", "chest", "shoulder", "arm", "forearm"),
    ("hand",),
    ("pelvis", "thigh", "shin"),
    ("foot", "toes"),
]
_CAMOUFLAGE = np.array([0.25, 0.5, 0.25, 0.5, 0.12, 0.25])  # the contrast that each tends to lose
_SAME_BACKGROUND = 0.7  # the share of walks
_STRIDE_NOISE = 0.6  # degrees


@dataclass
class LifelikeWalk:
    """Masks, and the truth behind them."""

    frames: Image  # (frames, height, width), 0 or 255, following the walker
    # Degrees from straight down, forward positive, of shape (frames, 2) for left and right.
    thighs: Floats
    shins: Floats
    joints: dict[str, Floats]  # where each segment begins, as (frames, 2) of x and y in pixels
    cycle: float  # frames


def _rng(*key: int) -> np.random.Generator:
    return np.random.default_rng(key)


@lru_cache(4)
def _body(seed: int, person: int) -> Mesh:
    rng = _rng(seed, person, 0, 1)
    return clothes.with_trousers(clothes.with_hair(draw_body(rng), rng), rng)


@lru_cache(4)
def _in_usual_clothes(seed: int, person: int) -> Mesh:
    return clothes.with_top(_body(seed, person), _rng(seed, person, 0, 2))


def _hinder_arm(gait: Gait, side: int, rng: np.random.Generator) -> None:
    """An arm beside a bag swings less, and may hold the strap."""
    swing = rng.uniform(0.1, 0.9)
    for name in ("arm_pitch", "forearm_pitch"):
        gait.curves[name][side, 1:] *= swing
    if swing < 0.25:
        gait.curves["forearm_pitch"][side, 0] += rng.uniform(0, 110)


def _shades(mesh: Mesh, camouflage: float, rng: np.random.Generator) -> Image:
    """Each triangle's contrast with the background."""
    losses = camouflage * _CAMOUFLAGE * rng.exponential(1, len(_CAMOUFLAGE))
    lost = np.column_stack([mesh.share(*names) for names in _COLOURED_ALIKE]) @ losses
    patches = 1 + 0.4 * np.cos(mesh.vertices @ rng.normal(0, 12, 3) + rng.uniform(0, 2 * np.pi))
    contrast = 1 - (lost * patches).clip(0, 0.7)
    return (255 * contrast[mesh.triangles[:, 0]]).astype(np.uint8)


def _film(
    mesh: Mesh,
    vertices: Floats,
    shades: Image,
    camera: Camera,
    segmenter: Segmenter,
    rng: np.random.Generator,
) -> Image:
    stature = mesh.vertices[:, 2].max()
    points, size = project(vertices, camera, stature)
    images = np.zeros((len(vertices), *size), np.uint8)
    fill_triangles(images, points, mesh.triangles, shades)
    if segmenter.shadow:
        feet = mesh.triangles[(mesh.share("foot", "toes")[mesh.triangles] > 0.5).all(1)]
        used, corners = np.unique(feet, return_inverse=True)
        heights = vertices[:, used, 2:]
        light = np.append(rng.normal(0, 1, 2), -1).astype(np.float32)
        on_ground = vertices[:, used] + np.where(heights < segmenter.shadow, heights, 0) * light
        darkness = np.full(len(feet), rng.integers(120, 256), np.uint8)
        fill_triangles(images, project(on_ground, camera, stature)[0], corners, darkness)
    return segment(images, segmenter, camera.pixels, rng)


def lifelike_walk(
    person: int,
    sequence: int = 0,
    camera: Camera | None = None,
    condition: str = "nm",
    segmenter: Segmenter | None = None,
    cycles: float = 2.0,
    seed: int = 0,
) -> LifelikeWalk:
    """Draw one walk of a simulated person. This needs the extra `simulate`.

    Parameters
    ----------
    person, sequence, seed
        The same numbers give the same walk. A person's sequences differ as real ones do.
    camera, segmenter
        By default, a side view and a faultless mask.
    condition
        `nm` for the person's usual clothes, `bg` for a bag as well, or `cl` for a coat. Each
        sequence has another bag or coat.
    cycles
        The walk's length, in gait cycles of two steps.
    """
    require_one_of("condition", condition, CONDITIONS)
    camera, segmenter = camera or Camera(), segmenter or Segmenter()
    rng = _rng(seed, person, sequence + 1)
    gait = draw_gait(_rng(seed, person, 0, 3), rng)
    cycle = gait.cycle_seconds * camera.frame_rate
    phase = rng.uniform(0, 2 * np.pi) + 2 * np.pi * np.arange(round(cycles * cycle)) / cycle
    mesh = _in_usual_clothes(seed, person)
    if condition == "cl":
        mesh = clothes.with_top(_body(seed, person), rng, coat=True)
    elif condition == "bg":
        mesh, side = clothes.with_bag(mesh, rng)
        if side is not None:
            _hinder_arm(gait, side, rng)
        gait.posture["chest_pitch"] += rng.normal(-0.5, 1)  # a load tilts the trunk
        gait.posture["chest_roll"] += rng.normal(0, 1.2)
    if condition == "cl":  # sleeves are stiff
        for name in ("arm_pitch", "forearm_pitch"):
            gait.curves[name][:, 1:] *= rng.uniform(0.7, 1.05)

    angles = gait.angles(phase)
    for values in angles.values():  # no two strides are quite alike
        values += _STRIDE_NOISE * np.cos(0.37 * phase[:, None] + rng.uniform(0, 2 * np.pi, 2))
    vertices, joints = mesh.posed(segment_rotations(angles))
    # The lower foot is on the ground.
    shift = np.zeros((len(phase), 1, 3), np.float32)
    shift[:, 0, 2] = -vertices[..., 2].min(1)
    vertices, joints = vertices + shift, joints + shift

    # The same clothes mostly vanish in the same places, unless the background is another.
    alike = condition != "cl" and rng.random() < _SAME_BACKGROUND
    shades = _shades(mesh, segmenter.camouflage, _rng(seed, person, 0, 4) if alike else rng)
    places = project(joints, camera, mesh.vertices[:, 2].max())[0]
    return LifelikeWalk(
        frames=_film(mesh, vertices, shades, camera, segmenter, rng),
        thighs=angles["thigh_pitch"],
        shins=angles["shin_pitch"],
        joints={name: places[..., number] for number, name in enumerate(SEGMENTS)},
        cycle=cycle,
    )
