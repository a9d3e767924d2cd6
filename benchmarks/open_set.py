"""How often strangers get a name, and the enrolled their own, in many kinds of gallery.

    python benchmarks/open_set.py CASIA_B [--subjects 75-124] [--model FILE] [--only WORDS]
        [--casia-a FOLDER] [--casia-c FOLDER] [--kth FOLDER] [--random N] [--seed N]

galleries.py lists kinds of gallery, and random_shapes.py draws more.
KTH's folder holds scene/person/clip.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from drawn_scenes import REPORT_SCENES
from galleries import CONDITIONS, Drawer, Trial, default_model, fit_judge
from random_shapes import random_kinds
from walk_pool import Pool, load_pool

from gaitid.gallery.decision import threshold
from gaitid.gallery.judge import Assessment, Judge

RATES = (0.001, 0.01, 0.05)


def first_and_margin(judge: Judge, walks: Assessment) -> tuple[str, float]:
    people, scores = judge.verdict(walks)
    return judge.people[people[0]], scores[0] - threshold(walks.rivals, 1)


def margins(pool: Pool, trials: list[Trial], model: tuple) -> dict[str, np.ndarray]:
    """Scores less the threshold for a rate of 1: for strangers, and for each condition's enrolled.

    Someone enrolled who does not rank first gets minus infinity.
    """
    found = defaultdict(list)
    for trial in trials:
        judge, rows = fit_judge(pool, trial, model), np.r_[trial.strangers, trial.probes]
        assessment = judge.assess(pool.rows(rows))
        for place, row in enumerate(rows):
            name, margin = first_and_margin(judge, assessment.take([place]))
            if place < len(trial.strangers):
                found["strangers"].append(margin)
            else:
                found[pool.condition[row]].append(margin if name == pool.person[row] else -np.inf)
        for rows in trial.pooled:
            found["pooled"].append(first_and_margin(judge, judge.assess(pool.rows(rows)))[1])
    return {name: np.array(values) for name, values in found.items()}


def named(values: np.ndarray, rate: float = 0.01) -> float:
    return 100 * float(np.mean(values >= threshold(1, rate)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--subjects", default="75-124")
    parser.add_argument("--only", default="", help="the kinds whose name holds these words")
    parser.add_argument("--walks", type=int, default=1000, help="of strangers, for each kind")
    parser.add_argument("--random", type=int, default=120, help="kinds, beside the listed ones")
    parser.add_argument("--seed", type=int, default=0)
    for option in ("--model", "--casia-a", "--casia-c", "--kth"):
        parser.add_argument(option, type=Path)
    given = parser.parse_args()
    others = given.casia_a, given.casia_c, given.kth
    pool = load_pool(given.data, given.subjects, REPORT_SCENES, *others)
    drawer, model, results = Drawer(pool, given.seed), default_model(given.model), {}
    kinds = drawer.kinds() | random_kinds(Drawer(pool, given.seed), given.random)
    print("| Gallery | Strangers named | Enrolled named rightly |\n|---|---|---|")
    for name, kind in kinds.items():
        if given.only in name:
            found = results[name] = margins(pool, drawer.trials(kind, given.walks), model)
            enrolled = " / ".join(f"{named(found[c]):.1f}" for c in CONDITIONS if c in found)
            print(f"| {name} | {named(found['strangers']):.1f} | {enrolled} |", flush=True)
    print("\n| Rate asked | All strangers | Their walks pooled | Worst kind |\n|---|---|---|---|")
    for rate in RATES:
        overall, pooled = (
            named(np.concatenate([found.get(key, []) for found in results.values()]), rate)
            for key in ("strangers", "pooled")
        )
        worst, name = max((named(found["strangers"], rate), n) for n, found in results.items())
        print(f"| {100 * rate:g} | {overall:.2f} | {pooled:.2f} | {worst:.1f}: {name} |")


if __name__ == "__main__":
    main()
