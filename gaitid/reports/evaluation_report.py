"""The report of `gaitid evaluate`."""

import os
from pathlib import Path
from typing import NamedTuple

from gaitid.evaluation.results import MEASURES, Evaluation, summarise
from gaitid.packing import pack
from gaitid.reports.common_sections import (
    Results,
    closing_sections,
    condition_label,
    data_label,
    kind_label,
    matrix_table,
    rank_chart,
    roc_chart,
)
from gaitid.reports.document import Cell, Chart, Headline, Report, Section, Table, show
from gaitid.reports.files import write_results
from gaitid.reports.predictions import prediction_files

INTERVAL_NOTE = (
    "Low and high bound a 95% interval, which resamples people. With few people it is rough, and "
    "with no misses it has no width."
)


class _Entry(NamedTuple):
    classifier: str
    condition: str
    figures: Results


def _entries(results: Results) -> list[_Entry]:
    return [
        _Entry(name, condition, figures)
        for name, result in results["classifiers"].items()
        for condition, figures in result["conditions"].items()
    ]


def _first_classifier(results: Results) -> str:
    return next(iter(results["classifiers"]))


def _headlines(results: Results) -> list[Headline]:
    kind, headlines = results["kinds"][0], []
    for name, condition, figures in _entries(results):
        if name == _first_classifier(results) and figures[kind] is not None:
            label = f"{condition_label(results, condition)}, {kind_label(results, kind)}"
            low, high = map(show, figures[f"{kind}_interval"])
            detail = f"{name}; 95% interval {low} to {high}"
            headlines.append(Headline(label.capitalize(), f"{show(figures[kind])}%", detail))
    return headlines


def _accuracy_table(results: Results) -> Table:
    untuned = all("people_075_124" in entry.figures for entry in _entries(results))
    header, rows = ["Classifier", "Condition", "Probes"], []
    for kind in results["kinds"]:
        label = kind_label(results, kind).capitalize()
        # A spreadsheet's columns need names that differ.
        prefix = f"{label.split()[0]}: " if len(results["kinds"]) > 1 else ""
        header += [label, f"{prefix}low".capitalize(), f"{prefix}high".capitalize()]
        if untuned:
            header.append(f"{prefix}people 075-124".capitalize())
    for name, condition, figures in _entries(results):
        probes = figures["same_view_probes"] or figures["cross_view_probes"]
        row: list[Cell] = [name, condition, probes or figures["pooled_probes"]]
        for kind in results["kinds"]:
            row += [figures[kind], *figures.get(f"{kind}_interval", [None, None])]
            if untuned:
                row.append(figures["people_075_124"][kind])
        rows.append(row)
    return Table("accuracy", "Rank-1 accuracy (%)", header, rows)


def _accuracy(results: Results) -> Section:
    rows = [
        [name, condition, kind_label(results, kind), *(values[measure] for measure in MEASURES)]
        for name, condition, figures in _entries(results)
        for kind in results["kinds"]
        if (values := figures["ranking"].get(kind))
    ]
    header = ["Classifier", "Condition", "Views", *MEASURES.values()]
    by_walks = [
        name for name, result in results["classifiers"].items() if result["ranked"] == "walks"
    ]
    notes = []
    if by_walks:
        notes.append(f"For {by_walks[0]}, these rank the gallery's walks, as published figures do.")
    if len(by_walks) < len(results["classifiers"]):
        notes.append(
            "A classifier that scores people has one right answer a probe, so its mAP and mINP are "
            "both the mean of 1 / rank. They match published ones only where each person has "
            "one gallery walk."
        )
    ranking = Table("ranking", "Ranks, mAP and mINP (%)", header, rows)
    return Section("Accuracy", [_accuracy_table(results), INTERVAL_NOTE, ranking, " ".join(notes)])


def _per_view_table(results: Results, kind: str) -> Table:
    name, key, title = {
        "same_view": ("per-view", "per_view", "Same-view accuracy per view"),
        "cross_view": (
            "per-probe-view",
            "per_probe_view",
            "Rank-1 per probe view, without the identical view",
        ),
        "pooled": (
            "per-probe-view",
            "per_probe_view",
            "Rank-1 per probe view, in the pooled gallery",
        ),
    }[kind]
    rows = [
        [e.classifier, e.condition, *e.figures[key], e.figures[kind]] for e in _entries(results)
    ]
    header = ["Classifier", "Condition", *results["views"], "All"]
    return Table(name, f"{title} (%)", header, rows, heat=True)


def _views(results: Results) -> Section:
    items: list[str | Table] = [
        "Labels only arrange these tables: no prediction sees a probe's view.",
        *(_per_view_table(results, kind) for kind in results["kinds"]),
    ]
    if "pooled" not in results["kinds"]:
        items.append("The gallery holds one view at a time.")
        for name, condition, figures in _entries(results):
            title = f"View matrix (%): {name}, {condition_label(results, condition)}"
            folded = name != _first_classifier(results)
            items.append(
                matrix_table(
                    f"views-{name}-{condition}", title, results["views"], figures["matrix"], folded
                )
            )
    return Section("Views", items)


def _error_rates(results: Results) -> list[str | Table | Chart]:
    classifiers, rate = results["classifiers"], results["settings"]["false_accept_rate"]
    first = classifiers[_first_classifier(results)]
    kind = kind_label(results, first["error_rates_of"])
    header = ["Classifier", "Equal error rate", *(f"Identified: {c}" for c in first["conditions"])]
    rows = []
    for name, result in classifiers.items():
        identified = [c["identified_at_false_accept_rate"] for c in result["conditions"].values()]
        rows.append([name, result["equal_error_rate"], *identified])
    used = "a random sample of" if first["impostors_sampled"] else "all"
    title = f"Equal error rate, and identification at {rate:.1%} false accepts, {kind} (%)"
    return [
        roc_chart(f"ROC, {kind}, all conditions", classifiers),
        f"The ROC and the equal error rate use {used} {first['impostor_scores']:,} scores of a "
        "probe for a wrong person.",
        f"To be identified, a probe must rank first and pass the score that only {rate:.1%} of "
        "strangers reach. The strangers are tested people, with the gallery fitted again "
        "without them. It applies to nearest neighbours only: SVM and RVM scores depend on "
        "who else is enrolled, which also lowers their equal error rate.",
        Table("error-rates", title, header, rows),
    ]


def _ranks_and_errors(results: Results) -> Section:
    shown, rows = {}, []
    for name, condition, figures in _entries(results):
        label = f"{name}, {condition}, {kind_label(results, figures['rank_curve_of'])}"
        rows.append([label, *figures["rank_curve"]])
        if name == _first_classifier(results):
            shown[label] = figures["rank_curve"]
    header = ["Classifier, condition, views", *map(str, range(1, len(rows[0])))]
    numbers = Table("rank-curve", "Rank curves as numbers", header, rows, folded=True)
    return Section(
        "Ranks and errors", [rank_chart("Rank curve (CMC)", shown), *_error_rates(results), numbers]
    )


def _mistakes(results: Results) -> Section:
    name, result = next(iter(results["classifiers"].items()))
    name = f"{name}, {kind_label(results, result['error_rates_of'])}"
    if not result["hardest_people"]:
        return Section("Mistakes", [f"No mistake ({name})."])
    hardest = [list(row.values()) for row in result["hardest_people"]]
    confusions = [list(row.values()) for row in result["confusions"]]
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


def _summary(results: Results) -> str:
    settings, trained = results["settings"], len(results["people_trained_on"])
    what = f"Method {settings['method']}"
    if results["metric"]:
        vectors = "Embeddings" if "preset" not in settings else f"Features of {settings['method']}"
        what = f"{vectors} as they come ({results['metric']})"
    tested = f"{what}, protocol {settings['protocol']}, {results['people_tested']:,} people tested"
    sentences = [
        f"{tested}, with a model trained on {trained:,} others." if trained else f"{tested}."
    ]
    if built_in := results.get("built_in_model"):
        verb = "builds on" if trained else "uses"
        sentences.append(f"It {verb} the model {built_in}, which knows only simulated people.")
    if results["plan"]:
        sentences.append(results["plan"])
    # Matching by parts leaves the other classifiers next to nothing to decide.
    others = [name for name in results["classifiers"] if name != "knn"]
    if others and not results["metric"] and settings["preset"]["by_parts"]:
        sentences.append(
            f"Under {settings['method']}, {' and '.join(others)} only repeat knn: they classify "
            "its scores, and are not independent results."
        )
    return " ".join(sentences)


def evaluation_report(results: Results) -> Report:
    sections = [_accuracy(results)]
    if len(results["views"]) > 1:
        sections.append(_views(results))
    sections += [_ranks_and_errors(results), _mistakes(results), *closing_sections(results)]
    data = results["data"]
    return Report(
        f"Gait recognition on {data_label(data)}",
        _summary(results),
        sections,
        _headlines(results),
        notes=[f"Layout {data['layout']}, such as {data['example']}"],
    )


def write_evaluation(
    evaluation: Evaluation, out: str | os.PathLike[str], force: bool = False
) -> Report:
    """Write an evaluation's files, as `gaitid evaluate` does. They appear together or not at all.

    Parameters
    ----------
    evaluation : Evaluation
        From `evaluate`.
    out : path
        The folder for `results.json`, `report.html`, `scores.npz` and `predictions.csv`. Each table
        goes under `tables/` as CSV and LaTeX, and each figure under `figures/` as SVG and PDF.
    force : bool
        Replace files that an earlier evaluation did not write.

    Returns
    -------
    Report
        The report's sections and tables, which a notebook shows.
    """
    results = summarise(evaluation)
    report = evaluation_report(results)
    extra = {
        "scores.npz": pack(evaluation.scores, compress=True),
        **prediction_files(evaluation.scores, evaluation.classifiers),
    }
    write_results(Path(out), "evaluate", report, results, extra, force or evaluation.settings.force)
    return report
