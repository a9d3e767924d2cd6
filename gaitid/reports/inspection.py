"""One picture of every stage of one walk."""

import os
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.colors import to_rgb

from gaitid.arrays import Floats, Image
from gaitid.datasets.reading import Recording
from gaitid.datasets.walk import Source
from gaitid.errors import GaitError, require_one_of
from gaitid.features.pose import PARTS, Pose, measure_pose
from gaitid.features.symmetry import symmetry_signature
from gaitid.outputs import prepare_file
from gaitid.pipeline.batch import open_dataset
from gaitid.pipeline.settings import Settings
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
_STAGES = ("Raw frame", "Blobs", "Aligned", "DEI", "FDEI", "Repaired", "Skeleton and angles")


def _is_inspection(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(_SIGNATURE_BYTES)
        file.seek(max(path.stat().st_size - _SIGNATURE_BYTES, 0))
        return _WRITER.encode() in start + file.read()


def _masks(source: Source, settings: Settings) -> Any:
    return next(Recording(source, settings.background).passes()).masks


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


def inspect_walk(
    path: str | os.PathLike[str], out: str | os.PathLike[str], settings: Settings | None = None
) -> None:
    """Draw three frames through every stage, the angle curves and the symmetry map.

    The frames are the most repaired of each third of the walk. A video shows its first pass.
    """
    settings, out = settings or Settings(), Path(out)
    require_one_of("picture type", out.suffix.lower(), _SIGNATURES)
    prepare_file(out, _is_inspection, settings.force)
    dataset = open_dataset(path, settings)
    if len(dataset.walks) > 1:
        raise GaitError(
            f"{path} holds {len(dataset.walks)} walks; give one, such as {dataset.walks[0].path}"
        )
    source = dataset.walks[0].source
    plain = clean_masks(_masks(source, settings), repair=False, erosion=0)
    walk = clean_masks(_masks(source, settings), *settings.cleanup)
    pose = measure_pose(walk.frames, settings.skeleton)
    fdeis = frame_difference_energy_images(plain.frames, plain.deis, plain.clusters)
    added = np.maximum(walk.frames, plain.frames) - plain.frames
    thirds = np.array_split(np.arange(len(added)), min(_ROWS, len(added)))

    with drawing(14, 2 * len(thirds) + 3.2) as canvas:
        grid = canvas.add_gridspec(
            len(thirds) + 1, len(_STAGES), height_ratios=[*[1] * len(thirds), 1.35]
        )
        for row, frames in enumerate(thirds):
            frame = frames[added[frames].sum((1, 2)).argmax()]
            raw = next(islice(_masks(source, settings), walk.numbers[frame], None))
            repaired = np.dstack([walk.frames[frame]] * 3) - added[frame, ..., None] * np.array(
                [0, 0.5, 0.9]
            )
            pictures = (
                raw,
                _blobs(raw),
                plain.frames[frame],
                plain.deis[plain.clusters[frame]],
                fdeis[frame],
                repaired / 255,
            )
            panels = [
                canvas.add_subplot(grid[row, column], xticks=[], yticks=[])
                for column in range(len(_STAGES))
            ]
            for axes, picture in zip(panels, pictures, strict=False):
                axes.imshow(picture, cmap="gray")
            _draw_skeleton(panels[-1], walk, pose, frame)
            panels[0].set_ylabel(
                f"Frame {walk.numbers[frame]}" + ", broken" * bool(walk.broken[frame])
            )
            for axes, title in zip(panels, _STAGES if row == 0 else (), strict=False):
                axes.set_title(title)
        _draw_curves(canvas.add_subplot(grid[-1, :5]), walk, pose)
        axes = canvas.add_subplot(grid[-1, 5:], xticks=[], yticks=[], title="Symmetry map")
        axes.imshow(
            symmetry_signature(walk.frames[whole_cycles(len(added), walk.cycle)]), cmap="magma"
        )
        own = dataset.walks[0]
        cycle = f"a cycle of {walk.cycle:.1f} frames" if walk.cycle else "no gait cycle"
        heading = ("along the camera's axis", "to the right (shown mirrored)", "to the left")[
            walk.direction
        ]
        canvas.suptitle(
            f"{'Synthetic walker ' * dataset.synthetic}{own.subject} {own.sequence} {own.view}: "
            f"{len(added)} frames, {walk.broken.sum()} broken, {cycle}, walking {heading}",
            fontsize=12,
        )
        with replacing(out) as scratch:
            canvas.savefig(scratch, dpi=90, **_SIGNATURES[out.suffix.lower()])
