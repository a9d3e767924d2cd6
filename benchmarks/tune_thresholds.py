"""Measure what strangers score against small galleries, on CASIA-B people 001-074.

    python benchmarks/tune_thresholds.py CASIA_B

The printed weights go in gaitid/pipeline/gallery/threshold.py.
"""

import sys
from itertools import product

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import minimize

from gaitid import Settings, extract
from gaitid.arrays import Floats, Ints, Names
from gaitid.features.blocks import Blocks, take
from gaitid.pipeline.gallery.samples import MIN_FRAMES
from gaitid.pipeline.gallery.threshold import gallery_terms
from gaitid.pipeline.matcher import Matcher

SETTINGS = Settings(subjects="1-74", conditions="nm")
PEOPLE, WALKS = (1, 2, 3, 5, 12, 25, 50), (1, 2, 4)


def one_view(blocks: Blocks, subjects: Names, numbers: Ints, seed: int) -> Floats:
    """A row per stranger and gallery: the best score, the row's weight, and the gallery's terms."""
    rng, rows = np.random.default_rng(seed), []
    for people, walks in product(PEOPLE, WALKS):
        repeats = max(36 // people, 2)
        for _ in range(repeats):
            order = rng.permutation(np.unique(subjects[numbers == 1]))
            gallery = np.isin(subjects, order[:people]) & (numbers <= walks)
            matcher = Matcher.enrol(SETTINGS.preset, take(blocks, gallery), subjects[gallery])
            strangers = np.isin(subjects, order[people : people + 40]) & (numbers == 5)
            best = matcher.scores(take(blocks, strangers))["knn"].max(1)
            terms = gallery_terms(take(blocks, gallery), people)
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
    views = table.labels("view")
    results = Parallel(-1)(
        delayed(one_view)(table.rows(rows), table.labels("subject")[rows], numbers[rows], seed)
        for seed, view in enumerate(np.unique(views))
        for rows in [np.flatnonzero(long_enough & (views == view))]
    )
    for name, quantile in (("TEN", 0.9), ("ONE", 0.99)):
        weights = quantile_regression(np.concatenate(results), quantile)
        print(f"_AT_{name}_PERCENT = {tuple(weights.round(4).tolist())}")
    for view, rows in zip(np.unique(views), results, strict=True):
        named = np.average(rows[:, 0] >= rows[:, 2:] @ weights, weights=rows[:, 1])
        print(f"# view {view}: leg motion {rows[:, -2].mean():.2f}, {named:.1%} of strangers named")


if __name__ == "__main__":
    main()
