"""The report of `gaitid select`: Guo and Nixon's Figures 4 and 5 and their Table I."""

from collections.abc import Mapping, Sequence
from typing import Any

from gaitid.evaluation import published
from gaitid.reports.common_sections import Results, closing_sections, data_label
from gaitid.reports.document import Cell, Chart, Headline, Report, Section, Table
from gaitid.reports.plots import chosen_pixels, line_chart

_TOP, _DRAWN = 15, 100


def _needed_table(block: str, study: Results, with_paper: bool) -> Table:
    most = study["sizes"][-1]
    rows: list[list[Any]] = []
    for name, curve in study["criteria"].items():
        needed = [count or f"over {most}" for count in curve["features_needed"].values()]
        rows.append([name, *needed, curve["levels_off"], curve["mean"][-1]])
    if with_paper:
        for name, count in published.FEATURES_NEEDED[block].items():
            needed = [
                (count or "not reached") if goal == published.GOALS[block] else None
                for goal in (90, 95)
            ]
            levels_off = published.LEVELS_OFF.get(block, {}).get(name)
            rows.append([f"paper: {name}", *needed, levels_off, None])
    header = ["Criterion", "For 90%", "For 95%", "Levels off", f"% with {most}"]
    return Table(f"{block}-needed", f"{block}: features needed", header, rows)


def _curves(block: str, study: Results, with_paper: bool) -> tuple[Chart, Table]:
    criteria, sizes = study["criteria"], study["sizes"]
    marks = []
    if with_paper:
        needed, goal = published.FEATURES_NEEDED[block], published.GOALS[block]
        marks = [(count, goal, f"paper: {name}") for name, count in needed.items() if count]
    lines = {name: (sizes, curve["mean"], curve["deviation"]) for name, curve in criteria.items()}
    axes = "Features selected", "Recognised (%)"
    chart = line_chart("Mean and deviation over the splits", axes, lines, sizes[-1] > 100, marks)
    columns = {"Features": sizes}
    for name, curve in criteria.items():
        columns |= {f"{name} {key}": curve[key] for key in ("mean", "deviation")}
    rows = list(zip(*columns.values(), strict=True))
    return chart, Table(f"{block}-curves", "The curves as numbers", [*columns], rows, folded=True)


def _ranked_rows(rankings: Mapping[str, Sequence[str]]) -> list[list[Cell]]:
    return [[n, *names] for n, names in enumerate(zip(*rankings.values(), strict=True), 1)]


def _block_section(block: str, study: Results, with_paper: bool) -> Section:
    criteria = study["criteria"]
    chart, numbers = _curves(block, study, with_paper)
    items: list[str | Table | Chart] = [chart, _needed_table(block, study, with_paper)]
    header = ["Rank", *criteria]
    ranking = _ranked_rows(
        {
            name: [feature.removeprefix(f"{block}.") for feature in curve["ranking"]]
            for name, curve in criteria.items()
        }
    )
    if "mean_image" in study:
        pixels = {name: curve["columns"][:_DRAWN] for name, curve in criteria.items()}
        title = f"The first {min(_DRAWN, len(ranking))} pixels, on the mean {block} map"
        items.append(chosen_pixels(title, study["mean_image"], pixels))
    else:
        title = f"{block}: the top {_TOP} features"
        items.append(Table(f"{block}-top", title, header, ranking[:_TOP]))
    if with_paper and block in published.TOP_FEATURES:
        top = published.TOP_FEATURES[block]
        items.append(
            Table(f"{block}-top-paper", "The paper's Table I", ["Rank", *top], _ranked_rows(top))
        )
    items += [numbers, Table(f"{block}-ranking", "The whole ranking", header, ranking, folded=True)]
    source = f" (Guo and Nixon, {published.PLACES[block]})" if with_paper else ""
    return Section(f"Selecting among {study['features']:,} {block} features{source}", items)


def selection_sections(results: Results, with_paper: bool = False) -> list[Section]:
    """A section for each block. `with_paper` is for the paper's two blocks only."""
    return [_block_section(block, study, with_paper) for block, study in results["blocks"].items()]


def selection_headlines(results: Results) -> list[Headline]:
    headlines = []
    for block, study in results["blocks"].items():
        name, first = next(iter(study["criteria"].items()))
        count, most = first["features_needed"]["95"], study["sizes"][-1]
        value = f"{count} of {study['features']:,}" if count else f"over {most}"
        detail = (
            f"{name}; {first['mean'][-1]:.1f}% with {most}, 95% interval "
            f"{first['interval'][0]:.1f} to {first['interval'][1]:.1f}"
        )
        headlines.append(Headline(f"{block.capitalize()} features needed for 95%", value, detail))
    return headlines


def selection_summary(results: Results) -> str:
    view = f", view {results['view']}" if results["view"] else ""
    conditions = "".join(f", {name} walks" for name in results["conditions"] if name)
    return (
        f"{results['data']['people']} people{view}{conditions}. In each of {results['splits']} "
        "random splits, half of each person's walks select the features and fit and validate a "
        "polynomial one-against-one SVM, and the other half tests it."
    )


def selection_report(results: Results) -> Report:
    sections = [*selection_sections(results), *closing_sections(results)]
    title = f"Feature selection on {data_label(results['data'])}"
    return Report(title, selection_summary(results), sections, selection_headlines(results))
