"""What the levels of a tree stand for, where no catalogue or template says so.

The plain reading is `person/walk` or `person/walk/view`. Where the names speak against it, the user
is asked for a template.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from gaitid.datasets.walk import Labels, Parts, look_like_angles
from gaitid.errors import GaitError

WITH_VIEWS, WITHOUT_VIEWS = "person/walk/view", "person/walk"
_NUMBER = r"[-_ ]?\d+"
_TELLING_NAMES = {
    "subject": rf"(person|subject|subj|participant|patient|volunteer|id){_NUMBER}|p\d\d+",
    "view": r"(cam|camera|camid|view|angle)([-_ ]?\d.*|[-_ ][a-z]+)|\d+[-_ ]?(deg|degrees|°)"
    r"|front|frontal|side|lateral|back|rear|left|right|top|oblique",
    "sequence": rf"(walk|seq|sequence|take|run|trial|pass|clip|session|day|nm|bg|cl){_NUMBER}"
    r"|(mon|tues|wednes|thurs|fri|satur|sun)day|\d{4}-\d\d-\d\d|gallery|probes?|query",
    "condition": rf"nm|bg|cl|normal|bag|backpack|coat|fast|slow|(in|out)doors?|scene{_NUMBER}",
    "*": r"train(ing)?|test(ing)?|val(id|idation)?|males?|females?|men|women",
}
_MANY_NAMES = 30  # more walks than one person is likely to share with every other


@dataclass
class Levels:
    """Paths, with a doubled `001/001/` as one level. All begin with the same `shared` levels."""

    paths: list[Parts]
    shared: int

    @classmethod
    def of(cls, paths: Sequence[Parts]) -> Levels:
        first, last = min(paths), max(paths)
        shared = next(
            (n for n, (a, b) in enumerate(zip(first, last, strict=False)) if a != b), len(first)
        )
        # Only a folder that holds nothing but its namesake is a double: `1/1` may be a walk.
        doubles = {
            path[:n]
            for path in paths
            for n in range(shared + 1, len(path) - 1)
            if path[n] == path[n - 1]
        }
        if not doubles:
            return cls(list(paths), shared)
        lengths = {len(folder) for folder in doubles}
        doubles -= {
            path[:n] for path in paths for n in lengths if n < len(path) and path[n] != path[n - 1]
        }
        single = [
            tuple(name for n, name in enumerate(path) if path[:n] not in doubles) for path in paths
        ]
        return cls(single, shared)

    @property
    def depth(self) -> int:
        """How many levels most walks lie below the shared ones."""
        return Counter(map(len, self.paths)).most_common(1)[0][0] - self.shared

    def labels(self, with_views: bool) -> list[Labels | None]:
        """Read the last levels as person, walk and perhaps view. A shallower path gets None."""
        fields = ("subject", "sequence", "view") if with_views else ("subject", "sequence")
        least = max(self.shared + min(self.depth, len(fields)), len(fields))
        return [
            dict(zip(fields, path[-len(fields) :], strict=True)) if len(path) >= least else None
            for path in self.paths
        ]


def meaning_of(names: Collection[str]) -> str | None:
    """The label that a level's names plainly are, if any."""
    if len(names) < 2:
        return None
    for field, pattern in _TELLING_NAMES.items():
        if all(re.fullmatch(pattern, name, re.IGNORECASE) for name in names):
            return field
    numbers = {re.sub(r"^[^\d]+", "", name) for name in names}
    in_fives = len(names) > 2 and all(n.isdecimal() and int(n) in range(0, 360, 5) for n in numbers)
    return "view" if in_fives or (len(numbers) > 1 and look_like_angles(numbers)) else None


def _recurs(rows: Sequence[Parts], level: int, under: slice) -> bool:
    """Do most names of a level come up in several places?"""
    places = defaultdict(set)
    for row in rows:
        places[row[level]].add(row[under])
    return 2 * sum(len(seen) > 1 for seen in places.values()) > len(places)


def _likely_template(meanings: list[str | None], names: list[set[str]], doubted: int) -> str:
    fields = list(meanings)
    if "subject" not in fields:
        unknown = [n for n, field in enumerate(fields) if not field and n != doubted]
        fields[max(unknown, key=lambda n: len(names[n]), default=doubted)] = "subject"
    for n in reversed(range(len(fields))):
        if not fields[n]:
            fields[n] = "view" if "sequence" in fields and "view" not in fields else "sequence"
    return "/".join(field if field == "*" else f"{{{field}}}" for field in fields)


def _require_one_reading(rows: list[Parts], fields: int, people_first: bool) -> None:
    """Refuse a tree whose names speak against the plain reading of its last `fields` levels."""
    depth = len(rows[0])
    person = 0 if people_first else depth - fields
    names = [{row[level] for row in rows} for level in range(depth)]
    meanings = [meaning_of(level) for level in names]
    # People 075 and 090 look like views, unless no other level could hold the people.
    others = [n for n in range(depth) if n != person and len(names[n]) > 1]
    has_rival = any(meanings[n] in (None, "subject") for n in others)
    if all(map(str.isdecimal, names[person])) and (meanings[-1] == "view" or not has_rival):
        meanings[person] = None
    doubt = ""
    if meanings[person] != "subject" and (
        meanings[person]
        or "subject" in meanings
        or (person > 0 and _recurs(rows, person, slice(person)))
        or (
            not meanings[person + 1]
            and len(names[person + 1]) >= max(_MANY_NAMES, 5 * len(names[person]))
            and _recurs(rows, person + 1, slice(person + 1))
        )
    ):
        doubt, doubted = f"{rows[0][person]!r} may not be a person", person
    elif not people_first and fields == 3 and meanings[-1] in ("sequence", "condition"):
        doubt, doubted = f"{rows[0][-1]!r} may not be a view", depth - 1
        meanings[person] = "subject"
    if doubt:
        plain = ["*"] * person + ["{subject}", "{sequence}", "{view}"][: depth - person]
        plain += ["*"] * (depth - len(plain))
        raise GaitError(
            f"the folders could be read in two ways: in {'/'.join(rows[0])}, {doubt}. Say what the "
            f"levels are, such as --layout '{_likely_template(meanings, names, doubted)}' "
            f"or --layout '{'/'.join(plain)}'"
        )


def read_plainly(levels: Levels, people_first: bool) -> tuple[str, list[Labels | None]]:
    """Label a tree as `person/walk` or `person/walk/view`, and say which.

    With `people_first`, the caller takes the first level for the people, however deep the tree.
    """
    depth = levels.depth
    last_names = {path[-1] for path in levels.paths}
    angles = look_like_angles(last_names)
    fields = 3 if depth >= 3 or angles else 2
    rows = [path[levels.shared :] for path in levels.paths if len(path) == levels.shared + depth]
    if depth >= (2 if people_first else fields):
        _require_one_reading(rows, fields, people_first)
    labels = levels.labels(with_views=fields == 3)
    if fields == 2:
        return WITHOUT_VIEWS, labels
    if depth < 3 or meaning_of(last_names) == "view" or len(last_names) < 0.9 * len(rows):
        return WITH_VIEWS, labels
    # Walks hardly ever share the last level's names, so they are names of files and not of views.
    named = [row for row in labels if row]
    counts = Counter((row["subject"], row["sequence"]) for row in named)
    for row in named:
        row["take"], name = row["sequence"], row.pop("view")
        if counts[row["subject"], row["sequence"]] > 1:
            row["sequence"] += f"-{name}"
    return WITHOUT_VIEWS, labels
