"""`Gallery`: the enrolled people, and the questions that can be asked of them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gaitid.errors import GaitError
from gaitid.features.blocks import Blocks
from gaitid.gallery.answers import Identification, answer, by_track
from gaitid.gallery.connection import create_file
from gaitid.gallery.contents import Contents
from gaitid.gallery.decision import threshold
from gaitid.gallery.enrollment import Enrollment, Entry, choose_entries, enrolled_names, tidy_name
from gaitid.gallery.forgetting import forget_walks
from gaitid.gallery.mix_ups import require_one_walker_a_name
from gaitid.gallery.samples import Input, read_samples
from gaitid.gallery.store import EnrolledWalk, Store, transaction
from gaitid.gallery.trial import GalleryTrial, try_gallery
from gaitid.gallery.upkeep import features_version
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.workers import Progress, no_progress
from gaitid.threads import using_cores


class Gallery:
    """A file of enrolled people. Keep the object to identify many walks quickly.

    Wherever a method takes walks, each is a path (a walk, a video, or a folder of them) or an
    array of one walk's frames, (frames, height, width).

    Parameters
    ----------
    path : path
        The gallery's file, which the first `enroll` makes.
    settings : Settings, optional
        May give `model`, `false_accept_rate`, `segmenter`, `background`, `layout`, the filters and
        `jobs`. The first enrollment fixes the model, and the settings that shape features.
    progress : callable, optional
        Told the task, and how many of how many walks are read.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        settings: Settings | None = None,
        progress: Progress = no_progress,
    ) -> None:
        self.path, self.progress = Path(path).absolute(), progress
        self._contents = Contents(self.path, replace(settings or Settings(), no_cache=True))

    def __repr__(self) -> str:
        return f"Gallery({str(self.path)!r})"

    @property
    def settings(self) -> Settings:
        """Those that were given, with what the file fixes."""
        return self._contents.settings

    def enroll(
        self, *walks: Input, name: str | None = None, tracks: Sequence[int] = ()
    ) -> Enrollment:
        """Add walks, all or none. Without `name`, each first-level folder of a path is a person.

        `tracks` picks passes of one video. Walks of plainly different people under one name are
        refused, and so is one walker under several names, unless the settings have `force`.
        """
        contents = self._contents
        contents.asked.require_effect()
        if self.path.exists():
            with transaction(self.path) as store:
                contents.catch_up(store)
        else:
            contents.start_afresh()
        if contents.overrules_model:
            raise GaitError(f"{self.path} was made with another model; leave out --model none")
        founding = None if contents.revision else contents.founding_metadata()
        with using_cores(self.settings.jobs):
            samples = read_samples(walks, contents.stages(), self.progress, True, name is None)
            entries, skipped = choose_entries(samples, name, tracks)
            if not self.settings.force:
                require_one_walker_a_name(entries)
        if founding:
            create_file(self.path)
        result, to_fit = contents.change(partial(self._add, entries, founding))
        result.skipped = skipped
        entries.clear()
        if to_fit:
            contents.judge(to_fit)
        return result

    def _add(
        self, entries: list[Entry], founding: dict[str, Any] | None, store: Store
    ) -> tuple[Enrollment, dict[int, Blocks]]:
        """Also give the new walks' features, if they are most of the gallery and so are fitted now.

        Those of a few walks are stored, and join the others at the next question.
        """
        if founding and store.is_new:
            store.create(founding)
        fixed = ("model", "settings", "built_in_model")
        if store.is_new or (founding and any(store.metadata(k) != founding.get(k) for k in fixed)):
            raise GaitError(f"{self.path} was made anew while the walks were read; try again")
        result, enrolled_as = Enrollment(), enrolled_names(store, entries)
        features = {}
        for entry in entries:
            person, source, sample = entry.person, entry.source, entry.sample
            if sample.digest not in enrolled_as:
                walk = store.add_walk(
                    person, source, sample.frames, sample.digest, sample.silhouettes
                )
                features[walk] = sample.blocks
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
            used = {entry.sample.clip.get("segmenter", "") for entry in entries}
            if store.metadata("segmenter") in (None, "auto"):
                known = sorted(used & {"network", "background"})
                store.set_metadata("segmenter", known[-1] if known else self.settings.segmenter)
            store.mark_changed()
        if 2 * len(features) > len(enrolled_as):
            return result, features
        for walk, blocks in features.items():
            store.save_features(walk, features_version(), blocks)
        return result, {}

    def _answers(
        self, walks: Sequence[Input], same_person: bool, claimed: str | None = None
    ) -> list[Identification]:
        judge = self._contents.judge()
        if claimed is not None and claimed not in judge.people:
            raise GaitError(f"nobody called {claimed!r} is enrolled; see gaitid gallery list")
        if not walks:
            raise GaitError("no walk was given")
        rate = self.settings.false_accept_rate
        with using_cores(self.settings.jobs):
            samples = read_samples(walks, self._contents.stages(), self.progress)
            groups = [samples] if same_person else by_track(samples)
            return [answer(group, judge, rate, claimed) for group in groups]

    def identify(self, *walks: Input, same_person: bool = False) -> list[Identification]:
        """Say of each walk or track: a `match`, `unknown`, or `unusable`.

        With `same_person`, all are taken to show one person, and their evidence gives one answer.
        """
        return self._answers(walks, same_person)

    def verify(self, name: str, *walks: Input) -> list[Identification]:
        """One answer for all the walks, in which only `name` can match. It must rank first."""
        return self._answers(walks, True, tidy_name(name))

    def walks(self, name: str | None = None) -> list[EnrolledWalk]:
        """The enrolled walks, of everyone or of one person."""
        with transaction(self.path) as store:
            if not store.is_new:
                store.verified_revision()
            return [w for w in store.walks() if name is None or w.person == tidy_name(name)]

    def forget(self, name: str | None = None, walk: int | None = None) -> int:
        """Remove a person, or one walk, from the gallery and the cache. Return the walks' number.

        A model cannot unlearn them, so the logger `gaitid` says if one was trained on them.
        """
        if name is None and walk is None:
            raise GaitError("say what to forget: a NAME, or --walk ID")
        ids = [one.id for one in self.walks(name) if walk in (None, one.id)]
        if not ids:
            whose = [] if name is None else [repr(name)]
            asked = " of ".join(whose if walk is None else [f"walk {walk}", *whose])
            raise GaitError(f"{asked} is not in the gallery; see gaitid gallery list")
        forget_walks(self._contents, ids, name if walk is None else None)
        return len(ids)

    def test(self) -> tuple[GalleryTrial, float]:
        """Leave out walks and people in turn. Return the outcome, and the highest threshold."""
        contents, rate = self._contents, self.settings.false_accept_rate
        judge = contents.judge()
        with transaction(self.path) as store:
            enrolled = contents.features(store)
            for walk in enrolled.walks:
                store.silhouettes(walk.id)  # refuses damage that matching alone would not meet
        with using_cores(self.settings.jobs):
            trial = try_gallery(judge, enrolled, self.settings, contents.model)
        return trial, round(threshold(len(judge.people), rate), 4)
