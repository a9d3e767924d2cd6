"""Protocols as data: who trains, which walks are enrolled, and which are probes.

A plan is made from labels alone. What is particular to a data set comes from its record in
`datasets/catalogue.py`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import translate

import numpy as np

from gaitid.datasets.catalogue import DISTRACTOR, KnownSet, Trial, known_set
from gaitid.datasets.partition import Partition
from gaitid.datasets.walk import Walk, natural_order
from gaitid.errors import GaitError
from gaitid.pipeline.settings import NO_MODEL, Settings, Unasked, split_list

HALF_SPLITS = 10
_FEWEST_TO_TRAIN = 6  # people
_NAMED_SIDES = Trial("gallery*", "probe*,query*")
Key = tuple[str, str, str]  # subject, sequence and view


def key_of(walk: Walk) -> Key:
    """All passes of a clip, `walk3#1` and `walk3#2`, have the key of `walk3`."""
    is_pass = "#" in walk.sequence and "#" not in walk.take
    return walk.subject, walk.sequence.rpartition("#")[0] if is_pass else walk.sequence, walk.view


@dataclass(frozen=True)
class Split:
    """One gallery, and the probes that are matched against it."""

    gallery: frozenset[Key]
    probes: frozenset[Key]
    condition: str = ""  # names the result, where the probes' own conditions do not


@dataclass
class Plan:
    """What a protocol does with a data set. `note` says so in a sentence, for the report."""

    protocol: str
    splits: list[Split]
    tested: set[str]
    training: set[str] = field(default_factory=set)
    note: str = ""

    def is_enrolled(self, walk: Walk, split: int) -> bool:
        return key_of(walk) in self.splits[split].gallery

    def is_probe(self, walk: Walk, split: int) -> bool:
        return key_of(walk) in self.splits[split].probes

    def uses(self, walk: Walk) -> bool:
        key = key_of(walk)
        return walk.subject in self.training or any(
            key in split.gallery or key in split.probes for split in self.splits
        )


def glob_pattern(globs: str) -> re.Pattern[str]:
    """A comma list of globs as one pattern. A name such as `walk[1]` also matches itself."""
    choices = [form for glob in split_list(globs) for form in (translate(glob), re.escape(glob))]
    return re.compile("|".join(choices), re.IGNORECASE)


def _matching(walks: Iterable[Walk], globs: str) -> list[Walk]:
    """Globs match `sequence` or `subject/sequence`."""
    matches = glob_pattern(globs).fullmatch
    return [
        walk
        for walk in walks
        if matches(name := key_of(walk)[1]) or ("/" in globs and matches(f"{walk.subject}/{name}"))
    ]


def _split(walks: Sequence[Walk], enrolled: Iterable[Walk], probes: str = "*") -> Split:
    """Enroll these walks with all other views of their takes. Other takes are the probes."""
    takes = {(walk.subject, walk.take) for walk in enrolled}
    gallery = [walk for walk in walks if (walk.subject, walk.take) in takes]
    others = [walk for walk in walks if (walk.subject, walk.take) not in takes]
    return Split(frozenset(map(key_of, gallery)), frozenset(map(key_of, _matching(others, probes))))


def _first_takes(
    walks: Sequence[Walk],
    count: Callable[[int], int] = lambda takes: (takes + 1) // 2,
    order: Callable[[list[str]], list[str]] = list,
) -> list[Walk]:
    """A walk of each of a person's first `count` takes: by default, of the first half."""
    people: dict[str, dict[str, Walk]] = defaultdict(dict)
    for walk in walks:
        people[walk.subject][walk.take] = walk
    return [
        takes[name]
        for takes in people.values()
        for name in order(sorted(takes, key=natural_order))[: count(len(takes))]
    ]


def _standard_splits(walks: Sequence[Walk], known: KnownSet, probes: str | None) -> list[Split]:
    walks = [walk for walk in walks if walk.view not in known.unscored_views]
    if known.leave_one_out:
        return [
            _split(walks, [walk for walk in walks if walk.take != take], probes or "*")
            for take in sorted({walk.take for walk in walks})
        ]
    if len(known.trials) > 1:
        splits = [
            replace(
                _split(walks, _matching(walks, trial.gallery), trial.probes),
                condition=trial.condition,
            )
            for trial in known.trials
        ]
        wanted = frozenset(map(key_of, _matching(walks, probes or "*")))
        splits = [replace(split, probes=split.probes & wanted) for split in splits]
        return [split for split in splits if split.gallery and split.probes] or splits[:1]
    trials = known.trials
    if not trials and all(_matching(walks, globs) for globs in _NAMED_SIDES[:2]):
        trials = (_NAMED_SIDES,)
    if trials:
        # A part of the data set may lack the standard probes, and still have others.
        standard = trials[0].probes if _matching(walks, trials[0].probes) else "*"
        return [_split(walks, _matching(walks, trials[0].gallery), probes or standard)]
    if known.one_probe_each:
        return [_split(walks, _first_takes(walks, lambda n: max(n - 1, 1)), probes or "*")]
    return [_split(walks, _first_takes(walks), probes or "*")]


def _listed_split(walks: Sequence[Walk], partition: Partition, settings: Settings) -> Split:
    """`PROBE_SET` names the probes, and every other walk is enrolled."""
    listed = partition.probe_walks(walks)
    if not listed:
        raise GaitError(
            f"the PROBE_SET of {partition.path} names no walk of the people to test; "
            f"an entry is such as {'-'.join(filter(None, key_of(walks[0])))}"
        )
    gallery = frozenset(map(key_of, _matching(walks, settings.gallery or "*")))
    probes = frozenset(map(key_of, _matching(listed, settings.probes or "*")))
    return Split(gallery - frozenset(map(key_of, listed)), probes)


def _splits(
    walks: Sequence[Walk], known: KnownSet, partition: Partition | None, settings: Settings
) -> list[Split]:
    if settings.protocol == "half-split":
        if settings.gallery:
            raise GaitError("half-split draws its own galleries; leave out --gallery")
        rng = np.random.default_rng(settings.seed)

        def shuffled(takes: list[str]) -> list[str]:
            return rng.permutation(takes).tolist()

        return [
            _split(walks, _first_takes(walks, order=shuffled), settings.probes or "*")
            for _ in range(HALF_SPLITS)
        ]
    if partition and partition.probes:
        return [_listed_split(walks, partition, settings)]
    if settings.gallery:
        return [_split(walks, _matching(walks, settings.gallery), settings.probes or "*")]
    return _standard_splits(walks, known, settings.probes)


def _divide_people(
    subjects: set[str], known: KnownSet, partition: Partition | None, protocol: str
) -> tuple[set[str], set[str], str]:
    """Who may train, who is tested, and by which rule."""
    if partition:
        if protocol not in ("cross-view", "pooled"):
            raise GaitError("--partition goes with --protocol cross-view or pooled; add one")
        return *partition.people(subjects), str(partition.path)
    if known.training and any(subject[:1].isdigit() for subject in subjects):
        training = set(filter(known.training.includes, subjects))
        has_both = training and training != subjects
        if protocol == "cross-view" or (protocol == known.protocol == "pooled" and has_both):
            rule = f"{known.name}'s split (training: {known.training.description})"
            return training, subjects - training, rule
    if protocol != "cross-view":
        return set(), subjects, ""
    ordered = sorted(subjects, key=natural_order)
    half = len(ordered) // 2
    rule = f"a split in half by name ({ordered[half]} is the first tested)"
    return set(ordered[:half]), set(ordered[half:]), rule


def _trains(settings: Settings, candidates: set[str]) -> bool:
    """`cross-view` always trains, and `pooled` does if a partition file gives it enough people."""
    if settings.model_file:
        return False
    if settings.protocol == "pooled":
        enough = len(candidates) >= _FEWEST_TO_TRAIN
        return enough and settings.partition is not None and settings.model != NO_MODEL
    return settings.protocol == "cross-view"


def _require_testable(plan: Plan, example: Walk) -> None:
    enrolled = {subject for split in plan.splits for subject, *_ in split.gallery}
    if len(enrolled) < 2:
        raise GaitError(
            f"the gallery would hold {len(enrolled)} of the {len(plan.tested)} people to test, and "
            f"needs two; name its sequences with --gallery, such as --gallery '{example.sequence}'"
        )
    if not any(subject in enrolled for split in plan.splits for subject, *_ in split.probes):
        raise GaitError(
            "the split leaves no walk to test; each person needs a sequence outside the gallery "
            f"(see --gallery and --probes). The labels are such as {example.describe()}"
        )


def _note(rule: str, split: Split, known: KnownSet, partition: Partition | None) -> str:
    notes = []
    if rule:
        notes.append(f"The people are divided by {rule}.")
    if distractors := sum(subject.startswith(DISTRACTOR) for subject, *_ in split.gallery):
        notes.append(f"The gallery also holds {distractors:,} walks of distractors.")
    if {key[:2] for key in split.gallery} & {key[:2] for key in split.probes}:
        notes.append("As PROBE_SET has it, other views of some probes' own sequences are enrolled.")
    if known.partition_file and not partition:
        notes.append(f"The standard split needs OpenGait's {known.partition_file} as --partition.")
    return " ".join(notes)


def make_plan(
    walks: Sequence[Walk], layout: str, settings: Settings, can_train: bool = True
) -> Plan:
    """Apply the protocol to the labels alone, so that a hopeless one is refused before any work.

    Without `can_train`, as for embeddings, the people on a split's training side are left out.
    """
    if len({walk.subject for walk in walks}) < 2:
        example = f" ({walks[0].describe()})" if walks else ""
        raise GaitError(
            f"found only one person{example}, and recognition needs two; give the folder that "
            "holds everyone's folders, or a --layout"
        )
    known = known_set(layout)
    partition = Partition.load(settings.partition) if settings.partition else None
    if isinstance(settings.protocol, Unasked):
        listed = partition and partition.probes
        settings = replace(settings, protocol="pooled" if listed else known.protocol)
    distractors = [walk for walk in walks if walk.subject.startswith(DISTRACTOR)]
    subjects = {walk.subject for walk in walks} - {walk.subject for walk in distractors}
    if not subjects:
        raise GaitError("every walk is a distractor's; give the people to test too")
    training, tested, rule = _divide_people(subjects, known, partition, settings.protocol)
    trains = can_train and _trains(settings, training)
    if not tested or (trains and not training):
        raise GaitError(
            f"{rule} leaves no one to {'train on' if tested else 'test'}; "
            "give a --partition file that names people of this data on both sides"
        )
    walks = [walk for walk in walks if walk.subject in tested]
    always_enrolled = frozenset(map(key_of, distractors))
    splits = [
        replace(split, gallery=split.gallery | always_enrolled)
        for split in _splits(walks, known, partition, settings)
    ]
    note = _note(rule, splits[0], known, partition)
    plan = Plan(settings.protocol, splits, tested, training if trains else set(), note)
    _require_testable(plan, walks[0])
    return plan
