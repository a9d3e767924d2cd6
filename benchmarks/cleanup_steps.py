"""What each cleanup step and each of Fathima's blocks adds, by changing it and evaluating again.

python benchmarks/cleanup_steps.py DATA [SUBJECTS VIEWS]
"""

import sys

from gaitid import Settings, evaluate, summarise

CLEANUP = {
    "Default": {},
    "`--no-repair`": {"repair": False},
    "`--erosion 0`": {"erosion": 0},
    "`--erosion 0.5`": {"erosion": 0.5},
    "`--skeleton thinning`": {"skeleton": "thinning"},
}
METHODS = {method: {"method": method} for method in ("angles", "body", "symmetry")}
BLOCKS = {
    "`angles`, with `--no-repair`": {"blocks": "angles", "repair": False},
    "`fdei_angles`, with `--no-repair`": {"blocks": "fdei_angles", "repair": False},
    "`angles`": {"blocks": "angles"},
    "`fdei_angles`": {"blocks": "fdei_angles"},
    "`angles,contour`": {"blocks": "angles,contour"},
    "`angles,contour,fdei`": {"blocks": "angles,contour,fdei"},
}
FITTING = {
    "As written": {"method": "angles", "as_published": True},
    "With painted copies": {"method": "angles"},
}


def print_table(data, filters, title, rows, columns):
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for name, row in rows.items():
        cells = []
        for column in columns.values():
            results = summarise(
                evaluate(data, Settings(classifier="svm", **filters, **row, **column))
            )
            conditions = results["classifiers"]["svm"]["conditions"].values()
            cells.append(" / ".join(f"{figures['same_view']:.1f}" for figures in conditions))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main():
    data, *given = sys.argv[1:]
    filters = dict(zip(("subjects", "views"), given, strict=False))
    print_table(data, filters, "Blocks", BLOCKS, FITTING)
    print_table(data, filters, "Change", CLEANUP, METHODS)


if __name__ == "__main__":
    main()
