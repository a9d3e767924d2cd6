"""Two estimators of mutual information, in nats, for all features at once.

X is a feature, Y the person and S a feature that is already selected. Each estimator gives
`relevance`, which is I(X;Y), and `overlap(s)`, which is I(X;S) and I(X;S|Y).
"""

import numpy as np

from gaitid.arrays import Floats, Ints, compiled

_SHRINKAGE = 0.02  # the share of the total covariance that is added to that within a person
_MAX_SQUARED_CORRELATION = 1 - 1e-9  # at 1 the information would be infinite


def class_means(X: Floats, labels: Ints) -> Floats:
    """The mean row of each label. Labels run from 0, with none missing."""
    from scipy.sparse import csr_array

    ones = np.ones(len(labels), np.result_type(X.dtype, np.float32))
    sums = csr_array((ones, (labels.ravel(), np.arange(len(labels))))) @ X.astype(
        ones.dtype, copy=False
    )
    return sums / np.bincount(labels.ravel())[:, None].astype(ones.dtype)


def quantile_bins(X: Floats, bins: int) -> Ints:
    """Code each column by its quantiles, from 0 to `bins - 1`. Equal values share a bin."""
    codes = np.zeros(X.shape, np.uint8)
    for edge in np.quantile(X, np.arange(1, bins) / bins, axis=0):
        codes += edge < X
    return codes


@compiled
def _joint_entropies(codes: Ints, bins: int, group_ends: Ints, order: Ints) -> Floats:
    """H(X, G) for each column X of `codes`, where the rows in `order` fall into groups G."""
    rows, features = codes.shape
    counts = np.arange(rows + 1)
    n_log_n = counts * np.log(np.maximum(counts, 1))
    total, tally = np.zeros(features), np.empty(features, np.uint32)
    start = 0
    for end in group_ends:
        if end - start > 1:  # a group of one adds 1 log 1
            for value in range(bins):
                tally[:] = 0
                for row in order[start:end]:
                    for f in range(features):
                        tally[f] += codes[row, f] == value
                for f in range(features):
                    total[f] += n_log_n[tally[f]]
        start = end
    return np.log(rows) - total / rows


class BinnedInformation:
    """Counts in quantile bins: free of assumptions, but biased upward on few walks a person."""

    def __init__(self, X: Floats, labels: Ints, bins: int) -> None:
        self.codes, self.labels, self.bins = quantile_bins(X, bins), labels, bins
        self.entropy = self._entropy_given(np.zeros_like(labels))
        self.entropy_given_person = self._entropy_given(labels)
        self.relevance = self.entropy - self.entropy_given_person

    def _entropy_given(self, groups: Ints) -> Floats:
        """H(X | G) = H(X, G) - H(G)."""
        sizes = np.unique(groups, return_counts=True)[1]
        joint = _joint_entropies(self.codes, self.bins, sizes.cumsum(), np.argsort(groups))
        return joint + float(sizes @ np.log(sizes / len(groups))) / len(groups)

    def overlap(self, selected: int) -> tuple[Floats, Floats]:
        """I(X;S) and I(X;S|Y), where S is the column `selected`."""
        codes = self.codes[:, selected].astype(np.int64)
        return (
            self.entropy - self._entropy_given(codes),
            self.entropy_given_person - self._entropy_given(self.labels * self.bins + codes),
        )


class GaussianInformation:
    """Treats features as normal within each person, so that information follows from variances.

    I(X;Y) = log(total variance / within-person variance) / 2, and I(X;S) = -log(1 - r^2) / 2.
    """

    def __init__(self, X: Floats, labels: Ints) -> None:
        total = (X - X.mean(0)) / np.sqrt(len(X) - 1)
        within = (X - class_means(X, labels)[labels]) / np.sqrt(max(len(X) - labels.max() - 1, 1))
        # Shrinkage, Sw + 0.02 St, keeps a feature that is nearly always zero from looking perfect.
        within = np.vstack([within, np.sqrt(_SHRINKAGE) * total])
        total_spread, within_spread = (np.linalg.norm(part, axis=0) for part in (total, within))
        self.relevance = np.log(np.sqrt(1 + _SHRINKAGE) * total_spread / within_spread)
        # Columns of unit length, whose products are correlations.
        self.total, self.within = total / total_spread, within / within_spread

    def overlap(self, selected: int) -> tuple[Floats, Floats]:
        """I(X;S) and I(X;S|Y), where S is the column `selected`."""
        plain, given_person = (
            -np.log1p(-np.minimum((unit[:, selected] @ unit) ** 2, _MAX_SQUARED_CORRELATION)) / 2
            for unit in (self.total, self.within)
        )
        return plain, given_person
