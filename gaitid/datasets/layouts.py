"""Find the walks under a path, and tell who walked, in which sequence, seen from where."""

import os
from collections import Counter, defaultdict
from pathlib import Path

from gaitid.datasets import listing
from gaitid.datasets.catalogue import KnownSet, named_set
from gaitid.datasets.energy_images import split_energy_images
from gaitid.datasets.folders import names_a_modality, silhouettes_among
from gaitid.datasets.labels import complete, make_walks, match, recognise
from gaitid.datasets.levels import Levels, read_plainly
from gaitid.datasets.scanning import Found, Scan
from gaitid.datasets.templates import Template
from gaitid.datasets.walk import Dataset, Labels, Parts, Skipped, Walk, look_like_angles, walk_order
from gaitid.errors import GaitError

UNLABELLED, LISTED = "none", "listed"
_DEEPEST_TREE = 6  # levels that any tree of the catalogue reads


def find_walks(
    path: str | os.PathLike[str], labelled_only: bool = True, layout: str | None = None
) -> Dataset:
    """List and label the walks under a path, without reading their frames.

    Parameters
    ----------
    path
        A folder, an archive or a place inside one, one walk's file, or a CSV file with the columns
        `path` and `subject`, and perhaps `sequence`, `view` and `condition`.
    labelled_only
        Skip a walk that does not fit the layout, or that repeats another's labels.
    layout
        A data set of the catalogue, such as `"OU-MVLP"`; a template, such as
        `"{view}/{subject}/{sequence}"`; or `"none"` for no labels. By default it is recognised.

    Returns
    -------
    Dataset
        The layout's name, the walks in the order of their labels, and what was skipped and why.

    Raises
    ------
    GaitError
        If there is no walk, or if the folders could be read in two ways.
    """
    root, scan = Path(path), Scan()
    is_template = layout is not None and ("{" in layout or "/" in layout)
    known = named_set(layout) if layout and layout != UNLABELLED and not is_template else None
    rows: list[Labels | None]
    if root.suffix.lower() in listing.SUFFIXES and root.is_file():
        if is_template:
            raise GaitError(f"{root} gives the labels itself; leave out --layout")
        listed = listing.read_listing(root, scan)
        found = _require_walks(root, scan)
        name, listed = complete(listed, known)
        name, rows = name or LISTED, list(listed)
    else:
        scan.add(root)
        _require_walks(root, scan)
        found = split_energy_images(_without_strays(_silhouettes_only(scan.found), scan.skipped))
        found.sort(key=lambda item: item.path)
        if layout == UNLABELLED:
            name, rows, labelled_only = UNLABELLED, [None] * len(found), False
        elif layout and is_template:
            name, rows = _by_template(found, Template(layout))
        else:
            name, rows = _by_folders(found, known, people_first=not labelled_only)
    walks = make_walks([(item.path, item.source) for item in found], [row or {} for row in rows])
    if labelled_only:
        walks = _labelled_once(walks, name, scan.skipped)
    scan.skipped += [Skipped(folder, "empty folder") for folder in scan.empty_folders]
    return Dataset(name, sorted(walks, key=walk_order), sorted(scan.skipped), scan.synthetic)


def _require_walks(root: Path, scan: Scan) -> list[Found]:
    if scan.found:
        return scan.found
    if scan.skipped:
        raise GaitError("no walks: {}: {}".format(*scan.skipped[0]))
    raise GaitError(
        f"no walks under {root}; expected folders of silhouette images "
        "(person/walk/frames), archives of them, frame stacks or videos"
    )


def _silhouettes_only(found: list[Found]) -> list[Found]:
    """Where folders such as `RGB_raw` and `Sils_aligned` lie side by side, keep the silhouettes."""
    modalities = set(filter(names_a_modality, {name for item in found for name in item.parts}))
    if len(modalities) < 2:
        return found
    children: dict[Parts, set[str]] = defaultdict(set)
    for item in found:
        for level, name in enumerate(item.parts):
            children[item.parts[:level]].add(name)
    others = set()
    for parent, names in children.items():
        if len(names) > 1 and names <= modalities and (kept := silhouettes_among(list(names))):
            others |= {(*parent, name) for name in names - {kept}}
    lengths = {len(folder) for folder in others}
    return [item for item in found if not any(item.parts[:n] in others for n in lengths)]


def _without_strays(found: list[Found], skipped: list[Skipped]) -> list[Found]:
    """Pictures beside folders of walks are previews or notes, not a walk."""
    parents = {item.parts[:-1] for item in found}
    parents |= {parent[:n] for parent in parents for n in range(len(parent))}
    kept = []
    for item in found:
        if item.source.kind == "images" and item.parts in parents:
            skipped.append(Skipped(item.path, "loose images beside other walks"))
        else:
            kept.append(item)
    return kept


def _walk_parts(found: list[Found]) -> list[Parts]:
    """In `090/090.pkl` the folder is the walk, and the file adds no level."""
    siblings = Counter(item.parts[:-1] for item in found)
    return [
        parts[:-1]
        if source.kind == "stack" and parts[-1] == parts[-2] and siblings[parts[:-1]] == 1
        else parts
        for parts, _, source in found
    ]


def _without_last_level(levels: Levels) -> Levels | None:
    """Drop a last level that says nothing, as in `walk1/frames.npy` or `walk1/masks/`."""
    names = {parts[-1] for parts in levels.paths}
    if levels.depth < 3 or len(names) > 1 or look_like_angles(names):
        return None
    return Levels([parts[:-1] for parts in levels.paths], levels.shared)


def _endings(levels: Levels) -> list[str]:
    return ["/" + "/".join(parts[-_DEEPEST_TREE:]) for parts in levels.paths]


def _by_folders(
    found: list[Found], asked: KnownSet | None, people_first: bool
) -> tuple[str, list[Labels | None]]:
    levels = Levels.of(_walk_parts(found))
    known = recognise(paths := _endings(levels))
    if not known and (shorter := _without_last_level(levels)):
        levels = shorter
        known = recognise(paths := _endings(levels))
    known = asked or known
    if not known:
        return read_plainly(levels, people_first)
    rows = [match(known, path) for path in paths]
    fitting = [(row, parts) for row, parts in zip(rows, levels.paths, strict=True) if row]
    if not fitting:
        raise GaitError(
            f"no walk fits the layout {known.name}, such as {found[0].path}; "
            "give a template, such as --layout '{subject}/{sequence}/{view}'"
        )
    if len(fitting) < len(rows):
        # Where the person's folder is in its plain place, a walk may be added under another name.
        labels, parts = fitting[0]
        for with_views, place in ((True, -3), (False, -2)):
            if parts[place:][:1] == (labels.get("subject"),):
                plain = levels.labels(with_views)
                rows = [a if a is not None else b for a, b in zip(rows, plain, strict=True)]
                break
    return known.name, rows


def _by_template(found: list[Found], template: Template) -> tuple[str, list[Labels | None]]:
    text = template.text
    if template.without_files and all(item.source.kind == "images" for item in found):
        template = template.without_files
    levels = Levels.of(
        [item.parts for item in found] if template.names_files else _walk_parts(found)
    )
    if levels.depth > template.depth:
        levels = _without_last_level(levels) or levels
    rows = [template.labels(parts) for parts in levels.paths]
    example = "/".join(levels.paths[0][min(levels.shared, len(levels.paths[0]) - template.depth) :])
    if levels.depth > template.depth:
        raise GaitError(
            f"--layout '{text}' has {template.depth} levels, and the walks have {levels.depth}, "
            f"such as {example}; put * for a level that is no label"
        )
    if not any(rows):
        raise GaitError(f"no walk fits --layout '{text}', such as {example}; check the template")
    # A path that comes twice, as when an archive lies beside its contents, is one walk.
    fitting = {parts: row for parts, row in zip(levels.paths, rows, strict=True) if row}
    name, completed = complete(list(fitting.values()))
    return name or text, list(map(dict(zip(fitting, completed, strict=True)).get, levels.paths))


def _labelled_once(walks: list[Walk], layout: str, skipped: list[Skipped]) -> list[Walk]:
    kept: dict[tuple[str, str, str], Walk] = {}
    for walk in walks:
        if not walk.subject:
            skipped.append(Skipped(walk.path, f"does not fit the layout {layout}, or names no one"))
        elif (first := kept.setdefault((walk.subject, walk.sequence, walk.view), walk)) is not walk:
            # As when an archive lies beside its contents.
            reason = f"the same person, sequence and view as {first.path}"
            skipped.append(Skipped(walk.path, reason))
    if not kept:
        raise GaitError("no walks: {}: {}".format(*skipped[-1]))
    return list(kept.values())
