"""How often strangers get a name, and enrolled people the right one, at the default threshold.

    python benchmarks/open_set.py CASIA_B [--model FILE] [--subjects 75-124]

Galleries hold nm-01 to nm-04. Probes too short to judge count as unnamed.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from gaitid import Model, Settings, extract
from gaitid.arrays import Bools, Names
from gaitid.features.blocks import Blocks, take
from gaitid.gallery.threshold import Threshold
from gaitid.models.scorers import enroll_by_parts
from gaitid.preprocessing.quality import MIN_FRAMES

VIEWS = [f"{view:03d}" for view in range(0, 181, 18)]
GALLERIES, STRANGERS = 100, 12
Trial = tuple[Names, Names, list[str], list[str]]  # enrolled, strangers, gallery views, probe views


def run(
    trials: list[Trial],
    blocks: Blocks,
    labels: dict[str, Names],
    long_enough: Bools,
    model: Model | None,
) -> str:
    method = Settings().preset
    subjects, enrolled = (
        labels["subject"],
        np.isin(labels["sequence"], [f"nm-0{n}" for n in range(1, 5)]),
    )
    outcomes = defaultdict(list)
    for people, strangers, gallery_views, probe_views in trials:
        rows = (
            enrolled
            & long_enough
            & np.isin(subjects, people)
            & np.isin(labels["view"], gallery_views)
        )
        if not rows.any():
            continue
        gallery = method, take(blocks, rows), subjects[rows]
        scorer, level = (
            enroll_by_parts(*gallery, model=model),
            Threshold.fit(*gallery, model).at(0.01),
        )
        probes = (
            ~enrolled
            & np.isin(subjects, [*people, *strangers])
            & np.isin(labels["view"], probe_views)
        )
        scores = scorer.scores(take(blocks, probes))
        named = (scores.max(1) >= level) & long_enough[probes]
        right = named & (scorer.people[scores.argmax(1)] == subjects[probes])
        for condition in ("nm", "bg", "cl"):
            own, known = labels["condition"][probes] == condition, np.isin(subjects[probes], people)
            outcomes[condition] += right[own & known].tolist()
            outcomes[f"stranger {condition}"] += named[own & ~known].tolist()
    rates = {name: 100 * np.mean(own) for name, own in outcomes.items()}
    return " | ".join(
        " / ".join(f"{rates[kind + c]:.1f}" for c in ("nm", "bg", "cl"))
        for kind in ("stranger ", "")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--subjects", default="75-124")
    arguments = parser.parse_args()
    table = extract(arguments.data, Settings(subjects=arguments.subjects, model=arguments.model))
    model = arguments.model and Model.load(arguments.model)
    labels = {name: table.labels(name) for name in ("subject", "sequence", "condition", "view")}
    long_enough = np.array([quality["frames"] >= MIN_FRAMES for quality in table.quality])
    people, rng = np.unique(labels["subject"]), np.random.default_rng(0)

    def drawn(
        size: int, views: list[tuple[list[str], list[str]]], count: int = GALLERIES
    ) -> list[Trial]:
        orders = [rng.permutation(people) for _ in range(count)]
        return [
            (o[:size], o[size : size + STRANGERS], *views[n % len(views)])
            for n, o in enumerate(orders)
        ]

    same, half = [([view], [view]) for view in VIEWS], np.array_split(people, 2)
    corridor = ((["000"], ["000"]), (["180"], ["180"]), (["000"], ["180"]), (["180"], ["000"]))
    cases = {
        f"{len(half[0])} people, same view": [(*half, *views) for views in same],
        **{
            f"{len(half[0])} people, {g[0]} enrolled, {p[0]} probes": [(*half, g, p)]
            for g, p in corridor
        },
        **{f"{size} people, same view": drawn(size, same) for size in (1, 2, 3, 5, 12)},
        **{f"{size} people, side view": drawn(size, same[5:6]) for size in (3, 12)},
        **{
            f"{size} people, 090 enrolled, other views": drawn(
                size, [(["090"], VIEWS[:5] + VIEWS[6:])], 10
            )
            for size in (1, 5)
        },
        **{
            f"{size} people in three views": drawn(size, [(VIEWS[::5], VIEWS[::5])], 20)
            for size in (1, 3, 12)
        },
        "3 people in all views": drawn(3, [(VIEWS, VIEWS)], 10),
    }
    print("| Gallery | Strangers named | Enrolled people named rightly |\n|---|---|---|")
    tasks = (
        delayed(run)(c, table.rows(slice(None)), labels, long_enough, model) for c in cases.values()
    )
    for name, row in zip(
        cases, Parallel(-1, return_as="generator", prefer="threads")(tasks), strict=True
    ):
        print(f"| {name} | {row} |", flush=True)


if __name__ == "__main__":
    main()
