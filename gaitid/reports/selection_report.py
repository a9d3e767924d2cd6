"""The report of `gaitid select`: Guo and Nixon's Figures 4 and 5 and their Table I."""

from typing import Any

from gaitid.reports import published
from gaitid.reports.common_sections import Results, closing_sections, data_label
from gaitid.reports.document import Figure, Headline, Report, Section, Table
from gaitid.reports.plots import chosen_pixels, line_chart

_TOP, _DRAWN = 15, 100


def _block_section(block: str, own: dict[str, Any], with_paper: bool) -> Section:
    criteria, sizes = own["criteria"], own["sizes"]
    paper = published.FEATURES_NEEDED.get(block, {}) if with_paper else {}
    goal = published.GOALS.get(block, 95)
    marks = [(count, goal, f"paper: {name}") for name, count in paper.items() if count]
    lines = {name: (sizes, c["mean"], c["deviation"]) for name, c in criteria.items()}
    needed: list[list[Any]] = [
        [name, *(n or f"over {sizes[-1]}" for n in c["features_needed"].values()), c["mean"][-1]]
        for name, c in criteria.items()
    ]
    needed += [
        [
            f"paper: {name}",
            *((count or "not reached") if goal == g else None for g in (90, 95)),
            None,
        ]
        for name, count in paper.items()
    ]
    items: list[str | Table | Figure] = [
        line_chart(
            "Mean and deviation over the splits",
            ("Features selected", "Recognised (%)"),
            lines,
            sizes[-1] > 100,
            marks,
        ),
        Table(
            f"{block}-needed",
            f"{block}: features needed",
            ["Criterion", "For 90%", "For 95%", f"% with {sizes[-1]}"],
            needed,
        ),
    ]
    ranking = [
        [n, *(name.partition(".")[2] for name in names)]
        for n, names in enumerate(zip(*(c["ranking"] for c in criteria.values()), strict=True), 1)
    ]
    if "mean_image" in own:
        pixels = {name: c["columns"][:_DRAWN] for name, c in criteria.items()}
        items.append(
            chosen_pixels(
                f"The first {min(_DRAWN, sizes[-1])} pixels, on the mean {block} map",
                own["mean_image"],
                pixels,
            )
        )
    else:
        items.append(
            Table(
                f"{block}-top",
                f"{block}: the top {_TOP} features",
                ["Rank", *criteria],
                ranking[:_TOP],
            )
        )
    if with_paper and block == "body":
        rows = [
            [n, *names]
            for n, names in enumerate(zip(*published.TOP_FEATURES.values(), strict=True), 1)
        ]
        items.append(
            Table("body-top-paper", "The paper's Table I", ["Rank", *published.TOP_FEATURES], rows)
        )
    curves = [
        [size, *(c[key][n] for c in criteria.values() for key in ("mean", "deviation"))]
        for n, size in enumerate(sizes)
    ]
    header = ["Features", *(f"{name} {key}" for name in criteria for key in ("mean", "deviation"))]
    items += [
        Table(f"{block}-curves", "The curves as numbers", header, curves, folded=True),
        Table(f"{block}-ranking", "The whole ranking", ["Rank", *criteria], ranking, folded=True),
    ]
    source = f" (Guo and Nixon, {published.PLACES[block]})" if paper else ""
    return Section(f"Selecting among {own['features']:,} {block} features{source}", items)


def selection_sections(results: Results, with_paper: bool = False) -> list[Section]:
    return [_block_section(block, own, with_paper) for block, own in results["blocks"].items()]


def selection_headlines(results: Results) -> list[Headline]:
    headlines = []
    for block, own in results["blocks"].items():
        name, first = next(iter(own["criteria"].items()))
        count, most = first["features_needed"]["95"], own["sizes"][-1]
        value = f"{count} of {own['features']:,}" if count else f"over {most}"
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
