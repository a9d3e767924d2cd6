"""From a walk's scores to an answer: a name, unknown, or unusable."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gaitid.arrays import Floats
from gaitid.classifiers.fused.part_scorer import PartScorer
from gaitid.gallery.samples import Sample

CANDIDATES = 5


class Candidate(NamedTuple):
    name: str
    score: float


@dataclass
class Identification:
    """The answer for one walk, or for one pass of a video."""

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


def answer(
    path: str, sample: Sample, scorer: PartScorer, level: float, claimed: str | None
) -> Identification:
    if sample.fault:
        return Identification(path, "unusable", sample.fault, None, level, [], sample.clip)
    scores: Floats = scorer.scores({name: vector[None] for name, vector in sample.blocks.items()})[
        0
    ]
    best = np.argsort(-scores, kind="stable")[:CANDIDATES]
    candidates = [Candidate(str(scorer.people[n]), round(float(scores[n]), 4)) for n in best]
    name, score = candidates[0]
    if not score >= level:  # so written that NaN gets no name
        return Identification(
            path, "unknown", "nobody reaches the threshold", None, level, candidates, sample.clip
        )
    if claimed not in (None, name):
        return Identification(
            path, "unknown", f"it is more like {name}", None, level, candidates, sample.clip
        )
    return Identification(path, "match", None, name, level, candidates, sample.clip)
