"""A data set's path to a model."""

import os

import numpy as np

from gaitid.datasets.partition import read_partition
from gaitid.errors import GaitError
from gaitid.models.fitting import fit_model
from gaitid.models.model import Model
from gaitid.models.network.checkpoints import fit_network
from gaitid.pipeline.batch import open_dataset
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.table import measure_dataset
from gaitid.pipeline.workers import Progress, no_progress


def train(
    data: str | os.PathLike[str], settings: Settings | None = None, progress: Progress = no_progress
) -> Model:
    """Learn a model from every walk under a path, or from a partition file's training people.

    Parameters
    ----------
    data : path
        A folder or an archive of walks.
    settings : Settings, optional
        The method and the filters. It takes several walks of each of six people or more.
    progress : callable, optional
        Told the task, and how many of how many steps are done.

    Returns
    -------
    Model
        To save, or to give to `FusedClassifier`.
    """
    settings = settings or Settings()
    settings.require_effect(trains=True)
    dataset = open_dataset(data, settings)
    if settings.partition:
        training, _ = read_partition(settings.partition, {walk.subject for walk in dataset.walks})
        dataset.walks = [walk for walk in dataset.walks if walk.subject in training]
        if not training:
            raise GaitError(f"{settings.partition} leaves no one to train on; check its TRAIN_SET")
    network = fit_network(dataset.walks, settings, progress)
    table = measure_dataset(dataset, settings, progress, network)
    return fit_model(table, np.arange(len(table.walks)), settings, progress)
