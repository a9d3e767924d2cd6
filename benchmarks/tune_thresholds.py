"""Measure what strangers score against small galleries, on CASIA-B people 001-074.

    python benchmarks/tune_thresholds.py CASIA_B

The printed weights go in gaitid/gallery/threshold.py.
"""

import sys
from itertools import product

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import minimize

from gaitid import Settings, extract
from gaitid.arrays import Floats, Ints, Names
from gaitid.features.blocks import Blocks, take
from gaitid.gallery.threshold import gallery_terms
from gaitid.models.scorers import enroll_by_parts
from gaitid.preprocessing.quality import MIN_FRAMES

SETTINGS = Settings(subjects="1-74", conditions="nm")
PEOPLE, WALKS = (1, 2, 3, 5, 12, 25, 50), (1, 2, 4)
VIEW_COUNTS = (1, 1, 1, 1, 1, 1, 2, 2, 3, 3, 5, 11)


def strangers_best(
    blocks: Blocks, subjects: Names, numbers: Ints, views: Names, view_count: int, seed: int
) -> Floats:
    """A row per stranger and gallery: the best score, the row's weight, and the gallery's terms."""
    rng, rows = np.random.default_rng(seed), []
    for people, walks in product(PEOPLE, WALKS):
        repeats = max(48 // people // min(view_count, 3), 2)
        for _ in range(repeats if people * view_count <= 60 else 0):
            seen = np.isin(views, rng.choice(np.unique(views), view_count, replace=False))
            order = rng.permutation(np.unique(subjects[seen & (numbers == 1)]))
            gallery = seen & np.isin(subjects, order[:people]) & (numbers <= walks)
            enrolled = take(blocks, gallery), subjects[gallery]
            strangers = np.isin(subjects, order[people : people + 48 // view_count])
            probes = take(blocks, seen & strangers & (numbers == 5))
            best = enroll_by_parts(SETTINGS.preset, *enrolled).scores(probes).max(1)
            terms = gallery_terms(*enrolled)
            rows += [[score, 1 / repeats / len(best), *terms] for score in best]
    return np.array(rows)


def quantile_regression(rows: Floats, quantile: float) -> Floats:
    scores, weights, terms = rows[:, 0], rows[:, 1], rows[:, 2:]

    def pinball(coefficients: Floats) -> tuple[float, Floats]:
        errors = scores - terms @ coefficients
        slopes = weights * (quantile - (errors < 0))
        return slopes @ errors, -slopes @ terms

    return minimize(pinball, np.linalg.lstsq(terms, scores)[0], jac=True, method="BFGS").x


def main() -> None:
    table = extract(sys.argv[1], SETTINGS)
    long_enough = np.array([quality["frames"] >= MIN_FRAMES for quality in table.quality])
    numbers = np.array([int(walk.sequence[-2:]) for walk in table.walks])
    usable = np.flatnonzero(long_enough)
    data = table.rows(usable), table.labels("subject")[usable], numbers[usable]
    results = Parallel(-1)(
        delayed(strangers_best)(*data, table.labels("view")[usable], count, seed)
        for seed, count in enumerate(VIEW_COUNTS)
    )
    for name, quantile in (("TEN", 0.9), ("ONE", 0.99)):
        weights = quantile_regression(np.concatenate(results), quantile)
        print(f"_AT_{name}_PERCENT = {tuple(weights.round(4).tolist())}")
    for count in sorted(set(VIEW_COUNTS)):
        rows = np.concatenate(
            [r for r, own in zip(results, VIEW_COUNTS, strict=True) if own == count]
        )
        named = np.average(rows[:, 0] >= rows[:, 2:] @ weights, weights=rows[:, 1])
        print(f"# {count} views: {named:.1%} of strangers named")


if __name__ == "__main__":
    main()
