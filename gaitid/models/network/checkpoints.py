"""Train the network of `net` on a data set's walks, with its checkpoints in the cache."""

import hashlib
import tempfile
from collections.abc import Sequence
from functools import partial
from typing import IO

import numpy as np
from joblib import cpu_count

from gaitid.arrays import Image, Ints
from gaitid.choices import DEFAULT_MINUTES
from gaitid.datasets.walk import Walk, natural_order
from gaitid.errors import UnusableWalk
from gaitid.features.blocks import needs_network
from gaitid.features.learned import Network, network_input, require_torch
from gaitid.models.fitting import require_trainable
from gaitid.models.network.batches import TrainingSet
from gaitid.pipeline.batch import run_batch
from gaitid.pipeline.cache import cache_key, code_version
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.stages import Stages
from gaitid.pipeline.workers import LONG_TASK, Progress


def _inputs(stages: Stages, walk: Walk) -> list[tuple[Image, int]]:
    """Each pass as the network sees it, and one fingerprint by which to know it."""
    return [(network_input(one.frames), int(one.fingerprints.min())) for one in stages.clean(walk)]


def _gather(
    walks: Sequence[Walk], stages: Stages, progress: Progress, file: IO[bytes]
) -> tuple[TrainingSet, str, Ints]:
    """Write the frames to a file, so that their size is not the memory's.

    Also give their hash, and a fingerprint of each walk.
    """
    digest, lengths, usable, fingerprints = hashlib.sha256(), [], [], []
    step = partial(_inputs, stages)
    for walk, result in run_batch(step, walks, stages.settings, progress, "Cleaning walks"):
        if not isinstance(result, UnusableWalk):  # measuring meets it again, and lists it
            frames, fingerprint = result
            file.write(frames.data)
            digest.update(frames.data)
            lengths.append(len(frames))
            usable.append(walk)
            fingerprints.append(fingerprint)
    require_trainable(usable, stages.settings)
    file.flush()
    people = np.unique([walk.subject for walk in usable], return_inverse=True)[1]
    order = sorted({walk.view for walk in usable}, key=natural_order)
    views = np.array([order.index(walk.view) for walk in usable])
    mapped = np.asarray(np.memmap(file, np.uint8, "r")).reshape(-1, 64, 48)
    key = cache_key(digest.hexdigest(), lengths, people.tolist(), views.tolist())
    return TrainingSet(mapped, np.array(lengths), people, views), key, np.array(fingerprints)


def fit_network(walks: Sequence[Walk], settings: Settings, progress: Progress) -> Network | None:
    """None if there is none to train. The same request goes on where it stopped."""
    if not needs_network(settings.preset.blocks) or not walks:
        return None
    require_torch()
    from gaitid.models.network.optimisation import Checkpoint, choose_device, train_network

    device = choose_device(settings.device)
    stages, minutes = Stages(settings, walks=walks), settings.minutes or DEFAULT_MINUTES
    with tempfile.TemporaryFile() as file:
        training_set, digest, fingerprints = _gather(walks, stages, progress, file)
        key = cache_key(digest, code_version("features", "models/network"), minutes, settings.seed)
        stored = stages.networks.get(key, Checkpoint)

        def save(checkpoint: Checkpoint) -> None:
            stages.networks.put(key, {"checkpoint": checkpoint, "fingerprints": fingerprints})

        return train_network(
            training_set,
            minutes,
            settings.seed,
            settings.jobs or cpu_count(),
            device,
            stored["checkpoint"] if stored else None,
            save,
            lambda done: progress(LONG_TASK, int(100 * done), 100),
        )
