"""The report of `gaitid reproduce`: the paper's figure, the paper as written, and our default."""

from typing import Any

from gaitid.evaluation import published
from gaitid.reports.common_sections import Results, closing_sections, data_label, matrix_table
from gaitid.reports.document import Cell, Chart, Headline, Report, Section, Table, show
from gaitid.reports.plots import bar_chart
from gaitid.reports.selection_report import (
    selection_headlines,
    selection_sections,
    selection_summary,
)

_SHOWN_PEOPLE = 10
_PAPER_SETS = [f"Set {n}" for n in range(1, 6)]
_AS_WRITTEN, _OURS = "As written", "Our default"
_SUFFIXES = {_AS_WRITTEN: "-as-published", _OURS: ""}  # of the tables' names
Runs = dict[str, Results]  # Fathima's method, under those two labels


def _claims(name: str, title: str, claims: list[Results]) -> Table:
    rows = [
        [
            row["claim"],
            row["paper"],
            row["as_published"],
            row["default"],
            row["verdict"],
            row["stand_in"],
        ]
        for row in claims
    ]
    return Table(name, title, ["Claim", "Paper", _AS_WRITTEN, _OURS, "Verdict", "We use"], rows)


def _verdicts(claims: Results) -> Section:
    return Section(
        "The papers' claims",
        [
            "Fathima et al. use CASIA-B but do not say what they train and test on. Here whole "
            "walks are enrolled, and other walks are tested. They do not say how a curve of angles "
            "becomes features either, so our means, harmonics and percentiles stand in for theirs "
            "in both measured columns. As written, broken frames give way to their FDEI. Our "
            "default adds the contour row by row, and learns from gallery walks with painted "
            "coats and bags. A rate within 2 points of the paper's counts as reached.",
            _claims("fathima-claims", "Fathima et al. (2016)", claims["fathima"]),
            "Guo and Nixon use the Southampton database: 116 people from the side, with about 19 "
            "walks each. This data stands in for it. As written, selection is by their rule, cife; "
            "our default, jmi, is the same rule with averaged sums. A dash is a goal that was not "
            "reached, or a figure that the paper does not give.",
            _claims("guo-nixon-claims", "Guo and Nixon (2007)", claims["guo_nixon"]),
        ],
    )


def _summary(runs: Runs) -> Section:
    rows: list[list[Cell]] = []
    for name, classifier in runs[_OURS]["classifiers"].items():
        for condition in classifier["conditions"]:
            figures = [run["classifiers"][name]["conditions"][condition] for run in runs.values()]
            rates = [figure[kind] for kind in ("same_view", "cross_view") for figure in figures]
            rows.append([name, condition, published.SUMMARY[name][0], *rates])
    header = ["Classifier", "Condition", "Paper", *runs, *(f"{run}, across views" for run in runs)]
    return Section(
        "Classifiers (Fathima et al., Table 5)",
        [
            "The paper gives one figure for all clothing. Probes are seen from the gallery's view, "
            "but for the last two columns.",
            Table("fathima-summary", "Recognition rate (%)", header, rows),
        ],
    )


def _measured_people(name: str, title: str, figures: Results) -> tuple[Table, Chart, Table]:
    """The first people as a table and as a chart, and everyone."""
    people, sets, rates = figures["people"], figures["sets"], figures["rates"]
    header = ["Person", *sets]
    rows = [[person, *row] for person, row in zip(people, rates, strict=True)]
    shown = [*rows[:_SHOWN_PEOPLE], ["Average", *figures["average"]]]
    return (
        Table(name, f"{title} (%)", header, shown, heat=True),
        bar_chart(title, people[:_SHOWN_PEOPLE], sets, rates[:_SHOWN_PEOPLE]),
        Table(f"{name}-everyone", f"{title}, every person", header, rows, heat=True, folded=True),
    )


def _per_person(runs: Runs) -> Section:
    items: list[str | Table | Chart] = [
        'The paper does not define its five "sets". Here each set is a probe sequence, and a cell '
        "is the share of that person's views that are recognised against a gallery of the same "
        "view. The paper does not say who its ten people are; these are the first ten, and the "
        "average is over everyone."
    ]
    for name in runs[_OURS]["per_person"]:
        paper, title = published.PER_PERSON[name], f"{name.upper()}: the paper"
        people = [*map(str, range(1, len(paper))), "Average"]
        rows: Any = [[person, *rates] for person, rates in zip(people, paper, strict=True)]
        items += [
            Table(f"fathima-{name}-paper", f"{title} (%)", ["Person", *_PAPER_SETS], rows, True),
            bar_chart(title, people[:-1], _PAPER_SETS, paper[:-1]),
        ]
        for label, run in runs.items():
            table, title = f"fathima-{name}{_SUFFIXES[label]}", f"{name.upper()}: {label.lower()}"
            items += _measured_people(table, title, run["per_person"][name])
    return Section("Per person (Fathima et al., Tables 1 to 3 and Figures 4 to 6)", items)


def _view_matrix(runs: Runs) -> Section:
    paper: Any = [[float(rate) for rate in row] for row in published.VIEW_MATRIX]
    views = [f"{view:03d}" for view in range(0, 181, 18)]
    items: list[str | Table] = [
        "The paper does not say which clothing its matrix covers.",
        matrix_table("fathima-views-paper", "SVM: the paper (%)", views, paper),
    ]
    for label, run in runs.items():
        condition, figures = next(iter(run["classifiers"]["svm"]["conditions"].items()))
        name, title = f"fathima-views{_SUFFIXES[label]}", f"SVM: {label.lower()}, {condition} (%)"
        items.append(matrix_table(name, title, run["views"], figures["matrix"]))
    return Section("Views (Fathima et al., Table 4)", items)


def _selection(study: Results) -> Section:
    items: list[str | Table] = [
        f"{selection_summary(study)} The curves are marked at the points that the paper's text "
        "gives."
    ]
    if "under_clothing" in study:
        rows = [
            [method, condition, rates["as_published"], rates["default"]]
            for method, conditions in study["under_clothing"].items()
            for condition, rates in conditions.items()
        ]
        header = ["Method", "Condition", _AS_WRITTEN, _OURS]
        title = "With the same SVM in other conditions, which the paper leaves to future work (%)"
        items.append(Table("guo-nixon-clothing", title, header, rows))
    return Section("Selection (Guo and Nixon)", items)


def _leak(leak: Results) -> Section:
    rows = [
        ["By walk (honest)", leak["by_walk"]],
        ["By frame (a leak: not a real accuracy)", leak["by_frame"]],
    ]
    return Section(
        "What a split by frame does",
        [
            f"Each of {leak['frames']:,} side-view frames is classified by its nearest neighbour, "
            f"on the paper's {leak['numbers']} plain numbers (aligned input has no height). Both "
            "splits train on as many frames. Split by frame, a test frame has neighbours from "
            "its own walk in the training set. The paper mentions successive frames in training "
            "and test; whether that explains its figures is not proven.",
            Table("frame-leak", "Frames recognised (%)", ["Split", "Recognised"], rows),
        ],
    )


def _headlines(runs: Runs) -> list[Headline]:
    as_written, ours = (run["classifiers"]["svm"]["conditions"] for run in runs.values())
    paper = published.SUMMARY["svm"][0]
    return [
        Headline(
            f"Angles with SVM: {condition}",
            f"{show(figures['same_view'])}%",
            f"95% interval {' to '.join(map(show, figures['same_view_interval']))}; as written: "
            f"{show(as_written[condition]['same_view'])}; paper: {show(paper)}",
        )
        for condition, figures in ours.items()
        if figures["same_view"] is not None
    ]


def reproduction_report(results: Results) -> Report:
    """The report on what `reproduce` gives."""
    fathima, guo = results["fathima"], results["guo_nixon"]
    runs = {_AS_WRITTEN: results["fathima_as_published"], _OURS: fathima}
    sections = [_verdicts(results["claims"]), _summary(runs), _per_person(runs)]
    if len(fathima["views"]) > 1:
        sections.append(_view_matrix(runs))
    sections += [
        _leak(fathima["frame_leak"]),
        _selection(guo),
        *selection_sections(guo, with_paper=True),
        *closing_sections(fathima),
    ]
    return Report(
        f"Both papers' experiments on {data_label(fathima['data'])}",
        f"Fathima et al. (2016) and Guo and Nixon (2007), on {fathima['people_tested']} people.",
        sections,
        [*_headlines(runs), *selection_headlines(guo)],
    )
