"""Catch the two mix-ups of names that the walks themselves reveal, before they are enrolled.

Only walks of one view are compared: across views, one person can look like two.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np

from gaitid.arrays import Floats
from gaitid.errors import GaitError
from gaitid.features.blocks import outline_block
from gaitid.gallery.cohorts import pair_similarities
from gaitid.gallery.enrollment import Entry

# Levels of `pair_similarities`, chosen on CASIA-B people 001-074. Two people lie below them about
# 50, 80 and 99% of the time, and one person with and without a coat 1, 4 and 17% of the time.
_PLAINLY_OTHER, _OTHER_WALKER, _SAME_WALKER = 0.07, 0.13, 0.3
_MOST_WALKS = 300  # of one name that are compared; more are sampled evenly
_MOST_NAMES = 20  # a folder with more subfolders is taken for a data set of people
_LISTED = 4


def _similarities(entries: list[Entry]) -> tuple[Floats, list[Entry]]:
    """The best between each two recordings, and an entry of each. NaN where no view is shared.

    A clip is one recording: its tracks are known to be one person's already. The stretches of
    someone who keeps turning are too unsteady to tell.
    """
    blocks = [entry.sample.blocks for entry in entries]
    walks = pair_similarities(np.array([one[str(outline_block(one))] for one in blocks]))
    turning = {entry.path for entry in entries if entry.sample.clip.get("stretch", 1) > 2}
    unsteady = [entry.path in turning for entry in entries]
    walks[unsteady] = walks[:, unsteady] = np.nan
    sources = [e.path if e.sample.clip else n for n, e in enumerate(entries)]
    starts = [n for n, source in enumerate(sources) if not n or source != sources[n - 1]]
    best = np.fmax.reduceat(np.fmax.reduceat(walks, starts, axis=0), starts, axis=1)
    np.fill_diagonal(best, np.nan)
    return best, [entries[n] for n in starts]


def _outsiders(similarities: Floats) -> dict[int, float]:
    """The walks that are unlike the typical ones of their view, with their similarities."""
    comparable, alike = ~np.isnan(similarities), similarities >= _SAME_WALKER
    waiting = np.ones(len(similarities), bool)
    found: dict[int, float] = {}
    while waiting.any():
        typical = int(np.where(waiting, alike.sum(1), -1).argmax())
        core = np.append(np.flatnonzero(alike[typical]), typical)
        others = np.setdiff1d(np.flatnonzero(comparable[typical] & waiting), core)
        found |= {int(row): float(np.nanmedian(similarities[row, core])) for row in others}
        waiting[core] = waiting[others] = False
    return {row: value for row, value in found.items() if value < _OTHER_WALKER}


def _require_one_walker(name: str, entries: list[Entry]) -> None:
    similarities, entries = _similarities(entries[:: 1 + len(entries) // _MOST_WALKS])
    outsiders = _outsiders(similarities)
    rows, compared = list(outsiders), (~np.isnan(similarities)).any(1).sum()
    if len(rows) < max(2, compared / 3):
        return  # a few odd walks are as likely to be poor ones; `gallery test` finds them
    # Outsiders who are like one another may be the same person in a coat.
    unlike_each_other = (similarities[np.ix_(rows, rows)] < _OTHER_WALKER).any()
    if unlike_each_other or np.median(list(outsiders.values())) < _PLAINLY_OTHER:
        sources = list(dict.fromkeys(entries[row].path for row in rows))
        listed = ", ".join(sources[:_LISTED])
        if len(sources) > _LISTED:
            listed += f" and {len(sources) - _LISTED} more"
        raise GaitError(
            f"the walks given for {name} seem to show several people: {listed} do not match the "
            "rest; enroll each person by their own name, or add --force if all are one"
        )


def _require_several_walkers(folder: Path, entries: list[Entry]) -> None:
    """`alice/monday` and `alice/tuesday` are laid out just as `people/ann` and `people/ben` are."""
    similarities, entries = _similarities(entries)
    names = np.array([entry.person for entry in entries])
    each_is_a_walk = all(Path(entry.path).parent == folder for entry in entries)
    across = similarities[names[:, None] != names]
    across = across[~np.isnan(across)]
    one_walker = np.median(across) >= _SAME_WALKER if len(across) else each_is_a_walk
    if one_walker:
        shown = ", ".join(np.unique(names)[:_LISTED])
        raise GaitError(
            f"{shown} in {folder} could be people, or one person's walks; say who walks with "
            "--name, or add --force if each folder is a person"
        )


def require_one_walker_a_name(entries: list[Entry]) -> None:
    """Refuse several walkers under one name, and one walker under several folders' names."""
    by_name, by_folder = defaultdict(list), defaultdict(list)
    for entry in entries:
        by_name[entry.person].append(entry)
        by_folder[entry.sample.named_within].append(entry)
    for folder, inside in by_folder.items():
        if folder and len({entry.person for entry in inside}) <= _MOST_NAMES:
            _require_several_walkers(folder, inside[:: 1 + len(inside) // _MOST_WALKS])
    for name, walks in by_name.items():
        if len(walks) > 2:
            _require_one_walker(name, walks)
