"""Two estimators of mutual information, in nats, for all features at once.

Each gives `relevance`, I(X;Y), and `overlap(s)`: I(X;S) and I(X;S|Y) for a chosen feature S.
"""

import numpy as np

from gaitid.arrays import Floats, Ints, compiled


def class_means(X: Floats, labels: Ints) -> Floats:
    """The mean row of each label. Labels run from 0, with none missing."""
    order = np.argsort(labels, kind="stable")
    counts = np.bincount(labels)
    sums = np.add.reduceat(X[order], np.cumsum(counts) - counts)
    return sums / counts[:, None].astype(X.dtype)


def quantile_bins(X: Floats, bins: int) -> Ints:
    """Code each column by its own quantiles. Equal values share a bin."""
    edges = np.quantile(X, np.arange(1, bins) / bins, axis=0)
    return sum((edge < X).astype(np.uint8) for edge in edges)  # type: ignore[return-value]


@compiled
def _entropies(codes: Ints, bins: int, group_ends: Ints, order: Ints) -> Floats:
    """H(X, G) for each column of `codes`, where the rows in `order` fall into groups G."""
    rows, features = codes.shape
    counts = np.arange(rows + 1)
    terms = counts * np.log(np.maximum(counts, 1))
    total, tally = np.zeros(features), np.empty(features, np.uint32)
    start = 0
    for end in group_ends:
        for value in range(bins if end - start > 1 else 0):
            tally[:] = 0
            for row in order[start:end]:
                for f in range(features):
                    tally[f] += codes[row, f] == value
            for f in range(features):
                total[f] += terms[tally[f]]
        start = end
    return np.log(rows) - total / rows


class BinnedInformation:
    """Counts in quantile bins: free of assumptions, but biased upward on few walks a person."""

    def __init__(self, X: Floats, labels: Ints, bins: int) -> None:
        self.codes, self.labels, self.bins = (
            np.ascontiguousarray(quantile_bins(X, bins)),
            labels,
            bins,
        )
        self.alone = self._joint_entropy(np.zeros_like(labels))[0]
        with_label, label = self._joint_entropy(labels)
        self.given_label = with_label - label
        self.relevance = self.alone - self.given_label

    def _joint_entropy(self, groups: Ints) -> tuple[Floats, float]:
        sizes = np.unique(groups, return_counts=True)[1]
        joint = _entropies(self.codes, self.bins, sizes.cumsum(), np.argsort(groups))
        return joint, -float(sizes @ np.log(sizes / len(groups))) / len(groups)

    def overlap(self, chosen: int) -> tuple[Floats, Floats]:
        codes = self.codes[:, chosen].astype(np.int64)
        pair, own = self._joint_entropy(codes)
        triple, own_with_label = self._joint_entropy(self.labels * self.bins + codes)
        return self.alone - (pair - own), self.given_label - (triple - own_with_label)


class GaussianInformation:
    """Treats features as normal within each person, so that information follows from variances."""

    def __init__(self, X: Floats, labels: Ints) -> None:
        self.total = X - X.mean(0)
        self.within = X - class_means(X, labels)[labels]
        self.freedom = len(X) - 1, max(len(X) - labels.max() - 1, 1)
        variances = []
        # A trace of noise keeps a feature that is nearly always zero from looking perfect.
        noise = 0.02 * self.total.var(0) + 1e-30
        for centred, freedom in zip((self.total, self.within), self.freedom, strict=True):
            variances.append((centred**2).sum(0) / freedom + noise)
            centred /= np.sqrt(variances[-1] * freedom)
        self.relevance = np.log(variances[0] / variances[1]) / 2

    def overlap(self, chosen: int) -> tuple[Floats, Floats]:
        # Among thousands of pairs, chance alone gives correlations of several standard errors,
        # and a sum over the selected features would follow them. So that much is taken off each.
        chance = 6 / np.sqrt(self.freedom[1])
        plain, given = (
            -np.log1p(-((np.abs(centred[:, chosen] @ centred) - chance).clip(0) ** 2)) / 2
            for centred in (self.total, self.within)
        )
        return plain, given
