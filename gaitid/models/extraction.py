"""A data set's path to its feature table."""

import os

from gaitid.models.model import load_model
from gaitid.pipeline.batch import open_dataset
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.table import FeatureTable, measure_dataset
from gaitid.pipeline.workers import Progress, no_progress


def extract(
    data: str | os.PathLike[str], settings: Settings | None = None, progress: Progress = no_progress
) -> FeatureTable:
    """Read, clean and measure every walk under a path. A model brings its blocks and network.

    Parameters
    ----------
    data : path
        A folder or an archive of walks.
    settings : Settings, optional
        The method or blocks, the cleanup and the filters.
    progress : callable, optional
        Told the task, and how many of how many steps are done.

    Returns
    -------
    FeatureTable
        `matrix` is (walks, features), with the columns `names`. `labels("subject")` gives each
        row's person, and `skipped` what was left out.
    """
    model, settings = load_model(settings or Settings())
    network = model.network if model else None
    return measure_dataset(open_dataset(data, settings), settings, progress, network)
