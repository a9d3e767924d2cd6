"""Choose the scorer that a method and a model call for. Every command enrolls through here."""

from collections.abc import Sequence

from gaitid.arrays import Names
from gaitid.choices import Method
from gaitid.classifiers.fused.part_scorer import PartScorer
from gaitid.classifiers.scorer import Scorer
from gaitid.classifiers.vector_scorer import VectorScorer
from gaitid.features.blocks import Blocks
from gaitid.models.model import Model


def enroll_by_parts(
    method: Method,
    blocks: Blocks,
    subjects: Names,
    classifiers: Sequence[str] = (),
    model: Model | None = None,
) -> PartScorer:
    """The scorer of `fused` and `net`, whose `scores` also serve a gallery's decisions."""
    if not model:
        return PartScorer.enroll(method, blocks, subjects, classifiers)
    return PartScorer.enroll(
        method, model.used(blocks), subjects, classifiers, model.preparation, model.pairs
    )


def enroll_scorer(
    method: Method,
    blocks: Blocks,
    subjects: Names,
    classifiers: Sequence[str] = ("knn",),
    model: Model | None = None,
) -> Scorer:
    """Enroll walks with these features and subjects."""
    if method.by_parts:
        return enroll_by_parts(method, blocks, subjects, classifiers, model)
    if not model:
        return VectorScorer.enroll(method, blocks, subjects, classifiers)
    return VectorScorer.enroll(method, model.used(blocks), subjects, classifiers, model.preparation)
