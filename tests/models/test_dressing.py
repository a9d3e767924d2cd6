"""The clips that the network trains on. None of this needs torch."""

import numpy as np
import pytest
from helpers import frames_of

from gaitid import clean_walk
from gaitid.features.learned import network_input
from gaitid.models.network import batches, dressing


@pytest.fixture(scope="module")
def clip():
    return network_input(clean_walk(frames_of()).frames)[:12].transpose(1, 2, 0).copy()


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("dress", [dressing.with_coat, dressing.with_bag])
def test_dressing_only_adds_and_leaves_head_and_feet(clip, dress, seed):
    added = dress(clip, np.random.default_rng(seed)).astype(int) - clip
    assert added.min() == 0
    assert added[9:48].any()
    assert not added[:8].any()
    assert not added[49:].any()


def test_the_real_body_undressed_before_a_steady_camera_is_the_clip_itself(clip, monkeypatch):
    for name in ("COAT_SHARE", "BAG_SHARE", "JITTER"):
        monkeypatch.setattr(dressing, name, 0)
    rng, body = np.random.default_rng(0), np.zeros((2, 64), np.float32)
    assert np.array_equal(dressing.disguised(clip, body, rng), clip)
    body[1] = np.log(2)
    assert dressing.disguised(clip, body, rng).sum() == pytest.approx(clip.sum() / 2, rel=0.05)


def test_a_clip_comes_from_one_walk_of_the_person_and_view_that_it_is_labelled_with():
    lengths, people, views = np.array(
        [[1, 2, 40, 90, 26, 7], [2, 0, 1, 0, 2, 1], [0, 1, 2, 3, 4, 5]]
    )
    shades = np.repeat(np.arange(6, dtype=np.uint8) * 10, lengths)
    walks = batches.TrainingSet(np.tile(shades[:, None, None], (64, 48)), lengths, people, views)
    clips, identities, seen_from = walks.batch(seed=0, step=0)
    shins = clips[:, 54, 24] // 10
    assert (shins == seen_from[:, None]).all()
    assert (people[seen_from] == identities // batches.BODIES).all()
    assert np.array_equal(clips, walks.batch(0, 0)[0])
    assert not np.array_equal(clips, walks.batch(0, 1)[0])
