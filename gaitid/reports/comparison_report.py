"""The report of `gaitid compare`."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gaitid.evaluation.results import MEASURES
from gaitid.reports.common_sections import (
    Results,
    condition_label,
    data_label,
    kind_label,
    rank_chart,
    roc_chart,
)
from gaitid.reports.document import Cell, Chart, Headline, Report, Section, Table
from gaitid.reports.files import write_results
from gaitid.reports.plots import interval_chart


def _groups(results: Results, main_only: bool = False) -> Iterator[tuple[str, str, Results]]:
    """Each condition and kind of views, with its figures. A condition's main kind is its first."""
    for condition, kinds in results["conditions"].items():
        for kind in list(kinds)[:1] if main_only else kinds:
            yield condition, kind_label(results, kind), kinds[kind]


def _verdict(difference: Results) -> str:
    low, high = difference["interval"]
    if low > 0:
        return "better"
    return "worse" if high < 0 else "no clear difference"


def _headlines(results: Results) -> list[Headline]:
    headlines = []
    for condition, kind, group in _groups(results, main_only=True):
        first = group["differences"][0]
        low, high = first["interval"]
        headlines.append(
            Headline(
                f"{condition_label(results, condition)}, {kind}".capitalize(),
                f"{first['difference']:+.1f}",
                f"points of rank-1 for {first['run']} against {first['baseline']}; "
                f"95% interval {low:+.1f} to {high:+.1f}: {_verdict(first)}",
            )
        )
    return headlines


def _side_by_side(results: Results) -> Section:
    rows = []
    for condition, kind, group in _groups(results):
        for name, figures in group["runs"].items():
            rank_1, *others = (figures[measure] for measure in MEASURES)
            rows.append([condition, kind, name, rank_1, *figures["interval"], *others])
    header = ["Condition", "Views", "Run", "Rank-1", "Low", "High", *list(MEASURES.values())[1:]]
    runs = [
        [
            name,
            *(
                run[key]
                for key in (
                    "method",
                    "protocol",
                    "classifier",
                    "people_trained_on",
                    "ranked",
                    "equal_error_rate",
                )
            ),
        ]
        for name, run in results["runs"].items()
    ]
    about = ["Run", "Method", "Protocol", "Classifier", "Trained on", "Ranks", "Equal error rate"]
    items: list[str | Table] = [
        Table("runs", "The runs", about, runs),
        Table("accuracy", "Accuracy on the same probes (%)", header, rows),
    ]
    if len({run["ranked"] for run in results["runs"].values()}) > 1:
        items.append(
            "Some runs rank the gallery's walks and others its people. Between those, only rank-1 "
            "and the rank curves are the same measure."
        )
    return Section("Side by side", items)


def _difference_table(results: Results, measure: str) -> Table:
    rows: list[list[Cell]] = []
    for condition, kind, group in _groups(results):
        for pair in group["differences"]:
            if pair["measure"] == measure:
                numbers = [pair["difference"], *pair["interval"]]
                rows.append(
                    [condition, kind, pair["run"], pair["baseline"], *numbers, _verdict(pair)]
                )
    header = ["Condition", "Views", "Run", "Against", "Difference", "Low", "High", "Verdict"]
    title = f"{MEASURES[measure]} differences (percentage points), with 95% intervals"
    if measure == "rank_1":
        return Table("differences", title, header, rows)
    return Table(f"differences-{measure.lower()}", title, header, rows, folded=True)


def _differences(results: Results) -> Section:
    baseline = next(iter(results["runs"]))
    rank_1, precision = (_difference_table(results, measure) for measure in ("rank_1", "mAP"))
    shown: dict[str, dict[str, Any]] = defaultdict(dict)
    for condition, kind, run, against, *numbers, _ in rank_1.rows:
        if against == baseline:
            shown[str(run)][f"{condition}, {kind}"] = numbers
    items: list[str | Table | Chart] = [
        "Each interval is paired: it resamples people, and takes both runs on the same ones. So it "
        "can exclude zero where the two runs' own intervals overlap. Of twenty differences that "
        "are truly zero, about one will seem clear.",
        interval_chart("Rank-1 differences", f"Points gained on {baseline}", shown),
        rank_1,
    ]
    return Section("Differences", [*items, precision] if precision.rows else items)


def _curves(results: Results) -> Section:
    items: list[str | Table | Chart] = []
    for condition, kind, group in _groups(results, main_only=True):
        curves = {name: figures["rank_curve"] for name, figures in group["runs"].items()}
        items.append(rank_chart(f"Rank curve (CMC), {condition}, {kind}", curves))
    kinds = dict.fromkeys(
        kind_label(results, r["error_rates_of"]) for r in results["runs"].values()
    )
    items.append(roc_chart(f"ROC, {' and '.join(kinds)}, all conditions", results["runs"]))
    items.append("The ROC and the equal error rate are each run's own, over all of its probes.")
    if len(results["views"]) > 1:
        rows = [
            [condition, kind, name, *figures["per_view"]]
            for condition, kind, group in _groups(results)
            for name, figures in group["runs"].items()
        ]
        header = ["Condition", "Views", "Run", *results["views"]]
        items.append(Table("per-probe-view", "Rank-1 per probe view (%)", header, rows, heat=True))
    return Section("Curves and views", items)


def write_comparison(results: Results, out: str | os.PathLike[str], force: bool = False) -> Report:
    """Write a comparison's files, as `gaitid compare` does.

    Parameters
    ----------
    results : dict
        From `compare`.
    out : path
        The folder for `results.json`, `report.html`, `tables/` and `figures/`.
    force : bool
        Replace files that an earlier comparison did not write.

    Returns
    -------
    Report
        The report's sections and tables, which a notebook shows.
    """
    report = Report(
        f"Comparison on {data_label(results['data'])}",
        f"{len(results['runs'])} runs, on the same probes of {results['people_tested']:,} people.",
        [_side_by_side(results), _differences(results), _curves(results)],
        _headlines(results),
        notes=results["cautions"],
    )
    write_results(Path(out), "compare", report, results, force=force)
    return report
