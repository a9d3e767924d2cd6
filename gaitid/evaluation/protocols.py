"""Protocols as data: which walks train, which are enrolled, and which are probes."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

import numpy as np

from gaitid.datasets.layouts import CASIA_A, CASIA_B, CASIA_C
from gaitid.datasets.partition import read_partition
from gaitid.datasets.walk import Walk, natural_key, natural_order
from gaitid.errors import GaitError
from gaitid.pipeline.settings import Settings, matches_list, split_list

HALF_SPLITS = 10
TRAINING_PEOPLE = "1-74"
_ENROLLED = {
    CASIA_B: {natural_key(f"nm{dash}{n}") for n in range(1, 5) for dash in ("-", "_", "")},
    CASIA_C: {natural_key("fn00"), natural_key("fn01")},
}
Take = tuple[str, str]  # subject and take: all views of it stay on one side of a split


@dataclass
class Plan:
    """Each split is the set of enrolled takes. Other takes of the tested people are its probes."""

    splits: list[set[Take]]
    tested: set[str]
    training: set[str] = field(default_factory=set)
    probe_globs: str | None = None
    note: str = ""  # a sentence for the report, on who trains and who is tested

    def is_enrolled(self, walk: Walk, split: int) -> bool:
        return (walk.subject, walk.take) in self.splits[split]

    def is_probe(self, walk: Walk, split: int) -> bool:
        wanted = not self.probe_globs or _matches_globs(walk, self.probe_globs)
        return wanted and walk.subject in self.tested and not self.is_enrolled(walk, split)


def _matches_globs(walk: Walk, globs: str) -> bool:
    clip = re.sub(r"#\d+$", "", walk.sequence)  # `walk3#2` is the second pass of `walk3`
    names = {walk.sequence, clip, f"{walk.subject}/{walk.sequence}", f"{walk.subject}/{clip}"}
    return any(
        name.lower() == glob or fnmatchcase(name.lower(), glob)
        for name in names
        for glob in split_list(globs.lower())
    )


def _halves(walks: Sequence[Walk], order: Callable[[list[str]], list[str]]) -> set[Take]:
    takes: dict[str, set[str]] = defaultdict(set)
    for walk in walks:
        takes[walk.subject].add(walk.take)
    return {
        (subject, take)
        for subject, own in takes.items()
        for take in order(sorted(own, key=natural_order))[: (len(own) + 1) // 2]
    }


def _splits(walks: Sequence[Walk], layout: str, settings: Settings) -> list[set[Take]]:
    def where(enrolled: Callable[[Walk], bool]) -> set[Take]:
        return {(walk.subject, walk.take) for walk in walks if enrolled(walk)}

    if settings.protocol == "half-split":
        if settings.gallery:
            raise GaitError("half-split draws its own galleries; leave out --gallery")
        rng = np.random.default_rng(settings.seed)
        return [
            _halves(walks, lambda takes: rng.permutation(takes).tolist())
            for _ in range(HALF_SPLITS)
        ]
    if globs := settings.gallery:
        return [where(lambda walk: _matches_globs(walk, globs))]
    if layout in _ENROLLED:
        return [where(lambda walk: natural_key(walk.take) in _ENROLLED[layout])]
    if layout == CASIA_A:
        everything = where(lambda walk: True)
        return [
            {t for t in everything if t[1] != probe} for probe in sorted({w.take for w in walks})
        ]
    return [_halves(walks, list)]


def _people(subjects: set[str], layout: str, settings: Settings) -> tuple[set[str], set[str], str]:
    """Who trains, who is tested, and a sentence that says so."""
    if settings.protocol != "cross-view":
        if settings.partition:
            raise GaitError("--partition goes with --protocol cross-view; add that")
        return set(), subjects, ""
    if settings.partition:
        training, tested = read_partition(settings.partition, subjects)
        rule = str(settings.partition)
    elif layout == CASIA_B and all(map(str.isdecimal, subjects)):
        training = {subject for subject in subjects if matches_list(subject, TRAINING_PEOPLE)}
        tested, rule = subjects - training, "CASIA-B's split (001-074 train, the rest are tested)"
    else:
        ordered = sorted(subjects, key=natural_order)
        training, tested = set(ordered[: len(ordered) // 2]), set(ordered[len(ordered) // 2 :])
        rule = f"a split in half by name ({ordered[len(training)]} is the first who is tested)"
    if not tested or not (training or settings.model_file):
        raise GaitError(
            f"{rule} leaves no one to {'train on' if tested else 'test'}; "
            "give a --partition file that names people of this data on both sides"
        )
    if settings.model_file:
        return set(), tested, f"By {rule}, {len(tested)} people are tested with the given model."
    return (
        training,
        tested,
        f"By {rule}, {len(training)} people train and {len(tested)} are tested.",
    )


def make_plan(walks: Sequence[Walk], layout: str, settings: Settings) -> Plan:
    """Apply the protocol to the labels alone, so that a hopeless one is refused before any work."""
    subjects = {walk.subject for walk in walks}
    if len(subjects) < 2:
        raise GaitError(
            f"found only one person ({min(subjects, default='none')}), and recognition needs two; "
            "give the folder that holds everyone's folders"
        )
    training, tested, note = _people(subjects, layout, settings)
    own = [walk for walk in walks if walk.subject in tested]
    plan = Plan(_splits(own, layout, settings), tested, training, settings.probes, note)
    enrolled = {subject for split in plan.splits for subject, _ in split}
    if len(enrolled) < 2:
        raise GaitError(
            f"the gallery would hold {len(enrolled)} of the {len(tested)} people to test, and "
            f"needs two; name its sequences with --gallery, such as --gallery '{own[0].sequence}'"
        )
    if not any(
        w.subject in enrolled and plan.is_probe(w, n) for n in range(len(plan.splits)) for w in own
    ):
        raise GaitError(
            "the split leaves no walk to test; each person needs a sequence outside the gallery "
            "(see --gallery and --probes)"
        )
    return plan
