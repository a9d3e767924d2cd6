"""The report of `gaitid reproduce`: each result beside the paper's."""

from statistics import fmean
from typing import Any

from gaitid.reports import published
from gaitid.reports.common_sections import Results, closing_sections, data_label, matrix_table
from gaitid.reports.document import Cell, Figure, Headline, Report, Section, Table, show
from gaitid.reports.plots import bar_chart
from gaitid.reports.selection_report import (
    selection_headlines,
    selection_sections,
    selection_summary,
)

_SHOWN_PEOPLE = 10
_PAPER_SETS = [f"Set {n}" for n in range(1, 6)]


def _summary(results: Results) -> Section:
    rows = []
    for name, own in results["classifiers"].items():
        conditions = own["conditions"]
        across = [c["cross_view"] for c in conditions.values() if c["cross_view"] is not None]
        same: list[Cell] = [c["same_view"] for c in conditions.values()]
        rows.append([name, *same, fmean(across) if across else None, *published.SUMMARY[name]])
    header = [
        "Classifier",
        *(f"Same view: {c}" for c in conditions),
        "Across views",
        "Paper: clothing",
        "Paper: views",
    ]
    return Section(
        "Classifiers (Fathima et al., Table 5)",
        [
            "The paper uses CASIA-B but does not say what it trains and tests on. Here the "
            "gallery protocol enrolls whole walks and tests on other walks, with the angles "
            "method. The paper's figure for views is close to the diagonal of its Table 4, so it "
            "compares with the same-view columns.",
            Table("fathima-summary", "Recognition rate (%)", header, rows),
        ],
    )


def _per_person(results: Results) -> Section:
    items: list[str | Table | Figure] = [
        'The paper does not define its five "sets". Here each set is a probe sequence, and a cell '
        "is the share of that person's views that are recognised against a gallery of the same "
        "view. The paper does not say who its ten people are; these are the first ten, and the "
        "average is over everyone."
    ]
    for name, own in results["per_person"].items():
        rows = [[person, *rates] for person, rates in zip(own["people"], own["rates"], strict=True)]
        header, paper = ["Person", *own["sets"]], published.PER_PERSON[name]
        people = [*map(str, range(1, 11)), "Average"]
        shown = [*rows[:_SHOWN_PEOPLE], ["Average", *own["average"]]]
        items += [
            Table(f"fathima-{name}", f"{name.upper()}: measured (%)", header, shown, heat=True),
            Table(
                f"fathima-{name}-paper",
                f"{name.upper()}: the paper (%)",
                ["Person", *_PAPER_SETS],
                [[p, *r] for p, r in zip(people, paper, strict=True)],
                heat=True,
            ),
            bar_chart(
                f"{name.upper()}: measured",
                own["people"][:_SHOWN_PEOPLE],
                own["sets"],
                own["rates"][:_SHOWN_PEOPLE],
            ),
            bar_chart(f"{name.upper()}: the paper", people[:-1], _PAPER_SETS, paper[:-1]),
            Table(
                f"fathima-{name}-everyone",
                f"{name.upper()}: every person",
                header,
                rows,
                heat=True,
                folded=True,
            ),
        ]
    return Section("Per person (Fathima et al., Tables 1 to 3 and Figures 4 to 6)", items)


def _view_matrix(results: Results) -> Section:
    condition, own = next(iter(results["classifiers"]["svm"]["conditions"].items()))
    paper: Any = [[float(rate) for rate in row] for row in published.VIEW_MATRIX]
    return Section(
        "Views (Fathima et al., Table 4)",
        [
            "The paper does not say which clothing its matrix covers.",
            matrix_table(
                "fathima-views",
                f"SVM: measured, {condition} walks (%)",
                results["views"],
                own["matrix"],
            ),
            matrix_table(
                "fathima-views-paper",
                "SVM: the paper (%)",
                [f"{v:03d}" for v in range(0, 181, 18)],
                paper,
            ),
        ],
    )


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


def reproduction_report(results: Results) -> Report:
    fathima, guo = results["fathima"], results["guo_nixon"]
    headlines = [
        Headline(
            f"Angles with SVM: {condition}",
            f"{show(own['same_view'])}%",
            f"95% interval {' to '.join(map(show, own['same_view_interval']))}; paper: 90.6",
        )
        for condition, own in fathima["classifiers"]["svm"]["conditions"].items()
        if own["same_view"] is not None
    ]
    setting = Section(
        "Selection (Guo and Nixon)",
        [
            "The paper uses the Southampton database: 116 people from the side, with about 19 "
            "walks each. Its 73 body features are not published, so these follow their kinds. "
            "Its rule is cife; jmi is the same rule with averaged sums. Its curves are marked at "
            "the points that its text gives.",
            f"Here: {selection_summary(guo)}",
        ],
    )
    sections = [
        _summary(fathima),
        _per_person(fathima),
        *([_view_matrix(fathima)] if len(fathima["views"]) > 1 else []),
        _leak(fathima["frame_leak"]),
        setting,
        *selection_sections(guo, with_paper=True),
        *closing_sections(fathima),
    ]
    return Report(
        f"Both papers' experiments on {data_label(fathima['data'])}",
        f"Fathima et al. (2016) and Guo and Nixon (2007), on {fathima['people_tested']} people.",
        sections,
        [*headlines, *selection_headlines(guo)],
    )
