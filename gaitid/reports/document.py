"""What a report is made of. The terminal, the page and the CSV files all show these."""

from collections.abc import Sequence
from dataclasses import dataclass, field

Cell = str | int | float | None


@dataclass
class Table:
    """`name` is its CSV file's name. Floats are percentages, which `heat` colours."""

    name: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    heat: bool = False
    folded: bool = False  # on the page it opens on a click, and the terminal leaves it out


@dataclass
class Figure:
    title: str
    svg: bytes


@dataclass
class Section:
    title: str
    items: Sequence[str | Table | Figure]


@dataclass
class Headline:
    label: str
    value: str
    detail: str


@dataclass
class Report:
    title: str
    summary: str
    sections: list[Section]
    headlines: list[Headline] = field(default_factory=list)

    @property
    def tables(self) -> list[Table]:
        return [item for part in self.sections for item in part.items if isinstance(item, Table)]


def show(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.1f}"
    return "-" if cell is None else f"{cell:,}" if isinstance(cell, int) else cell
