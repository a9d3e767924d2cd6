"""What a report is made of. The terminal, the page and the exported files all show these."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

Cell = str | int | float | None


@dataclass(repr=False)
class Table:
    """`name` names its files. Floats are percentages, which `heat` colours."""

    name: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    heat: bool = False
    folded: bool = False  # on the page it opens on a click, and the terminal leaves it out

    def __repr__(self) -> str:
        return f"<Table {self.name}: {len(self.rows)} rows of {', '.join(self.header)}>"

    def _repr_html_(self) -> str:
        return str(_templates().get_template("table.html").module.grid(self))


@dataclass
class Chart:
    title: str
    svg: bytes = field(repr=False)
    pdf: bytes = field(repr=False)

    def _repr_svg_(self) -> str:
        return self.svg.decode()


@dataclass
class Section:
    title: str
    items: Sequence[str | Table | Chart] = field(repr=False)


@dataclass
class Headline:
    label: str
    value: str
    detail: str


@dataclass(repr=False)
class Report:
    """`notes` stand under the summary, on the page and in the terminal."""

    title: str
    summary: str
    sections: list[Section]
    headlines: list[Headline] = field(default_factory=list)
    notes: Sequence[str] = ()

    @property
    def tables(self) -> list[Table]:
        return [item for part in self.sections for item in part.items if isinstance(item, Table)]

    @property
    def figures(self) -> list[Chart]:
        return [item for part in self.sections for item in part.items if isinstance(item, Chart)]

    def page(self) -> str:
        """The report as one HTML file, which needs no network."""
        return _templates().get_template("report.html").render(report=self)

    def __repr__(self) -> str:
        return f"<Report: {self.title}; {len(self.tables)} tables, {len(self.figures)} figures>"

    def _repr_html_(self) -> str:
        return "".join(table._repr_html_() for table in self.tables if not table.folded)


def show(cell: Cell) -> str:
    if cell is None:
        return "-"
    if isinstance(cell, float):
        return f"{cell:z.1f}"
    return f"{cell:,}" if isinstance(cell, int) else cell


@cache
def _templates() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gaitid.reports", ""),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"show": show, "base64": lambda data: base64.b64encode(data).decode()}
    environment.tests |= {
        "table": lambda item: isinstance(item, Table),
        "figure": lambda item: isinstance(item, Chart),
    }
    return environment
