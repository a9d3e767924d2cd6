"""Fit how several walks of one person add up, on CASIA-B people 001-074.

    python benchmarks/tune_pooling.py CASIA_B

It prints constants of gaitid/gallery/decision.py. Run it after those of tune_thresholds.py are in.
"""

import sys
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from drawn_scenes import TUNING_SCENES
from galleries import VIEWS, Drawer, default_model, fit_judge
from spoiled_masks import smooth
from walk_pool import Pool, load_pool

from gaitid import Settings, clean_walk, read_walks
from gaitid.arrays import Bools, Floats, Ints, Names
from gaitid.features.blocks import take
from gaitid.features.edges import Edges
from gaitid.features.strips import strip_features
from gaitid.gallery.all_round import all_round_likeness, all_round_rows, turns
from gaitid.gallery.decision import ALL_ROUND_POWER, Pooling, score_of, threshold
from gaitid.gallery.judge import Assessment, Judge
from gaitid.gallery.mean_walks import Templates, embed_probes
from gaitid.models.scorers import with_descriptions

STRANGER_WALKS = 3000
# For each constant of pooling: the values to try, the boldest first, and the kinds that set it.
POOLED_KINDS = {
    "mean_walk_distortion": (
        (0.2, 0.14, 0.1, 0.07, 0.05, 0.035),
        (
            "1 in one view",
            "12 in one view",
            "12 spoiled alike",
            "5 of synthetic 090",
            "1 in scene 10 (gowns)",
            "1 in scene 30 (trolleys)",
        ),
    ),
    # The stretches of one clip share more than CASIA-B's views do; and the sample here is small.
    "correlation": (
        (0.7, 0.8, 0.9, 1.0),
        ("1 in three views", "12 in three views", "5 in all views", "12 in all views"),
    ),
}
POOLED_RATE = 0.02  # that pooling may reach in any of those kinds
ALL_ROUND_RATE = 0.005  # half of the rate that is asked, since it is a second way to a name
STRETCH = 32  # frames


def fit_pooling(pool: Pool) -> Pooling:
    """The least caution at which a stranger's walks, pooled, are named as seldom as single ones."""
    drawer, pooling = Drawer(pool), Pooling(*(values[-1] for values, _ in POOLED_KINDS.values()))

    def strangers(name: str) -> list[tuple[Judge, Assessment]]:
        found = []
        for trial in drawer.trials(drawer.kinds()[name], STRANGER_WALKS):
            judge = fit_judge(pool, trial, default_model())
            found += [(judge, judge.assess(pool.rows(rows))) for rows in trial.pooled]
        return found

    def is_named(judge: Judge, walks: Assessment) -> bool:
        evidence = judge.pooled_evidence(walks, pooling)[:, walks.similarities.mean(0).argmax()]
        return score_of(*evidence) >= threshold(walks.rivals, 0.01)

    def rates(groups: list[list[tuple[Judge, Assessment]]]) -> Floats:
        return np.array([np.mean([is_named(*one) for one in group]) for group in groups])

    for field, (values, names) in POOLED_KINDS.items():
        groups = [strangers(name) for name in names]
        limits = np.maximum(rates(groups), POOLED_RATE)
        for value in values:
            pooling = pooling._replace(**{field: value})
            if (rates(groups) <= limits).all():
                break
    return pooling


def short_smooth_stretches(data: Path) -> tuple[Floats, Names, Bools]:
    """As the segmenter gives them of someone who turns: strips, people, and which to enroll."""
    settings = Settings(subjects="7-74", conditions="nm", repair=False, erosion=0)
    rng, found = np.random.default_rng(0), []
    for clean, walk in zip(*read_walks(data, settings)[:2], strict=True):
        if walk.sequence in ("nm-01", "nm-02", "nm-05") and len(clean.frames) >= STRETCH:
            start = rng.integers(len(clean.frames) - STRETCH + 1)
            frames = clean_walk(smooth(clean.frames[start:][:STRETCH], rng)).frames
            found.append((strip_features(Edges(frames)), walk.subject, walk.sequence != "nm-05"))
    return tuple(map(np.array, zip(*found, strict=True)))


def all_round_unit(strips: Floats, people: Names, to_enroll: Bools) -> float:
    """The least that keeps to `ALL_ROUND_RATE` in galleries of each size, also for a short turn."""
    rng, units, blocks = np.random.default_rng(0), defaultdict(list), {"strips": strips}
    blocks = with_descriptions(blocks)
    probes = embed_probes(blocks)
    vectors, views = probes.vectors[:, 0], probes.views

    def some(rows: Bools) -> Ints:
        return rng.permutation(np.flatnonzero(rows))[: rng.integers(4, 21)]

    for size, reach in list(product((1, 3, 6), (2, 10))) * 60:
        in_reach = np.abs(views - rng.integers(len(VIEWS))) <= reach
        enrolled, strangers = np.split(rng.permutation(np.unique(people))[: size + 20], [size])
        rows = np.concatenate([some((people == name) & to_enroll) for name in enrolled])
        owners = np.unique(people[rows], return_inverse=True)[1]
        templates = Templates.fit(take(blocks, rows), owners)
        known = all_round_rows(templates)
        for seen in (some((people == name) & ~to_enroll & in_reach) for name in strangers):
            if known and turns(views[seen]):
                likeness = partial(all_round_likeness, templates, known, vectors[seen], views[seen])
                units[size].append(
                    max(map(likeness, known)) / (size / 0.01) ** (1 / ALL_ROUND_POWER)
                )
    return max(float(np.quantile(values, 1 - ALL_ROUND_RATE)) for values in units.values())


def main() -> None:
    data = Path(sys.argv[1])
    print(fit_pooling(load_pool(data, "7-74", TUNING_SCENES)))
    print(f"ALL_ROUND_UNIT = {all_round_unit(*short_smooth_stretches(data)):.3f}")


if __name__ == "__main__":
    main()
