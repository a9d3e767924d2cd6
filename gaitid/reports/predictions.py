"""The CSV files with a row for each probe, gallery view, split and classifier."""

from collections.abc import Mapping, Sequence
from itertools import repeat

import numpy as np

from gaitid.evaluation.score_columns import Columns
from gaitid.reports.files import csv_bytes

_HEADER = b"subject,sequence,probe_view,gallery_view,classifier,split,predicted,"


def _cells(names: Sequence[object]) -> np.ndarray:
    """Each name as a CSV cell, and an empty one last, for the code -1.

    There can be millions of rows, so each name is quoted once, and not once a row.
    """
    cells = [
        csv_bytes([str(name)], []).removesuffix(b"\n") if name != "" else b"" for name in names
    ]
    return np.array([*cells, b""], object)


def _csv(scores: Columns, last_name: bytes, last_cells: Mapping[str, np.ndarray]) -> bytes:
    """The files differ in their last column, of which `last_cells` holds each classifier's."""
    subjects, sequences, views = (
        _cells(scores[names].tolist()) for names in ("subjects", "sequences", "views")
    )
    splits = _cells(range(scores["split"].max() + 1))[scores["split"]]
    labels = [
        subjects[scores["subject"]],
        sequences[scores["sequence"]],
        views[scores["probe_view"]],
        views[scores["gallery_view"]],
    ]
    pieces = [_HEADER, last_name, b"\n"]
    for (name, last), cell in zip(last_cells.items(), _cells(list(last_cells)), strict=False):
        predicted = subjects[scores[f"{name}.top"][:, 0]]
        rows = zip(*labels, repeat(cell), splits, predicted, last, strict=False)
        pieces += [b"\n".join(map(b",".join, rows)), b"\n"]
    return b"".join(pieces)


def prediction_files(scores: Columns, classifiers: Sequence[str]) -> dict[str, bytes]:
    """`predictions.csv`, and `probabilities.csv` if a classifier gives them."""
    numbers = _cells(range(len(scores["subjects"]) + 1))
    ranks, probabilities = {}, {}
    for name in classifiers:
        rank = scores[f"{name}.rank"]
        ranks[name] = numbers[np.where(rank > 0, rank, -1)]
        if (top := scores.get(f"{name}.top_probabilities")) is not None:
            cells = [b"%.4g" % value if value else b"" for value in top[:, 0].tolist()]
            probabilities[name] = np.array(cells, object)
    files = {"predictions.csv": _csv(scores, b"true_rank", ranks)}
    if probabilities:
        files["probabilities.csv"] = _csv(scores, b"probability", probabilities)
    return files
