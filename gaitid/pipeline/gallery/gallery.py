"""`Gallery`: the enrolled people, and the questions that can be asked of them."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gaitid.arrays import Ints, Names
from gaitid.classifiers.gallery_projection import GalleryProjection
from gaitid.classifiers.view_pairs import ViewPairTemplates
from gaitid.errors import GaitError
from gaitid.features.blocks import Blocks
from gaitid.pipeline.batch import Stages
from gaitid.pipeline.cache import clear_cache, code_version
from gaitid.pipeline.gallery.answers import Identification, answer
from gaitid.pipeline.gallery.enrolment import Enrolment, choose_entries, tidy_name
from gaitid.pipeline.gallery.samples import Input, read_samples
from gaitid.pipeline.gallery.store import CannotWrite, Store, compact, create_file, transaction
from gaitid.pipeline.gallery.threshold import Threshold
from gaitid.pipeline.gallery.trial import GalleryTrial, try_gallery
from gaitid.pipeline.matcher import Matcher, PartSimilarity
from gaitid.pipeline.model import Model, load_model
from gaitid.pipeline.preparation import Preparation
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.workers import Progress, no_progress
from gaitid.preprocessing.cleanup import CleanWalk
from gaitid.storage import dumps, loads

_FITTED_TYPES = (
    Matcher,
    Preparation,
    PartSimilarity,
    GalleryProjection,
    ViewPairTemplates,
    Threshold,
)


class EnrolledWalk(NamedTuple):
    id: int
    person: str
    frames: int
    source: str


class Gallery:
    """A gallery file, which the first `enroll` makes. Keep it open to identify quickly.

    `settings` may give `model`, `false_accept_rate`, `background` and `jobs`. The model, and the
    settings that shape features, are fixed by the first enrolment.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        settings: Settings | None = None,
        progress: Progress = no_progress,
    ) -> None:
        self.path, self.progress = Path(path), progress
        self._asked = self.settings = replace(settings or Settings(), no_cache=True)
        self._model: Model | None = None
        self._revision: str | None = None
        self._fitted: tuple[Matcher, Threshold] | None = None

    def _open(self, store: Store) -> None:
        """Catch up with the file, which another process may have changed."""
        revision = store.fact("revision")
        if revision and revision != self._revision:
            content = store.fact("model")
            self._model = (
                Model.from_bytes(content, f"the model in {self.path}") if content else None
            )
            self.settings = self._asked.adopting(
                json.loads(store.fact("settings")), "the gallery was made"
            )
            self._fitted = None
        self._revision = revision

    def _stages(self) -> Stages:
        return Stages(self.settings, self._model.network if self._model else None)

    def _founding_facts(self) -> dict[str, Any]:
        facts: dict[str, Any] = {}
        if self._asked.model:
            self._model, self.settings = load_model(self._asked)
            facts["model"] = self._asked.model.read_bytes()
        if not self.settings.preset.by_parts or "strips" not in self.settings.preset.blocks:
            raise GaitError(
                f"a gallery needs a method that can tell strangers, and {self.settings.method} "
                "cannot; use fused or net"
            )
        return facts | {"settings": json.dumps(self.settings.shaping_features())}

    def enroll(
        self, *walks: Input, name: str | None = None, tracks: Sequence[int] = ()
    ) -> Enrolment:
        """Add walks, all or none. Without `name`, each first-level folder of a path is a person."""
        if self.path.exists():
            with transaction(self.path) as store:
                self._open(store)
        founding = self._founding_facts() if not self._revision or self._asked.model else None
        samples = read_samples(walks, self._stages(), True, self.progress)
        entries, skipped = choose_entries(samples, name, tracks)
        result = Enrolment(skipped=skipped)
        create_file(self.path)
        with transaction(self.path, write=True) as store:
            if store.is_new:
                store.create(founding or {})
            elif founding and any(
                store.fact(key) != founding.get(key) for key in ("model", "settings")
            ):
                raise GaitError(
                    f"{self.path} was made with another model or other settings; leave them out, "
                    "or start a new gallery"
                )
            for person, source, sample in entries:
                owner = store.run(
                    "SELECT person FROM walks WHERE digest = ?", (sample.digest,)
                ).fetchone()
                if owner is None:
                    values = person, source, sample.frames, sample.digest, sample.silhouettes
                    walk = (
                        store.run(
                            "INSERT INTO walks VALUES (NULL, ?, ?, ?, ?, ?)", values
                        ).lastrowid
                        or 0
                    )
                    store.run(
                        "INSERT INTO features VALUES (?, ?, ?)",
                        (walk, code_version("features"), dumps(sample.blocks)),
                    )
                    result.added.append((walk, person, source))
                elif owner[0] == person:
                    result.already_there.append(source)
                else:
                    raise GaitError(
                        f"{source} is enrolled already, as {owner[0]}; forget that walk first"
                    )
            if result.added:
                store.mark_changed()
        entries.clear()
        self._ready()
        return result

    def _features(self, store: Store) -> tuple[Blocks, Names, Ints]:
        """Every walk's features. Those from other code are measured again from the silhouettes."""
        enrolled, stages = self._walks(store), self._stages()
        if not enrolled:
            raise GaitError(f"nobody is enrolled in {self.path}; add people with gaitid enroll")
        blocks: Blocks = {}
        for row, walk in enumerate(enrolled):
            stored = store.run(
                "SELECT blocks FROM features WHERE walk = ? AND version = ?",
                (walk.id, code_version("features")),
            ).fetchone()
            if stored:
                own = loads(stored[0])
            else:
                (content,) = store.run(
                    "SELECT silhouettes FROM walks WHERE id = ?", (walk.id,)
                ).fetchone()
                own = stages.features_of(loads(content, CleanWalk))
            for name, vector in own.items():
                if not row:
                    blocks[name] = np.empty((len(enrolled), len(vector)), vector.dtype)
                blocks[name][row] = vector
        return (
            blocks,
            np.array([walk.person for walk in enrolled]),
            np.array([walk.id for walk in enrolled]),
        )

    def _ready(self) -> tuple[Matcher, Threshold]:
        """The fitted matcher: from memory, from the file, or fitted now and stored."""
        with transaction(self.path) as store:
            self._open(store)
            if self._fitted:
                return self._fitted
            stamp = f"{self._revision} {code_version('features', 'classifiers', 'pipeline')}"
            stored = self._revision and store.load_fitted(
                stamp, *_FITTED_TYPES, shared=self._shared()
            )
            if not stored:
                blocks, subjects, _ = self._features(store)
        if not stored:
            threshold = Threshold.fit(self.settings.preset, blocks, subjects, self._model)
            stored = [
                Matcher.enrol(self.settings.preset, blocks, subjects, model=self._model),
                threshold,
            ]
            # Only speed depends on this, so a full disk or a read-only gallery is no obstacle.
            with suppress(CannotWrite), transaction(self.path, write=True) as store:
                if store.fact("revision") == self._revision:
                    store.save_fitted(stamp, stored, self._shared())
        self._fitted = stored[0], stored[1]
        return self._fitted

    def _shared(self) -> dict[str, Any]:
        return {"pairs": self._model.pairs} if self._model else {}

    def _answers(self, walks: Sequence[Input], name: str | None = None) -> Iterator[Identification]:
        matcher, threshold = self._ready()
        if name is not None and name not in matcher.people:
            raise GaitError(f"nobody called {name!r} is enrolled; see gaitid gallery list")
        level = round(threshold.at(self.settings.false_accept_rate), 4)
        for path, _, sample in read_samples(walks, self._stages(), False, self.progress):
            yield answer(path, sample, matcher, level, name)

    def identify(self, *walks: Input) -> list[Identification]:
        """Say who each walk is: a `match`, `unknown`, or `unusable` (a folder holds many)."""
        return list(self._answers(walks))

    def verify(self, name: str, *walks: Input) -> list[Identification]:
        """As `identify`, but only `name` can match. It must also rank first."""
        return list(self._answers(walks, tidy_name(name)))

    @staticmethod
    def _walks(store: Store) -> list[EnrolledWalk]:
        rows = (
            []
            if store.is_new
            else store.run("SELECT id, person, frames, source FROM walks ORDER BY person, id")
        )
        return [EnrolledWalk(*row) for row in rows]

    def walks(self, name: str | None = None) -> list[EnrolledWalk]:
        """The enrolled walks, of everyone or of one person."""
        with transaction(self.path) as store:
            return [
                walk
                for walk in self._walks(store)
                if name is None or walk.person == tidy_name(name)
            ]

    def forget(self, name: str | None = None, walk: int | None = None) -> int:
        """Remove a person, or one walk, and return how many walks went.

        The cache is cleared as well: it knows walks by their content, and not whose they are.
        """
        if name is None and walk is None:
            raise GaitError("say what to forget: a NAME, or --walk ID")
        with transaction(self.path, write=True) as store:
            name = name and tidy_name(name)
            gone = [
                w.id
                for w in self._walks(store)
                if name in (None, w.person) and walk in (None, w.id)
            ]
            if not gone:
                asked = " of ".join(
                    [f"walk {walk}"] * (walk is not None) + [repr(name)] * (name is not None)
                )
                raise GaitError(f"{asked} is not in the gallery; see gaitid gallery list")
            for number in gone:
                store.run("DELETE FROM walks WHERE id = ?", (number,))
            store.mark_changed()
            clear_cache()
        self._fitted = None
        with suppress(CannotWrite):  # the deleted pages are zeroed already
            compact(self.path)
        return len(gone)

    def test(self) -> tuple[GalleryTrial, float]:
        """Leave out walks and people in turn. Return the outcome, and the present threshold."""
        threshold = self._ready()[1].at(self.settings.false_accept_rate)
        with transaction(self.path) as store:
            features = self._features(store)
        return try_gallery(
            self.settings.preset, *features, self._model, self.settings.false_accept_rate
        ), threshold
