"""Every option in one place, checked once, from the command line, a TOML file or Python."""

import os
import re
import tomllib
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, Self, get_args

from gaitid import choices
from gaitid.errors import GaitError, require_one_of
from gaitid.storage import read_text

NO_MODEL = Path("none")


def split_list(text: str) -> list[str]:
    return list(dict.fromkeys(item.strip() for item in text.split(",") if item.strip()))


class Unasked(str):
    """A default that nobody asked for, which a model, a gallery or a data set may overrule."""


@dataclass(frozen=True)
class Settings:
    """Every option, checked once. Fields are named as the options are: see docs/commands.md.

    A list of names or numbers may be comma-separated text, a list or a range. A function reads the
    fields that concern it, so one object can serve several.

    Parameters
    ----------
    method, blocks, select, keep, skeleton, repair, erosion, as_published
        What is measured, and how. A model or a gallery fixes these. `erosion` is in pixels.
    classifier, metric, model, false_accept_rate
        How walks are matched. `model` is a file, or `"none"` for the gallery alone.
    protocol, partition, gallery, probes
        Which walks train, are enrolled, and are tested.
    layout, subjects, views, conditions
        How folders are labelled, and which walks are used.
    segmenter, background
        How people are cut out of video.
    minutes, device, seed
        For training.
    jobs, scheduler, no_cache, force
        Where the work runs, and what it may read and replace.
    """

    method: str = Unasked("fused")
    blocks: str | None = None
    select: str | None = None
    keep: int | None = None
    classifier: str = "knn,svm,rvm"
    skeleton: str = Unasked(choices.DEFAULT_SKELETON)
    repair: bool | None = None
    erosion: float | None = None
    protocol: str = Unasked("gallery")
    model: Path | None = None
    partition: Path | None = None
    gallery: str | None = None
    probes: str | None = None
    subjects: str | None = None
    views: str | None = None
    conditions: str | None = None
    false_accept_rate: float = 0.01
    background: Path | None = None
    seed: int = 0
    jobs: int | None = None
    scheduler: str | None = None
    no_cache: bool = False
    minutes: float | None = None
    device: str | None = None
    force: bool = False
    segmenter: str = "auto"
    layout: str | None = None
    metric: str | None = None
    as_published: bool | None = None

    def __post_init__(self) -> None:
        for item in fields(self):
            object.__setattr__(
                self, item.name, _typed(item.name, getattr(self, item.name), item.type)
            )
        if self.background:  # a worker may run in another folder
            object.__setattr__(self, "background", self.background.absolute())
        require_one_of("method", self.method, choices.METHODS)
        require_one_of("protocol", self.protocol, choices.PROTOCOLS)
        require_one_of("skeleton", self.skeleton, choices.SKELETONS)
        require_one_of("device", self.device or "cpu", choices.DEVICES)
        require_one_of("segmenter", self.segmenter, choices.SEGMENTERS)
        require_one_of("metric", self.metric or "euclidean", choices.METRICS)
        if self.background and self.segmenter == "network":
            raise GaitError("--background is for background subtraction; leave out --segmenter")
        self._require_known_records()
        for name in split_list(self.select or ""):
            require_one_of("selection", name, choices.SELECTIONS)
        for name, valid, allowed in (
            ("keep", self.keep is None or self.keep > 0, "1 or more"),
            ("jobs", self.jobs is None or self.jobs > 0, "1 or more"),
            ("minutes", self.minutes is None or 0 < self.minutes < 1e6, "a time above 0"),
            ("seed", self.seed >= 0, "0 or more"),
            ("erosion", 0 <= (self.erosion or 0) <= 1, "from 0 to 1"),
            ("false_accept_rate", 0 < self.false_accept_rate <= 0.5, "above 0 and at most 0.5"),
        ):
            if not valid:
                option = name.replace("_", "-")
                raise GaitError(f"--{option} must be {allowed}, not {getattr(self, name)}")

    def _require_known_records(self) -> None:
        # The records bring numpy and the compiled loops, which the defaults need not wait for.
        if self.blocks:
            from gaitid.features.blocks import BLOCKS, unpainted

            for name in split_list(self.blocks):
                require_one_of("block", name, unpainted(BLOCKS))
        if self.classifier != Settings.classifier:
            from gaitid.classifiers.registry import CLASSIFIERS

            for name in self.classifiers or [""]:
                require_one_of("classifier", name, CLASSIFIERS)

    def __repr__(self) -> str:
        changed = (item.name for item in fields(self) if getattr(self, item.name) != item.default)
        return f"Settings({', '.join(f'{name}={getattr(self, name)!r}' for name in changed)})"

    @property
    def model_file(self) -> Path | None:
        """The user's own model, if one is named."""
        return None if self.model == NO_MODEL else self.model

    def require_effect(self, trains: bool = False) -> None:
        """Refuse an option that the others leave with nothing to do. `trains`: a model is made."""
        from gaitid.features.blocks import BLOCKS, needs_network

        blocks = self.preset.blocks
        selectable = not self.preset.by_parts or not all(BLOCKS[n].has_bands for n in blocks)
        if self.as_published and self.method not in choices.AS_PUBLISHED:
            raise GaitError(
                f"--as-published applies only to --method {', '.join(choices.AS_PUBLISHED)}"
            )
        if self.keep and self.select == "none":
            raise GaitError("--keep does nothing with --select none; leave one of them out")
        if self.preset.select != "none" and not selectable:
            raise GaitError("--select and --keep do not apply to these blocks; leave them out")
        for option in ("minutes", "device"):
            if getattr(self, option) and not (trains and needs_network(blocks)):
                raise GaitError(
                    f"--{option} applies only where the network of --method net is trained; "
                    "leave it out"
                )

    @property
    def classifiers(self) -> list[str]:
        return split_list(self.classifier)

    @property
    def preset(self) -> choices.Method:
        """The method, with what the options change in it."""
        method = choices.METHODS[self.method]
        if self.as_published:
            method = choices.AS_PUBLISHED.get(self.method, method)
        blocks = tuple(split_list(self.blocks or "")) or method.blocks
        if method.painted:
            from gaitid.features.blocks import with_painted

            blocks = with_painted(blocks)
        # A size with no rule means the default rule: an option never does nothing.
        select = self.select or ("jmi" if self.keep else method.select)
        return method._replace(
            blocks=blocks,
            select=select,
            keep=self.keep or method.keep,
            built_in=self.model != NO_MODEL,
        )

    def without_painting(self) -> Self:
        """The same blocks without their painted copies, for work that enrolls nobody."""
        from gaitid.features.blocks import unpainted

        if not self.preset.painted:
            return self
        return replace(self, blocks=",".join(unpainted(self.preset.blocks)), as_published=True)

    @property
    def cleanup(self) -> tuple[bool, float]:
        """Whether to repair, and how far to erode: as the options say, or else the method."""
        mend = self.preset.mend
        usual = choices.DEFAULT_EROSION if mend else 0.0
        erosion = usual if self.erosion is None else self.erosion
        return mend if self.repair is None else self.repair, erosion

    def shaping_features(self) -> dict[str, Any]:
        """The settings that a model or a gallery fixes, since its features depend on them."""
        named = {
            name: getattr(self, name) for name in ("method", "blocks", "select", "keep", "skeleton")
        }
        if self.method in choices.AS_PUBLISHED:
            named["as_published"] = bool(self.as_published)
        return named | dict(zip(("repair", "erosion"), self.cleanup, strict=True))

    def adopting(self, fixed: dict[str, Any], origin: str) -> Self:
        """Take on settings that are fixed already. An option against one is refused."""
        for name, value in fixed.items():
            asked = getattr(self, name)
            if asked not in (value, None) and not isinstance(asked, Unasked):
                raise GaitError(
                    f"{origin} with {name} = {value}, which cannot change; leave that option out"
                )
        return replace(self, **fixed)

    def as_plain(self) -> dict[str, Any]:
        plain = {k: str(v) if isinstance(v, Path) else v for k, v in asdict(self).items()}
        return plain | self.shaping_features()

    @classmethod
    def load(cls, config: Path | None = None, **options: Any) -> Self:
        """Read a TOML file, if any, and let the options that are not None override it."""
        given = {name: value for name, value in options.items() if value is not None}
        return cls(**(read_config(config) if config else {}) | given)


def _typed(name: str, value: Any, annotation: Any) -> Any:
    kind, *optional = get_args(annotation) or (annotation,)
    if hasattr(value, "tolist"):  # numpy's arrays and numbers
        value = value.tolist()
    if kind is Path and isinstance(value, os.PathLike):
        value = Path(value)
    elif kind is str and isinstance(value, list | tuple | range | set) and value:
        items = sorted(value, key=str) if isinstance(value, set) else value
        value = ",".join(str(_typed(name, item, str)) for item in items)
    elif (kind, type(value)) in ((str, int), (float, int), (Path, str)):
        value = kind(value)
    if (
        (value is None and optional)
        or type(value) is kind
        or (kind in (str, Path) and isinstance(value, kind))
    ):
        return value
    wanted = {
        str: "text",
        int: "a whole number",
        float: "a number",
        bool: "true or false",
        Path: "a path",
    }
    raise GaitError(f"{name} must be {wanted[kind]}, not {value!r}")


def read_config(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise GaitError(f"{path} is not valid TOML: {error}") from None
    values = {key.replace("-", "_"): value for key, value in table.items()}
    if len(values) < len(table):
        raise GaitError(f"{path} sets one key twice, with '-' and with '_'; remove one")
    for key, value in values.items():
        require_one_of(f"key in {path}:", key, [item.name for item in fields(Settings)])
        if (
            key in ("model", "partition", "background")
            and isinstance(value, str)
            and value != "none"
        ):
            values[key] = path.parent / os.path.expanduser(value)
    return values


def matches_list(label: str, wanted: str) -> bool:
    """Is a label in a list such as `1-74,alice`? Numbers compare as numbers: `90` is `090`."""
    for item in split_list(wanted):
        span = re.fullmatch(r"([0-9]+)(?:\s*-\s*([0-9]+))?", item)
        if item.casefold() == label.casefold():
            return True
        if span and label.isdecimal() and int(span[1]) <= int(label) <= int(span[2] or span[1]):
            return True
    return False
