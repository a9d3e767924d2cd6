"""From a matrix of scores to where the right answer stands in each row.

Higher scores come first, and a tie goes to the earlier column, as it does in the prediction.
"""

import numpy as np

from gaitid.arrays import Floats, Ints, compiled

TOP = 5  # candidates kept for each probe


@compiled
def _place(row: Floats, column: int) -> int:
    """The rank of one column, from 1."""
    score, ahead = row[column], 0
    earlier, later = row[:column], row[column + 1 :]
    for n in range(len(earlier)):
        ahead += earlier[n] >= score
    for n in range(len(later)):
        ahead += later[n] > score
    return ahead + 1


@compiled
def ranks_of(scores: Floats, columns: Ints) -> Ints:
    """The rank of one column in each row of (probes, people). Column -1 gets rank 0."""
    ranks = np.zeros(len(scores), np.int32)
    for row in range(len(scores)):
        if columns[row] >= 0:
            ranks[row] = _place(scores[row], columns[row])
    return ranks


@compiled
def best_candidates(scores: Floats) -> tuple[Ints, Floats]:
    """The `TOP` best columns of each row, and their scores. Places past the last hold -1 and 0."""
    columns = np.full((len(scores), TOP), -1, np.int32)
    best = np.full((len(scores), TOP), -np.inf, np.float32)
    for row in range(len(scores)):
        least = best[row, TOP - 1]
        for column in range(scores.shape[1]):
            score = scores[row, column]
            if score <= least:
                continue
            place = TOP - 1
            while place and score > best[row, place - 1]:
                best[row, place], columns[row, place] = (
                    best[row, place - 1],
                    columns[row, place - 1],
                )
                place -= 1
            best[row, place], columns[row, place] = score, column
            least = best[row, TOP - 1]
    best[:, scores.shape[1] :] = 0
    return columns, best


@compiled
def retrieval(scores: Floats, starts: Ints, ends: Ints) -> tuple[Ints, Floats, Floats]:
    """Rank the gallery's walks for each row of (probes, walks).

    A probe's right answers are the columns `starts[row]:ends[row]`. If they stand at the ranks
    r(1) < ... < r(n), it gets the first rank r(1), the average precision, which is the mean of
    k / r(k), and the inverse negative penalty n / r(n) (Ye et al., TPAMI 2022). With none, 0.
    """
    first = np.zeros(len(scores), np.int32)
    precision = np.zeros(len(scores), np.float32)
    penalty = np.zeros(len(scores), np.float32)
    for row in range(len(scores)):
        count = ends[row] - starts[row]
        if not count:
            continue
        ranks = np.empty(count, np.int64)
        for n in range(count):
            ranks[n] = _place(scores[row], starts[row] + n)
        last, total = 0, 0.0
        for rank in ranks:
            found = 0  # right answers up to this rank
            for other in ranks:
                found += other <= rank
            total += found / rank
            last = max(last, rank)
            if found == 1:
                first[row] = rank
        precision[row], penalty[row] = total / count, count / last
    return first, precision, penalty
