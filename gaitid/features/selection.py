"""Feature selection by mutual information (Guo and Nixon, 2007), and its two baselines."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from gaitid.arrays import Bools, Floats, Ints
from gaitid.choices import CRITERIA
from gaitid.errors import require_one_of
from gaitid.features.information import BinnedInformation, GaussianInformation, class_means

_POOL = 600  # the most relevant features, among which the Gaussian estimate chooses


def anova_scores(X: Floats, labels: Ints) -> Floats:
    """The share of each feature's variance that lies between people. It ranks as F does."""
    between = np.bincount(labels) @ (class_means(X, labels) - X.mean(0)) ** 2
    return between / (len(X) * X.var(0))


def correlation_scores(X: Floats, labels: Ints) -> Floats:
    """The largest absolute Pearson r against any one person's indicator.

    The paper's r against the class number would change when people are renamed.
    """
    counts = np.bincount(labels)[:, None]
    odds = np.sqrt(counts / np.maximum(len(X) - counts, 1))
    return np.abs((class_means(X, labels) - X.mean(0)) * odds).max(0) / X.std(0)


def _greedy(
    information: BinnedInformation | GaussianInformation, criterion: str, keep: int
) -> Ints:
    chosen: list[int] = []
    penalty = np.zeros_like(information.relevance)
    for count in range(keep):
        gain = information.relevance - penalty / (1 if criterion == "cife" else max(count, 1))
        gain[chosen] = -np.inf
        # Rounding lets the first of equal features win, whatever order their sums took.
        chosen.append(int(np.argmax(gain.round(10))))
        plain, given_person = information.overlap(chosen[-1])
        penalty += plain if criterion == "mrmr" else plain - given_person
    return np.array(chosen, np.int64)


class FeatureSelector(SelectorMixin, BaseEstimator):
    """Keep the `keep` features that tell people apart best.

    `cife` is the paper's rule: next comes the highest I(X;Y) - sum I(X;S) + sum I(X;S|Y) over
    the selected S. `jmi` divides both sums by their length, and `mrmr` also drops the second.
    `estimator` is `bins` (quantile bins) or `gaussian`; `auto` takes `gaussian` for `cife`, whose
    sums would pile up the bias of counting. After `fit`, `ranking_` lists the kept columns, best
    first. Constant and repeated columns come last.
    """

    def __init__(
        self, criterion: str = "jmi", keep: int = 50, estimator: str = "auto", bins: int = 4
    ) -> None:
        self.criterion = criterion
        self.keep = keep
        self.estimator = estimator
        self.bins = bins

    def fit(self, X: Any, y: Any) -> Self:
        require_one_of("selection", self.criterion, CRITERIA)
        require_one_of("estimator", self.estimator, ("auto", "bins", "gaussian"))
        X, y = validate_data(self, X, y, dtype=np.float64)
        labels = np.unique(y, return_inverse=True)[1]
        firsts = {X[:, f].tobytes(): f for f in np.flatnonzero(np.ptp(X, axis=0))[::-1]}
        useful = np.array(sorted(firsts.values()), np.int64)
        order = self._rank(X[:, useful], labels, min(self.keep, len(useful))) if firsts else useful
        rest = np.setdiff1d(np.arange(X.shape[1]), useful)
        self.ranking_ = np.concatenate([useful[order], rest])[: self.keep]
        return self

    def _rank(self, X: Floats, labels: Ints, keep: int) -> Ints:
        if self.criterion in ("anova", "correlation"):
            score = anova_scores if self.criterion == "anova" else correlation_scores
            return np.argsort(-score(X, labels).round(12), kind="stable")[:keep]
        if self.estimator == "gaussian" or (self.estimator, self.criterion) == ("auto", "cife"):
            # Once every good feature overlaps the chosen ones, pure noise would look best.
            relevance = GaussianInformation(X, labels).relevance
            pool = np.sort(np.argsort(-relevance.round(10), kind="stable")[: max(keep, _POOL)])
            return pool[_greedy(GaussianInformation(X[:, pool], labels), self.criterion, keep)]
        return _greedy(BinnedInformation(X, labels, self.bins), self.criterion, keep)

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.ranking_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
