"""The default recogniser as a scikit-learn classifier."""

from typing import Literal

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
    model : Model or "none", optional
        By default, the built-in model. `"none"` learns from the gallery alone. With a model from
        `train`, put `Features(model.blocks, network=model.network)` in front.
    """

    def __init__(self, model: Model | Literal["none"] | None = None) -> None:
        self.model = model

    def _blocks(self, X: Floats) -> Blocks:
        names = self.model.blocks if isinstance(self.model, Model) else _FUSED.blocks
        ends = np.cumsum([len(feature_names(block)) for block in names])
        if X.shape[1] != ends[-1]:
            raise GaitError(
                f"expected the {ends[-1]:,} columns of Features({list(names)}), not {X.shape[1]:,}"
            )
        return dict(zip(names, np.split(X.astype(np.float32), ends[:-1], axis=1), strict=True))

    def _fit(self, X: Floats, labels: Ints) -> None:
        trained = self.model if isinstance(self.model, Model) else None
        if not trained and self.model not in (None, "none"):
            raise GaitError('model must be a Model, such as Model.load(path) gives, or "none"')
        method = _FUSED._replace(built_in=self.model != "none")
        self.scorer_ = enroll_by_parts(method, self._blocks(X), labels, model=trained)

    def _scores(self, X: Floats) -> Floats:
        return self.scorer_.scores(self._blocks(X))
