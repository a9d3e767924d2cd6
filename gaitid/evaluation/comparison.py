"""Compare the results of several evaluations, probe by probe."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from gaitid.arrays import Ints
from gaitid.datasets.catalogue import known_set
from gaitid.datasets.walk import natural_key
from gaitid.errors import GaitError
from gaitid.evaluation import metrics
from gaitid.evaluation.metrics import Cells, Figures
from gaitid.evaluation.results import versions
from gaitid.evaluation.score_columns import Columns
from gaitid.packing import DAMAGED, unpack
from gaitid.pipeline.settings import split_list

Folder = str | os.PathLike[str]
# The columns that say which probe met which gallery, and the lists of names that they index.
_LABELS = {
    "subject": "subjects",
    "sequence": "sequences",
    "probe_view": "views",
    "gallery_view": "views",
}
_COMPARED = ("rank_1", "mAP")


@dataclass
class _Run:
    """One classifier's results in one folder."""

    name: str
    classifier: str
    results: Figures
    scores: Columns


def _load(folder: Path) -> tuple[Figures, Columns]:
    try:
        results = json.loads((folder / "results.json").read_bytes())
        scores = unpack((folder / "scores.npz").read_bytes())[0]
        needed = [*_LABELS, *_LABELS.values(), *(f"{n}.rank" for n in results["classifiers"])]
        if not all(name in scores for name in needed):
            raise ValueError
    except OSError:
        raise GaitError(
            f"{folder} holds no results.json and scores.npz; give a folder from gaitid evaluate"
        ) from None
    except (*DAMAGED, TypeError):
        raise GaitError(f"the results in {folder} are damaged; run gaitid evaluate again") from None
    return results, scores


def _short_names(folders: Sequence[Path]) -> list[str]:
    """As few of each path's last levels as tell them apart."""
    paths = [Path(os.path.abspath(folder)).parts for folder in folders]
    if len(set(paths)) < len(paths):
        raise GaitError("a folder is given twice; give each once")
    depth = 1
    while len({path[-depth:] for path in paths}) < len(paths):
        depth += 1
    return ["/".join(path[-depth:]) for path in paths]


def _runs(folders: Sequence[Path], wanted: list[str]) -> list[_Run]:
    runs = []
    for folder, name in zip(folders, _short_names(folders), strict=True):
        results, scores = _load(folder)
        present = list(results["classifiers"])
        chosen = [n for n in wanted if n in present] if wanted else present[:1]
        if not chosen:
            raise GaitError(f"{folder} has the classifiers {', '.join(present)}; name one of them")
        for classifier in chosen:
            label = f"{name} ({classifier})" if len(wanted) > 1 else name
            runs.append(_Run(label, classifier, results, scores))
    if len(runs) < 2:
        raise GaitError("there is nothing to compare; give two folders, or two classifiers")
    return runs


def _row_keys(runs: Sequence[_Run]) -> list[Ints]:
    """Number the rows of each run, alike where the probe, gallery view and split are the same."""
    keys = np.concatenate([run.scores["split"] for run in runs]).astype(np.int64)
    for column, names in _LABELS.items():
        shared: dict[object, int] = {}
        codes = []
        for run in runs:
            labels = [*map(natural_key, run.scores[names].tolist()), None]  # -1 is a pooled gallery
            places = np.array([shared.setdefault(label, len(shared)) for label in labels])
            codes.append(places[run.scores[column]])
        keys = np.unique(keys * len(shared) + np.concatenate(codes), return_inverse=True)[1]
    return np.split(keys, np.cumsum([len(run.scores["split"]) for run in runs[:-1]]))


def _keep_common_rows(runs: Sequence[_Run]) -> bool:
    """Cut each run's scores to the rows that all share, in one order. Say if any were dropped."""
    keys = _row_keys(runs)
    common = keys[0]
    for others in keys:
        common = np.intersect1d(common, others)
    if not len(common):
        raise GaitError(
            "these results have no probe and gallery view in common; evaluate the same data "
            "under the same protocol"
        )
    for run, row_keys in zip(runs, keys, strict=True):
        rows = np.intersect1d(row_keys, common, return_indices=True)[1]
        columns = ("rank", "walk_rank", "average_precision", "inverse_negative_penalty")
        names = [*_LABELS, "condition", *(f"{run.classifier}.{column}" for column in columns)]
        run.scores = run.scores | {n: run.scores[n][rows] for n in names if n in run.scores}
    return any(len(row_keys) > len(common) for row_keys in keys)


def _cautions(runs: Sequence[_Run], dropped: bool) -> list[str]:
    """What makes a difference say less about the methods."""
    cautions = []
    if len({(run.results["data"]["layout"], run.results["data"]["synthetic"]) for run in runs}) > 1:
        cautions.append("The runs name different data; they are paired by their labels alone.")
    if dropped:
        cautions.append("The runs tested different probes; only those that all share count here.")
    galleries = {run.name: run.results["gallery"] for run in runs if "gallery" in run.results}
    if len({gallery["digest"] for gallery in galleries.values()}) > 1:
        sizes = "; ".join(
            f"{name}: {gallery['walks']:,} walks of {gallery['people']:,} people"
            for name, gallery in galleries.items()
        )
        cautions.append(f"The galleries differ ({sizes}), so not only the methods are compared.")
    return cautions


def _differences(runs: Sequence[_Run], cells: Cells) -> list[Figures]:
    """Each later run less each earlier one. Both get the same resampled people."""
    values = {run.name: metrics.per_probe(run.scores, run.classifier) for run in runs}
    differences = []
    for baseline, other in combinations(values, 2):
        (baseline_unit, before), (unit, after) = values[baseline], values[other]
        # mAP over walks is another measure than mAP over people.
        for measure in _COMPARED if unit == baseline_unit else _COMPARED[:1]:
            gain = after[measure].astype(float) - before[measure]
            differences.append(
                {"run": other, "baseline": baseline, "measure": measure}
                | {"difference": cells.mean(gain), "interval": cells.interval(gain)}
            )
    return differences


def _condition(runs: Sequence[_Run], rows: np.ndarray, kinds: Sequence[str]) -> Figures:
    cells = metrics.cells_by_kind(runs[0].scores, rows)
    compared: dict[str, Any] = {}
    for kind in (kind for kind in kinds if kind in cells):
        by_run = {}
        for run in runs:
            right = run.scores[f"{run.classifier}.rank"] == 1
            tables = metrics.view_tables(runs[0].scores, right, rows)
            by_run[run.name] = metrics.ranking(run.scores, run.classifier, {kind: cells[kind]})[
                kind
            ] | {
                "interval": cells[kind].interval(right),
                "per_view": tables["per_view" if kind == "same_view" else "per_probe_view"],
            }
        compared[kind] = {
            "probes": len(cells[kind].rows),
            "runs": by_run,
            "differences": _differences(runs, cells[kind]),
        }
    return compared


def compare(folders: Sequence[Folder], classifiers: str | Sequence[str] = ()) -> Figures:
    """Put the results of several evaluations side by side, and test each difference.

    Parameters
    ----------
    folders : list of paths
        Each as `gaitid evaluate` or `write_evaluation` wrote it.
    classifiers : list of str, optional
        Those to take from each folder. By default, its first.

    Returns
    -------
    dict
        What the `results.json` of `gaitid compare` holds. Under `["conditions"][CONDITION][KIND]`,
        `runs` has each run's percentages on the probes that all share, and `differences` has each
        pair's difference in points, with a paired 95% interval that resamples people.
    """
    wanted = split_list(classifiers) if isinstance(classifiers, str) else list(classifiers)
    paths = [Path(folders)] if isinstance(folders, str | os.PathLike) else list(map(Path, folders))
    runs = _runs(paths, wanted)
    dropped = _keep_common_rows(runs)
    first = runs[0]
    kinds = first.results.get("kinds", metrics.KINDS)
    conditions = metrics.condition_rows(first.scores, known_set(first.results["data"]["layout"]))
    return {
        "runs": {run.name: _describe(run) for run in runs},
        "views": first.scores["views"].tolist(),
        "people_tested": len(np.unique(first.scores["subject"])),
        "cautions": _cautions(runs, dropped),
        "conditions": {name: _condition(runs, rows, kinds) for name, rows in conditions.items()},
        "data": {key: first.results["data"][key] for key in ("layout", "synthetic")}
        | {"synthetic": any(run.results["data"]["synthetic"] for run in runs)},
        "versions": versions(),
    }


def _describe(run: _Run) -> Figures:
    settings, result = run.results["settings"], run.results["classifiers"][run.classifier]
    return {
        "method": settings["method"],
        "protocol": settings["protocol"],
        "classifier": run.classifier,
        "people_trained_on": len(run.results["people_trained_on"]),
        "ranked": metrics.per_probe(run.scores, run.classifier)[0],
        "error_rates_of": result.get("error_rates_of", "same_view"),
        "equal_error_rate": result["equal_error_rate"],
        "roc": result["roc"],
    }
