"""The parts that several reports share."""

from collections.abc import Mapping
from typing import Any

from gaitid.datasets.catalogue import CATALOGUE, known_set
from gaitid.evaluation.results import KIND_NAMES
from gaitid.reports.document import Cell, Chart, Section, Table
from gaitid.reports.plots import line_chart

Results = dict[str, Any]
_COUNTS = ("people", "walks", "frames", "broken_frames", "walks_without_cycle")
_LEAST_FALSE_ACCEPTS = 0.01  # percent; where the ROC's axis starts


def data_label(data: Results) -> str:
    if data["synthetic"]:
        return "synthetic walkers"
    is_public = any(known.name == data["layout"] for known in CATALOGUE)
    return f"{data['layout']} data" if is_public else "your data"


def condition_label(results: Results, condition: str) -> str:
    if meaning := known_set(results["data"]["layout"]).conditions.get(condition):
        return f"{meaning} ({condition})"
    return "all walks" if condition == "all" else condition


def kind_label(results: Results, kind: str) -> str:
    return "one gallery" if results["views"] == [""] else KIND_NAMES[kind]


def matrix_table(
    name: str, title: str, views: list[str], matrix: Any, folded: bool = False
) -> Table:
    rows = [[view, *row] for view, row in zip(views, matrix, strict=True)]
    return Table(name, title, ["Gallery \\ probe", *views], rows, heat=True, folded=folded)


def rank_chart(title: str, curves: Mapping[str, list[float]]) -> Chart:
    lines = {label: (range(1, len(curve) + 1), curve) for label, curve in curves.items()}
    return line_chart(title, ("Rank among people", "Found within that rank (%)"), lines)


def roc_chart(title: str, results: Mapping[str, Results]) -> Chart:
    lines = {}
    for label, result in results.items():
        # Of the points left of the axis, the last one stands at its start.
        pairs = zip(result["roc"]["false_accepts"], result["roc"]["accepts"], strict=True)
        points = {max(x, _LEAST_FALSE_ACCEPTS): y for x, y in pairs}
        lines[label] = list(points), list(points.values())
    return line_chart(title, ("False accepts (%)", "True accepts (%)"), lines, log_x=True)


def _data_quality(results: Results) -> Section:
    data = results["data"]
    counts: list[list[Cell]] = [
        [key.replace("_", " ").capitalize(), data[key]] for key in _COUNTS if key in data
    ]
    for reason, count in data.get("dropped_frames", {}).items():
        counts.append([f"Frames left out: {reason}", count])
    items: list[str | Table] = [Table("data-quality", "What was read", ["What", "Count"], counts)]
    if skipped := [[item["path"], item["reason"]] for item in data["skipped"]]:
        title = f"Skipped in whole or part: {len(skipped)}"
        items.append(Table("skipped", title, ["Path", "Reason"], skipped, folded=True))
    if absent := results.get("people_without_gallery"):
        items.append(f"Not tested, for want of a gallery walk: {', '.join(absent)}.")
    return Section("Data quality", items)


def closing_sections(results: Results) -> list[Section]:
    """Data quality and settings, which end every report."""
    used = results["settings"] | results["settings"].get("preset", {}) | results["versions"]
    rows = [
        [name, ", ".join(value) if isinstance(value, list | tuple) else str(value)]
        for name, value in used.items()
        if value is not None and name != "preset"
    ]
    table = Table("settings", "Settings and versions", ["Name", "Value"], rows, folded=True)
    return [_data_quality(results), Section("Settings", [table])]
