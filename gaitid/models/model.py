"""A model: what is learned from people who are not enrolled. Its file is `.npz` plus JSON."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from gaitid.arrays import Ints
from gaitid.classifiers.fused.adaptation import Adaptation
from gaitid.classifiers.fused.canonical_views import CanonicalViews
from gaitid.classifiers.fused.quantized import Quantized
from gaitid.classifiers.fused.trained_parts import STRIP_CUT, TrainedParts
from gaitid.classifiers.fused.view_pairs import ViewPairs
from gaitid.classifiers.preparation import Preparation
from gaitid.errors import GaitError
from gaitid.features.blocks import Blocks
from gaitid.features.learned import Network
from gaitid.models.built_in import built_in_model
from gaitid.outputs import prepare_file, zip_comment
from gaitid.packing import DAMAGED, flatten, pack, restore, unpack
from gaitid.pipeline.cache import owner_of
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.table import FeatureTable
from gaitid.storage import write_whole

FORMAT = 3  # format 2 has no `adaptation`, `strip_cut` or `Quantized`, and format 1 no `network`
_PARTS = (Preparation, ViewPairs, Network, Adaptation, Quantized)
_WRITER = "gaitid train"


@dataclass(repr=False)
class Model:
    """What `train` learns from people who are not enrolled. It serves galleries of other people.

    Attributes
    ----------
    settings : dict
        The settings that shaped its features, which every use of it takes on.
    blocks : list of str
        The feature blocks that it needs.
    subjects : list of str
        The people whom it was trained on.
    network : Network or None
        For the method `net`: what `Features` needs to measure the block `learned`.
    """

    settings: dict[str, Any]
    blocks: list[str]
    origin: str  # a hash of the folder within which `subjects` name people
    subjects: list[str]
    fingerprints: Ints  # one frame of each training walk, to know the people under other names
    preparation: Preparation
    pairs: ViewPairs | None
    network: Network | None = None
    adaptation: Adaptation | None = None  # None if it does not build on the built-in model
    strip_cut: str = STRIP_CUT

    def __repr__(self) -> str:
        return f"<Model: {self.settings['method']}, trained on {len(self.subjects)} people>"

    @cached_property
    def built_in(self) -> CanonicalViews | None:
        """The built-in model, adapted to the training people's cameras, if this builds on it."""
        return self.adaptation.applied_to(built_in_model()) if self.adaptation else None

    @property
    def trained_parts(self) -> TrainedParts | None:
        """What it brings to matching by parts; None for the papers' methods."""
        if not self.pairs:
            return None
        shares = self.adaptation.view_shares if self.adaptation else None
        return TrainedParts(self.blocks, self.preparation, self.pairs, self.strip_cut, shares)

    def used(self, blocks: Blocks) -> Blocks:
        """The blocks that this model was trained on, in its order."""
        if missing := set(self.blocks) - set(blocks):
            raise GaitError(
                f"the model needs the block {missing.pop()}, which aligned walks lack; give raw "
                "frames"
            )
        return {name: blocks[name] for name in self.blocks}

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
            arrays, header = unpack(content)
            if header["kind"] != "gaitid model":
                raise ValueError
            if header["format"] > FORMAT:
                raise GaitError(
                    f"{name} is from a newer gaitid (model format {header['format']}); upgrade "
                    "gaitid"
                )
            if any(np.isnan(array).any() for array in arrays.values()):
                raise ValueError
            return restore(_migrated(header["model"]), arrays, (cls, *_PARTS))
        except (*DAMAGED, TypeError):
            raise GaitError(
                f"{name} is damaged or is not a gaitid model; make one with gaitid train"
            ) from None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a file that `save` wrote, in this release or an earlier one."""
        if not Path(path).is_file():
            raise GaitError(f"there is no model at {path}; make one with gaitid train")
        return cls.from_bytes(Path(path).read_bytes(), path)


def _migrated(fields: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 held thresholds, and had no coarse parts."""
    fields.pop("stranger_scores", None)
    return {"strip_cut": "edges and pairs" if fields.get("network") else "fine"} | fields


def is_model_file(path: Path) -> bool:
    return zip_comment(path) == _WRITER


def load_model(settings: Settings) -> tuple[Model | None, Settings]:
    """The model that the settings name, if any, and the settings as it fixes them."""
    model = Model.load(settings.model_file) if settings.model_file else None
    return model, model.applied_to(settings) if model else settings
