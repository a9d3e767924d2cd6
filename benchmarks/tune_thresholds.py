"""Measure what strangers score against small galleries, on CASIA-B people 001-074.

    python benchmarks/tune_thresholds.py CASIA_B > thresholds.json

The output replaces gaitid/pipeline/gallery/thresholds.json.
"""

import json
import sys
from statistics import NormalDist

import numpy as np
from joblib import Parallel, delayed

from gaitid import Settings, extract
from gaitid.arrays import Floats, Names
from gaitid.features.blocks import Blocks
from gaitid.pipeline.gallery.samples import MIN_FRAMES
from gaitid.pipeline.gallery.threshold import take
from gaitid.pipeline.matcher import Matcher

SETTINGS = Settings(subjects="1-74", conditions="nm")
PEOPLE, WALKS = [1, 2, 3, 5, 9, 10, 25, 50], [1, 2, 4]


def strangers_best(
    blocks: Blocks, subjects: Names, numbers: Floats, people: int, walks: int
) -> Floats:
    rng, best = np.random.default_rng([people, walks]), []
    for _ in range(max(24 // people, 3)):
        order = rng.permutation(np.unique(subjects))
        gallery = np.isin(subjects, order[:people]) & (numbers <= walks)
        if gallery.any():
            matcher = Matcher.enrol(SETTINGS.preset, take(blocks, gallery), subjects[gallery])
            strangers = np.isin(subjects, order[people:]) & (numbers == 5)
            best.append(matcher.scores(take(blocks, strangers))["knn"].max(1))
    return np.concatenate(best)


def one_view(blocks: Blocks, subjects: Names, numbers: Floats) -> list[Floats]:
    return [strangers_best(blocks, subjects, numbers, n, m) for m in WALKS for n in PEOPLE]


def main() -> None:
    table = extract(sys.argv[1], SETTINGS)
    long_enough = np.array([quality["frames"] >= MIN_FRAMES for quality in table.quality])
    numbers = np.array([int(walk.sequence[-2:]) for walk in table.walks])
    views = table.labels("view")
    results = Parallel(-1)(
        delayed(one_view)(table.rows(rows), table.labels("subject")[rows], numbers[rows])
        for rows in (np.flatnonzero(long_enough & (views == view)) for view in np.unique(views))
    )
    # No view may pass 1.5%, however far below 1% the others then fall.
    cells = list(zip(*results, strict=True))
    level = [
        max(np.quantile(np.concatenate(c), 0.99), *(np.quantile(v, 0.985) for v in c))
        for c in cells
    ]
    tails = np.array([np.quantile(np.concatenate(c), [0.9, 0.999]) for c in cells])
    spread = np.ptp(tails, axis=1) / (NormalDist().inv_cdf(0.999) - NormalDist().inv_cdf(0.9))
    grids = {"at_one_percent": level, "spread": spread}
    rounded = {
        k: np.reshape(v, (len(WALKS), -1)).astype(float).round(3).tolist() for k, v in grids.items()
    }
    lines = [
        f'  "{k}": {json.dumps(v)}'
        for k, v in {"people": PEOPLE, "walks": WALKS, **rounded}.items()
    ]
    print("{\n" + ",\n".join(lines) + "\n}")


if __name__ == "__main__":
    main()
