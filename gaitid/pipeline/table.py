"""The feature table: a row per walk, kept on disk so that its size is not the memory's."""

import tempfile
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gaitid.arrays import Floats, Ints, Names
from gaitid.datasets.walk import Dataset, Skipped, Walk
from gaitid.errors import GaitError, UnusableWalk
from gaitid.features.blocks import Blocks, feature_names, needs_network, take, unpainted
from gaitid.features.learned import Network, require_network
from gaitid.pipeline.batch import damage_note, run_batch
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.stages import Stages
from gaitid.pipeline.workers import Progress, no_progress
from gaitid.threads import using_cores


@dataclass
class FeatureTable:
    """Row `n` of each block, `fingerprints[n]` and `quality[n]` describe `walks[n]`.

    Embeddings, which come without frames, have no `quality`.
    """

    layout: str
    walks: list[Walk]
    blocks: Blocks
    fingerprints: list[Ints]
    quality: list[dict[str, Any]]
    unusable: list[Walk]
    skipped: list[Skipped]
    synthetic: bool = False
    network: Network | None = None  # the one that measured the block `learned`

    def __repr__(self) -> str:
        people, blocks = len({walk.subject for walk in self.walks}), ", ".join(self.features)
        return f"<FeatureTable: {len(self.walks):,} walks of {people:,} people; {blocks}>"

    @property
    def damaged(self) -> list[Skipped]:
        """Walks that were used without some faulty frames."""
        pairs = zip(self.walks, self.quality, strict=True)
        return [note for walk, quality in pairs for note in damage_note(walk, quality["dropped"])]

    @property
    def origin(self) -> str:
        """What kind of data this is: `001` of CASIA-B is not `001` of CASIA-C."""
        return f"synthetic {self.layout}" if self.synthetic else self.layout

    def rows(self, rows: Ints | slice) -> Blocks:
        return take(self.blocks, rows)

    def only(self, walks: Iterable[Walk]) -> FeatureTable:
        """A table of some of its walks, with a list of its own for what is skipped."""
        kept = set(map(id, walks))
        rows = [row for row, walk in enumerate(self.walks) if id(walk) in kept]
        return replace(
            self,
            walks=[self.walks[row] for row in rows],
            blocks=self.blocks if len(rows) == len(self.walks) else self.rows(np.array(rows, int)),
            fingerprints=[self.fingerprints[row] for row in rows],
            quality=[self.quality[row] for row in rows if self.quality],
            unusable=[walk for walk in self.unusable if id(walk) in kept],
            skipped=list(self.skipped),
        )

    def labels(self, field: str) -> Names:
        """Each walk's `subject`, `sequence`, `view` or `condition`."""
        return np.array([getattr(walk, field) for walk in self.walks])

    @property
    def features(self) -> Blocks:
        """The blocks without the painted copies, which serve only to enroll."""
        return {name: self.blocks[name] for name in unpainted(self.blocks)}

    @property
    def names(self) -> list[str]:
        return [name for block in self.features for name in feature_names(block)]

    @property
    def matrix(self) -> Floats:
        """All blocks side by side, with the columns that `names` lists."""
        return np.hstack(list(self.features.values()), dtype=np.float32)


def measure_dataset(
    dataset: Dataset,
    settings: Settings,
    progress: Progress = no_progress,
    network: Network | None = None,
) -> FeatureTable:
    if needs_network(settings.preset.blocks):
        require_network(network)
    table = FeatureTable(
        dataset.layout, [], {}, [], [], [], list(dataset.skipped), dataset.synthetic, network
    )
    filled: Counter[str] = Counter()
    with ExitStack() as stack, using_cores(settings.jobs):
        files = {
            name: stack.enter_context(tempfile.TemporaryFile()) for name in settings.preset.blocks
        }
        step = Stages(settings, network, dataset.walks).measure
        for walk, result in run_batch(step, dataset.walks, settings, progress, "Measuring walks"):
            if isinstance(result, UnusableWalk):
                table.unusable.append(walk)
                table.skipped.append(Skipped(walk.path, str(result)))
                continue
            table.walks.append(walk)
            table.fingerprints.append(result.fingerprints)
            table.quality.append(result.quality)
            last = result.blocks
            for name, vector in last.items():
                files[name].write(vector.data)
                filled[name] += len(vector) > 0
        for name, file in files.items():
            if filled[name] == len(table.walks):
                file.flush()
                table.blocks[name] = np.memmap(file, last[name].dtype, "r").reshape(
                    filled[name], -1
                )
            elif filled[name]:
                table.skipped.append(
                    Skipped(f"block {name}", "some walks are aligned, with no true size")
                )
    if not table.blocks:
        raise GaitError("aligned walks have no true size; add other blocks, or give raw frames")
    return table
