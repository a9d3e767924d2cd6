"""The default recogniser as a scikit-learn classifier."""

import numpy as np

from gaitid.arrays import Floats, Ints
from gaitid.choices import METHODS
from gaitid.classifiers.base import ScoringClassifier
from gaitid.errors import GaitError
from gaitid.features.blocks import Blocks, feature_names
from gaitid.models.model import Model
from gaitid.models.scorers import enroll_by_parts

_FUSED = METHODS["fused"]


class FusedClassifier(ScoringClassifier):
    """The default recogniser: body parts vote, as docs/methods.md describes.

    `fit` takes the (walks, features) that `Features()` gives, and each walk's person. `scores`
    gives similarities of about -1 to 1, as (walks, people).

    Parameters
    ----------
    model : Model, optional
        From `train`. Put `Features(model.blocks, network=model.network)` in front.
    """

    def __init__(self, model: Model | None = None) -> None:
        self.model = model

    def _blocks(self, X: Floats) -> Blocks:
        names = self.model.blocks if self.model else _FUSED.blocks
        ends = np.cumsum([len(feature_names(block)) for block in names])
        if X.shape[1] != ends[-1]:
            raise GaitError(
                f"expected the {ends[-1]:,} columns of Features({list(names)}), not {X.shape[1]:,}"
            )
        return dict(zip(names, np.split(X.astype(np.float32), ends[:-1], axis=1), strict=True))

    def _fit(self, X: Floats, labels: Ints) -> None:
        self.scorer_ = enroll_by_parts(_FUSED, self._blocks(X), labels, model=self.model)

    def _scores(self, X: Floats) -> Floats:
        return self.scorer_.scores(self._blocks(X))
