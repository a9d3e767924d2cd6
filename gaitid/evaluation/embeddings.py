"""Other people's features as a table: from a file, from arrays, or from a function of a walk."""

import json
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gaitid.arrays import Floats, Ints
from gaitid.datasets.catalogue import known_set, named_set
from gaitid.datasets.labels import FIELDS, complete, make_walks
from gaitid.datasets.walk import Dataset, Skipped, Source
from gaitid.errors import GaitError, UnusableWalk
from gaitid.packing import DAMAGED
from gaitid.pipeline.batch import run_batch
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.stages import Stages, quality
from gaitid.pipeline.table import FeatureTable
from gaitid.pipeline.workers import Progress
from gaitid.preprocessing.cleanup import CleanWalk

BLOCK = "embedding"
FeatureFunction = Callable[[CleanWalk], Any]
_OPENGAIT_NAMES = {
    "features": "embeddings",
    "subject": "labels",
    "sequence": "types",
    "view": "views",
}
_LARGEST = 1e15  # past it, a square overflows in float32


def _require_vectors(features: Any, origin: str) -> Floats:
    try:
        features = np.asarray(features)
    except ValueError:
        raise GaitError(f"{origin}: the walks' features differ in shape; make them alike") from None
    if features.dtype.kind not in "buif" or features.ndim not in (2, 3) or not features.size:
        raise GaitError(
            f"{origin}: features must be numbers of shape (walks, D) or (walks, D, parts), "
            f"not {features.dtype} {features.shape}"
        )
    axes = tuple(range(1, features.ndim))
    extremes = np.array([features.min(axes), features.max(axes)], float)
    if len(bad := np.flatnonzero(~(np.abs(extremes) < _LARGEST).all(0))):
        raise GaitError(
            f"{origin}: {len(bad):,} rows of features hold NaN, infinity or a number past "
            f"{_LARGEST:g}, the first at index {bad[0]}; mend or remove them"
        )
    return features


def _text(label: Any) -> str:
    if isinstance(label, bytes):
        return label.decode(errors="backslashreplace").strip()
    if label is None or label != label:  # NaN is how a table marks an empty cell
        return ""
    return str(int(label) if isinstance(label, float) and label.is_integer() else label).strip()


def _label_column(values: Any, field: str, count: int, origin: str) -> list[str]:
    values = np.asarray(values)
    if values.shape not in ((count,), (count, 1)):
        raise GaitError(
            f"{origin}: {field} must have one label for each of the {count:,} rows of features, "
            f"and has the shape {values.shape}"
        )
    labels = list(map(_text, values.ravel().tolist()))
    if field == "subject" and not all(labels):
        raise GaitError(f"{origin}: the subject at index {labels.index('')} is empty; name it")
    return labels


def table_from_arrays(
    arrays: Mapping[str, Any], layout: str | None = None, origin: str = "embeddings"
) -> FeatureTable:
    """Make a table of `features` and `subject`, and perhaps `sequence`, `view` and `condition`."""
    names: dict[str, str] = {}
    for field in ("features", *FIELDS):
        for name in (field, f"{field}s", _OPENGAIT_NAMES.get(field)):
            if name is not None and name in arrays:
                names.setdefault(field, name)
    for field in ("features", "subject"):
        if field not in names:
            raise GaitError(
                f"{origin} has no array {field!r}, but {', '.join(arrays) or 'nothing'}; "
                "embeddings need features, subject, sequence and view"
            )
    features = _require_vectors(arrays[names.pop("features")], origin)
    columns = [_label_column(arrays[names[f]], f, len(features), origin) for f in names]
    rows = [dict(zip(names, labels, strict=True)) for labels in zip(*columns, strict=True)]
    for row in rows:  # the passes of a clip stay on one side of a split
        clip, _, number = row.get("sequence", "").rpartition("#")
        if clip and number.isdecimal():
            row["take"] = clip
    name, rows = complete(rows, named_set(layout) if layout else None)
    source = Source("stack", Path())
    walks = make_walks([(f"{origin}[{n}]", source) for n in range(len(rows))], rows)
    no_frames: list[Ints] = [np.empty(0, np.int64)] * len(walks)
    return FeatureTable(name or "listed", walks, {BLOCK: features}, no_frames, [], [], [])


def table_from_file(path: Path, layout: str | None = None) -> FeatureTable:
    """Read a `.npz` of embeddings, such as `gaitid extract` writes. It never runs a pickle."""
    if not path.is_file():
        raise GaitError(f"{path} does not exist; check the path")
    try:
        with np.load(path, allow_pickle=False) as arrays:
            origin = _origin(arrays.zip)
            layout = layout or known_set(origin.get("layout", "")).name
            table = table_from_arrays(arrays, layout, str(path))
    except (*DAMAGED, TypeError) as error:
        if "Object arrays" in str(error):
            raise GaitError(
                f"{path} holds Python objects, which are never loaded; save the labels as "
                "numpy.array(labels, dtype=str)"
            ) from None
        raise GaitError(f"{path} is damaged or is no .npz file; save it with numpy.savez") from None
    table.synthetic = bool(origin.get("synthetic"))
    return table


def _origin(archive: zipfile.ZipFile) -> dict[str, Any]:
    """What `extract` notes of the data set, in the comment of its features."""
    comments = [entry.comment for entry in archive.infolist() if entry.filename == "features.npy"]
    return json.loads(comments[0]) if comments and comments[0].startswith(b"{") else {}


def table_from_function(
    dataset: Dataset, function: FeatureFunction, settings: Settings, progress: Progress
) -> FeatureTable:
    """Workers clean the walks; the function runs here, so it may be a lambda or hold a network."""
    table = FeatureTable(
        dataset.layout, [], {}, [], [], [], list(dataset.skipped), dataset.synthetic
    )
    vectors = []
    clean = Stages(settings, walks=dataset.walks).clean
    for walk, cleaned in run_batch(clean, dataset.walks, settings, progress, "Measuring walks"):
        if isinstance(cleaned, UnusableWalk):
            table.unusable.append(walk)
            table.skipped.append(Skipped(walk.path, str(cleaned)))
            continue
        table.walks.append(walk)
        table.fingerprints.append(cleaned.fingerprints)
        table.quality.append(quality(cleaned))
        vector = np.atleast_1d(function(cleaned))
        vectors.append(_require_vectors(vector[None], f"the feature function on {walk.path}")[0])
    table.blocks[BLOCK] = _require_vectors(vectors, "the feature function")
    return table
