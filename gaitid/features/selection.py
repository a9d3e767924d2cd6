"""Feature selection by mutual information (Guo and Nixon, 2007), and its two baselines."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from gaitid.arrays import Bools, Floats, Ints
from gaitid.choices import CRITERIA
from gaitid.errors import require_one_of
from gaitid.features.information import BinnedInformation, GaussianInformation, class_means
from gaitid.features.validation import probe_data, training_data
from gaitid.preprocessing.checks import require_count, require_text

_POOL = 600  # the most relevant features, among which the Gaussian estimate chooses
_MAX_BINS = 256  # a code is one byte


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


def _distinct_columns(X: Floats) -> Ints:
    """The columns that vary, without the later copies of any."""
    firsts: dict[bytes, int] = {}
    for column in np.flatnonzero(X.std(0) * np.ptp(X, axis=0)):
        firsts.setdefault(X[:, column].tobytes(), int(column))
    return np.array(list(firsts.values()), np.int64)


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
    """Keep the features that tell people apart best (Guo and Nixon 2007).

    Parameters
    ----------
    criterion : "jmi", "cife", "mrmr", "anova" or "correlation"
        `cife` is the paper's rule: next comes the feature X with the highest
        I(X;Y) - sum I(X;S) + sum I(X;S|Y), for the person Y and the selected features S.
        `jmi` divides both sums by their length, and `mrmr` also drops the second.
        The last two are the paper's baselines, which judge each feature alone.
    keep : int
        How many features to keep, at most.
    estimator : "auto", "bins" or "gaussian"
        How information is estimated. `auto` counts in bins, but takes `gaussian` for `cife`,
        whose sums would pile up the bias of counting.
    bins : int
        The number of quantile bins.

    Attributes
    ----------
    ranking_ : (keep,) array
        The kept columns, best first. Constant and repeated columns come last.
    """

    def __init__(
        self, criterion: str = "jmi", keep: int = 50, estimator: str = "auto", bins: int = 4
    ) -> None:
        self.criterion = criterion
        self.keep = keep
        self.estimator = estimator
        self.bins = bins

    def fit(self, X: Any, y: Any) -> Self:
        """Rank the columns of X, (walks, features), by what they tell of y, each walk's person."""
        require_text("criterion", self.criterion)
        require_text("estimator", self.estimator)
        require_one_of("selection", self.criterion, CRITERIA)
        require_one_of("estimator", self.estimator, ("auto", "bins", "gaussian"))
        require_count("keep", self.keep)
        require_count("bins", self.bins, 2, _MAX_BINS)
        X, _, labels = training_data(self, X, y)
        useful = _distinct_columns(X)
        rest = np.setdiff1d(np.arange(X.shape[1]), useful)
        if len(useful):
            useful = useful[self._rank(X[:, useful], labels, min(self.keep, len(useful)))]
        self.ranking_ = np.concatenate([useful, rest])[: self.keep]
        return self

    def transform(self, X: Any) -> Any:
        """Keep the selected columns of X, in their first order: (walks, keep)."""
        probe_data(self, X)
        return super().transform(X)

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
