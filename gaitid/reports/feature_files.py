"""Write the feature table, a row per walk."""

import json
import zipfile
from pathlib import Path

import numpy as np

from gaitid.arrays import as_float32
from gaitid.datasets.labels import FIELDS
from gaitid.features.blocks import BLOCKS, feature_names
from gaitid.outputs import prepare_file, zip_comment
from gaitid.pipeline.table import FeatureTable
from gaitid.reports.files import open_text, write_csv
from gaitid.storage import replacing

FORMATS = (".csv", ".npz")
_WRITER = "gaitid extract"
_LONGEST_HEADER = 2**23  # characters


def is_feature_file(path: Path) -> bool:
    """Did `write_features` write this? A CSV file is known by its header."""
    if zip_comment(path) == _WRITER:
        return True
    with path.open(encoding="latin-1") as file:
        header = file.readline(_LONGEST_HEADER).rstrip("\n").split(",")
    blocks = dict.fromkeys(name.partition(".")[0] for name in header[len(FIELDS) :])
    if not blocks or not set(blocks) <= set(BLOCKS):
        return False
    return header == [*FIELDS, *(name for block in blocks for name in feature_names(block))]


def write_features(table: FeatureTable, out: Path, force: bool = False) -> None:
    """Write `.csv`, or `.npz` with `features`, `names` and the labels. Rows stream from disk."""
    prepare_file(out, is_feature_file, force)
    vectors = (
        np.concatenate([as_float32(block[n]) for block in table.features.values()])
        for n in range(len(table.walks))
    )
    with replacing(out) as scratch:
        if out.suffix.lower() == ".csv":
            rows = (
                [
                    *(getattr(walk, label) for label in FIELDS),
                    *vector.astype(float).round(6).tolist(),
                ]
                for walk, vector in zip(table.walks, vectors, strict=True)
            )
            with open_text(scratch) as file:
                write_csv(file, [*FIELDS, *table.names], rows)
            return
        with zipfile.ZipFile(scratch, "w") as archive:
            archive.comment = _WRITER.encode()
            for name, values in {
                "names": np.array(table.names),
                **{k: table.labels(k) for k in FIELDS},
            }.items():
                with archive.open(f"{name}.npy", "w") as entry:
                    np.save(entry, values)
            features = zipfile.ZipInfo("features.npy")
            # For `evaluate`, so that it takes the data set's own test and labels drawn walkers.
            origin = {"layout": table.layout, "synthetic": table.synthetic}
            features.comment = json.dumps(origin).encode()
            with archive.open(features, "w", force_zip64=True) as entry:
                shape = len(table.walks), len(table.names)
                np.lib.format.write_array_header_1_0(
                    entry, {"descr": "<f4", "fortran_order": False, "shape": shape}
                )
                for vector in vectors:
                    entry.write(vector.data)
