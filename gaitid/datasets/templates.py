"""A user's own layout, such as `{view}/{subject}/{sequence}`."""

import re
from collections import defaultdict

from gaitid.datasets.filetypes import FRAME_TYPES, VIDEOS, stem_of, suffix_of
from gaitid.datasets.labels import FIELDS, SYNONYMS
from gaitid.datasets.walk import Labels
from gaitid.errors import GaitError, require_one_of

_PLACEHOLDER = re.compile(r"(\{[^{}]*\}|\*)")


class Template:
    """Each `{field}` stands for a label, and `*` for text that is none.

    A field that comes twice joins its two texts with a hyphen. A last level such as `*.png` names
    a walk's files; `without_files` is then the rest of the template.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        levels = text.replace("\\", "/").strip("/").split("/")
        self.without_files: Template | None = None
        self.names_files = suffix_of(levels[-1]) in FRAME_TYPES | VIDEOS
        if self.names_files:
            levels[-1] = stem_of(levels[-1])
            if "{subject}" in text.rpartition("/")[0]:
                self.without_files = Template("/".join(levels[:-1]))
        self.depth = len(levels)
        self._fields: list[str] = []
        pattern = ""
        for number, piece in enumerate(_PLACEHOLDER.split("/".join(levels))):
            if number % 2 == 0:
                pattern += re.escape(piece)
                continue
            field = piece.strip("{} ").lower()
            field = "name" if field in ("*", "frame") else SYNONYMS.get(field, field)
            if field != "name":
                require_one_of("field in --layout:", field, FIELDS)
            self._fields.append(field)
            # A sequence may hold the hyphen that parts the fields, as in `001-nm-01-090`.
            pattern += "([^/]+)" if field == "sequence" else "([^/]+?)"
        if "subject" not in self._fields:
            raise GaitError(f"--layout '{text}' does not say who walks; put {{subject}} in it")
        self._pattern = re.compile(pattern, re.IGNORECASE)

    def labels(self, parts: tuple[str, ...]) -> Labels | None:
        """Read the last levels of a path, or give None if they do not fit."""
        if not (match := self._pattern.fullmatch("/".join(parts[-self.depth :]))):
            return None
        texts = defaultdict(list)
        for field, text in zip(self._fields, match.groups(), strict=True):
            texts[field].append(text)
        return {field: "-".join(dict.fromkeys(pieces)) for field, pieces in texts.items()}
