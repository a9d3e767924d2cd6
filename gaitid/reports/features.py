"""Write the feature table, a row per walk."""

import zipfile
from pathlib import Path

import numpy as np

from gaitid.pipeline.table import FeatureTable
from gaitid.reports.files import open_text, write_csv
from gaitid.storage import replacing

FORMATS = (".csv", ".npz")
_LABELS = ("subject", "sequence", "view", "condition")


def write_features(table: FeatureTable, out: Path) -> None:
    """Write `.csv`, or `.npz` with `features`, `names` and the labels. Rows stream from disk."""
    vectors = (
        np.concatenate([b[n] for b in table.blocks.values()], dtype=np.float32)
        for n in range(len(table.walks))
    )
    with replacing(out) as scratch:
        if out.suffix.lower() == ".csv":
            rows = (
                [
                    *(getattr(walk, label) for label in _LABELS),
                    *vector.astype(float).round(6).tolist(),
                ]
                for walk, vector in zip(table.walks, vectors, strict=True)
            )
            with open_text(scratch) as file:
                write_csv(file, [*_LABELS, *table.names], rows)
            return
        with zipfile.ZipFile(scratch, "w") as archive:
            for name, values in {
                "names": np.array(table.names),
                **{k: table.labels(k) for k in _LABELS},
            }.items():
                with archive.open(f"{name}.npy", "w") as entry:
                    np.save(entry, values)
            with archive.open("features.npy", "w", force_zip64=True) as entry:
                shape = len(table.walks), len(table.names)
                np.lib.format.write_array_header_1_0(
                    entry, {"descr": "<f4", "fortran_order": False, "shape": shape}
                )
                for vector in vectors:
                    entry.write(vector.data)
