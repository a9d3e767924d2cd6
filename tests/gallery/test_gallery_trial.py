"""`gallery test` finds the weak spots of a gallery."""

import numpy as np
import pytest
from helpers import ONE_JOB, frames_of
from scenes import fitted

from gaitid import Gallery
from gaitid.gallery.weak_spots import weak_spots


def test_gallery_test_tells_who_is_weakly_enrolled(mixed_gallery, gaitid):
    spots = mixed_gallery.test()[0].weak_spots
    one_walk, alone = spots["frontal"]
    assert one_walk.startswith("only one walk") and alone.startswith("nobody else")
    assert not any("enrolled from" in spot for spot in spots.get("p1", []))
    assert "frontal: nobody else is enrolled from" in gaitid("gallery", "test", mixed_gallery.path)


@pytest.mark.parametrize(
    ("masks", "region"),
    [("whole", None), ("smooth", None), ("shadow", "legs or feet"), ("helmet", "head")],
)
def test_what_everyone_in_a_view_shares_is_pointed_out_where_it_is(masks, region):
    spots = list(weak_spots(fitted([(90, masks)] * 5), np.arange(10) // 2, {}))
    assert [name for name, _ in spots] == (list("01234") if region else [])
    assert all(f"unusual outline at the {region}," in spot for _, spot in spots)


def test_people_with_the_same_weak_spot_share_a_line(tmp_path, gaitid):
    gallery = Gallery(tmp_path / "g.db", ONE_JOB)
    for person, name in enumerate(("alice", "bob")):
        gallery.enroll(frames_of(person, 0), name=name)
    assert "alice, bob: only one walk" in gaitid("gallery", "test", gallery.path)


def test_gallery_test_gives_the_same_in_pieces(mixed_gallery, monkeypatch):
    whole = mixed_gallery.test()[0]
    monkeypatch.setattr("gaitid.gallery.trial._RECORDINGS_AT_ONCE", 1)
    assert whole.ranked_first.trials > 4 and mixed_gallery.test()[0] == whole
