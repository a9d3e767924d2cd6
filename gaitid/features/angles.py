"""Fathima et al. (2016): six Radon angles, the ankle-to-toe angle, widths and the centroid."""

import numpy as np

from gaitid.arrays import percentiles
from gaitid.features.outline import ANKLE, CHIN, HIP, KNEE, SHOULDER
from gaitid.features.pose import Pose
from gaitid.features.summary import fourier_fit
from gaitid.preprocessing.cleanup import CleanWalk
from gaitid.preprocessing.cycle import whole_cycles
from gaitid.preprocessing.runs import CENTRE, SIZE

_CONTOUR_ROWS = {
    "head": (0, CHIN),
    "neck": (CHIN, SHOULDER),
    "chest": (SHOULDER, 18),
    "waist": (18, 24),
    "hips": (24, HIP + 3),
    "thighs": (HIP + 3, KNEE - 4),
    "knees": (KNEE - 4, KNEE + 4),
    "shins": (KNEE + 4, ANKLE - 3),
    "feet": (ANKLE - 3, SIZE),
}
_STATISTICS = ("mean", "cos1", "sin1", "cos2", "sin2", "spread", "low", "high")
CADENCE_COLUMN = -1


def angle_features(walk: CleanWalk, pose: Pose) -> dict[str, float]:
    """Summarise each curve over the cycle. Lengths are fractions of the body's height."""
    contour = (pose.right - pose.left) / SIZE
    curves = {f"{part}_angle": curve for part, curve in pose.angles.items()}
    curves["width"] = (pose.right.max(1) - pose.left.min(1)) / SIZE
    for part, (top, bottom) in _CONTOUR_ROWS.items():
        curves[f"{part}_contour_width"] = contour[:, top:bottom].mean(1)
    curves["centroid_x"] = (CENTRE - pose.centroid[:, 0]) / SIZE
    curves["centroid_y"] = pose.centroid[:, 1] / SIZE

    table = np.column_stack(list(curves.values()))
    cycles = table[whole_cycles(len(table), walk.cycle)]
    summary = np.vstack(
        [fourier_fit(table, walk.phase, 2), cycles.std(0), *percentiles(cycles, 10, 90)]
    )
    names = (f"{curve}.{statistic}" for curve in curves for statistic in _STATISTICS)
    return {**dict(zip(names, summary.T.ravel(), strict=True)), "cadence": walk.cadence}


def size_features(walk: CleanWalk) -> dict[str, float]:
    """True sizes, in pixels of the source. Aligned input has none, so it gets none."""
    if walk.boxes is None:
        return {}
    _, heights, centres, widths = walk.boxes.T
    speed = abs(centres[-1] - centres[0]) / max(walk.numbers[-1] - walk.numbers[0], 1)
    return {
        "max_height": heights.max(),
        "mean_height": heights.mean(),
        "max_width": widths.max(),
        "mean_width": widths.mean(),
        "speed": speed,
        "stride": speed * (walk.cycle or 0),
    }
