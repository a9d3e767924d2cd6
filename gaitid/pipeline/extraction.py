"""A data set's path to its feature table."""

import os

from gaitid.pipeline.batch import open_dataset
from gaitid.pipeline.model import load_model
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.table import FeatureTable, measure_dataset
from gaitid.pipeline.workers import Progress, no_progress


def extract(
    data: str | os.PathLike[str], settings: Settings | None = None, progress: Progress = no_progress
) -> FeatureTable:
    """Read, clean and measure every walk under a path. A model brings its blocks and network."""
    model, settings = load_model(settings or Settings())
    network = model.network if model else None
    return measure_dataset(open_dataset(data, settings), settings, progress, network)
