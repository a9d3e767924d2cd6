"""What a gallery's file holds, in memory: its settings, its model, and the judge fitted to it."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gaitid.errors import GaitError, notices
from gaitid.features.blocks import Blocks, outline_block
from gaitid.gallery.connection import CannotWrite, DamagedGallery
from gaitid.gallery.judge import JUDGE_TYPES, Judge
from gaitid.gallery.store import Store, discard_derived, transaction
from gaitid.gallery.upkeep import EnrolledFeatures, Fit, read_features, worth_storing
from gaitid.models.built_in import built_in_model
from gaitid.models.model import Model, load_model
from gaitid.models.scorers import shared_objects
from gaitid.pipeline.cache import code_version
from gaitid.pipeline.settings import NO_MODEL, Settings
from gaitid.pipeline.stages import Stages
from gaitid.threads import using_cores


class Contents:
    """It follows the file, which other processes may change at any time."""

    def __init__(self, path: Path, asked: Settings) -> None:
        self.path, self.asked = path, asked
        self.start_afresh()

    def start_afresh(self) -> None:
        self.settings = self.asked
        self.model: Model | None = None
        self.made_alone = False  # with `--model none`
        self.revision = ""  # empty until the file has been read
        self._stored_revision: str | None = None
        self._judge: Judge | None = None

    @cached_property
    def _asked_model(self) -> bytes | None:
        return self.asked.model_file.read_bytes() if self.asked.model_file else None

    def founding_metadata(self) -> dict[str, Any]:
        """What a new gallery fixes. Its model and settings are taken on at once."""
        self.model, self.settings = load_model(self.asked)
        if not self.settings.preset.by_parts or not outline_block(self.settings.preset.blocks):
            raise GaitError(
                f"a gallery needs a method that can tell strangers, and {self.settings.method} "
                "cannot; use fused or net"
            )
        metadata: dict[str, Any] = {"segmenter": "auto"}
        metadata["settings"] = json.dumps(self.settings.shaping_features())
        if self.asked.model == NO_MODEL:
            return metadata | {"built_in_model": "unused"}
        return metadata | {"model": self._asked_model} if self._asked_model else metadata

    def catch_up(self, store: Store) -> None:
        if store.is_new:
            self.start_afresh()
            return
        stored_revision = store.metadata("revision")
        if stored_revision is not None and stored_revision == self._stored_revision:
            return
        revision, content = store.verified_revision(), store.metadata("model")
        self.made_alone = bool(store.metadata("built_in_model"))
        if self.asked.model and content != self._asked_model:
            raise GaitError(
                f"{self.path} was made with another model; leave out --model, or start a new one"
            )
        self.model = None
        if content is not None:
            self.model = Model.from_bytes(content, f"the model in {self.path}")
        self.settings = replace(
            self.asked.adopting(store.settings(), "the gallery was made"),
            segmenter=self._segmenter(store),
            model=NO_MODEL if self.made_alone else self.asked.model,
        )
        self.revision, self._stored_revision, self._judge = revision, stored_revision, None

    def _segmenter(self, store: Store) -> str:
        """The one that cut out the enrolled clips, since another's masks have other outlines."""
        remembered = store.metadata("segmenter")
        if remembered is None:  # 0.2.1 had only one
            remembered = "background" if any(w.is_track for w in store.walks()) else "auto"
        asked = "background" if self.asked.background else self.asked.segmenter
        if "auto" not in (asked, remembered) and asked != remembered:
            notices.warning(
                f"the gallery's clips were cut out by the segmenter {remembered}, so people "
                f"will be missed more often with {asked}"
            )
        return remembered if asked == "auto" else asked

    def change[Result](self, work: Callable[[Store], Result], wait: bool = True) -> Result:
        """Do the work in one transaction. Damage to derived data is mended on the way."""
        with suppress(DamagedGallery), transaction(self.path, write=True, wait=wait) as store:
            return work(store)
        discard_derived(self.path)
        with transaction(self.path, write=True) as store:
            return work(store)

    def stages(self) -> Stages:
        return Stages(self.settings, self.model.network if self.model else None)

    def features(self, store: Store) -> EnrolledFeatures:
        with using_cores(self.settings.jobs):
            return read_features(store, store.walks(), self.stages(), {})

    @property
    def overrules_model(self) -> bool:
        """Was `--model none` asked of a gallery that was made with the built-in model?"""
        return bool(self.revision) and self.asked.model == NO_MODEL and not self.made_alone

    def _stamp(self) -> str:
        """All that a stored judge depends on, but for its walks."""
        code = code_version("preprocessing", "features", "classifiers", "models", "gallery")
        return f"{code} {built_in_model().name} {self.overrules_model}"

    def judge(self, known: Mapping[int, Blocks] | None = None) -> Judge:
        """From memory, or from the file with any newcomers, or fitted now.

        `known` gives features that were just measured, by their walks' ids.
        """
        with using_cores(self.settings.jobs):
            with transaction(self.path) as store:
                self.catch_up(store)
                if self._judge:
                    return self._judge
                if not (walks := store.walks()):
                    raise GaitError(
                        f"nobody is enrolled in {self.path}; add people with gaitid enroll"
                    )
                shared = shared_objects(self.model)
                fit = store.load_fitted(self._stamp(), (Fit, *JUDGE_TYPES), shared)
                joining = fit.walks_to_join(walks) if fit else None
                to_fit = walks if joining is None else joining
                enrolled = read_features(store, to_fit, self.stages(), known or {})
            if joining is None:
                method, subjects = self.settings.preset, enrolled.subjects
                judge = Judge.fit(
                    method, enrolled.blocks, subjects, self.model, enrolled.from_video
                )
                fit = Fit.of(judge, walks)
            elif joining:
                fit = fit.updated(enrolled, walks)

        def save(store: Store) -> None:
            if store.verified_revision() == self.revision:
                store.save_fitted(self._stamp(), fit, shared)

        if worth_storing(len(to_fit), len(walks)) and not self.overrules_model:
            with suppress(CannotWrite):  # only speed depends on it, so a full disk is no obstacle
                self.change(save, wait=False)
        self._judge = fit.judge
        return fit.judge
