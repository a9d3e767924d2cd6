"""What each cleanup step adds, by changing it and evaluating again.

python benchmarks/cleanup_steps.py DATA [SUBJECTS VIEWS]
"""

import sys

from gaitid import Settings, evaluate, summarise

CHANGES = {
    "Default": {},
    "`--no-repair`": {"repair": False},
    "`--erosion 0`": {"erosion": 0},
    "`--erosion 0.5`": {"erosion": 0.5},
    "`--skeleton thinning`": {"skeleton": "thinning"},
}
METHODS = ("fused", "angles", "symmetry")


def main() -> None:
    data, *filters = sys.argv[1:]
    print(f"| Change | {' | '.join(METHODS)} |\n|---|---|---|---|")
    for name, change in CHANGES.items():
        cells, options = [], dict(zip(("subjects", "views"), filters, strict=False)) | change
        for method in METHODS:
            results = summarise(evaluate(data, Settings(method, classifier="knn", **options)))
            conditions = results["classifiers"]["knn"]["conditions"].values()
            cells.append(" / ".join(f"{own['same_view']:.1f}" for own in conditions))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
