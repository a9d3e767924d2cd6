"""From what folders, lists and arrays say of a walk, to labels that protocols can rely on."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

from gaitid.datasets.catalogue import CATALOGUE, DISTRACTOR, KnownSet
from gaitid.datasets.walk import Labels, Source, Walk, natural_key

FIELDS = ("subject", "sequence", "view", "condition")
SYNONYMS = {"person": "subject", "walk": "sequence", "camera": "view"}
_SAMPLE = 500  # walks by which a data set is recognised


def match(known: KnownSet, path: str) -> Labels | None:
    """The labels of a path such as `/001/nm-01/090`, if it fits the data set."""
    for tree in known.trees:
        if (labels := tree.labels(path)) is not None:
            return labels
    return None


def recognise(paths: Sequence[str]) -> KnownSet | None:
    """The data set of the catalogue that these paths belong to, if any."""
    sample = paths[:: max(1, len(paths) // _SAMPLE)]
    for known in CATALOGUE:
        fitting = [labels for path in sample if (labels := match(known, path)) is not None]
        named = any(not row.get("subject", DISTRACTOR).startswith(DISTRACTOR) for row in fitting)
        if named and len(fitting) >= known.least_share * len(sample):
            return known
    return None


def complete(rows: list[Labels], known: KnownSet | None = None) -> tuple[str, list[Labels]]:
    """Fill in labels that a user gave, and name their data set if the catalogue has it.

    So a list of CASIA-B's walks, or their embeddings, get its conditions and its standard test.
    """
    rows = _with_distinct_sequences(rows)
    with_views = [f"/{row['subject']}/{row['sequence']}/{row.get('view', '')}" for row in rows]
    without_views = [path.rpartition("/")[0] for path in with_views]
    known = known or recognise(with_views) or recognise(without_views)
    if not known:
        return "", rows
    completed = []
    for row, *paths in zip(rows, with_views, without_views, strict=True):
        found = match(known, paths[0]) or match(known, paths[1]) or {}
        given = {name: row[name] for name in ("subject", "condition", "take") if row.get(name)}
        completed.append(row | found | given)
    return known.name, completed


def _key(row: Labels) -> tuple[str, str, str]:
    return row["subject"], row.get("sequence", ""), row.get("view", "")


def _with_distinct_sequences(rows: list[Labels]) -> list[Labels]:
    """Give every walk a sequence name, which differs between a person's walks in one view."""
    conditions = defaultdict(set)
    for row in rows:
        conditions[_key(row)].add(row.get("condition", "").lower())
    # In `bag/1` and `coat/1`, the number alone does not name the walk.
    prefixed = any(len(used) > 1 for used in conditions.values())
    named = []
    for row in rows:
        pieces = [row.get("condition") if prefixed else None, row.get("sequence")]
        named.append(row | {"sequence": "-".join(filter(None, pieces))})
    totals, seen = Counter(map(_key, named)), Counter[tuple[str, str, str]]()
    for row in named:
        name, repeated = row["sequence"], totals[_key(row)] > 1
        seen[_key(row)] += 1
        number = str(seen[_key(row)])
        if not name:  # nothing ties it to other walks
            row["sequence"] = (
                "-".join(filter(None, [row.get("view"), number if repeated else ""])) or "1"
            )
        elif repeated:
            row.update(sequence=f"{name}-{row.get('name', number)}", take=name)
    return named


def make_walks(places: Sequence[tuple[str, Source]], rows: Sequence[Labels]) -> list[Walk]:
    """Join each path and source to its labels. `90` and `090` become one view."""
    spellings = Counter(row.get("view", "") for row in rows).most_common()
    usual = {natural_key(view): view for view, _ in reversed(spellings)}
    views = {view: usual[natural_key(view)] for view, _ in spellings}
    # macOS writes an accent as a character of its own.
    composed = cache(lambda name: unicodedata.normalize("NFC", name))
    return [
        Walk(
            path,
            source,
            subject=composed(row.get("subject", "")),
            sequence=composed(row.get("sequence", "")),
            view=composed(views[row.get("view", "")]),
            condition=composed(row.get("condition", "").lower()),
            take=composed((row.get("take") or row.get("sequence", "")).lower()),
        )
        for (path, source), row in zip(places, rows, strict=True)
    ]
