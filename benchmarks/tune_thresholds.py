"""Fit the constants of a gallery's decision, with the shipped judge, on CASIA-B people 001-074.

    python benchmarks/tune_thresholds.py CASIA_B

It prints the constants of evidence.py and decision.py, in gaitid/gallery. The search
starts from the shipped values.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from drawn_scenes import TUNING_SCENES
from galleries import VIEWS, Drawer, Trial, default_model, fit_judge
from scipy.optimize import minimize
from scipy.special import expit
from spoiled_masks import smooth
from walk_pool import Pool, load_pool

from gaitid import Settings, clean_walk, read_walks, train
from gaitid.arrays import Bools, Floats, Ints, Names
from gaitid.features.blocks import take
from gaitid.features.edges import Edges
from gaitid.features.strips import strip_features
from gaitid.gallery.all_round import all_round_likeness, all_round_rows, turns
from gaitid.gallery.decision import ALL_ROUND_POWER, TAILS, Pooling, Tails, score_of, threshold
from gaitid.gallery.evidence import TUNING, Comparison, Tuning, evidence_of, view_weights
from gaitid.gallery.judge import Assessment, Judge
from gaitid.gallery.mean_walks import Templates, embed_probes
from gaitid.models.scorers import with_descriptions

STRANGER_WALKS = 1000
# For each rate that is asked: where the cost of a kind's strangers soars, and its weight.
LIMITS = {0.001: (0.0035, 0.1), 0.01: (0.02, 1.0), 0.05: (0.1, 0.1)}
# How much it matters that the enrolled are named, in each kind of gallery and condition.
KIND_WEIGHTS = {
    "1 in one view": 6,
    "5 in one view": 6,
    "12 in one view": 12,
    "25 in one view": 20,
    "12 in three views": 12,
    "25 in three views": 12,
    "25 in three views, a model of 34": 20,
    "5 to 20 smooth, probed with other masks": 4,
    "5 to 20 coarse, probed with other masks": 4,
    "2 to 20 in one scene, probed in another": 4,
}
CONDITION_WEIGHTS = {"nm": 3, "bg": 1.5, "cl": 1}
TRAINING_PEOPLE = (0, 6, 34)
WITH_MODELS = (
    "3 in one view",
    "25 in one view",
    "25 in three views",
    "1 noisy, 11 clean, at 000",
    "1 smooth, 11 clean, at 090",
    "12 in one view, probed 36 to 54 degrees away",
    "12 in one view, probed 72 to 90 degrees away",
)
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
    people: Ints  # in each walk's gallery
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
        """Less what the threshold adds for the gallery's size."""
        starts = self.templates.cumsum() - self.templates
        *kinds, resemblance = evidence_of(self.pairs, tuning)
        best = (np.maximum.reduceat(values, starts).astype(float) for values in kinds)
        weights = view_weights(self.pairs).astype(float)
        sums = np.add.reduceat([weights * resemblance, weights], starts, axis=1)
        return score_of(*best, sums[0] / sums[1], tails) - np.log10(self.people)


def record(pool: Pool, trial: Trial, model: tuple) -> Record:
    judge, rows = fit_judge(pool, trial, model), np.r_[trial.strangers, trial.probes]
    blocks = pool.rows(rows)
    similarities, trained = judge.scorer.opinions(blocks)
    first, probes = similarities.argmax(1), embed_probes(blocks)
    pieces, walks = [], []
    for cohort in judge.cohorts:
        pairs = cohort.compare(probes, similarities, trained)
        chosen = first[:, None] == cohort.owners
        shapes = [pairs.cosines.shape] * 3 + [chosen.shape] * (len(pairs) - 3)
        pieces.append([np.broadcast_to(*both)[chosen] for both in zip(pairs, shapes, strict=True)])
        walks.append(np.nonzero(chosen)[0])
    order = np.argsort(np.concatenate(walks), kind="stable")
    return Record(
        Comparison(*(np.concatenate(column)[order] for column in zip(*pieces, strict=True))),
        np.bincount(np.concatenate(walks)),
        np.full(len(first), len(judge.people)),
        np.arange(len(first)) < len(trial.strangers),
        judge.people[first] == pool.person[rows],
        pool.condition[rows],
    )


def record_kinds(data: Path, pool: Pool) -> dict[str, Record]:
    """Every kind with the built-in model, and some with a small and a large trained one."""
    kinds = {}
    for trained in TRAINING_PEOPLE:
        model = default_model()
        if trained:
            model = train(data, Settings(subjects=f"1-{trained}")), model[1]
        untrained = np.where(pool.person > f"{trained:03d}", pool.camera, "")
        drawer = Drawer(replace(pool, camera=untrained) if trained else pool)
        for name, kind in drawer.kinds().items():
            if not trained or name in WITH_MODELS:
                alone = len(set(kind().names)) == 1  # one person says little of the kind
                trials = drawer.trials(kind, STRANGER_WALKS * (2 if alone else 1))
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
        worth[rows] = weight * KIND_WEIGHTS.get(name, 1) / max(rows.sum(), 1)
    return worth


def search(kinds: dict[str, Record]) -> tuple[Tuning, Tails]:
    """Name the most of the enrolled, while no kind's strangers near their limit."""
    everyone = Record.joined(list(kinds.values()))
    kind = np.repeat(np.arange(len(kinds)), [len(one.right) for one in kinds.values()])
    worth = np.concatenate([_worth(*named) for named in kinds.items()])
    share = everyone.stranger / np.bincount(kind, everyone.stranger)[kind]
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
            total += _LIMIT_COST * cost * excess.sum()
            shortfalls.append(np.log(rates.mean() / rate))
        total += _UNEVEN_COST * np.square(np.diff(shortfalls)).sum()
        return total + _MOVING_COST * logs @ logs  # what matters little stays as it is

    start, options = np.zeros(len(TUNING) + len(TAILS)), {"eps": 1e-3, "maxiter": 100}
    bounds = [(-0.7, 0.7)] * len(start)
    return constants(minimize(loss, start, method="L-BFGS-B", bounds=bounds, options=options).x)


def fit_pooling(pool: Pool) -> Pooling:
    """The least caution at which a stranger's walks, pooled, are named as seldom as single ones."""
    drawer, pooling = Drawer(pool), Pooling(*(values[-1] for values, _ in POOLED_KINDS.values()))

    def strangers(name: str) -> list[tuple[Judge, Assessment]]:
        found = []
        for trial in drawer.trials(drawer.kinds()[name], 3 * STRANGER_WALKS):
            judge = fit_judge(pool, trial, default_model())
            found += [(judge, judge.assess(pool.rows(rows))) for rows in trial.pooled]
        return found

    def is_named(judge: Judge, walks: Assessment) -> bool:
        evidence = judge.pooled_evidence(walks, pooling)[:, walks.similarities.mean(0).argmax()]
        return score_of(*evidence) >= threshold(len(judge.people), 0.01)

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
    pool = load_pool(data, "7-74", TUNING_SCENES)
    for fitted in search(record_kinds(data, pool)):
        print(fitted._make(float(f"{value:.3g}") for value in fitted))
    print("With the shipped values of those:")
    print(fit_pooling(pool))
    print(f"ALL_ROUND_UNIT = {all_round_unit(*short_smooth_stretches(data)):.3f}")


if __name__ == "__main__":
    main()
