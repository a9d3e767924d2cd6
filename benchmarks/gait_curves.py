"""Summarise motion capture as the simulator's gait curves: their mean, and how people differ.

    python benchmarks/gait_curves.py FOLDER

FOLDER holds the walks of Schreiber and Moissenet (Scientific Data, 2019) as `.trc` files, a folder
per person, with a standing trial (`*_ST.trc`) and a walk at the person's own speed (`*_C4_*.trc`).
"""

import json
import sys
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from gaitid.simulation.gaits import CURVES, CURVES_FILE, GROUPS, fourier_basis

MODES = 10  # kept for each group of curves
CYCLES = np.arange(85, 140)  # lengths to try, in frames of 10 ms


def read_markers(path, side):
    """Markers as (frames, 3) of forward, left and up. Side `R` is mirrored to become the left."""
    lines = path.read_text().splitlines()
    names = lines[3].split()[2:]
    rows = np.array([line.split()[2:] for line in lines[5:] if line.strip()], float)
    points = rows.reshape(len(rows), -1, 3)[..., [0, 2, 1]] * [1, -1, 1]
    markers = dict(zip(names, points.swapaxes(0, 1), strict=True))
    x, y, _ = sum(markers[f"{s}_IAS"] - markers[f"{s}_IPS"] for s in "LR").mean(0)
    facing_forward = Rotation.from_euler("z", -np.arctan2(y, x))
    markers = {name: facing_forward.apply(place) for name, place in markers.items()}
    if side == "R":
        swap = {"L_": "R_", "R_": "L_"}
        markers = {swap.get(n[:2], n[:2]) + n[2:]: p * [1, -1, 1] for n, p in markers.items()}
    return markers


def angle(y, x):
    return np.degrees(np.arctan2(y, x))


def segment_angles(markers):
    """Each of `CURVES` in every frame, for the left side."""

    def middle(*names):
        return np.mean([markers[name] for name in names], axis=0)

    front, back = middle("L_IAS", "R_IAS"), middle("L_IPS", "R_IPS")
    across = markers["L_IAS"] - markers["R_IAS"]
    width = np.linalg.norm(across, axis=1, keepdims=True)
    ahead = (front - back) / np.linalg.norm(front - back, axis=1, keepdims=True)
    # The hip's centre, in widths of the pelvis (Bell, Pedersen and Brand, 1990).
    hip = front - 0.19 * width * ahead + 0.36 * across - 0.30 * np.cross(ahead, across)
    knee, ankle = middle("L_FLE", "L_FME"), middle("L_FAL", "L_TAM")
    shoulder = markers["L_SAE"] - [0, 0, 40]
    elbow, wrist = middle("L_HLE", "L_HME"), middle("L_RSP", "L_UHE")
    limbs = {
        "thigh": knee - hip,
        "shin": ankle - knee,
        "arm": elbow - shoulder,
        "forearm": wrist - elbow,
    }
    angles = {}
    for name, (x, y, z) in ((name, limb.T) for name, limb in limbs.items()):
        angles[f"{name}_pitch"], angles[f"{name}_roll"] = angle(x, -z), angle(y, np.hypot(x, z))
    x, y, z = (middle("L_FM1", "L_FM5") - markers["L_FCC"]).T
    angles["foot_pitch"], angles["foot_yaw"] = angle(z, x), angle(y, np.hypot(x, z))
    for name, forward, sideways in (
        ("pelvis", front - back, across),
        ("chest", middle("SJN", "SXS") - middle("CV7", "TV10"), shoulder - markers["R_SAE"]),
    ):
        angles[f"{name}_pitch"] = angle(forward[:, 2], forward[:, 0])
        angles[f"{name}_roll"] = angle(sideways[:, 2], sideways[:, 1])
        angles[f"{name}_yaw"] = angle(-sideways[:, 0], sideways[:, 1])
    return np.column_stack([angles[name] for name in CURVES])


def fit_cycle(angles):
    """Fourier coefficients (curves, terms), with the thigh furthest forward at phase 0."""

    def fit(cycle, start):
        basis = fourier_basis(2 * np.pi * np.arange(len(angles)) / cycle + start)
        return np.linalg.lstsq(basis, angles)[:2]

    cycle = min(CYCLES, key=lambda cycle: fit(cycle, 0)[1].sum())
    _, cosine, sine = fit(cycle, 0)[0][:3, CURVES.index("thigh_pitch")]
    return fit(cycle, -np.arctan2(sine, cosine))[0].T


def measure(folder, side):
    walking = segment_angles(read_markers(next(folder.glob("*_C4_*.trc")), side))
    standing = segment_angles(read_markers(next(folder.glob("*_ST.trc")), side)).mean(0)
    coefficients = fit_cycle(walking)
    for row, name in enumerate(CURVES):
        if name in ("foot_pitch", "pelvis_pitch", "chest_pitch"):  # zero is how the person stands
            coefficients[row, 0] -= standing[row]
        elif name in GROUPS["trunk"]:
            coefficients[row, 0] = 0
    return coefficients


def main(folder):
    people = sorted(path for path in Path(folder).iterdir() if path.is_dir())
    # Two people walked without the markers on the inside of the knee.
    people = [path for path in people if "L_FME" in next(path.glob("*_C4_*.trc")).read_text()]
    strides = np.array([measure(person, side) for person in people for side in "LR"])
    summary = {}
    for group, names in GROUPS.items():
        chosen = strides[:, [CURVES.index(name) for name in names]]
        deviations = (chosen - chosen.mean(0)).reshape(len(chosen), -1)
        _, sizes, axes = np.linalg.svd(deviations / np.sqrt(len(chosen)), full_matrices=False)
        modes = (sizes[:, None] * axes)[:MODES].reshape(MODES, len(names), -1)
        summary[group] = {
            "mean": chosen.mean(0).round(2).tolist(),
            "modes": modes.round(2).tolist(),
        }
    CURVES_FILE.write_text(json.dumps(summary, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
