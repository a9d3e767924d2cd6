"""`predictions.csv`: a row for each probe, gallery view, split and classifier."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np

from gaitid.evaluation.matching import Columns
from gaitid.reports.files import csv_bytes

_HEADER = b"subject,sequence,probe_view,gallery_view,classifier,split,predicted,true_rank\n"


def _cells(names: Sequence[object]) -> np.ndarray:
    """Each name as a CSV cell, and an empty one last, for the code -1.

    There can be millions of rows, so each name is quoted once, and not once a row.
    """
    cells = [
        csv_bytes([str(name)], []).removesuffix(b"\n") if name != "" else b"" for name in names
    ]
    return np.array([*cells, b""], object)


def predictions_csv(scores: Columns, classifiers: Sequence[str]) -> bytes:
    subjects, sequences, views = (
        _cells(scores[names].tolist()) for names in ("subjects", "sequences", "views")
    )
    numbers = _cells(range(max(len(subjects), scores["split"].max()) + 1))
    labels = [
        subjects[scores["subject"]],
        sequences[scores["sequence"]],
        views[scores["probe_view"]],
        views[scores["gallery_view"]],
    ]
    pieces = [_HEADER]
    for name, cell in zip(classifiers, _cells(classifiers), strict=False):
        predicted, rank = subjects[scores[f"{name}.top"][:, 0]], scores[f"{name}.rank"]
        columns = numbers[scores["split"]], predicted, numbers[np.where(rank > 0, rank, -1)]
        rows = zip(*labels, repeat(cell), *columns, strict=False)
        pieces += [b"\n".join(map(b",".join, rows)), b"\n"]
    return b"".join(pieces)
