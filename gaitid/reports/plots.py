"""The reports' charts."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure as Canvas
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from gaitid.reports.document import Chart

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#8b5a2b")
_LEGEND_CHARACTERS = 76  # across a chart
_STYLE: Any = {
    "text.parse_math": False,  # names are text, even with a dollar sign
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "legend.frameon": False,
}


@contextmanager
def drawing(width: float, height: float) -> Iterator[Canvas]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser has the fonts
        yield Canvas(figsize=(width, height), layout="constrained")


def _finished(title: str, canvas: Canvas) -> Chart:
    svg, pdf = io.BytesIO(), io.BytesIO()
    canvas.savefig(svg, format="svg", metadata={"Date": None})
    canvas.set_layout_engine(None)  # it is laid out now, which took half of the time
    canvas.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Chart(title, svg.getvalue(), pdf.getvalue())


def _legend(canvas: Canvas, handles: Sequence[Any], names: Sequence[str]) -> None:
    """Under the chart, in as many columns as the longest name leaves room for."""
    columns = _LEGEND_CHARACTERS // (max(map(len, names), default=0) + 7)
    # Given by hand, since matplotlib hides a label that starts with an underscore.
    canvas.legend(
        handles,
        [f" {name}" for name in names],
        loc="outside lower center",
        ncols=int(np.clip(columns, 1, 4)),
        columnspacing=1,
        handletextpad=0.4,
    )


def line_chart(
    title: str,
    labels: tuple[str, str],
    lines: Mapping[str, Sequence[Sequence[float]]],
    log_x: bool = False,
    marks: Sequence[tuple[float, float, str]] = (),
) -> Chart:
    """Each line is x, y and optionally error bars. `marks` are labelled single points."""
    with drawing(5.2, 3.6) as canvas:
        axes = canvas.subplots()
        handles: list[Any] = [
            axes.errorbar(x, y, errors[0] if errors else None, capsize=2, elinewidth=0.7)
            for x, y, *errors in lines.values()
        ]
        for (x_value, y_value, _), marker in zip(marks, "*sD^", strict=False):
            handles += axes.plot(x_value, y_value, marker, color="black", markersize=5, zorder=5)
        if log_x:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter(lambda value, _: f"{value:g}")
            axes.xaxis.set_minor_formatter("")
        else:
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            axes.yaxis.set_major_formatter(ScalarFormatter(useOffset=False))
        axes.set(xlabel=labels[0], ylabel=labels[1], ylim=(min(axes.get_ylim()[0], 95), 100.5))
        axes.grid(alpha=0.25)
        _legend(canvas, handles, [*lines, *(name for *_, name in marks)][: len(handles)])
        return _finished(title, canvas)


def interval_chart(
    title: str, label: str, series: Mapping[str, Mapping[str, Sequence[float]]]
) -> Chart:
    """Each series has, for each row's name, a value and the two ends of its interval."""
    rows = list(next(iter(series.values())))
    with drawing(5.2, 1.2 + 0.14 * len(rows) * (len(series) + 1)) as canvas:
        axes, handles = canvas.subplots(), []
        for number, values in enumerate(series.values()):
            middle, low, high = np.transpose([values[row] for row in rows])
            places = np.arange(len(rows)) + (number - (len(series) - 1) / 2) / (len(series) + 1)
            colour = f"C{number + 1}"  # in the other charts, the baseline has the first
            handles += axes.plot(middle, places, "o", markersize=4, color=colour)
            axes.hlines(places, low, high, color=colour)
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set_yticks(range(len(rows)), rows)
        axes.set(xlabel=label, ylim=(len(rows) - 0.5, -0.5))
        axes.grid(axis="x", alpha=0.25)
        _legend(canvas, handles, list(series))
        return _finished(title, canvas)


def bar_chart(title: str, groups: Sequence[str], bars: Sequence[str], rates: Any) -> Chart:
    """`rates` has a row per group and a column per bar."""
    with drawing(5.2, 2.7) as canvas:
        axes = canvas.subplots()
        width, heights = 0.85 / len(bars), np.array(rates, float)
        for n, name in enumerate(bars):
            axes.bar(
                np.arange(len(groups)) + (n - (len(bars) - 1) / 2) * width,
                heights[:, n],
                width,
                label=name,
            )
        axes.set_xticks(range(len(groups)), groups)
        axes.set(xlabel="Person", ylabel="Recognised (%)", ylim=(0, 100))
        canvas.legend(loc="outside upper center", ncols=6, columnspacing=0.8, handlelength=1)
        return _finished(title, canvas)


def chosen_pixels(title: str, image: Any, chosen: Mapping[str, Sequence[int]]) -> Chart:
    with drawing(2.1 * len(chosen), 2.4) as canvas:
        for axes, (name, pixels) in zip(
            canvas.subplots(1, len(chosen), squeeze=False)[0], chosen.items(), strict=True
        ):
            rows, columns = np.divmod(pixels, 64)
            axes.imshow(image, cmap="gray")
            axes.scatter(columns, rows, s=6, color="#ff7f2a", marker="s", linewidths=0)
            axes.set(title=name, xticks=[], yticks=[])
        return _finished(title, canvas)
