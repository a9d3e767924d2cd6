"""Who trains, who is enrolled and who is a probe, from labels alone."""

from dataclasses import replace
from pathlib import Path

from gaitid import Settings
from gaitid.datasets.walk import Source, Walk
from gaitid.evaluation.protocols import make_plan


def walks_of(people, sequences):
    source = Source("video", Path())
    return [Walk("", source, person, name, take=name) for person in people for name in sequences]


def test_a_clips_name_stands_for_all_its_passes():
    walks = walks_of(["al", "bo"], ["walk1", "walk2", "walk3", "walk4"])
    plan = make_plan(walks, "person/walk", Settings(gallery="walk1", probes="walk3"))
    passes = [replace(walk, sequence=f"{walk.sequence}#{n}") for walk in walks[:4] for n in (1, 2)]
    assert [walk.sequence for walk in passes if plan.is_probe(walk, 0)] == ["walk3#1", "walk3#2"]
    assert [walk.sequence for walk in passes if plan.is_enrolled(walk, 0)] == ["walk1#1", "walk1#2"]


def test_cross_view_halves_the_people_of_other_data_and_says_so():
    people = [f"{n:03d}" for n in range(1, 81)]
    plan = make_plan(walks_of(people, "ab"), "person/walk", Settings(protocol="cross-view"))
    assert (plan.training, plan.tested) == (set(people[:40]), set(people[40:]))
    assert "041" in plan.note
