"""One picture of every stage of one walk."""

import os
from collections.abc import Callable, Iterable
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.colors import to_rgb

from gaitid.arrays import Floats, Image
from gaitid.datasets.reading import Recording
from gaitid.errors import GaitError, require_one_of
from gaitid.features.pose import PARTS, Pose, measure_pose
from gaitid.features.symmetry import symmetry_signature
from gaitid.outputs import prepare_file
from gaitid.pipeline.batch import open_dataset
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.stages import Stages
from gaitid.preprocessing.alignment import align
from gaitid.preprocessing.cleanup import CleanWalk, clean_masks
from gaitid.preprocessing.cycle import whole_cycles
from gaitid.preprocessing.energy import frame_difference_energy_images
from gaitid.reports.plots import COLOURS, drawing
from gaitid.storage import replacing

_ROWS = 3
_WRITER = "Drawn by gaitid inspect"
_SIGNATURES: dict[str, Any] = {
    **{suffix: {"metadata": {"Title": _WRITER}} for suffix in (".png", ".svg", ".pdf")},
    ".jpg": {"pil_kwargs": {"comment": _WRITER}},
}
_SIGNATURE_BYTES = 2**16  # a PDF has it near its end, and the others near their start
_HEADINGS = {-1: "to the left", 0: "along the camera's axis", 1: "to the right (shown mirrored)"}
_STAGES = ("Raw frame", "Blobs", "Aligned", "DEI", "FDEI", "Repaired", "Skeleton and angles")


def _is_inspection(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(_SIGNATURE_BYTES)
        file.seek(max(path.stat().st_size - _SIGNATURE_BYTES, 0))
        return _WRITER.encode() in start + file.read()


def _chosen_masks(recording: Recording, track: int | None) -> Callable[[], Iterable[Any]]:
    """A way to read the walk's masks again and again. Of a track, the longest stretch is taken."""
    if recording.source.kind != "video":
        if track is not None:
            raise GaitError("--track picks from a video, and this is not one; leave it out")
        return lambda: next(recording.passes()).masks
    numbers = []
    for number, stretches in groupby(recording.passes(), lambda one: one.clip["track"]):
        passes = list(stretches)
        if number == track or (track is None and not passes[0].clip.get("fault")):
            return max((list(one.masks) for one in passes), key=len).copy
        numbers.append(number)
    missing = "no usable track" if track is None else f"no track {track}"
    raise GaitError(f"the clip has {missing}; pick with --track from 1 to {numbers[-1]}")


def _blobs(mask: Image) -> Floats:
    """Each blob in its own colour, the largest in white, cropped to them all."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats((mask > 31).astype(np.uint8))
    palette = np.array([to_rgb(COLOURS[n % 6]) for n in range(len(stats))])
    palette[0], palette[1 + stats[1:, cv2.CC_STAT_AREA].argmax()] = 0, 1
    x, y, width, height = cv2.boundingRect(mask)
    margin = max(height - width, 0) // 2 + 2
    return np.pad(
        palette[np.asarray(labels, int)][y : y + height, x : x + width],
        ((2, 2), (margin, margin), (0, 0)),
    )


def _draw_skeleton(axes: Any, walk: CleanWalk, pose: Pose, frame: int) -> None:
    picture = np.repeat(walk.frames[frame, ..., None] / 255 * 0.25, 3, axis=2)
    for n, (name, (layer, top, bottom)) in enumerate(PARTS.items()):
        picture[top:bottom][pose.skeletons[layer, frame, top:bottom]] = to_rgb(COLOURS[n])
        rear = name.startswith("rear")
        angle = f"{round(pose.angles[name][frame])}°"
        axes.text(
            62 if rear else 1,
            (top + bottom) / 2,
            angle,
            color=COLOURS[n],
            ha="right" if rear else "left",
            va="center",
            weight="bold",
        )
    axes.imshow(picture)


def _draw_curves(axes: Any, walk: CleanWalk, pose: Pose) -> None:
    for name, curve in pose.angles.items():
        axes.plot(walk.numbers, curve, ":" if "foot" in name else "-", label=name.replace("_", " "))
    for start in walk.numbers[1:][np.diff(walk.phase) < -np.pi]:
        axes.axvline(start, color="0.8", zorder=0)
    axes.set(
        xlabel="Frame (grey lines: legs widest apart)",
        ylabel="Degrees",
        title="Angles over the cycle",
    )
    axes.margins(y=0.2)
    axes.legend(loc="upper center", ncols=8, columnspacing=1)


def _draw_stages(
    panels: list[Any], raw: Image, plain: CleanWalk, walk: CleanWalk, frame: int
) -> None:
    """One frame from its mask to its repair. What repair added is orange."""
    fdeis = frame_difference_energy_images(plain.frames, plain.deis, plain.clusters)
    added = cv2.subtract(walk.frames[frame], plain.frames[frame])
    repaired = np.dstack([walk.frames[frame]] * 3) - added[..., None] * np.array([0, 0.5, 0.9])
    dei = plain.deis[plain.clusters[frame]]
    pictures = raw, _blobs(raw), plain.frames[frame], dei, fdeis[frame], repaired / 255
    for axes, picture in zip(panels, pictures, strict=False):
        axes.imshow(picture, cmap="gray")
    state = ", broken" if walk.broken[frame] else ""
    panels[0].set_ylabel(f"Frame {walk.numbers[frame]}{state}")


def _summary(walk: CleanWalk) -> str:
    cycle = f"a cycle of {walk.cycle:.1f} frames" if walk.cycle else "no gait cycle"
    heading = _HEADINGS[walk.direction]
    return f"{len(walk.frames)} frames, {walk.broken.sum()} broken, {cycle}, walking {heading}"


def inspect_walk(
    path: str | os.PathLike[str],
    out: str | os.PathLike[str],
    settings: Settings | None = None,
    track: int | None = None,
) -> None:
    """Draw three frames through every stage, the angle curves and the symmetry map.

    The frames are the most repaired of each third of the walk.

    Parameters
    ----------
    path
        One walk's folder, stack or video.
    out
        The picture: `.png`, `.jpg`, `.svg` or `.pdf`.
    track
        For a video, the number that `gaitid tracks` gives. Default: the first usable one.
    """
    settings, out = settings or Settings(), Path(out)
    require_one_of("picture type", out.suffix.lower(), _SIGNATURES)
    prepare_file(out, _is_inspection, settings.force)
    dataset = open_dataset(path, settings)
    labels, *others = dataset.walks
    if others:
        raise GaitError(f"{path} holds {len(dataset.walks)} walks; give one, such as {labels.path}")
    masks = _chosen_masks(Stages(settings).recording(labels), track)
    source = align(masks())  # before any resampling
    plain = clean_masks(masks(), repair=False, erosion=0)
    walk = clean_masks(masks(), *settings.cleanup)
    pose = measure_pose(walk.frames, settings.skeleton)
    added = (np.maximum(walk.frames, plain.frames) - plain.frames).sum((1, 2))
    thirds = np.array_split(np.arange(len(added)), min(_ROWS, len(added)))

    with drawing(14, 2 * len(thirds) + 3.2) as canvas:
        heights = [*[1] * len(thirds), 1.35]
        grid = canvas.add_gridspec(len(heights), len(_STAGES), height_ratios=heights)
        for row, frames in enumerate(thirds):
            frame = frames[added[frames].argmax()]
            panels = [
                canvas.add_subplot(grid[row, n], xticks=[], yticks=[], title="" if row else stage)
                for n, stage in enumerate(_STAGES)
            ]
            number = source.numbers[source.fingerprints == walk.fingerprints[frame]][0]
            raw = next(islice(masks(), number, None))
            _draw_stages(panels, raw, plain, walk, frame)
            _draw_skeleton(panels[-1], walk, pose, frame)
        _draw_curves(canvas.add_subplot(grid[-1, :5]), walk, pose)
        axes = canvas.add_subplot(grid[-1, 5:], xticks=[], yticks=[], title="Symmetry map")
        cycles = walk.frames[whole_cycles(len(added), walk.cycle)]
        axes.imshow(symmetry_signature(cycles), cmap="magma")
        name = f"{labels.subject} {labels.sequence} {labels.view}"
        if dataset.synthetic:
            name = f"Synthetic walker {name}"
        canvas.suptitle(f"{name}: {_summary(walk)}", fontsize=12)
        with replacing(out) as scratch:
            canvas.savefig(scratch, dpi=90, **_SIGNATURES[out.suffix.lower()])
