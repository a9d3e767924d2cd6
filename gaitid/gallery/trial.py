"""How well a gallery works, found by leaving out its walks and its people in turn."""

from dataclasses import dataclass, field

import numpy as np

from gaitid.arrays import Bools, Floats, Ints, Names
from gaitid.choices import Method
from gaitid.classifiers.strangers import stranger_folds
from gaitid.features.blocks import Blocks, take
from gaitid.gallery.threshold import Threshold
from gaitid.models.model import Model
from gaitid.models.scorers import enroll_by_parts

_WALK_FOLDS = 4


@dataclass
class Count:
    hits: int = 0
    trials: int = 0

    def add(self, outcomes: Bools) -> None:
        self.hits, self.trials = self.hits + int(outcomes.sum()), self.trials + len(outcomes)

    def interval(self) -> tuple[float, float]:
        """The exact 95% interval (Clopper and Pearson), with walks taken as independent."""
        from scipy.stats import binomtest

        return tuple(binomtest(self.hits, self.trials).proportion_ci())


@dataclass
class GalleryTrial:
    ranked_first: Count = field(default_factory=Count)
    named_rightly: Count = field(default_factory=Count)
    named_wrongly: Count = field(default_factory=Count)
    strangers_named: Count = field(default_factory=Count)
    # Walk id, its person, and whom it resembles more, or None if it came back as unknown.
    doubtful: list[tuple[int, str, str | None]] = field(default_factory=list)


def try_gallery(
    method: Method, blocks: Blocks, subjects: Names, ids: Ints, model: Model | None, rate: float
) -> GalleryTrial:
    """Each trial fits the scorer and the threshold afresh, without what it tests."""

    def best_match(out: Bools) -> tuple[Names, Floats]:
        rest = method, take(blocks, ~out), subjects[~out]
        scorer = enroll_by_parts(*rest, model=model)
        scores = scorer.scores(take(blocks, out))
        return scorer.people[scores.argmax(1)], scores.max(1) >= Threshold.fit(*rest, model).at(
            rate
        )

    trial = GalleryTrial()
    _, people, counts = np.unique(subjects, return_inverse=True, return_counts=True)
    turn = np.argsort(np.argsort(people, kind="stable")) - (counts.cumsum() - counts)[people]
    for fold in range(_WALK_FOLDS):
        out = (turn % _WALK_FOLDS == fold) & (counts[people] > 1)
        if out.any():
            names, named = best_match(out)
            right = names == subjects[out]
            trial.ranked_first.add(right)
            trial.named_rightly.add(right & named)
            trial.named_wrongly.add(~right & named)
            for n in np.flatnonzero(~(right & named)):
                trial.doubtful.append(
                    (int(ids[out][n]), str(subjects[out][n]), None if right[n] else str(names[n]))
                )
    for out in stranger_folds(subjects):
        trial.strangers_named.add(best_match(out)[1])
    return trial
