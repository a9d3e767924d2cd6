"""Fit the constants of a gallery's decision, with the shipped judge, on CASIA-B people 001-074.

    python benchmarks/tune_thresholds.py CASIA_B

It prints `Tuning` of evidence.py and `Tails` of decision.py, in gaitid/gallery. The search
starts from the shipped values.
"""

import sys
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from drawn_scenes import TUNING_SCENES
from galleries import Drawer, Trial, default_model, fit_judge
from random_shapes import RANDOM, random_kinds
from scipy.optimize import minimize
from scipy.special import expit
from walk_pool import Pool, load_pool

from gaitid import Settings, train
from gaitid.arrays import Bools, Floats, Ints, Names
from gaitid.gallery.decision import TAILS, Tails, score_of, threshold
from gaitid.gallery.evidence import TUNING, Comparison, Tuning, evidence_of, view_weights
from gaitid.gallery.mean_walks import embed_probes
from gaitid.gallery.rivals import count_rivals, exposure

STRANGER_WALKS = 1000
# For each rate that is asked: where the cost of a kind's strangers soars, and its weight.
LIMITS = {0.001: (0.0035, 0.1), 0.01: (0.02, 1.0), 0.05: (0.1, 0.1)}
# How much it matters that the enrolled are named, in each kind of gallery and condition.
KIND_WEIGHTS = {
    "1 in one view": 18,
    "5 in one view": 6,
    "12 in one view": 18,
    "25 in one view": 20,
    "12 in three views": 12,
    "25 in three views": 12,
    "25 in three views, a model of 34": 30,
    **{f"{n} in one view, one walk each": 3 for n in (1, 12)},
    **{f"{n} of synthetic {v}, one walk each": 3 for n, v in product((1, 5), ("000", "090"))},
    "5 to 20 noisy, probed with other masks": 3,
    "5 to 20 smooth, probed with other masks": 12,
    "5 to 20 coarse, probed with other masks": 12,
    "2 to 20 in one scene, probed in another": 12,
}
CONDITION_WEIGHTS = {"nm": 3, "bg": 1.5, "cl": 1}
# For each size of a trained model, in people: the number of random kinds that it meets.
TRAINING_PEOPLE = {0: 580, 6: 20, 34: 200}
# Random kinds are many and roughly measured. So their names, rates and costs count for less.
RANDOM_WALKS, RANDOM_WORTH, RANDOM_RATE, RANDOM_COST = 400, 0.5, 0.6, 0.25
# Those of resemblance stay. Refitted, they name more strangers of other data sets.
FIXED = {
    *("shared_by_peers", "shared_by_oddness", "plain_oddness", "least_turn"),
    *("stride_in_resemblance", "resemblance_unit", "resemblance_power"),
}
WITH_MODELS = (
    "3 in one view",
    "25 in one view",
    "25 in three views",
    "1 noisy, 11 clean, at 000",
    "1 smooth, 11 clean, at 090",
    "12 in one view, probed 36 to 54 degrees away",
    "12 in one view, probed 72 to 90 degrees away",
)
# The search counts with soft steps of these widths, in units of the score.
_NAMED_WIDTH, _STRANGER_WIDTH = 0.2, 0.15
# Costs, as shares of all names: of one kind at its limit, of rates that fall short unevenly, and of
# moving the constants.
_LIMIT_COST, _UNEVEN_COST, _MOVING_COST = 0.004, 0.3, 0.003
_LEVELLING = 20  # past this many times its cost at the limit, one kind no longer rules the search


class Record(NamedTuple):
    """Walks against the templates of whoever ranks first, without what depends on the constants."""

    pairs: Comparison  # in one flat row
    templates: Ints  # for each walk, how many of the pairs are its own
    rivals: Floats
    stranger: Bools
    right: Bools
    condition: Names

    @classmethod
    def joined(cls, records: list[Record]) -> Record:
        pairs, *columns = zip(*records, strict=True)
        pairs = Comparison(*map(np.concatenate, zip(*pairs, strict=True)))
        return cls(pairs, *map(np.concatenate, columns))

    def take(self, walks: Bools) -> Record:
        pairs = Comparison(*(values[walks.repeat(self.templates)] for values in self.pairs))
        return Record(pairs, *(values[walks] for values in self[1:]))

    def scores(self, tuning: Tuning, tails: Tails) -> Floats:
        """Less what the threshold adds for the walk's rivals."""
        starts = self.templates.cumsum() - self.templates
        *kinds, resemblance = evidence_of(self.pairs, tuning)
        best = (np.maximum.reduceat(values, starts).astype(float) for values in kinds)
        weights = view_weights(self.pairs).astype(float)
        sums = np.add.reduceat([weights * resemblance, weights], starts, axis=1)
        return score_of(*best, sums[0] / sums[1], tails) - np.log10(self.rivals)


def record(pool: Pool, trial: Trial, model: tuple) -> Record:
    judge, rows = fit_judge(pool, trial, model), np.r_[trial.strangers, trial.probes]
    blocks = pool.rows(rows)
    similarities, trained = judge.scorer.opinions(blocks)
    first, probes = similarities.argmax(1), embed_probes(blocks)
    pieces, walks, exposures = [], [], np.zeros_like(similarities)
    for cohort, pairs in judge.comparisons(probes, similarities, trained):
        np.maximum.at(exposures.T, cohort.owners, exposure(pairs).T)
        chosen = first[:, None] == cohort.owners
        shapes = [pairs.cosines.shape] * 3 + [chosen.shape] * (len(pairs) - 3)
        pieces.append([np.broadcast_to(*both)[chosen] for both in zip(pairs, shapes, strict=True)])
        walks.append(np.nonzero(chosen)[0])
    order = np.argsort(np.concatenate(walks), kind="stable")
    return Record(
        Comparison(*(np.concatenate(column)[order] for column in zip(*pieces, strict=True))),
        np.bincount(np.concatenate(walks)),
        np.array(list(map(count_rivals, exposures[:, None], first, strict=True))),
        np.arange(len(first)) < len(trial.strangers),
        judge.people[first] == pool.person[rows],
        pool.condition[rows],
    )


def record_kinds(data: Path, pool: Pool) -> dict[str, Record]:
    """Every kind with the built-in model, and some with a small and a large trained one."""
    kinds = {}
    for trained, count in TRAINING_PEOPLE.items():
        model = default_model()
        if trained:
            model = train(data, Settings(subjects=f"1-{trained}")), model[1]
        untrained = np.where(pool.person > f"{trained:03d}", pool.camera, "")
        drawer = Drawer(replace(pool, camera=untrained) if trained else pool)
        for name, kind in (drawer.kinds() | random_kinds(drawer, count)).items():
            if not trained or name in WITH_MODELS or name.startswith(RANDOM):
                alone = len(set(kind().names)) == 1  # one person says little of the kind
                walks = STRANGER_WALKS * (2 if alone else 1)
                trials = drawer.trials(kind, RANDOM_WALKS if name.startswith(RANDOM) else walks)
                name += f", a model of {trained}" if trained else ""
                kinds[name] = Record.joined([record(pool, trial, model) for trial in trials])
    return kinds


def _chances_to_keep(kind: Record) -> Floats:
    """Walks that are far from the threshold move the search little, so it takes a sample."""
    scores = kind.scores(TUNING, TAILS)
    likely = scores > np.quantile(scores[kind.stranger], 0.85)
    of_enrolled = kind.right * np.where((scores > 5) | (scores < 0), 0.1, 0.7)
    return np.where(kind.stranger, np.where(likely, 1, 0.03), of_enrolled)


def _worth(name: str, kind: Record) -> Floats:
    """What naming each walk is worth."""
    worth = np.zeros(len(kind.right))
    for condition, weight in CONDITION_WEIGHTS.items():
        rows = ~kind.stranger & (kind.condition == condition)
        worth[rows] = weight / max(rows.sum(), 1)
    return worth * (RANDOM_WORTH if name.startswith(RANDOM) else KIND_WEIGHTS.get(name, 1))


def search(kinds: dict[str, Record]) -> tuple[Tuning, Tails]:
    """Name the most of the enrolled, while no kind's strangers near their limit."""
    everyone = Record.joined(list(kinds.values()))
    kind = np.repeat(np.arange(len(kinds)), [len(one.right) for one in kinds.values()])
    worth = np.concatenate([_worth(*named) for named in kinds.items()])
    is_random = np.char.startswith(list(kinds), RANDOM)
    rate_of, cost_of = (np.where(is_random, factor, 1) for factor in (RANDOM_RATE, RANDOM_COST))
    share = everyone.stranger * (rate_of / np.bincount(kind, everyone.stranger))[kind]
    chances = np.concatenate([_chances_to_keep(one) for one in kinds.values()])
    kept = np.random.default_rng(0).random(len(kind)) < chances
    worth, share = (values[kept] / chances[kept] for values in (worth / worth.sum(), share))
    everyone, kind = everyone.take(kept), kind[kept]

    def constants(logs: Floats) -> tuple[Tuning, Tails]:
        values = (np.exp(logs) * [*TUNING, *TAILS]).tolist()
        return Tuning(*values[: len(TUNING)]), Tails(*values[len(TUNING) :])

    def loss(logs: Floats) -> float:
        scores, shortfalls = everyone.scores(*constants(logs)), []
        total = -worth @ expit((scores - threshold(1, 0.01)) / _NAMED_WIDTH)
        for rate, (limit, cost) in LIMITS.items():
            named = expit((scores - threshold(1, rate)) / _STRANGER_WIDTH)
            rates = np.bincount(kind, share * named)
            excess = _LEVELLING * np.log1p((rates / limit) ** 4 / _LEVELLING)
            total += _LIMIT_COST * cost * cost_of @ excess
            shortfalls.append(np.log(rates.mean() / rate))
        total += _UNEVEN_COST * np.square(np.diff(shortfalls)).sum()
        return total + _MOVING_COST * logs @ logs  # what matters little stays as it is

    start, options = np.zeros(len(TUNING) + len(TAILS)), {"eps": 1e-3, "maxiter": 100}
    bounds = [(0, 0) if name in FIXED else (-0.7, 0.7) for name in Tuning._fields + Tails._fields]
    return constants(minimize(loss, start, method="L-BFGS-B", bounds=bounds, options=options).x)


def main() -> None:
    data = Path(sys.argv[1])
    pool = load_pool(data, "7-74", TUNING_SCENES)
    for fitted in search(record_kinds(data, pool)):
        print(fitted._make(float(f"{value:.3g}") for value in fitted))


if __name__ == "__main__":
    main()
