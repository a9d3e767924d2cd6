"""The one matcher: enrol a gallery, then give each probe a score per person.

`evaluate` and `identify` both go through it, and it never sees a probe's labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np

from gaitid.arrays import Floats, Ints, Names
from gaitid.choices import Method
from gaitid.classifiers.contrast import contrast_matrix
from gaitid.classifiers.gallery_projection import GalleryProjection, group_similar
from gaitid.classifiers.registry import FittedClassifier
from gaitid.classifiers.view_pairs import ViewPairs, ViewPairTemplates
from gaitid.errors import GaitError
from gaitid.features.blocks import MIRRORS, Blocks, take
from gaitid.pipeline.parts import cut_parts, part_weights
from gaitid.pipeline.preparation import Preparation
from gaitid.pipeline.table import chunks

if TYPE_CHECKING:
    from gaitid.pipeline.model import Model

_PEOPLE_TO_SCALE = 10  # in a smaller gallery, angles and lengths have no known spread
_SHARPNESS = 10
_MIRROR_MARGIN = 0.15


@dataclass
class PartSimilarity:
    """The similarity of `fused`: a weighted vote of body parts, to a person's nearest template."""

    projection: GalleryProjection | ViewPairTemplates
    weights: Floats
    starts: Ints  # each person's first template
    contrast: Floats | None = None  # (people, people); only with a model

    @classmethod
    def fit(
        cls, blocks: Blocks, people: Ints, pairs: ViewPairs | None, weights: Floats | None = None
    ) -> Self:
        projection: GalleryProjection | ViewPairTemplates
        if pairs:
            projection, owners = ViewPairTemplates.fit(pairs, cut_parts(blocks), people)
        else:
            groups = group_similar(blocks["strips"], people) if "strips" in blocks else people
            projection = GalleryProjection.fit(cut_parts(blocks), people, groups)
            owners = np.unique(people)
        starts = np.unique(owners, return_index=True)[1]
        if weights is None:
            weights = part_weights(list(blocks), pairs is not None)
        fitted = cls(projection, weights, starts)
        if pairs:
            # Averaged as they come: `class_means` would hold every walk's scores, twice.
            likeness = np.zeros((len(starts), len(starts)), np.float32)
            shares = 1 / np.bincount(people)[people]
            for rows in chunks(np.arange(len(people))):
                for row, scores in zip(rows, fitted.scores(take(blocks, rows)), strict=True):
                    likeness[people[row]] += shares[row] * scores
            fitted.contrast = contrast_matrix(likeness)
        return fitted

    @property
    def trained(self) -> bool:
        return isinstance(self.projection, ViewPairTemplates)

    def scores(self, blocks: Blocks) -> Floats:
        """About -1 to 1. The mirror image is tried too: cleanup cannot turn a frontal walk."""
        both = {}
        for name, block in blocks.items():
            both[name] = np.empty((2 * len(block), block.shape[1]), np.float32)
            plain, mirrored = np.split(both[name], 2)
            plain[:] = block
            order = MIRRORS[name]() if name in MIRRORS else np.arange(block.shape[1])
            plain.take(order, axis=1, out=mirrored, mode="clip")
        votes = self.projection.votes(cut_parts(both), self.weights)
        plain, mirrored = np.split(np.maximum.reduceat(votes, self.starts, axis=1), 2)
        if not self.trained:
            return np.sqrt(np.maximum(plain, mirrored))
        # To a model all walkers who face the wrong way look alike. One of them in the gallery would
        # draw every probe's mirror image, so that counts only where it is clearly the better.
        turned = mirrored.max(1, keepdims=True) > plain.max(1, keepdims=True) + _MIRROR_MARGIN
        best = np.where(turned, mirrored, plain)
        return best if self.contrast is None else best @ self.contrast


def require_finite(scores: Floats) -> Floats:
    """NaN passes or fails a comparison by how that is written, so none may reach one."""
    if not np.isfinite(scores).all():
        raise GaitError(
            "the scores are not numbers, so the model or gallery is damaged; restore it"
        )
    return scores


def _profile(similarities: Floats) -> Floats:
    """A walk as the people whom it resembles most: an embedding free of view and clothing."""
    best = similarities.max(1, keepdims=True)
    spread = best - similarities.min(1, keepdims=True) + 1e-6
    profile = np.exp(_SHARPNESS * (similarities - best) / spread)
    return profile / np.linalg.norm(profile, axis=1, keepdims=True)


@dataclass
class Matcher:
    """A gallery that is ready to be matched against. Scores follow the order of `people`."""

    people: Names
    blocks: list[str]
    preparation: Preparation
    similarity: PartSimilarity | None = None
    classifiers: dict[str, FittedClassifier | None] = field(default_factory=dict)

    @classmethod
    def enrol(
        cls,
        method: Method,
        blocks: Blocks,
        subjects: Names,
        classifiers: Sequence[str] = ("knn",),
        model: "Model | None" = None,
    ) -> Self:
        names, people = np.unique(subjects, return_inverse=True)
        if model:
            if missing := set(model.blocks) - set(blocks):
                raise GaitError(
                    f"the model needs the block {missing.pop()}, which aligned walks lack; give "
                    "raw frames"
                )
            used = model.blocks
        elif method.by_parts and "strips" in blocks and len(names) < _PEOPLE_TO_SCALE:
            used = ["strips"]
        else:
            used = list(blocks)
        blocks = {name: blocks[name] for name in used}
        matcher = cls(
            names, used, model.preparation if model else Preparation.fit(method, blocks, people)
        )
        if method.by_parts:
            matcher.similarity = PartSimilarity.fit(
                matcher._prepared(blocks), people, model.pairs if model else None
            )
        # `knn` under the method's own similarity has nothing to fit, and nor has one person.
        fitted = [n for n in classifiers if len(names) > 1 and (n != "knn" or not method.by_parts)]
        vectors = matcher._embed(blocks)[0] if fitted else np.empty(0)
        for name in classifiers:
            matcher.classifiers[name] = (
                FittedClassifier(name, vectors, people, method.by_parts) if name in fitted else None
            )
        return matcher

    def _prepared(self, blocks: Blocks) -> Blocks:
        return self.preparation.apply({name: blocks[name] for name in self.blocks})

    def _embed(self, blocks: Blocks) -> tuple[Floats, Floats]:
        """Vectors for the classifiers, and the method's own scores."""
        prepared = self._prepared(blocks)
        if self.similarity is None:
            vectors = np.hstack(list(prepared.values()), dtype=np.float64)
            return vectors, np.zeros((len(vectors), len(self.people)))
        own = self.similarity.scores(prepared)
        return _profile(own), own

    def scores(self, blocks: Blocks) -> dict[str, Floats]:
        """For each classifier, an array of (walks, people). Higher is more alike."""
        vectors, own = self._embed(blocks)
        require_finite(vectors)
        return {
            name: require_finite(fitted.scores(vectors) if fitted else own)
            for name, fitted in self.classifiers.items()
        }
