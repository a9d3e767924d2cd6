"""Tell from the folder names who walked, in which sequence, seen from where."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from gaitid.datasets.energy_images import split_energy_images
from gaitid.datasets.scanning import Found, Scan
from gaitid.datasets.walk import Dataset, Skipped, Walk, look_like_angles, natural_key
from gaitid.errors import GaitError

CASIA_A, CASIA_B, CASIA_C = "CASIA-A", "CASIA-B", "CASIA-C"
WITH_VIEWS, WITHOUT_VIEWS = "person/walk/view", "person/walk"

_SUBJECT = r"/(?P<subject>[^/]+)"
_B_SEQUENCE = r"(?P<sequence>(?P<condition>nm|bg|cl)[-_]?\d+)"
# Matched against the end of a walk's path, so that wrapping folders do not matter.
_PATTERNS = [
    (CASIA_B, rf"{_SUBJECT}/{_B_SEQUENCE}/(?P<view>\d{{1,3}})"),
    (CASIA_B, rf"{_SUBJECT}-{_B_SEQUENCE}-(?P<view>\d{{3}})"),
    (CASIA_B, rf"{_SUBJECT}/{_B_SEQUENCE}"),
    (CASIA_A, rf"{_SUBJECT}/(?P<sequence>(?P<view>00|45|90)_(?P<take>\d))"),
    (CASIA_C, rf"{_SUBJECT}/(?P<sequence>(?P<condition>f[nsqb])\d\d)"),
]
Labels = dict[str, str]


def find_walks(path: str | os.PathLike[str], labelled_only: bool = True) -> Dataset:
    """List the walks under a folder, in an archive or in one file, and recognise the layout.

    A walk that does not fit the layout, or repeats another's labels, is skipped if `labelled_only`.
    """
    root = Path(path)
    scan = Scan()
    scan.add(root)
    if not scan.found and scan.skipped:
        raise GaitError("no walks: {}: {}".format(*scan.skipped[0]))
    if not scan.found:
        raise GaitError(
            f"no walks under {root}; expected folders of silhouette images "
            "(person/walk/frames), archives of them, frame stacks or videos"
        )
    found = split_energy_images(_name_stacks_by_folder(_without_strays(scan)))
    layout, labels = _recognise(found)
    walks: list[Walk] = []
    seen: dict[tuple[str, str, str], str] = {}
    for item, label in sorted(zip(found, labels, strict=True), key=lambda pair: pair[0].path):
        walk = _walk(item, label)
        first = seen.setdefault((walk.subject, walk.sequence, walk.view), walk.path)
        if labelled_only and not label:
            scan.skipped.append(Skipped(item.path, f"does not fit the layout {layout}"))
        elif labelled_only and first != walk.path:  # as when an archive lies beside its contents
            scan.skipped.append(
                Skipped(item.path, f"the same person, sequence and view as {first}")
            )
        else:
            walks.append(walk)
    scan.skipped += [Skipped(folder, "empty folder") for folder in scan.empty_folders]
    return Dataset(layout, _in_order(_one_spelling(walks)), sorted(scan.skipped), scan.synthetic)


def _without_strays(scan: Scan) -> list[Found]:
    """Pictures beside folders of walks are previews or notes, not a walk."""
    parents = {item.parts[:n] for item in scan.found for n in range(len(item.parts))}
    found = []
    for item in scan.found:
        if item.source.kind == "images" and item.parts in parents:
            scan.skipped.append(Skipped(item.path, "loose images beside other walks"))
        else:
            found.append(item)
    return found


def _name_stacks_by_folder(found: list[Found]) -> list[Found]:
    """In `090/090.pkl` or `walk1/frames.npy` the folder is the walk, and the file adds no level."""
    siblings = Counter(item.parts[:-1] for item in found)
    one_name = len({item.parts[-1] for item in found}) == 1
    is_view = look_like_angles({item.parts[-1] for item in found})
    several_people = len({item.parts[:-2] for item in found}) > 1
    return [
        item._replace(parts=item.parts[:-1])
        if item.source.kind == "stack"
        and siblings[item.parts[:-1]] == 1
        and (item.parts[-1] == item.parts[-2] or (one_name and several_people and not is_view))
        else item
        for item in found
    ]


def _match(parts: tuple[str, ...]) -> tuple[str, Labels]:
    ending = "/" + "/".join(parts[-3:])
    for layout, pattern in _PATTERNS:
        if match := re.search(pattern + "$", ending, re.IGNORECASE):
            return layout, match.groupdict()
    return "", {}


def _recognise(found: list[Found]) -> tuple[str, list[Labels]]:
    matches = [_match(item.parts) for item in found]
    layout = Counter(name for name, _ in matches).most_common(1)[0][0]
    depths = _depths(found)
    usual = Counter(depths).most_common(1)[0][0]
    if layout:
        with_views = layout == CASIA_B and any("view" in labels for _, labels in matches)
    else:
        with_views = usual >= 3 or look_like_angles({item.parts[-1] for item in found})
    fields = ("subject", "sequence", "view") if with_views else ("subject", "sequence")
    all_labels = []
    for item, depth, (name, labels) in zip(found, depths, matches, strict=True):
        if not layout or name != layout:
            fits = depth >= min(usual, len(fields)) and len(item.parts) >= len(fields)
            labels = dict(zip(fields, item.parts[-len(fields) :], strict=True)) if fits else {}
        all_labels.append(labels)
    return layout or (WITH_VIEWS if with_views else WITHOUT_VIEWS), all_labels


def _depths(found: list[Found]) -> list[int]:
    """Count each walk's levels below those that all share, with `001/001/` as one level."""
    children: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for item in found:
        for n, name in enumerate(item.parts):
            children[item.parts[:n]].add(name)
    children.setdefault(found[0].parts, set())
    shared = min(len(above) for above, below in children.items() if len(below) != 1)
    return [
        sum(
            not (n > shared and n < len(parts) - 1 and children[parts[:n]] == {parts[n - 1]})
            for n in range(shared, len(parts))
        )
        for parts in (item.parts for item in found)
    ]


def _walk(item: Found, labels: Labels) -> Walk:
    # macOS writes an accent as a character of its own.
    labels = {field: unicodedata.normalize("NFC", label) for field, label in labels.items()}
    return Walk(
        item.path,
        item.source,
        subject=labels.get("subject", ""),
        sequence=labels.get("sequence", ""),
        view=labels.get("view", ""),
        condition=labels.get("condition", "").lower(),
        take=labels.get("take") or labels.get("sequence", ""),
    )


def _one_spelling(walks: list[Walk]) -> list[Walk]:
    """`90` and `090` are one view, and `NM-01` and `nm-01` one take."""
    spellings = Counter(walk.view for walk in walks).most_common()
    usual = {natural_key(view): view for view, _ in reversed(spellings)}
    return [replace(w, view=usual[natural_key(w.view)], take=w.take.lower()) for w in walks]


def _in_order(walks: list[Walk]) -> list[Walk]:
    return sorted(
        walks, key=lambda w: [*map(natural_key, (w.subject, w.sequence, w.view)), (w.path,)]
    )
