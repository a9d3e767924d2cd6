"""The report of `gaitid evaluate`."""

from pathlib import Path
from typing import Any

from gaitid.evaluation.figures import summarise
from gaitid.evaluation.matching import Evaluation
from gaitid.packing import pack
from gaitid.pipeline.settings import split_list
from gaitid.reports.document import Cell, Headline, Report, Section, Table, show
from gaitid.reports.files import predictions_csv, write_results
from gaitid.reports.plots import line_chart

Results = dict[str, Any]
_CONDITIONS = {
    "nm": "normal",
    "bg": "bag",
    "cl": "coat",
    "fn": "normal",
    "fs": "slow",
    "fq": "fast",
    "fb": "backpack",
}
_KINDS = {"same_view": "same view", "cross_view": "across views"}


def data_label(data: Results) -> str:
    return "synthetic walkers" if data["synthetic"] else f"{data['layout']} data"


def _condition_label(condition: str) -> str:
    return f"{_CONDITIONS[condition]} ({condition})" if condition in _CONDITIONS else "all walks"


def _interval(figures: Results, kind: str) -> str | None:
    return (
        " to ".join(map(show, figures[f"{kind}_interval"]))
        if f"{kind}_interval" in figures
        else None
    )


def _each(results: Results) -> list[tuple[str, str, Results]]:
    return [
        (n, c, own)
        for n, result in results["classifiers"].items()
        for c, own in result["conditions"].items()
    ]


def _kinds(results: Results) -> list[str]:
    kinds = [kind for kind in _KINDS if any(own[kind] is not None for *_, own in _each(results))]
    return kinds[::-1] if results["settings"]["protocol"] == "cross-view" else kinds


def _headlines(results: Results) -> list[Headline]:
    kind, first = _kinds(results)[0], next(iter(results["classifiers"]))
    return [
        Headline(
            f"{_condition_label(condition).capitalize()}, {_KINDS[kind]}",
            f"{show(own[kind])}%",
            f"{first}; 95% interval {_interval(own, kind)}",
        )
        for name, condition, own in _each(results)
        if name == first and own[kind] is not None
    ]


def _accuracy_table(results: Results) -> Table:
    kinds = _kinds(results)
    untuned = all("people_075_124" in own for *_, own in _each(results))
    header, rows = ["Classifier", "Condition", "Probes"], []
    for kind in kinds:
        header += [_KINDS[kind].capitalize(), "95% interval", *["People 075-124"] * untuned]
    for name, condition, own in _each(results):
        row: list[Cell] = [name, condition, own["same_view_probes"] or own["cross_view_probes"]]
        for kind in kinds:
            row += [
                own[kind],
                _interval(own, kind),
                *([own["people_075_124"][kind]] if untuned else []),
            ]
        rows.append(row)
    return Table("accuracy", "Rank-1 accuracy (%)", header, rows)


def matrix_table(
    name: str, title: str, views: list[str], matrix: Any, folded: bool = False
) -> Table:
    rows = [[view, *row] for view, row in zip(views, matrix, strict=True)]
    return Table(name, title, ["Gallery \\ probe", *views], rows, heat=True, folded=folded)


def _views(results: Results) -> Section:
    views, first = results["views"], next(iter(results["classifiers"]))
    per_view = [[name, condition, *own["per_view"]] for name, condition, own in _each(results)]
    matrices = [
        matrix_table(
            f"views-{n}-{c}",
            f"View matrix (%): {n}, {_condition_label(c)}",
            views,
            own["matrix"],
            n != first,
        )
        for n, c, own in _each(results)
    ]
    return Section(
        "Views",
        [
            "The gallery holds one view at a time. Labels only arrange these tables: no "
            "prediction sees a probe's view.",
            Table(
                "per-view",
                "Same-view accuracy per view (%)",
                ["Classifier", "Condition", *views],
                per_view,
                heat=True,
            ),
            *matrices,
        ],
    )


def _curves(results: Results) -> Section:
    first, rate = next(iter(results["classifiers"])), results["settings"]["false_accept_rate"]
    kind = _KINDS[results["classifiers"][first]["error_rates_of"]]
    ranks = {
        f"{n}, {c}, {_KINDS[own['rank_curve_of']]}": own["rank_curve"]
        for n, c, own in _each(results)
    }
    shown = {
        label: (range(1, len(y) + 1), y)
        for label, y in ranks.items()
        if label.startswith(f"{first},")
    }
    roc = {}
    for name, own in results["classifiers"].items():
        # The axis starts at 0.01%; of the points to its left, the last one stands there.
        points = {max(x, 0.01): y for x, y in zip(*own["roc"].values(), strict=True)}
        roc[name] = list(points), list(points.values())
    conditions = list(results["classifiers"][first]["conditions"])
    rates = [
        [
            name,
            own["equal_error_rate"],
            *(c["identified_at_false_accept_rate"] for c in own["conditions"].values()),
        ]
        for name, own in results["classifiers"].items()
    ]
    longest = max(map(len, ranks.values()))
    return Section(
        "Ranks and errors",
        [
            line_chart("Rank curve (CMC)", ("Rank", "Found within that rank (%)"), shown),
            line_chart(
                f"ROC, {kind}, all conditions",
                ("False accepts (%)", "True accepts (%)"),
                roc,
                log_x=True,
            ),
            f"To be identified, a probe must rank first and pass the score that only {rate:.1%} of "
            "strangers reach. The strangers are tested people, with the gallery fitted again "
            "without them. It applies to nearest neighbours only: SVM and RVM scores depend on "
            "who else is enrolled, which also lowers their equal error rate.",
            Table(
                "error-rates",
                f"Equal error rate, and identification at {rate:.1%} false accepts, {kind} (%)",
                ["Classifier", "Equal error rate", *(f"Identified: {c}" for c in conditions)],
                rates,
            ),
            Table(
                "rank-curve",
                "Rank curves as numbers",
                ["Classifier, condition, views", *map(str, range(1, longest + 1))],
                [[k, *y] for k, y in ranks.items()],
                folded=True,
            ),
        ],
    )


def _mistakes(results: Results) -> Section:
    name, own = next(iter(results["classifiers"].items()))
    name = f"{name}, {_KINDS[own['error_rates_of']]}"
    if not own["hardest_people"]:
        return Section("Mistakes", [f"No mistake ({name})."])
    hardest, confusions = (
        [list(row.values()) for row in own[key]] for key in ("hardest_people", "confusions")
    )
    return Section(
        "Mistakes",
        [
            Table(
                "hardest-people",
                f"Hardest people ({name})",
                ["Person", "Misses", "Probes"],
                hardest,
            ),
            Table(
                "confusions",
                f"Most frequent confusions ({name})",
                ["Person", "Taken for", "Times"],
                confusions,
            ),
        ],
    )


def closing_sections(results: Results) -> list[Section]:
    """Data quality and settings, which end every report."""
    data = results["data"]
    counts: list[list[Cell]] = [
        [key.replace("_", " ").capitalize(), data[key]]
        for key in ("people", "walks", "frames", "broken_frames", "walks_without_cycle")
    ]
    counts += [[f"Frames left out: {why}", count] for why, count in data["dropped_frames"].items()]
    quality: list[str | Table] = [Table("data-quality", "What was read", ["What", "Count"], counts)]
    if skipped := [[item["path"], item["reason"]] for item in data["skipped"]]:
        quality.append(
            Table(
                "skipped",
                f"Skipped in whole or part: {len(skipped)}",
                ["Path", "Reason"],
                skipped,
                folded=True,
            )
        )
    if absent := results.get("people_without_gallery"):
        quality.append(f"Not tested, for want of a gallery walk: {', '.join(absent)}.")
    used = results["settings"] | results["settings"].get("preset", {}) | results["versions"]
    settings = [
        [k, ", ".join(v) if isinstance(v, list | tuple) else str(v)]
        for k, v in used.items()
        if v is not None and k != "preset"
    ]
    return [
        Section("Data quality", quality),
        Section(
            "Settings",
            [Table("settings", "Settings and versions", ["Name", "Value"], settings, folded=True)],
        ),
    ]


def _repeats(settings: Results) -> str:
    """Matching by parts leaves the other classifiers next to nothing to decide."""
    others = [name for name in split_list(settings["classifier"]) if name != "knn"]
    if not settings["preset"]["by_parts"] or not others:
        return ""
    return (
        f" Under {settings['method']}, {' and '.join(others)} only repeat knn: they classify its "
        "scores, and are not independent results."
    )


def evaluation_report(results: Results) -> Report:
    settings, trained = results["settings"], len(results["people_trained_on"])
    accuracy = Section(
        "Accuracy",
        [
            _accuracy_table(results),
            "Intervals resample people. With few people they are rough, and with no misses they "
            "have no width.",
        ],
    )
    return Report(
        f"Gait recognition on {data_label(results['data'])}",
        f"Method {settings['method']}, protocol {settings['protocol']}, "
        f"{results['people_tested']} people tested"
        + (f", with a model trained on {trained} others." if trained else ".")
        + _repeats(settings),
        [
            accuracy,
            *([_views(results)] if len(results["views"]) > 1 else []),
            _curves(results),
            _mistakes(results),
            *closing_sections(results),
        ],
        _headlines(results),
    )


def write_evaluation(evaluation: Evaluation, out: str | Path, force: bool = False) -> Report:
    """Write results.json, report.html, scores.npz, predictions.csv and the tables as CSV."""
    results = summarise(evaluation)
    report = evaluation_report(results)
    extra = {
        "scores.npz": pack(evaluation.scores, compress=True),
        "predictions.csv": predictions_csv(evaluation.scores, evaluation.settings.classifiers),
    }
    write_results(Path(out), "evaluate", report, results, extra, force or evaluation.settings.force)
    return report
