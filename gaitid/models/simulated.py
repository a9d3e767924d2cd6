"""Make the built-in model from simulated people. It needs the extra `simulate`.

python -m gaitid.models.simulated
"""

from dataclasses import astuple, replace

import cv2
import numpy as np
from rich.progress import track

from gaitid.arrays import Floats, Image
from gaitid.classifiers.fused.canonical_fitting import fit_canonical_views
from gaitid.classifiers.fused.canonical_views import VIEWS
from gaitid.classifiers.fused.coarse_parts import BLOCK, STRIDE_BLOCK
from gaitid.features.blocks import BLOCKS, extract_blocks
from gaitid.features.straightening import straighten
from gaitid.features.stride_phase import MEAN_STRIDES_FILE, even_phase, stride_harmonics
from gaitid.models.built_in import BUILT_IN_FILE
from gaitid.packing import dumps
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.workers import run_all
from gaitid.preprocessing.cleanup import clean_walk
from gaitid.simulation.cameras import Camera, Segmenter, draw_camera, draw_segmenter
from gaitid.simulation.lifelike import CONDITIONS, LifelikeWalk, lifelike_walk

PEOPLE = 4000
SEED = 1  # not the default, so that tests and examples meet other people
# Edges, then pairs, from the crown to the soles. benchmarks/tune_weights.py fits them.
PART_WEIGHTS = (
    0.8, 0.9, 1.7, 2.0, 0.5, 0.4, 0.5, 0.6, 0.9, 1.4, 1.7, 0.7, 1.4, 1.2, 0.8, 1.9, 3.2,
    1.0, 0.6, 0.4, 1.0, 0.5, 0.6, 0.6, 0.8, 0.9, 1.2, 0.9, 0.7, 0.5, 0.9, 0.4, 0.7, 1.8,
)  # fmt: skip
_PEOPLE_IN_A_MEAN_STRIDE = 60
_CONDITION_SHARES = (0.58, 0.2, 0.22)
_RIGHTWARD_SHARE = 0.25  # of walks, which are seen from the other side
_CROPPED_SHARE = 0.5
_SIZE = 64


def _cropped(frames: Image) -> Image:
    """Each mask scaled to its own height and centred, as the public data sets come."""
    cropped = np.zeros((len(frames), _SIZE, _SIZE), np.uint8)
    for frame, result in zip(frames, cropped, strict=True):
        _, top, _, height = cv2.boundingRect(frame)
        if height:
            size = (_SIZE * frame.shape[1] // height, _SIZE)
            body = cv2.resize(frame[top : top + height], size, interpolation=cv2.INTER_CUBIC)
            mass = body.sum(0).cumsum()
            middle = np.searchsorted(mass, mass[-1] / 2)
            result[:] = np.pad(body, ((0, 0), (_SIZE // 2, _SIZE // 2)))[:, middle : middle + _SIZE]
    return cropped


def _filming(camera: Camera, segmenter: Segmenter) -> list[float]:
    """What changes everyone's outline alike, and can be told from one walk."""
    return [camera.elevation, 1 / camera.pixels, *astuple(segmenter)]


def _true_phase(walk: LifelikeWalk) -> Floats:
    """For each frame, with 0 where the left thigh is furthest before the right."""
    even = even_phase(len(walk.frames), walk.cycle)
    lead = walk.thighs[:, 0] - walk.thighs[:, 1]
    return even + np.angle((lead - lead.mean()) @ np.exp(-1j * even))


def mean_stride(view: int) -> np.ndarray:
    """The `stride_harmonics` of that view, in degrees."""
    strides = []
    for person in range(_PEOPLE_IN_A_MEAN_STRIDE):
        rng = np.random.default_rng([SEED, person, view, 6])
        camera, segmenter = draw_camera(view, rng), draw_segmenter(rng)
        walk = lifelike_walk(person, view, camera, "nm", segmenter, seed=SEED)
        clean = clean_walk(walk.frames)
        if clean.direction <= 0 and len(clean.frames) == len(walk.frames):  # as it was drawn
            strides.append(stride_harmonics(straighten(clean.frames), _true_phase(walk)))
    return np.mean(strides, axis=0)


def simulated_person(person: int, cycles: float = 2.0) -> tuple[Floats, Floats, Floats]:
    """One walk in each view, each with a camera and a segmenter of its own.

    Gives their `strips` and `stride` as (views, features), and their filming as (views, traits).
    """
    rng, measured, filming = np.random.default_rng([SEED, person, 0, 5]), [], []
    for sequence, view in enumerate(VIEWS.tolist()):
        camera = draw_camera(view, rng)
        if rng.random() < _RIGHTWARD_SHARE:
            camera = replace(camera, view=360 - camera.view)
        condition, segmenter = rng.choice(CONDITIONS, p=_CONDITION_SHARES), draw_segmenter(rng)
        walk = lifelike_walk(person, sequence, camera, condition, segmenter, cycles, SEED)
        frames = _cropped(walk.frames) if rng.random() < _CROPPED_SHARE else walk.frames
        measured.append(extract_blocks(clean_walk(frames), [BLOCK, STRIDE_BLOCK]).values())
        filming.append(_filming(camera, segmenter))
    strips, stride = map(np.array, zip(*measured, strict=True))
    return strips, stride, np.array(filming)


def main() -> None:
    # First, since the block `stride` is measured against these.
    mean_strides = [mean_stride(view) for view in track(VIEWS.tolist(), "Simulating strides")]
    np.save(MEAN_STRIDES_FILE, np.array(mean_strides, np.complex64))
    people = run_all(simulated_person, range(PEOPLE), Settings(), chunk=20)
    by_kind = zip(*track(people, "Simulating people", PEOPLE), strict=True)
    strips, stride, filming = map(np.array, by_kind)
    model = fit_canonical_views(strips, filming, PART_WEIGHTS, SEED)
    weights = BLOCKS[STRIDE_BLOCK].weights.with_model
    model.stride = fit_canonical_views(stride, filming, weights, SEED, STRIDE_BLOCK)
    BUILT_IN_FILE.write_bytes(dumps(model))
    print(f"{model.name} is in {BUILT_IN_FILE}")


if __name__ == "__main__":
    main()
