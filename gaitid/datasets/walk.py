"""What a walk is, and where its frames are kept."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

Kind = Literal["images", "stack", "video"]
_NUMBERS = re.compile(r"([0-9]{1,30})")


class Member(NamedTuple):
    """A file inside an archive. `offset` is its place in the unpacked stream."""

    name: str
    offset: int
    size: int


@dataclass(frozen=True)
class Source:
    """A folder of images, a stack of frames or a video, on disk or inside archives."""

    kind: Kind
    path: Path  # on disk: the folder, the file, or the outermost archive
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


def natural_key(name: str) -> tuple[str | int, ...]:
    """Order `2` before `10`, and make `NM-1` equal `nm-01`."""
    pieces = _NUMBERS.split(name.casefold())
    pieces[1::2] = map(int, pieces[1::2])
    return tuple(pieces)


def natural_order(name: str) -> tuple[tuple[str | int, ...], str]:
    """A sort key by `natural_key`, in which no two spellings tie."""
    return natural_key(name), name
