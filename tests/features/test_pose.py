import numpy as np
import pytest

from gaitid import Settings, clean_walk, measure_pose, read_walks, synthetic_walk
from gaitid.choices import SKELETONS
from gaitid.preprocessing.cycle import leg_spread


def median_errors(walks, skeleton="morphological"):
    """In degrees, for the front and rear thigh and shin."""
    errors = []
    for truth in walks:
        walk = clean_walk(truth.frames)
        angles = measure_pose(walk.frames, skeleton).angles
        thighs, shins = truth.thighs[walk.numbers], truth.shins[walk.numbers]
        knees = np.sin(np.radians(thighs))
        calves = knees + np.sin(np.radians(shins)) / 2
        true = [
            np.take_along_axis(part, np.argsort(-ahead), 1)
            for part, ahead in ((thighs, knees), (shins, calves))
        ]
        names = "front_thigh", "rear_thigh", "front_shin", "rear_shin"
        errors.append(np.column_stack([angles[name] for name in names]) - np.hstack(true))
    return np.median(np.abs(np.vstack(errors)), axis=0)


@pytest.mark.parametrize("skeleton", SKELETONS)
@pytest.mark.parametrize("condition", ["nm", "bg", "cl"])
def test_leg_angles_are_within_four_degrees(skeleton, condition):
    walks = (synthetic_walk(person, condition=condition, frames=40) for person in range(40, 46))
    assert median_errors(walks, skeleton).max() < 4


@pytest.mark.parametrize("repeats", [1, 30])
def test_a_single_pose_has_its_thighs_as_they_look(repeats):
    truth = synthetic_walk(40, frames=30)
    frame = np.ptp(truth.thighs, axis=1).argmax()
    angles = measure_pose(clean_walk(truth.frames).frames[[frame] * repeats]).angles
    measured = angles["rear_thigh"][0], angles["front_thigh"][0]
    assert measured == pytest.approx(np.sort(truth.thighs[frame]), abs=7)


@pytest.mark.parametrize("condition", ["nm", "bg", "cl"])
@pytest.mark.slow
def test_lifelike_legs_are_within_five_degrees_in_any_clothes(condition):
    pytest.importorskip("anny")
    from gaitid.simulation.cameras import Camera
    from gaitid.simulation.lifelike import lifelike_walk

    walks = (lifelike_walk(p, 0, Camera(view=90), condition=condition) for p in range(40, 52))
    errors = median_errors(walks)
    print(f"\n{condition}: median errors of thighs and shins {errors.round(1)}")
    assert errors.max() < 5


@pytest.mark.parametrize("condition", ["nm", "bg", "cl"])
def test_at_full_stride_real_thighs_are_well_apart(real, condition):
    settings = Settings(subjects="75-124", views="90", conditions=condition, jobs=1)
    leads = []
    for walk in read_walks(real("casia-b-pkl"), settings)[0]:
        angles, spread = measure_pose(walk.frames).angles, leg_spread(walk.frames)
        full_stride = spread >= np.percentile(spread, 80)
        leads.extend((angles["front_thigh"] - angles["rear_thigh"])[full_stride])
    print(f"\n{condition}: front thigh ahead in {np.mean(np.array(leads) > 0):.1%}")
    low, high = np.percentile(leads, [5, 95])
    assert 20 < low < high < 60  # degrees
