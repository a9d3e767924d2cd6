"""Hair, clothes, shoes and bags for a simulated body. Lengths are metres."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from gaitid.arrays import Floats, Ints
from gaitid.simulation.bodies import SEGMENTS, SIDES, Mesh

_AROUND = np.linspace(0, 2 * np.pi, 12, endpoint=False)  # the points of a ring
_STRAP_SHOWS = 0.6  # the share of satchels whose strap and arm fill the gap above them
Rng = np.random.Generator


def _normals(mesh: Mesh) -> Floats:
    a, b, c = mesh.vertices[mesh.triangles].swapaxes(0, 1)
    sums = np.zeros_like(mesh.vertices)
    np.add.at(sums, mesh.triangles, np.cross(b - a, c - a)[:, None])
    return sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-12)


def _folds(points: Floats, size: float, rng: Rng) -> Floats:
    """A smooth random field of unit spread, nearly alike on the left and the right."""
    waves, phases = rng.normal(0, 1 / size, (3, 12)), rng.uniform(0, 2 * np.pi, 12)
    folded = np.column_stack([points[:, 0], np.abs(points[:, 1] + 0.01), points[:, 2]])
    return np.cos(folded @ waves + phases).sum(1) / np.sqrt(6)


def _padded(mesh: Mesh, thickness: Floats) -> Mesh:
    return replace(mesh, vertices=mesh.vertices + thickness[:, None] * _normals(mesh))


def _loosened(mesh: Mesh, limbs: list[str], heights: list[float], radii: list[float]) -> Mesh:
    """Let cloth hang round these limbs as a tube, wherever the tube is wider than they are."""
    vertices = mesh.vertices.copy()
    for side in SIDES:
        share = mesh.share(*(f"{side}_{limb}" for limb in limbs))
        outward = vertices[:, :2] - mesh.joint(f"{side}_{limbs[0]}")[:2]
        radius = np.linalg.norm(outward, axis=1) + 1e-6
        slack = (np.interp(vertices[:, 2], heights, radii) - radius).clip(0)
        vertices[:, :2] += (share * slack / radius)[:, None] * outward
    return replace(mesh, vertices=vertices)


def _tube_triangles(rings: int) -> Ints:
    """Join rings, which go from the top down, and close both ends."""
    grid = np.arange(rings * len(_AROUND)).reshape(rings, -1)
    grid = np.vstack([np.full_like(grid[0], grid[0, 0]), grid, np.full_like(grid[0], grid[-1, 0])])
    beside = np.roll(grid, -1, axis=1)
    halves = [(grid[:-1], grid[1:], beside[1:]), (grid[:-1], beside[1:], beside[:-1])]
    return np.vstack([np.stack(corners, axis=-1).reshape(-1, 3) for corners in halves])


def _with_tube(mesh: Mesh, rings: Floats, weights: Floats) -> Mesh:
    """Add a closed tube through rings of shape (rings, 12, 3)."""
    points = rings.reshape(-1, 3)
    return Mesh(
        np.vstack([mesh.vertices, points]),
        np.vstack([mesh.triangles, len(mesh.vertices) + _tube_triangles(len(rings))]),
        np.vstack([mesh.weights, np.broadcast_to(weights, (len(points), len(SEGMENTS)))]),
        mesh.joints,
    )


def _carried_by(segment: str) -> Floats:
    return np.eye(len(SEGMENTS))[SEGMENTS.index(segment)]


def _with_lump(mesh: Mesh, segment: str, centre: Floats, radii: Floats, boxy: float = 1.0) -> Mesh:
    """Add an ellipsoid that moves with a segment. It is the more like a box, the lower `boxy`."""
    down = np.linspace(0.3, np.pi - 0.3, 5)[:, None]
    x, y = np.sin(down) * np.cos(_AROUND), np.sin(down) * np.sin(_AROUND)
    sphere = np.stack([x, y, np.broadcast_to(np.cos(down), x.shape)], axis=-1)
    shape = np.sign(sphere) * np.abs(sphere) ** boxy
    return _with_tube(mesh, centre + shape * radii, _carried_by(segment))


def with_hair(mesh: Mesh, rng: Rng) -> Mesh:
    """Add hair on the scalp, and perhaps long hair or a ponytail."""
    head = mesh.joint("head")
    ahead, _, up = (mesh.vertices - head).T
    scalp = mesh.share("head") * ((up - 0.6 * ahead + 0.03) / 0.04).clip(0, 1)
    thickness = rng.uniform(0.004, 0.022) * np.exp(0.4 * _folds(mesh.vertices, 0.07, rng))
    mesh, style = _padded(mesh, scalp * thickness), rng.random()
    if style < 0.1:
        back, drop, *radii = rng.uniform([0.02, 0, 0.06, 0.07, 0.09], [0.05, 0.06, 0.08, 0.1, 0.16])
    elif style < 0.25:
        back, drop, *radii = rng.uniform(
            [0.09, -0.07, 0.03, 0.03, 0.04], [0.13, 0.04, 0.05, 0.04, 0.12]
        )
    else:
        return mesh
    return _with_lump(mesh, "head", head - [back, 0, drop], np.array(radii))


def with_trousers(mesh: Mesh, rng: Rng) -> Mesh:
    """Add trousers, from tight to wide, and shoes."""
    heights = [mesh.joint(f"left_{joint}")[2] for joint in ("foot", "shin", "thigh")]
    radii = np.array([0.068, 0.073, 0.09]) * np.exp(
        rng.normal(0, 0.1) + rng.normal(0, [0.12, 0.05, 0.04])
    )
    mesh = _loosened(mesh, ["thigh", "shin"], heights, list(radii))
    folds = 0.005 + 0.003 * _folds(mesh.vertices, 0.12, rng)
    mesh = _padded(mesh, mesh.share("pelvis", "thigh", "shin") * folds)
    seat = mesh.joint("pelvis") - [0.01, 0, 0.07]
    mesh = _with_lump(mesh, "pelvis", seat, np.array([0.08, 0.12, rng.uniform(0.07, 0.15)]))
    size = np.array([1, 0.052, 0.042]) * np.exp(rng.normal(0, [0.04, 0.1, 0.15]))
    sole = rng.uniform(0.005, 0.03)
    for side in SIDES:
        foot = mesh.vertices[mesh.share(f"{side}_foot", f"{side}_toes") > 0.8]
        low, high = foot.min(0), foot.max(0)
        centre = np.append((low + high)[:2] / 2, size[2] - sole)
        radii = size * [(high - low)[0] / 2 + 0.008, 1, 1]
        first = len(mesh.vertices)
        mesh = _with_lump(mesh, f"{side}_foot", centre, radii, boxy=0.7)
        toes = mesh.vertices[first:, :1] > mesh.joint(f"{side}_toes")[0]
        mesh.weights[first:] = np.where(toes, _carried_by(f"{side}_toes"), mesh.weights[first:])
    return mesh


def _with_hem(mesh: Mesh, drop: float, flare: float, rng: Rng) -> Mesh:
    """Add the cloth that falls from the chest to a hem, `drop` below the hip joints."""
    hips, chest = mesh.joint("left_thigh")[2], mesh.joint("left_arm")[2] - 0.13
    trunk = mesh.vertices[mesh.share("pelvis", "waist", "chest", "thigh") > 0.8]
    heights, taper = np.linspace(chest, hips - drop, 6), rng.uniform(0, 0.008)
    rings, low, high = [], np.full(2, np.inf), np.full(2, -np.inf)
    for height in heights:
        level = trunk[np.abs(trunk[:, 2] - max(height, hips - 0.05)) < 0.06, :2]
        # Cloth falls from the widest place above it.
        low = np.minimum(low + taper, level.min(0, initial=0))
        high = np.maximum(high - taper, level.max(0, initial=0))
        radii = (high - low) / 2 + flare * (chest - height) + rng.normal(0, 0.004, 2)
        ring = (low + high) / 2 + radii * np.column_stack([np.cos(_AROUND), np.sin(_AROUND)])
        rings.append(np.column_stack([ring, np.full(len(ring), height)]))
    _, left, up = np.vstack(rings).T[..., None]
    upper = ((up - hips) / (chest - hips)).clip(0, 1)
    legs = ((hips - up) / 0.3).clip(0, 0.7)
    thighs = np.where(left > 0, _carried_by("left_thigh"), _carried_by("right_thigh"))
    weights = (
        upper * _carried_by("chest") + legs * thighs + (1 - upper - legs) * _carried_by("pelvis")
    )
    return _with_tube(mesh, np.array(rings), weights)


def with_top(mesh: Mesh, rng: Rng, coat: bool = False) -> Mesh:
    """Add a shirt or a jacket, or else a coat, with perhaps a collar or a hood."""
    bulk = rng.uniform(0.015, 0.04) if coat else rng.uniform(0.003, 0.022)
    covered = mesh.share("pelvis", "waist", "chest", "shoulder", "arm", "forearm")
    on_shoulders = 1 - 0.4 * _normals(mesh)[:, 2].clip(0)
    folds = np.exp(0.35 * _folds(mesh.vertices, 0.14, rng))
    mesh = _padded(mesh, bulk * covered * on_shoulders * folds)
    heights = [mesh.joint(f"left_{joint}")[2] for joint in ("hand", "forearm", "arm")]
    sleeves = (np.array([0.028, 0.042, 0.04]) + bulk) * np.exp(rng.normal(0, 0.1, 3))
    mesh = _loosened(mesh, ["arm", "forearm"], heights, list(sleeves))
    drop = rng.triangular(0.05, 0.14, 0.45) if coat else rng.uniform(-0.06, 0.12)
    mesh = _with_hem(mesh, drop, rng.uniform(0, 0.07 if coat else 0.04), rng)
    neck = mesh.joint("neck")
    if rng.random() < (0.7 if coat else 0.4):
        radii = rng.uniform([0.055, 0.055, 0.025], [0.075, 0.075, 0.055]) + bulk / 2
        mesh = _with_lump(mesh, "chest", neck + np.array([0.01, 0, 0]), radii, boxy=0.7)
    if rng.random() < (0.3 if coat else 0.06):
        back, down, *hood = rng.uniform(
            [0.06, 0.02, 0.05, 0.09, 0.06], [0.11, 0.1, 0.08, 0.14, 0.12]
        )
        mesh = _with_lump(mesh, "chest", neck - [back, 0, down], np.array(hood))
    return mesh


def _with_satchel(mesh: Mesh, side: int, rng: Rng) -> Mesh:
    """Add a bag that hangs from a shoulder, anywhere round the hips."""
    bearing = rng.triangular(0.3, 2.2, np.pi) * (-1 if side else 1)  # from the front
    radii = rng.uniform([0.04, 0.12, 0.1], [0.09, 0.21, 0.17])
    first = len(mesh.vertices)
    mesh = _with_lump(mesh, "pelvis", np.zeros(3), radii, boxy=0.4)
    if rng.random() < _STRAP_SHOWS:  # the top ring rises to the back
        mesh.vertices[first : first + len(_AROUND)] *= [0.5, 0.3, 1]
        mesh.vertices[first : first + len(_AROUND)] += [-0.05, 0, rng.uniform(0.05, 0.3)]
    tilt = Rotation.from_euler("xyz", [rng.normal(0, 0.25), rng.normal(-0.1, 0.1), bearing])
    place = (0.12 + radii[0]) * np.array([np.cos(bearing), 1.25 * np.sin(bearing), 0])
    place[2] = rng.uniform(-0.16, 0.1)
    mesh.vertices[first:] = tilt.apply(mesh.vertices[first:]) + mesh.joint("pelvis") + place
    return mesh


def with_bag(mesh: Mesh, rng: Rng) -> tuple[Mesh, int | None]:
    """Add a backpack, a satchel or a handbag. Also give the side whose arm it hinders."""
    kind, side = rng.random(), int(rng.integers(2))
    if kind < 0.25:
        radii = rng.uniform([0.07, 0.12, 0.16], [0.13, 0.17, 0.25])
        centre = mesh.joint("chest") - [0.06 + radii[0], 0, rng.uniform(-0.03, 0.15)]
        return _with_lump(mesh, "chest", centre, radii, boxy=0.7), None
    if kind < 0.85:
        return _with_satchel(mesh, side, rng), side
    hand, radii = f"{SIDES[side]}_hand", rng.uniform([0.1, 0.035, 0.08], [0.19, 0.08, 0.16])
    centre = mesh.joint(hand) - [0, 0, 0.1 + radii[2]]
    return _with_lump(mesh, hand, centre, radii, boxy=0.5), side
