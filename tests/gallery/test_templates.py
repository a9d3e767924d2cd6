"""Which walks make one template, and which templates are each other's peers."""

import numpy as np
import pytest
from helpers import ONE_JOB
from scenes import fitted, measured, stacked

from gaitid.classifiers.fused.built_in_similarity import DESCRIBED
from gaitid.classifiers.fused.gallery_projection import group_similar
from gaitid.features.blocks import take
from gaitid.gallery.cohorts import form_cohorts
from gaitid.gallery.evidence import TUNING
from gaitid.gallery.judge import Judge
from gaitid.gallery.mean_walks import Templates, embed_probes
from gaitid.models.built_in import built_in_model


def test_walks_from_two_scenes_are_two_templates_and_either_closes_the_gap():
    judge = fitted([(90,)] * 3, also=(90, "fat"), walks=1)
    assert judge.templates.owners.tolist() == [0, 0, 1, 2]
    both = stacked([measured(0, 0, 90, masks) for masks in ("fat", "whole")])
    assert not group_similar(both["strips"], np.zeros(2, int)).any()  # their outlines are alike
    probes = embed_probes(stacked([measured(40, 0, 90, "fat")]))
    ((_, pairs),) = judge.comparisons(probes, np.zeros((1, 3)))
    first, second, *others = pairs.filming_gap[0]
    assert first == second < min(others) / 3


def test_silhouettes_are_no_peers_of_someone_from_video():
    walks, people = stacked([measured(n // 2, n % 2, 90) for n in range(12)]), np.arange(12) // 2
    probe = stacked([measured(0, 5, 90)])
    mixed = Judge.fit(ONE_JOB.preset, walks, people, None, from_video=people == 0)
    alone = fitted([(90,)]).assess(probe).evidence
    assert mixed.assess(probe).evidence[0, :, 0] == pytest.approx(alone[0, :, 0], rel=1e-3)


def test_a_walk_of_someone_else_stays_out_of_the_template():
    walks = stacked([measured(person, n, 90) for n, person in enumerate((1, 1, 2, 3, 3, 3))])
    templates, pair = (Templates.fit(take(walks, np.arange(n)), np.arange(n) // 3) for n in (6, 2))
    assert templates.owners.tolist() == [0, 0, 1]
    assert np.allclose(templates.vectors[0], pair.vectors[0], atol=1e-3)
    assert templates.noise[:2] == pytest.approx([pair.noise[0], 0], rel=1e-3)


@pytest.mark.parametrize(("difference", "cohorts"), [(0, 1), (1, 2)])
def test_coming_and_going_are_kept_apart(difference, cohorts):
    """Everyone's walks 1 and 3 differ from their 0 and 2 in the same way."""
    model, rng, people = built_in_model(), np.random.default_rng(0), np.arange(20) // 4
    shape = model.view_means.shape[1:]
    bodies, going = rng.normal(0, 0.01, (5, *shape)), rng.normal(0, 0.008 * difference, shape)
    walks = model.view_means[5] + bodies[people] + rng.normal(0, 0.003, (20, *shape))
    walks[1::2] += going
    blocks = {"strips": np.ones((20, 1)), DESCRIBED["strips"]: np.stack([walks, walks], axis=1)}
    found = form_cohorts(Templates.fit(blocks, people))
    assert [cohort.owners.tolist() for cohort in found] == [[0, 1, 2, 3, 4]] * cohorts
    means = sorted(
        (cohort.templates.vectors for cohort in found), key=lambda means: np.vdot(means[0], going)
    )
    expected = walks.reshape(5, -1, cohorts, *shape).mean(1).swapaxes(0, 1)
    assert np.allclose(means, expected, atol=1e-3)


def test_other_masks_are_told_from_another_body():
    (cohort,) = fitted([(90, "smooth")] + [(90,)] * 11).cohorts
    assert cohort.mismatch[0] > 2 * TUNING.usual_mismatch > cohort.mismatch[1:].max()
