"""What every way of matching has in common: enroll a gallery, then score probes against it."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from gaitid.arrays import Floats, Names
from gaitid.errors import GaitError
from gaitid.features.blocks import Blocks


class Scorer(Protocol):
    """An enrolled gallery. It gets a probe's features, and never its labels."""

    people: Names

    def classifier_scores(self, blocks: Blocks) -> dict[str, Floats]:
        """For each classifier, (probes, people) in the order of `people`. Higher is more alike."""
        ...


# From the gallery walks' features, and each walk's person.
Enroller = Callable[[Blocks, Names], Scorer]


def require_finite(scores: Floats) -> Floats:
    """NaN passes or fails a comparison by how that is written, so none may reach one."""
    if not np.isfinite(scores).all():
        raise GaitError(
            "the scores are not numbers, so the model or gallery is damaged; restore it"
        )
    return scores
