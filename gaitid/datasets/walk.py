"""What a walk is, and where its frames are kept."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

Kind = Literal["images", "stack", "video", "energy image"]
Labels = dict[str, str]  # subject, sequence, view, condition and take, or some of them
Parts = tuple[str, ...]  # the names along a path
_NUMBERS = re.compile(r"([0-9]{1,30})")


class Member(NamedTuple):
    """A file inside an archive. `offset` is its place in the unpacked stream."""

    name: str
    offset: int
    size: int


@dataclass(frozen=True)
class Source:
    """Where a walk is kept: a file for each frame, or one file. It may lie inside archives."""

    kind: Kind
    path: Path  # the folder, the file or the outermost archive; absolute, for the workers' sake
    nesting: tuple[Member, ...] = ()  # archives inside that archive
    members: tuple[Member, ...] = ()  # files of the innermost archive


@dataclass(frozen=True)
class Walk:
    """One pass of one person before one camera. Labels are spelled as in the folder names."""

    path: str
    source: Source = field(repr=False)
    subject: str = ""
    sequence: str = ""
    view: str = ""
    condition: str = ""
    take: str = ""  # walks of one subject and take are never split between gallery and probes

    def describe(self) -> str:
        labels = {
            "person": self.subject,
            "sequence": self.sequence,
            "view": self.view,
            "condition": self.condition,
        }
        return f"{self.path}: " + ", ".join(f"{k} {text}" for k, text in labels.items() if text)


class Skipped(NamedTuple):
    """Something that was left out, and why."""

    path: str
    reason: str


@dataclass
class Dataset:
    """The walks under a path."""

    layout: str
    walks: list[Walk]
    skipped: list[Skipped]
    synthetic: bool = False

    def __repr__(self) -> str:
        people = len({walk.subject for walk in self.walks})
        return f"<Dataset {self.layout}: {len(self.walks):,} walks of {people:,} people>"

    def example(self) -> str:
        """One path with the labels that it got, by which a user can check the layout."""
        return self.walks[len(self.walks) // 2].describe()


@lru_cache(maxsize=2**16)
def natural_key(name: str) -> tuple[str | int, ...]:
    """Order `2` before `10`, and make `NM-1` equal `nm-01`."""
    pieces = _NUMBERS.split(name.casefold())
    pieces[1::2] = map(int, pieces[1::2])
    return tuple(pieces)


def look_like_angles(names: Collection[str]) -> bool:
    """`000` and `090` are views; `01`, `02` and `10` are walk numbers."""
    if not names or not all(re.fullmatch(r"[0-9]{1,3}", name) for name in names):
        return False
    angles = [int(name) for name in names]
    return 15 <= max(angles) < 360 and all(a % 15 == 0 or a % 18 == 0 for a in angles)


def walk_order(walk: Walk) -> tuple[object, ...]:
    """A sort key: by person, sequence and view."""
    return natural_key(walk.subject), natural_key(walk.sequence), natural_key(walk.view), walk.path


def natural_order(name: str) -> tuple[tuple[str | int, ...], str]:
    """A sort key by `natural_key`, in which no two spellings tie."""
    return natural_key(name), name
