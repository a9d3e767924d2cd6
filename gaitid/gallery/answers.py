"""The answer for a walk, a track or several of one person: a name, unknown, or unusable."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gaitid.gallery.decision import is_match, threshold
from gaitid.gallery.judge import Assessment, Judge
from gaitid.gallery.samples import NamedSample

CANDIDATES = 5
_LISTED_PATHS = 3


class Candidate(NamedTuple):
    name: str
    score: float


@dataclass
class Identification:
    """One answer. docs/gallery.md describes the fields."""

    walk: str
    status: str  # match, unknown or unusable
    reason: str | None
    identity: str | None
    threshold: float
    candidates: list[Candidate]
    clip: dict[str, Any] = field(default_factory=dict, repr=False)

    def as_plain(self) -> dict[str, Any]:
        plain = {name: value for name, value in vars(self).items() if name != "clip"}
        video = {name: self.clip[name] for name in ("track", "start", "end") if self.clip}
        return plain | {"candidates": [one._asdict() for one in self.candidates]} | video


def by_track(samples: Iterable[NamedSample]) -> Iterator[list[NamedSample]]:
    """A group for each walk, and for each track: one that turns comes as several stretches."""
    group: list[NamedSample] = []
    for named in samples:
        if group and named[2].clip.get("stretch", 1) == 1:
            yield group
            group = []
        group.append(named)
    if group:
        yield group


def answer(
    samples: Iterable[NamedSample], judge: Judge, rate: float, claimed: str | None
) -> Identification:
    """Pool the samples that can be used. One that is given twice counts once."""
    paths: dict[str, None] = {}
    clips, faults = {}, []
    assessments: dict[str, Assessment] = {}
    for path, _, sample in samples:
        paths[path], clips[path, sample.clip.get("track")] = None, sample.clip
        if sample.fault:
            faults.append(sample.fault)
        else:
            blocks = {name: vector[None] for name, vector in sample.blocks.items()}
            assessments[sample.digest] = judge.assess(blocks)
    walk = ", ".join(list(paths)[:_LISTED_PATHS])
    if len(paths) > _LISTED_PATHS:
        walk += f" and {len(paths) - _LISTED_PATHS} more"
    clip = clips.popitem()[1] if len(clips) == 1 else {}
    if not assessments:
        level = round(threshold(len(judge.people), rate), 4)
        return Identification(walk, "unusable", faults[0], None, level, [], clip)
    walks = Assessment.joined(assessments.values())
    level, (people, scores) = round(threshold(walks.rivals, rate), 4), judge.verdict(walks)
    candidates = [
        Candidate(str(judge.people[person]), round(float(score), 4))
        for person, score in zip(people[:CANDIDATES], scores, strict=False)
    ]
    name, score = candidates[0]
    if not is_match(score, level):
        reason = "nobody reaches the threshold"
    elif claimed not in (None, name):
        reason = f"it is more like {name}"
    else:
        return Identification(walk, "match", None, name, level, candidates, clip)
    return Identification(walk, "unknown", reason, None, level, candidates, clip)
