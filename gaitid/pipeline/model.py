"""A model: what is learned from people who are not enrolled. Its file is `.npz` plus JSON."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from gaitid.arrays import Floats, Ints, Names
from gaitid.choices import SELECTIONS
from gaitid.classifiers.view_pairs import ViewPairs
from gaitid.datasets.walk import Walk
from gaitid.errors import GaitError, require_one_of
from gaitid.features.blocks import take
from gaitid.features.learned import Network
from gaitid.outputs import prepare_file, zip_comment
from gaitid.pipeline.cache import owner_of
from gaitid.pipeline.matcher import PartSimilarity
from gaitid.pipeline.parts import cut_parts, part_owners, part_weights
from gaitid.pipeline.preparation import Preparation
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.table import FeatureTable
from gaitid.pipeline.workers import Progress, no_progress
from gaitid.storage import DAMAGED, flatten, pack, restore, unpack, write_whole
from gaitid.threads import using_cores

FORMAT = 2  # format 1 has no `network`
MAX_VIEWS = 20
_WRITER = "gaitid train"
_GALLERY_SIZES = (1, 3, 8, 20, 60)


@dataclass
class Model:
    settings: dict[str, Any]
    blocks: list[str]
    origin: str  # a hash of the folder within which `subjects` name people
    subjects: list[str]
    fingerprints: Ints  # one frame of each training walk, to know the people under other names
    preparation: Preparation
    pairs: ViewPairs | None
    stranger_scores: Floats  # rows of a gallery size, and what 10% and 1% of strangers pass
    network: Network | None = None

    def applied_to(self, settings: Settings) -> Settings:
        return settings.adopting(self.settings, "the model was trained")

    def known_people(self, table: FeatureTable) -> list[str]:
        """The table's people whom this model was trained on: by their pixels, or their folder.

        A name alone says nothing, since every data set has a person 001.
        """
        fingerprints, names = set(self.fingerprints.tolist()), set(self.subjects)
        return sorted(
            {
                walk.subject
                for walk, frames in zip(table.walks, table.fingerprints, strict=True)
                if not fingerprints.isdisjoint(frames.tolist())
                or (walk.subject in names and owner_of(walk).folder == self.origin)
            }
        )

    def to_bytes(self) -> bytes:
        arrays, metadata = flatten(self)
        header = {"kind": "gaitid model", "format": FORMAT, "model": metadata}
        return pack(arrays, header, comment=_WRITER)

    def save(self, path: str | os.PathLike[str], force: bool = False) -> None:
        """Write the model, for its owner alone to read. Only `force` replaces another file."""
        prepare_file(Path(path), is_model_file, force)
        write_whole(Path(path), self.to_bytes())

    @classmethod
    def from_bytes(cls, content: bytes, name: object) -> Self:
        try:
            arrays, facts = unpack(content)
            if facts["kind"] != "gaitid model":
                raise ValueError
            if facts["format"] > FORMAT:
                raise GaitError(
                    f"{name} is from a newer gaitid (model format {facts['format']}); upgrade "
                    "gaitid"
                )
            if any(np.isnan(array).any() for array in arrays.values()):
                raise ValueError
            return restore(facts["model"], arrays, (cls, Preparation, ViewPairs, Network))
        except (*DAMAGED, TypeError):
            raise GaitError(
                f"{name} is damaged or is not a gaitid model; make one with gaitid train"
            ) from None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        if not Path(path).is_file():
            raise GaitError(f"there is no model at {path}; make one with gaitid train")
        return cls.from_bytes(Path(path).read_bytes(), path)


def is_model_file(path: Path) -> bool:
    return zip_comment(path) == _WRITER


def _stranger_scores(
    table: FeatureTable, rows: Ints, model: Model, pairs: ViewPairs, seed: int
) -> Floats:
    """Fit again without a third of the people, and try those against galleries of each other."""
    people = np.unique(table.labels("subject")[rows], return_inverse=True)[1]
    views, rng = table.labels("view")[rows], np.random.default_rng(seed)
    held = (people % 3 == 2) & (people < 300)
    rest = np.unique(people[~held], return_inverse=True)[1]
    pairs = pairs.refitted(cut_parts(model.preparation.apply(table.rows(rows[~held]))), rest)
    # The network has seen the third too, and would tell them apart better than true strangers.
    weights = part_weights(model.blocks, trained=True)
    weights[pairs.view_free] = 0
    weights /= weights.sum()
    best: dict[int, list[float]] = defaultdict(list)
    for view in np.unique(views[held]):
        chosen = held & (views == view)
        blocks, own = model.preparation.apply(table.rows(rows[chosen])), people[chosen]
        for size in (size for size in _GALLERY_SIZES if size < len(set(own))):
            for _ in range(max(6 // size, 2)):
                enrolled = np.isin(own, rng.choice(np.unique(own), size, replace=False))
                numbers = np.unique(own[enrolled], return_inverse=True)[1]
                similarity = PartSimilarity.fit(take(blocks, enrolled), numbers, pairs, weights)
                best[size] += similarity.scores(take(blocks, ~enrolled)).max(1).tolist()
    if not best:
        raise GaitError("no view shows enough of the people; train on walks from shared views")
    middle, lenient, strict = np.transpose(
        [np.quantile(s, [0.5, 0.9, 0.99]) for s in best.values()]
    )
    # A few people hold few look-alikes, so the tail is at least what a normal curve would give.
    levels = np.column_stack(
        [list(best), lenient, np.maximum(strict, lenient + 0.82 * (lenient - middle))]
    )
    return levels[np.argsort(levels[:, 0])]


def _degrees(views: Names) -> Floats:
    return np.array([float(view) if view.isdecimal() else np.nan for view in views])


def load_model(settings: Settings) -> tuple[Model | None, Settings]:
    """The model that the settings name, if any, and the settings as it fixes them."""
    model = Model.load(settings.model) if settings.model else None
    return model, model.applied_to(settings) if model else settings


def require_trainable(walks: Sequence[Walk], settings: Settings) -> None:
    require_one_of("selection", settings.preset.select, SELECTIONS)
    people, views = len({w.subject for w in walks}), len({w.view for w in walks})
    least = 6 if settings.preset.by_parts else 2
    if people < least or len(walks) == people:
        raise GaitError(
            f"training needs at least {least} people and several walks of each, and found "
            f"{people} with {len(walks)} walks; give more, or work without a model"
        )
    if views > MAX_VIEWS:
        raise GaitError(
            f"training handles {MAX_VIEWS} views, and found {views}; pick some with --views"
        )


def fit_model(
    table: FeatureTable,
    rows: Ints,
    settings: Settings,
    progress: Progress = no_progress,
    calibrate: bool = True,
) -> Model:
    """Learn from the given rows. `calibrate` also measures strangers' scores, for thresholds."""
    require_trainable([table.walks[row] for row in rows], settings)
    subjects, people = np.unique(table.labels("subject")[rows], return_inverse=True)
    view_names, views = np.unique(table.labels("view")[rows], return_inverse=True)
    method = settings.preset
    blocks = table.rows(rows)
    model = Model(
        settings=settings.shaping_features(),
        blocks=list(blocks),
        origin=owner_of(table.walks[rows[0]]).folder,
        subjects=subjects.tolist(),
        fingerprints=np.array([table.fingerprints[row].min() for row in rows]),
        preparation=Preparation.fit(method, blocks, people),
        pairs=None,
        stranger_scores=np.empty(0),
        network=table.network,
    )
    if not method.by_parts:
        return model
    with using_cores(settings.jobs):
        parts = cut_parts(model.preparation.apply(blocks))
        model.pairs = ViewPairs.fit(
            parts,
            people,
            views,
            _degrees(view_names),
            np.flatnonzero(part_owners(blocks) == "learned").tolist(),
            settings.seed,
            lambda n: progress("Training", n, len(parts) + 1),
        )
        del blocks
        if calibrate and "strips" in model.blocks:  # a gallery takes no other model
            model.stranger_scores = _stranger_scores(table, rows, model, model.pairs, settings.seed)
        progress("Training", len(parts) + 1, len(parts) + 1)
    return model
