"""OpenGait's partition files, which say who trains, who is tested, and perhaps with which walks."""

import json
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from gaitid.datasets.walk import Walk, natural_key
from gaitid.errors import GaitError, require_one_of
from gaitid.storage import read_text

_LISTS = ("TRAIN_SET", "TEST_SET", "PROBE_SET")


@dataclass(frozen=True)
class Partition:
    """A file's lists, as `natural_key`s: `66` is `066`. Names that the data lacks are ignored."""

    path: Path
    training: frozenset[object]
    tested: frozenset[object]
    probes: frozenset[object]

    @classmethod
    def load(cls, path: Path) -> Partition:
        """Read `{"TRAIN_SET": [...], "TEST_SET": [...]}`, with or without a `"PROBE_SET"`."""
        try:
            pairs = json.loads(read_text(path), object_pairs_hook=tuple)
            table = {key.strip().upper(): names for key, names in pairs}
            lists = [table["TRAIN_SET"], table["TEST_SET"], table.get("PROBE_SET", [])]
            if len(table) < len(pairs) or not all(map(_is_list_of_names, lists)):
                raise TypeError
        except json.JSONDecodeError as error:
            raise GaitError(f"{path} is not valid JSON: {error}") from None
        except KeyError, TypeError, ValueError, AttributeError:
            raise GaitError(
                f'{path} must hold one "TRAIN_SET" and one "TEST_SET", and perhaps one '
                '"PROBE_SET", each a list of names'
            ) from None
        for key in table:
            if key.startswith("PROBE"):  # misspelled, it would be ignored without a word
                require_one_of(f"key in {path}:", key, _LISTS)
        return cls(path, *(frozenset(map(_key, names)) for names in lists))

    def people(self, subjects: set[str]) -> tuple[set[str], set[str]]:
        """Those of the subjects who train, and those who are tested."""
        training = {subject for subject in subjects if natural_key(subject) in self.training}
        tested = {subject for subject in subjects if natural_key(subject) in self.tested}
        if both := training & tested:
            raise GaitError(
                f"{self.path} puts {min(both)} in both TRAIN_SET and TEST_SET; keep one"
            )
        return training, tested

    def probe_walks(self, walks: Iterable[Walk]) -> list[Walk]:
        """The walks that `PROBE_SET` names, as `person-sequence-view` or `person-sequence`."""
        return [
            walk
            for walk in walks
            if _key(f"{walk.subject}-{walk.sequence}-{walk.view}") in self.probes
            or _key(f"{walk.subject}-{walk.sequence}") in self.probes
        ]


def _is_list_of_names(names: object) -> bool:
    return isinstance(names, list) and all(type(name) in (str, int) for name in names)


def _key(name: str | int) -> object:
    return natural_key(unicodedata.normalize("NFC", str(name).strip().replace("/", "-")))


def read_partition(path: Path, subjects: set[str]) -> tuple[set[str], set[str]]:
    """Those of the subjects whom a file puts in training, and those whom it tests."""
    return Partition.load(path).people(subjects)
