"""Decide whose walks may be enrolled, so that a passer-by never joins someone's record."""

import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from gaitid.datasets.walk import Skipped
from gaitid.errors import GaitError
from gaitid.gallery.connection import DamagedGallery
from gaitid.gallery.samples import ARRAY, NamedSample, Sample
from gaitid.gallery.store import Store
from gaitid.pipeline.passers_by import several_people


class Entry(NamedTuple):
    person: str
    path: str
    sample: Sample

    @property
    def source(self) -> str:
        return _source(self.path, self.sample)


def _source(path: str, sample: Sample) -> str:
    return f"{path} track {sample.clip['track']}" if sample.clip else path


@dataclass
class Enrollment:
    """What `enroll` did."""

    added: list[tuple[int, str, str]] = field(default_factory=list)  # walk id, person, source
    already_there: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def tidy_name(name: str) -> str:
    """One spelling for what looks the same, as macOS and Linux write accents differently."""
    tidy = unicodedata.normalize("NFC", name.strip()).encode(errors="backslashreplace").decode()
    if not tidy:
        raise GaitError("a name cannot be empty; give one with --name")
    return tidy


def _one_walker(path: str, passes: list[Sample], tracks: Sequence[int]) -> list[Sample]:
    spans = ("{track} (frames {start}-{end})".format(**one.clip) for one in passes)
    listing = ", ".join(dict.fromkeys(spans))
    if absent := set(tracks) - {one.clip["track"] for one in passes}:
        raise GaitError(f"{path} has no track {min(absent)}; its tracks are {listing}")
    if tracks:
        return [one for one in passes if one.clip["track"] in tracks]
    if several_people([one.look for one in passes if one.look]):
        raise GaitError(f"{path} seems to show several people; pick with --track among {listing}")
    return passes


def choose_entries(
    samples: Iterable[NamedSample], name: str | None, tracks: Sequence[int]
) -> tuple[list[Entry], list[Skipped]]:
    entries, skipped, clips = [], [], 0
    for (path, suggested), group in groupby(samples, lambda item: item[:2]):
        passes = [sample for *_, sample in group]
        if name is None and not suggested and not all(sample.fault for sample in passes):
            passes = [Sample("it lies in no person's folder; say who walks with --name")]
        if passes[0].clip:
            clips += 1
            try:
                passes = _one_walker(path, passes, tracks)
            except GaitError as error:
                if name is not None:
                    raise
                passes = [Sample(str(error).removeprefix(f"{path} "))]
        for sample in passes:
            if sample.fault:
                skipped.append(Skipped(_source(path, sample), sample.fault))
            else:
                entries.append(
                    Entry(tidy_name(suggested if name is None else name), tidy_name(path), sample)
                )
    if not entries:
        raise GaitError(
            "nothing to enroll: {}: {}".format(*skipped[0]) if skipped else "no walk was given"
        )
    if tracks and clips != 1:
        raise GaitError(
            f"--track picks from one video, and {clips} were given; enroll one clip at a time"
        )
    return entries, skipped


def enrolled_names(store: Store, entries: Sequence[Entry]) -> dict[str, str]:
    """The person of each digest that is enrolled.

    Another release may have cleaned the same walk to other frames. So an entry is also compared,
    by its frames before cleanup, with the enrolled walks of its length and its person or source.
    """
    names = store.people_by_digest()
    new = [entry for entry in entries if entry.sample.digest not in names]
    digests = {entry.sample.fingerprints: entry.sample.digest for entry in new}
    people = {(entry.person, entry.sample.frames) for entry in new}
    sources = {(entry.source, entry.sample.frames) for entry in new if entry.source != ARRAY}
    for walk in store.walks():
        if (walk.person, walk.frames) in people or (walk.source, walk.frames) in sources:
            with suppress(DamagedGallery):  # that is no reason to refuse another walk
                if digest := digests.get(store.silhouettes(walk.id).fingerprints.tobytes()):
                    names[digest] = walk.person
    return names
