"""`Gallery`: the enrolled people, and the questions that can be asked of them."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from gaitid.arrays import Ints, Names
from gaitid.classifiers.fused.part_scorer import PartScorer
from gaitid.errors import GaitError, notices
from gaitid.features.blocks import Blocks, outline_block
from gaitid.gallery.answers import Identification, answer
from gaitid.gallery.connection import CannotWrite, DamagedGallery, compact, create_file
from gaitid.gallery.enrollment import Enrollment, Entry, choose_entries, tidy_name
from gaitid.gallery.samples import Input, read_samples
from gaitid.gallery.store import EnrolledWalk, Store, discard_derived, transaction
from gaitid.gallery.threshold import Threshold
from gaitid.gallery.trial import GalleryTrial, try_gallery
from gaitid.models.built_in import built_in_model
from gaitid.models.model import Model, load_model
from gaitid.models.scorers import FITTED_TYPES, enroll_by_parts, shared_objects
from gaitid.pipeline.cache import cache_folder, code_version
from gaitid.pipeline.erasure import erase_walks
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.stages import Stages
from gaitid.pipeline.workers import Progress, no_progress
from gaitid.threads import using_cores

_FITTED_TYPES = (*FITTED_TYPES, Threshold)
Result = TypeVar("Result")


def _features_version() -> str:
    return code_version("preprocessing", "features")


class Gallery:
    """A gallery file, which the first `enroll` makes. Keep it open to identify quickly.

    `settings` may give `model`, `false_accept_rate`, `background` and `jobs`. The model, and the
    settings that shape features, are fixed by the first enrollment.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        settings: Settings | None = None,
        progress: Progress = no_progress,
    ) -> None:
        self.path, self.progress = Path(path).absolute(), progress
        self._asked = replace(settings or Settings(), no_cache=True)
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.settings = self._asked
        self._model: Model | None = None
        self._stored_revision: str | None = None
        self._revision = ""
        self._fitted: tuple[PartScorer, Threshold] | None = None

    def _catch_up(self, store: Store) -> None:
        """Follow the file, which another process may have changed."""
        if store.is_new:
            self._start_afresh()
        elif (stored := store.metadata("revision")) is None or stored != self._stored_revision:
            self._revision, self._fitted = store.verified_revision(), None
            content, self._model = store.metadata("model"), None
            if content is not None:
                self._model = Model.from_bytes(content, f"the model in {self.path}")
            self.settings = self._asked.adopting(store.settings(), "the gallery was made")
            self._stored_revision = stored

    def _change(self, work: Callable[[Store], Result], wait: bool = True) -> Result:
        """Do the work in one transaction. Damage to derived data is mended on the way."""
        with suppress(DamagedGallery), transaction(self.path, write=True, wait=wait) as store:
            return work(store)
        discard_derived(self.path)
        with transaction(self.path, write=True) as store:
            return work(store)

    def _stages(self) -> Stages:
        return Stages(self.settings, self._model.network if self._model else None)

    def _founding_metadata(self) -> dict[str, Any]:
        metadata: dict[str, Any] = {}
        if self._asked.model_file:
            self._model, self.settings = load_model(self._asked)
            metadata["model"] = self._asked.model_file.read_bytes()
        if not self.settings.preset.by_parts or not outline_block(self.settings.preset.blocks):
            raise GaitError(
                f"a gallery needs a method that can tell strangers, and {self.settings.method} "
                "cannot; use fused or net"
            )
        return metadata | {"settings": json.dumps(self.settings.shaping_features())}

    def enroll(
        self, *walks: Input, name: str | None = None, tracks: Sequence[int] = ()
    ) -> Enrollment:
        """Add walks, all or none. Without `name`, each first-level folder of a path is a person."""
        self._asked.require_effect()
        if self.path.exists():
            with transaction(self.path) as store:
                self._catch_up(store)
        else:
            self._start_afresh()
        founding = (
            self._founding_metadata() if not self._revision or self._asked.model_file else None
        )
        samples = read_samples(walks, self._stages(), True, self.progress)
        entries, skipped = choose_entries(samples, name, tracks)
        if founding:
            create_file(self.path)
        result = self._change(partial(self._add, entries, founding))
        result.skipped = skipped
        entries.clear()
        self._ready()
        return result

    def _add(
        self, entries: list[Entry], founding: dict[str, Any] | None, store: Store
    ) -> Enrollment:
        if store.is_new and not founding:
            raise GaitError(f"{self.path} was emptied while the walks were read; enroll them again")
        if store.is_new and founding:
            store.create(founding)
        elif founding and any(store.metadata(k) != founding.get(k) for k in ("model", "settings")):
            raise GaitError(
                f"{self.path} was made with another model or other settings; leave them out, "
                "or start a new gallery"
            )
        result, enrolled_as = Enrollment(), store.people_by_digest()
        for person, source, sample in entries:
            if sample.digest not in enrolled_as:
                walk = store.add_walk(
                    person, source, sample.frames, sample.digest, sample.silhouettes
                )
                store.save_features(walk, _features_version(), sample.blocks)
                enrolled_as[sample.digest] = person
                result.added.append((walk, person, source))
            elif enrolled_as[sample.digest] == person:
                result.already_there.append(source)
            else:
                raise GaitError(
                    f"{source} is enrolled already, as {enrolled_as[sample.digest]}; forget that "
                    "walk first"
                )
        if result.added:
            store.mark_changed()
        return result

    def _features(self, store: Store) -> tuple[Blocks, Names, Ints, list[int]]:
        """Every walk's features, person and id; and the rows that had to be measured again."""
        enrolled, stages = store.walks(), self._stages()
        if not enrolled:
            raise GaitError(f"nobody is enrolled in {self.path}; add people with gaitid enroll")
        blocks: Blocks = {}
        remeasured = []
        for row, walk in enumerate(enrolled):
            features = store.features(walk.id, _features_version())
            if features is None:
                features = stages.features_of(store.silhouettes(walk.id))
                remeasured.append(row)
            for name, vector in features.items():
                if name not in blocks:
                    blocks[name] = np.empty((len(enrolled), len(vector)), vector.dtype)
                blocks[name][row] = vector
        people = np.array([walk.person for walk in enrolled])
        return blocks, people, np.array([walk.id for walk in enrolled]), remeasured

    def _ready(self) -> tuple[PartScorer, Threshold]:
        """The fitted scorer: from memory, from the file, or fitted now and stored."""
        with transaction(self.path) as store:
            self._catch_up(store)
            stages = "preprocessing", "features", "classifiers", "models", "gallery"
            stamp = f"{self._revision} {code_version(*stages)} {built_in_model().name}"
            shared = shared_objects(self._model)
            if not self._fitted and (stored := store.load_fitted(stamp, _FITTED_TYPES, shared)):
                self._fitted = stored[0], stored[1]
            if self._fitted:
                return self._fitted
            blocks, subjects, ids, remeasured = self._features(store)
        with using_cores(self.settings.jobs):
            threshold = Threshold.fit(self.settings.preset, blocks, subjects, self._model)
            scorer = enroll_by_parts(self.settings.preset, blocks, subjects, model=self._model)

        def save(store: Store) -> None:
            if store.verified_revision() == self._revision:
                for row in remeasured:
                    features = {name: block[row] for name, block in blocks.items()}
                    store.save_features(int(ids[row]), _features_version(), features)
                store.save_fitted(stamp, [scorer, threshold], shared)

        with suppress(CannotWrite):  # only speed depends on it, so a full disk is no obstacle
            self._change(save, wait=False)
        self._fitted = scorer, threshold
        return self._fitted

    def _answers(self, walks: Sequence[Input], name: str | None = None) -> Iterator[Identification]:
        scorer, threshold = self._ready()
        if name is not None and name not in scorer.people:
            raise GaitError(f"nobody called {name!r} is enrolled; see gaitid gallery list")
        level = round(threshold.at(self.settings.false_accept_rate), 4)
        with using_cores(self.settings.jobs):
            for path, _, sample in read_samples(walks, self._stages(), False, self.progress):
                yield answer(path, sample, scorer, level, name)

    def identify(self, *walks: Input) -> list[Identification]:
        """Say who each walk is: a `match`, `unknown`, or `unusable` (a folder holds many)."""
        return list(self._answers(walks))

    def verify(self, name: str, *walks: Input) -> list[Identification]:
        """As `identify`, but only `name` can match. It must also rank first."""
        return list(self._answers(walks, tidy_name(name)))

    def walks(self, name: str | None = None) -> list[EnrolledWalk]:
        """The enrolled walks, of everyone or of one person."""
        with transaction(self.path) as store:
            if not store.is_new:
                store.verified_revision()
            return [w for w in store.walks() if name is None or w.person == tidy_name(name)]

    def forget(self, name: str | None = None, walk: int | None = None) -> int:
        """Remove a person, or one walk, from the gallery and the cache. Return the walks' number.

        A model cannot unlearn them, so a notice says if one was trained on them.
        """
        if name is None and walk is None:
            raise GaitError("say what to forget: a NAME, or --walk ID")
        ids = [one.id for one in self.walks(name) if walk in (None, one.id)]
        if not ids:
            whose = [] if name is None else [repr(name)]
            asked = " of ".join(whose if walk is None else [f"walk {walk}", *whose])
            raise GaitError(f"{asked} is not in the gallery; see gaitid gallery list")
        fingerprints = []
        with transaction(self.path) as store:
            with suppress(GaitError):  # a damaged model must not keep anyone enrolled
                self._catch_up(store)
            for number in ids:
                with suppress(DamagedGallery):
                    fingerprints.append(store.silhouettes(number).fingerprints)
        # The cache goes first: once the gallery has forgotten the walks, nothing leads to it.
        erasure = erase_walks(fingerprints, name if walk is None else None)

        def delete(store: Store) -> None:
            for number in ids:
                store.delete_walk(number)
            store.mark_changed()

        self._change(delete)
        self._fitted = None
        with suppress(CannotWrite):  # the deleted pages are zeroed already
            compact(self.path)
        self._tell_of_models(name, fingerprints, erasure.networks)
        if erasure.undeleted:
            raise GaitError(
                f"removed from the gallery, but {erasure.undeleted} entries in {cache_folder()} "
                "cannot be deleted; check its permissions, then run gaitid cache clear"
            )
        return len(ids)

    def _tell_of_models(self, name: str | None, fingerprints: list[Ints], networks: int) -> None:
        cure = "and cannot unlearn them; train one without them, and start a new gallery"
        if self._model and any(np.isin(self._model.fingerprints, f).any() for f in fingerprints):
            notices.warning(f"the gallery's model was trained on these walks, {cure}")
        elif self._model and name in self._model.subjects:
            notices.warning(f"the gallery's model was trained on someone called {name}, {cure}")
        if networks:
            notices.warning(
                "a network in the cache was trained on these walks; gaitid cache clear removes it"
            )

    def test(self) -> tuple[GalleryTrial, float]:
        """Leave out walks and people in turn. Return the outcome, and the present threshold."""
        rate = self.settings.false_accept_rate
        threshold = self._ready()[1].at(rate)
        with transaction(self.path) as store:
            blocks, subjects, ids, _ = self._features(store)
            for walk in ids.tolist():
                store.silhouettes(walk)  # refuses damage that matching alone would not meet
        with using_cores(self.settings.jobs):
            trial = try_gallery(self.settings.preset, blocks, subjects, ids, self._model, rate)
        return trial, threshold
