"""Fit the constants of a gallery's decision, with the shipped judge, on CASIA-B people 001-074.

    python benchmarks/tune_thresholds.py CASIA_B

It prints the constants of all_round.py, cohorts.py and decision.py, in gaitid/gallery. The search
starts from the shipped values, so run it again until they stay.
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from galleries import CONDITIONS, VIEWS, Drawer, Pool, Trial, default_model, fit_judge, load_pool
from scipy.special import expit

from gaitid import Settings, train
from gaitid.arrays import Floats, Ints, Names
from gaitid.classifiers.fused.canonical_gallery import ALIKE_VIEWS
from gaitid.gallery import decision
from gaitid.gallery.all_round import all_round_closeness, all_round_cohort
from gaitid.gallery.cohorts import TUNING, Cohort, Tuning
from gaitid.gallery.mean_walks import Templates, embed_probes

STRANGER_WALKS = 1000
# The worst kinds of gallery may name this many strangers at the default rate. The rest name fewer.
WORST_RATE, WORST_KINDS = 0.016, 3
# How much it matters that the enrolled are named, in each kind of gallery and condition.
KIND_WEIGHTS = {
    "25 in one view": 4,
    "12 in three views": 2,
    "5 to 20 smooth, probed with other masks": 2,
    "5 to 20 coarse, probed with other masks": 2,
}
CONDITION_WEIGHTS = {"nm": 3, "bg": 1.5, "cl": 1}
# The kinds that set each correlation, and the rate that pooling may reach in any of them.
POOLED_KINDS = (("in one view", "1 smooth, ", "of synthetic"), ("in three views", "in any views"))
POOLED_RATE = 0.007
WITH_OTHER_MODELS = ("3 in one view", "25 in one view", "1 smooth, 11 clean, at 090")


class Record(NamedTuple):
    """One gallery's walks, strangers first, as far as they do not depend on the constants."""

    cohorts: list[tuple[Cohort, Floats]]  # each with its cosines
    opinions: list[Floats]
    views: Ints
    strangers: Names
    truth: Ints
    conditions: Names

    @property
    def similarities(self) -> Floats:
        return self.opinions[0]

    def evidence(self, tuning: Tuning) -> Floats:
        result = np.full(self.similarities.shape[::-1], -np.inf)
        for cohort, cosines in self.cohorts:
            by_template = np.max(
                [cohort.evidence(cosines, one, tuning) for one in self.opinions], 0
            )
            np.maximum.at(result, cohort.owners, by_template.T)
        # Less what the threshold adds for the gallery's size.
        return result.T - decision.DEVIATIONS_PER_DECADE * np.log10(len(result))


def record(pool: Pool, trial: Trial, model: tuple) -> Record:
    judge, blocks = fit_judge(pool, trial, model), pool.rows(np.r_[trial.strangers, trial.probes])
    probes = embed_probes(blocks["strips"])
    return Record(
        [(cohort, cohort.cosines(probes)) for cohort in judge.cohorts],
        judge.scorer.opinions(blocks),
        probes.views,
        pool.person[trial.strangers],
        np.searchsorted(judge.people, pool.person[trial.probes]),
        pool.condition[trial.probes],
    )


def outcomes(records: list[Record], tuning: Tuning) -> tuple[Floats, Floats, Names]:
    """The evidence of strangers and of the enrolled who rank first, and the latter's conditions."""
    strangers, enrolled = [], []
    for one in records:
        first, count = one.similarities.argmax(1), len(one.strangers)
        best = one.evidence(tuning)[np.arange(len(first)), first]
        strangers.append(best[:count])
        enrolled.append(np.where(first[count:] == one.truth, best[count:], -np.inf))
    conditions = [one.conditions for one in records]
    return np.concatenate(strangers), np.concatenate(enrolled), np.concatenate(conditions)


def level_for_worst(results: list[tuple], rate: float) -> float:
    levels = sorted(np.quantile(strangers, 1 - rate) for strangers, *_ in results)
    return float(np.mean(levels[-WORST_KINDS:]))


def merit(kinds: dict[str, list[Record]], tuning: Tuning) -> float:
    """The share of the enrolled who are named, smoothed, at the level that the worst kinds need."""
    results = [outcomes(records, tuning) for records in kinds.values()]
    level, shares, weights = level_for_worst(results, WORST_RATE), [], []
    for name, (_, enrolled, conditions) in zip(kinds, results, strict=True):
        for condition in set(conditions.tolist()) & set(CONDITIONS):
            shares.append(expit((enrolled[conditions == condition] - level) / 0.3).mean())
            weights.append((5 * KIND_WEIGHTS.get(name, 0) + 1) * CONDITION_WEIGHTS[condition])
    return float(np.average(shares, weights=weights))


def search(kinds: dict[str, list[Record]]) -> Tuning:
    """Change one constant at a time, for as long as that gains."""
    tuning, best = TUNING, merit(kinds, TUNING)
    for name in Tuning._fields:
        for factor in (1.15, 0.87):
            while True:
                tried = tuning._replace(**{name: round(getattr(tuning, name) * factor, 3)})
                if (reached := merit(kinds, tried)) < best + 0.002:
                    break
                tuning, best = tried, reached
    return tuning


def pooled_rate(records: list[Record], tuning: Tuning, level: float, *correlations: float) -> float:
    """How often a stranger is named when all their walks are pooled."""
    named = []
    for one in records:
        size = decision.DEVIATIONS_PER_DECADE * np.log10(one.similarities.shape[1])
        evidence = one.evidence(tuning) + size
        for stranger in np.unique(one.strangers):
            rows = np.flatnonzero(one.strangers == stranger)
            if len(rows) > 1:
                alike = ALIKE_VIEWS[np.ix_(one.views[rows], one.views[rows])]
                pooled = decision.pooled_evidence(evidence[rows], alike, *correlations)
                named.append(pooled[one.similarities[rows].mean(0).argmax()] - size > level)
    return float(np.mean(named))


def all_round_scale(pool: Pool) -> float:
    """The closeness per decade that names at most 1% of strangers who are seen from all round."""
    drawer, per_decade = Drawer(pool), defaultdict(list)
    probed = np.isin(pool.camera, VIEWS) & (pool.condition == "nm") & (pool.take == 5)
    everyone = {}
    for person in np.unique(pool.person[probed]):
        vectors, views = embed_probes(pool.blocks["strips"][probed & (pool.person == person)])
        everyone[person] = vectors[: len(views)], views
    for people in (1, 2, 3, 4, 6, 12) * 50:
        trial = drawer.draw([VIEWS] * people, walks=1)
        owners = np.unique(trial.names, return_inverse=True)[1]
        if cohort := all_round_cohort(Templates.fit(pool.blocks["strips"][trial.enrolled], owners)):
            strangers = (walks for name, walks in everyone.items() if name not in trial.names)
            best = np.array([all_round_closeness(cohort, *walks).max() for walks in strangers])
            per_decade[people] += list(best / decision.threshold(people, 0.01))
    return max(float(np.quantile(values, 0.99)) for values in per_decade.values())


def draw_kinds(data: Path, pool: Pool) -> dict[str, list[Record]]:
    drawer = Drawer(pool)
    models = {"": default_model(), ", no model": default_model(Path("none"))}
    with tempfile.TemporaryDirectory() as folder:
        train(data, Settings(subjects="1-6")).save(Path(folder, "six.npz"))
        models[", a model of six people"] = default_model(Path(folder, "six.npz"))
    return {
        name + which: [record(pool, trial, model) for trial in drawer.trials(kind, STRANGER_WALKS)]
        for name, kind in drawer.kinds().items()
        for which, model in models.items()
        if not which or name in WITH_OTHER_MODELS
    }


def main() -> None:
    data = Path(sys.argv[1])
    pool = load_pool(data, "7-74")
    kinds = draw_kinds(data, pool)
    tuning = search(kinds)
    results = [outcomes(records, tuning) for records in kinds.values()]
    level = level_for_worst(results, WORST_RATE)
    strangers = np.concatenate([result[0] for result in results])
    overall = np.mean(strangers > level)
    lenient, strict = np.quantile(strangers, [1 - 5 * overall, 1 - overall / 10])
    slope = (strict - lenient) / np.log10(50)
    print(f"CLOSENESS_PER_DECADE = {all_round_scale(pool):.3f}")
    print(tuning)
    print(f"TAIL_START, DEVIATIONS_PER_DECADE = {level - 2 * slope:.2f}, {slope:.2f}")
    print(f"# At the default rate, {overall:.2%} of all strangers are named.")

    # The least correlations at which pooling names few strangers, or no more than before.
    correlations = [1.0, 1.0]
    for place, groups in enumerate(POOLED_KINDS):
        chosen = [[one for n in kinds if words in n for one in kinds[n]] for words in groups]
        singles = [np.mean(outcomes(records, tuning)[0] > level) for records in chosen]
        for correlation in np.arange(0.3, 1.01, 0.05):
            correlations[place] = correlation
            pooled = [pooled_rate(records, tuning, level, *correlations) for records in chosen]
            if (np.array(pooled) <= np.maximum(singles, POOLED_RATE)).all():
                break
    print("SAME_VIEW_CORRELATION, OTHER_VIEW_CORRELATION = {:.2f}, {:.2f}".format(*correlations))


if __name__ == "__main__":
    main()
