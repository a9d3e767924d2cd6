"""The one way from a walk's files to its features, by way of the caches."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gaitid.arrays import Ints
from gaitid.datasets.reading import Recording, source_state
from gaitid.datasets.walk import Walk
from gaitid.errors import GaitError, UnusableWalk
from gaitid.features.blocks import BLOCKS, Blocks, extract_blocks
from gaitid.features.learned import Network
from gaitid.pipeline.cache import (
    CACHE_NAMES,
    Cache,
    Owner,
    cache_folder,
    cache_key,
    code_version,
    owner_of,
)
from gaitid.pipeline.passers_by import describe_pass, several_people
from gaitid.pipeline.settings import Settings
from gaitid.preprocessing.cleanup import CleanWalk, clean_masks


@dataclass
class Measured:
    """One walk's features, and what is worth knowing of it once its frames are gone."""

    blocks: Blocks
    fingerprints: Ints
    quality: dict[str, Any]  # frames, broken, dropped, direction, cycle


class Stages:
    """What a worker does with one walk. Each step gives a list, since a video holds many walks.

    If `walks` are of several people, their names are labels. A clip that seems to show more than
    one person is then unusable, since a passer-by would get the folder's name.
    """

    def __init__(
        self, settings: Settings, network: Network | None = None, walks: Sequence[Walk] = ()
    ) -> None:
        self.settings, self.network = settings, network
        self.network_digest = network and network.digest
        self.labelled = len({walk.subject for walk in walks}) > 1
        # Read here, not in the worker, which may have been started under another environment.
        folder = None if settings.no_cache else cache_folder()
        self.working_folder = os.getcwd()
        caches = (Cache(folder, name) for name in CACHE_NAMES)
        self.walks, self.features, self.networks, self.digests = caches
        self.energy_images = all(
            BLOCKS[name].takes_energy_images for name in settings.preset.blocks
        )
        if settings.background and not settings.background.is_file():
            raise GaitError(f"--background {settings.background} does not exist; check the path")

    def _walk_key(self, walk: Walk, digest: str) -> str:
        code = code_version("video", "datasets", "preprocessing")
        if walk.source.kind == "video" and self.walks.folder and not self.settings.background:
            from gaitid.video.segmenters import segmenter_for

            code += segmenter_for(walk.source.path, self.settings.segmenter)
        return cache_key(digest, code, *self.settings.cleanup, self.energy_images)

    def _owner(self, walk: Walk) -> Owner:
        return owner_of(replace(walk, path=os.path.join(self.working_folder, walk.path)))

    def recording(self, walk: Walk) -> Recording:
        return Recording(walk.source, self.settings.background, self.settings.segmenter)

    def _cleaned_passes(self, recording: Recording) -> Iterator[CleanWalk]:
        for one in recording.passes(self.energy_images):
            walk = clean_masks(one.masks, *self.settings.cleanup)
            boxes = None if walk.boxes is None else walk.boxes * one.clip.get("pixel", 1)
            yield replace(walk, boxes=boxes, clip=one.clip)

    def features_of(self, walk: CleanWalk) -> Blocks:
        return extract_blocks(
            walk, self.settings.preset.blocks, self.settings.skeleton, self.network
        )

    def all_passes(self, walk: Walk) -> list[CleanWalk]:
        """Every cleaned pass. A clip's poor tracks are among them, with a `fault` in `clip`."""
        recording = self.recording(walk)
        return self._all_passes(walk, recording, self._walk_key(walk, recording.digest))

    def clean(self, walk: Walk) -> list[CleanWalk]:
        """The cleaned passes, without a clip's poor tracks."""
        return _without_faults(self.all_passes(walk))

    def _all_passes(self, walk: Walk, recording: Recording, key: str) -> list[CleanWalk]:
        passes = self.walks.get(key, CleanWalk)
        if not passes:
            passes = list(self._cleaned_passes(recording))
            self.walks.put(key, passes, self._owner(walk), compress=True)
        if self.labelled and len(passes) > 1 and several_people(list(map(describe_pass, passes))):
            raise UnusableWalk("seems to show several people; cut the clip down to its walker")
        return passes

    def _features_key(self, walk: Walk, digest: str) -> str:
        shaping = self.settings.preset.blocks, self.settings.skeleton, self.network_digest
        checked = self.labelled and walk.source.kind == "video" and code_version("pipeline")
        return cache_key(self._walk_key(walk, digest), code_version("features"), *shaping, checked)

    def measure(self, walk: Walk) -> list[Measured]:
        # Taken before the files are read, so that a change in between is never missed.
        state = self.digests.folder and source_state(walk.source)
        digest = state and self.digests.get(cache_key(state))
        if digest and (measured := self.features.get(self._features_key(walk, digest), Measured)):
            return measured
        recording = self.recording(walk)
        if state and digest != recording.digest:
            self.digests.put(cache_key(state), recording.digest)
        walk_key, key = (
            make(walk, recording.digest) for make in (self._walk_key, self._features_key)
        )
        if measured := self.features.get(key, Measured):
            return measured
        measured = [
            Measured(self.features_of(one), one.fingerprints, quality(one))
            for one in _without_faults(self._all_passes(walk, recording, walk_key))
        ]
        self.features.put(key, measured, self._owner(walk))
        return measured


def _without_faults(passes: list[CleanWalk]) -> list[CleanWalk]:
    usable = [one for one in passes if not one.clip.get("fault")]
    if not usable:
        raise UnusableWalk(passes[0].clip["fault"])
    return usable


def quality(walk: CleanWalk) -> dict[str, Any]:
    return {
        "frames": len(walk.frames),
        "broken": int(walk.broken.sum()),
        "dropped": walk.dropped,
        "direction": walk.direction,
        "cycle": walk.cycle,
    }
