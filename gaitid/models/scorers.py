"""Choose the scorer that a method and a model call for. Every command enrolls through here."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gaitid.arrays import Floats, Ints, Names, chunks
from gaitid.choices import Method
from gaitid.classifiers.fused.built_in_similarity import DESCRIBED, BuiltInSimilarity, OwnVote
from gaitid.classifiers.fused.canonical_gallery import CanonicalGallery
from gaitid.classifiers.fused.canonical_views import CanonicalViews, Embeddings
from gaitid.classifiers.fused.coarse_parts import BLOCK
from gaitid.classifiers.fused.contrast import Contrast
from gaitid.classifiers.fused.gallery_projection import GalleryProjection, WhitenedPart
from gaitid.classifiers.fused.gallery_similarity import GallerySimilarity
from gaitid.classifiers.fused.pace import Pace
from gaitid.classifiers.fused.part_scorer import PartScorer
from gaitid.classifiers.fused.quantized import Quantized
from gaitid.classifiers.fused.trained_parts import COMPONENTS, TrainedParts
from gaitid.classifiers.fused.trained_similarity import TrainedSimilarity
from gaitid.classifiers.fused.view_pair_templates import ViewPairTemplates
from gaitid.classifiers.preparation import Preparation
from gaitid.classifiers.scorer import Scorer
from gaitid.classifiers.vector_scorer import VectorScorer
from gaitid.features.blocks import Blocks, take
from gaitid.models.built_in import built_in_model, stride_model, uses_built_in
from gaitid.models.model import Model
from gaitid.threads import run_in_threads

# What a `PartScorer` without classifiers is made of, for those who store one.
FITTED_TYPES = (
    PartScorer, GallerySimilarity, TrainedSimilarity, BuiltInSimilarity, Preparation, Contrast,
    GalleryProjection, WhitenedPart, Quantized, ViewPairTemplates, CanonicalGallery, Embeddings,
    OwnVote, TrainedParts, Pace,
)  # fmt: skip
_WORKED_OUT = {*DESCRIBED.values(), COMPONENTS}


def built_in_part(method: Method, model: Model | None) -> CanonicalViews | None:
    """The built-in model, as a trained model has adapted it. None if it takes no part."""
    if model:
        return model.built_in
    return built_in_model() if uses_built_in(method) else None


def _describe(model: CanonicalViews, features: Floats) -> Floats:
    described = np.empty((len(features), 2, *model.view_means.shape[1:]), np.float16)

    def describe(rows: Ints) -> None:
        described[rows] = model.describe(features[rows])

    run_in_threads(describe, chunks(np.arange(len(described))))
    return described


def with_descriptions(blocks: Blocks) -> Blocks:
    """Add the built-in model's part of the work on each walk, which is the same in any gallery."""
    return blocks | {
        DESCRIBED[model.block]: _describe(model, blocks[model.block])
        for model in (built_in_model(), stride_model())
        if model.block in blocks and DESCRIBED[model.block] not in blocks
    }


def with_components(blocks: Blocks, model: Model | None) -> Blocks:
    """Add a trained model's part of that work, if there is one that matches by parts."""
    if not model or not (trained := model.trained_parts):
        return blocks
    used = model.used(blocks)
    pieces = chunks(np.arange(len(used[model.blocks[0]])))
    components = run_in_threads(lambda rows: trained.components(take(used, rows)), pieces)
    return blocks | {COMPONENTS: np.concatenate(components)}


def shared_objects(model: Model | None) -> dict[str, Any]:
    """The large objects that a stored `PartScorer` only refers to."""
    named: dict[str, Any] = {"built-in": built_in_model(), "stride": stride_model()}
    if model:
        named |= {"pairs": model.pairs, "built-in": model.built_in}
    return {name: value for name, value in named.items() if value}


def enroll_by_parts(
    method: Method,
    blocks: Blocks,
    subjects: Names,
    classifiers: Sequence[str] = (),
    model: Model | None = None,
) -> PartScorer:
    """The scorer of `fused` and `net`, whose `scores` also serve a gallery's decisions."""
    built_in = built_in_part(method, model) if BLOCK in blocks else None
    if not model:
        return PartScorer.enroll(method, blocks, subjects, classifiers, built_in)
    used = model.used(blocks) | {name: blocks[name] for name in blocks.keys() & _WORKED_OUT}
    return PartScorer.enroll(method, used, subjects, classifiers, built_in, model.trained_parts)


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
