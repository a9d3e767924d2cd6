"""Body shapes, and how a gait moves them.

Shapes come from Anny (NAVER LABS Europe, Apache-2.0), which is built on MakeHuman's (CC0). It is
needed only here, with torch. Lengths are metres, along forward, left and up.
"""

from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from gaitid.arrays import Floats, Ints
from gaitid.errors import GaitError

# Each segment moves as one piece: its parent, and Anny's bones, of which the first is its joint.
_TRUNK = {
    "pelvis": ("pelvis", ["Hips", "LHipJoint", "RHipJoint"]),
    "waist": ("pelvis", ["LowerBack"]),
    "chest": ("waist", ["Spine", "Spine1"]),
    "neck": ("chest", ["Neck", "Neck1"]),
    "head": ("neck", ["Head"]),
}
_LIMBS = {
    "thigh": ("pelvis", ["UpLeg"]),
    "shin": ("thigh", ["Leg"]),
    "foot": ("shin", ["Foot"]),
    "toes": ("foot", ["ToeBase"]),
    "shoulder": ("chest", ["Shoulder"]),
    "arm": ("shoulder", ["Arm"]),
    "forearm": ("arm", ["ForeArm"]),
    "hand": ("forearm", ["Hand", "FingerBase", "HandFinger1", "Thumb"]),
}
SIDES = ("left", "right")
_SKELETON = _TRUNK | {
    f"{side}_{name}": (
        f"{side}_{parent}" if parent in _LIMBS else parent,
        [(side[0] if bone == "Thumb" else side).title() + bone for bone in bones],
    )
    for side in SIDES
    for name, (parent, bones) in _LIMBS.items()
}
SEGMENTS = list(_SKELETON)
_PARENTS = [SEGMENTS.index(parent) for parent, _ in _SKELETON.values()]
_FROM_ANNY = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])  # its walker faces -y
_UNSEEN = ("cheek", "ear-", "eye", "mouth", "nose", "navel", "finger", "bulge", "-trans-out")
_FINGER_CURL = 0.15  # the share of a hand's length that it loses
_RISE_SPREAD, _GIRTH_SPREAD = 0.014, 0.024  # metres, and a share of the girth
_DETAIL_SPREAD = 0.25  # of Anny's local changes, whose range is -1 to 1


@dataclass
class Mesh:
    """A surface on a skeleton. It stands at the origin, with its limbs hanging straight down."""

    vertices: Floats  # (vertices, 3)
    triangles: Ints  # (triangles, 3), anticlockwise from outside
    weights: Floats  # (vertices, segments): how far each segment carries each vertex
    joints: Floats  # (segments, 3)

    def joint(self, segment: str) -> Floats:
        return self.joints[SEGMENTS.index(segment)]

    def share(self, *names: str) -> Floats:
        """How far each vertex belongs to these segments. `arm` stands for both arms."""
        chosen = [s in names or s.partition("_")[2] in names for s in SEGMENTS]
        return self.weights[:, chosen].sum(1)

    def posed(self, rotations: Floats) -> tuple[Floats, Floats]:
        """Vertices and joints, each (frames, points, 3), for rotations (frames, segments, 3, 3)."""
        joints = np.zeros((len(rotations), len(SEGMENTS), 3))
        for segment, parent in enumerate(_PARENTS):
            bone = self.joints[segment] - self.joints[parent]
            joints[:, segment] = joints[:, parent] + rotations[:, parent] @ bone
        shifts = joints - np.einsum("fsij,sj->fsi", rotations, self.joints)
        moves = np.concatenate([rotations, shifts[..., None]], axis=3).astype(np.float32)
        # Linear blend skinning as one product, over segments and homogeneous coordinates.
        points = np.column_stack([self.vertices, np.ones(len(self.vertices))])
        weighted = (self.weights[:, :, None] * points[:, None]).reshape(len(points), -1)
        moved = moves.swapaxes(1, 2).reshape(3 * len(moves), -1) @ weighted.astype(np.float32).T
        return moved.reshape(len(moves), 3, -1).swapaxes(1, 2), joints


@cache
def _anny() -> Any:
    if not find_spec("anny"):
        raise GaitError('lifelike walkers need anny; in the clone, run: pip install ".[simulate]"')
    import anny

    return anny.Anny(
        rig="cmu_mb", topology="notoes_collapse10pc", local_changes="default", phenotypes="all"
    )


def _draw_shape(rng: np.random.Generator) -> tuple[dict[str, float], dict[str, float]]:
    """Anny's overall traits, each in 0..1, and its local changes, alike on both sides."""
    gender = float(np.clip(rng.choice([0.1, 0.9]) + rng.normal(0, 0.1), 0, 1))
    traits = {
        "gender": gender,
        "age": rng.uniform(0.6, 0.9),
        "muscle": rng.beta(4, 4),
        "weight": rng.beta(2.5, 2.5),
        "height": rng.normal(0.42, 0.06),
        "proportions": rng.beta(3, 3),
        "cupsize": rng.beta(4, 5),
    }
    traits |= dict(zip(("african", "asian", "caucasian"), rng.dirichlet([0.7] * 3), strict=True))
    amounts: dict[str, float] = {}
    changes = {}
    for label in _anny().local_change_labels:
        if not any(word in label for word in _UNSEEN):
            either_side = label.removeprefix("l-").removeprefix("r-")
            spread = _DETAIL_SPREAD / 2 if "-trans-" in label else _DETAIL_SPREAD
            changes[label] = amounts.setdefault(either_side, rng.normal(0, spread))
    return traits, changes


def _with_hanging_limbs(mesh: Mesh) -> Mesh:
    """Anny's bodies stand with their arms and legs spread."""
    rotations = np.tile(np.eye(3), (len(SEGMENTS), 1, 1))
    for side in SIDES:
        for limb, end in (
            ("thigh", "shin"),
            ("shin", "foot"),
            ("arm", "forearm"),
            ("forearm", "hand"),
        ):
            along = mesh.joint(f"{side}_{end}") - mesh.joint(f"{side}_{limb}")
            turn = Rotation.align_vectors([0, 0, -1], along)[0]
            rotations[SEGMENTS.index(f"{side}_{limb}")] = turn.as_matrix()
        rotations[SEGMENTS.index(f"{side}_hand")] = turn.as_matrix()
    (vertices,), (joints,) = mesh.posed(rotations[None])
    for side in SIDES:  # walkers curl their fingers
        wrist = joints[SEGMENTS.index(f"{side}_hand")]
        vertices += _FINGER_CURL * mesh.share(f"{side}_hand")[:, None] * (wrist - vertices)
    ground = np.array([0, 0, vertices[:, 2].min()])
    return Mesh(vertices - ground, mesh.triangles, mesh.weights, joints - ground)


def _reshaped(mesh: Mesh, rng: np.random.Generator) -> Mesh:
    """Stretch and widen the body smoothly along its height, so that people differ in more ways."""
    waves = np.arange(1, 9)
    rises = rng.normal(0, _RISE_SPREAD, len(waves)) / waves
    shared, depths, widths = rng.normal(0, _GIRTH_SPREAD, (3, len(waves)))
    girths = np.column_stack([0.8 * shared + 0.5 * depths, 0.5 * shared + 0.3 * widths])

    def moved(points: Floats) -> Floats:
        along = np.pi * points[:, 2:] / mesh.vertices[:, 2].max()
        factors = 1 + np.cos(1.5 * along * (waves - 1)) @ girths
        heights = points[:, 2] + np.sin(along * waves) @ rises
        return np.column_stack([points[:, :2] * factors, heights])

    return Mesh(moved(mesh.vertices), mesh.triangles, mesh.weights, moved(mesh.joints))


def draw_body(rng: np.random.Generator) -> Mesh:
    """Draw an adult's unclothed body."""
    model = _anny()
    traits, changes = _draw_shape(rng)
    shape = model(phenotype_kwargs=traits, local_changes_kwargs=changes)
    segment_of = {bone: n for n, (_, bones) in enumerate(_SKELETON.values()) for bone in bones}
    segments = np.array([segment_of[bone] for bone in model.bone_labels])
    bones, shares = model.vertex_bone_indices.numpy(), model.vertex_bone_weights.numpy()
    weights = np.zeros((len(bones), len(SEGMENTS)))
    np.add.at(weights, (np.arange(len(bones))[:, None], segments[bones]), shares)
    first_bones = [model.bone_labels.index(bones[0]) for _, bones in _SKELETON.values()]
    spread_out = Mesh(
        vertices=shape["rest_vertices"][0].numpy() @ _FROM_ANNY,
        triangles=model.get_triangular_faces().numpy(),
        weights=weights,
        joints=shape["rest_bone_heads"][0].numpy()[first_bones] @ _FROM_ANNY,
    )
    return _reshaped(_with_hanging_limbs(spread_out), rng)


def segment_rotations(angles: dict[str, Floats]) -> Floats:
    """From a gait's angles to each segment's rotation, as (frames, segments, 3, 3)."""
    turns = {}  # roll, pitch and yaw of each segment

    def get(segment: str, side: int) -> Floats:
        still = np.zeros_like(angles["thigh_pitch"])
        axes = [angles.get(f"{segment}_{axis}", still) for axis in ("roll", "pitch", "yaw")]
        outward = -1 if side else 1
        return np.column_stack([axis[:, side] for axis in axes]) * [outward, -1, outward]

    turns["pelvis"], turns["chest"] = get("pelvis", 0), get("chest", 0)
    turns["waist"] = (turns["pelvis"] + turns["chest"]) / 2
    turns["neck"] = turns["chest"] / 2 + get("neck", 0) + get("head", 0) / 2
    turns["head"] = turns["chest"] / 4 + get("head", 0)
    for number, side in enumerate(SIDES):
        for limb in ("thigh", "shin", "foot", "arm", "forearm"):
            turns[f"{side}_{limb}"] = get(limb, number)
        turns[f"{side}_shoulder"] = turns["chest"] + get("shoulder", number)
        turns[f"{side}_hand"] = turns[f"{side}_forearm"]
        # The toes stay flat while the heel rises, as far as a shoe bends.
        toes = turns[f"{side}_foot"].copy()
        toes[:, 1] -= np.interp(toes[:, 1], [0, 30, 60], [0, 25, 10])
        turns[f"{side}_toes"] = toes
    stacked = np.stack([turns[segment] for segment in SEGMENTS], axis=1)
    matrices = Rotation.from_euler("xyz", stacked.reshape(-1, 3), degrees=True).as_matrix()
    return matrices.reshape(*stacked.shape, 3)
