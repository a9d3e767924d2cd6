"""The options that commands share. Each is a field of `Settings`, and a key of `--config`."""

import glob
import inspect
import os
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from gaitid import choices
from gaitid.errors import GaitError
from gaitid.pipeline.settings import Settings, read_config

app = typer.Typer(
    help="Tell who is walking from their silhouettes.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"gaitid {version('gaitid')}")
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


_HELP = {
    "method": f"{', '.join(choices.METHODS)}. Default: fused.",
    "blocks": "Feature blocks in place of the method's own, such as fdei or angles,size,symmetry.",
    "select": f"{', '.join(choices.SELECTIONS)}. Default: the method's own.",
    "keep": "Features to keep in each block.",
    "classifier": "A comma list of knn, lmnn, svm, svm-ovo, rvm, rvm-em. Default: knn,svm,rvm.",
    "skeleton": "morphological (default) or thinning.",
    "repair": "Repair broken frames (default, but for gei), or leave them.",
    "erosion": f"Grey erosion, in pixels at height 64. Default: {choices.DEFAULT_EROSION}; gei 0.",
    "protocol": f"{', '.join(choices.PROTOCOLS)}. Default: gallery, or the data set's own.",
    "model": "A model from gaitid train, or none for the gallery alone.",
    "minutes": f"How long net's network may train. Default: {choices.DEFAULT_MINUTES:g}.",
    "partition": "An OpenGait partition file: TRAIN_SET, TEST_SET and perhaps PROBE_SET.",
    "gallery": "Sequences to enroll, such as 'nm-0[1-4]'.",
    "probes": "Sequences to test, such as 'cl-*,bg-*'.",
    "subjects": "Only these people, such as 1-74 or alice,bob.",
    "views": "Only these views, such as 54,90.",
    "conditions": "Only these conditions, such as nm.",
    "false_accept_rate": "The share of strangers' walks that may get a name. Default: 0.01.",
    "background": "A clip of the empty scene, for video.",
    "seed": "Seeds every random choice. Default: 0.",
    "jobs": "Workers. Default: all cores.",
    "scheduler": "The address of a dask.distributed scheduler to extract on.",
    "no_cache": "Neither read nor write the cache.",
    "device": "cpu or cuda, to train net's network on. Default: a GPU that works, if any.",
    "segmenter": f"What cuts people out of video: {', '.join(choices.SEGMENTERS)}.",
    "layout": "A data set's name, or a template such as '{view}/{subject}/{sequence}'.",
    "metric": "euclidean (default) or cosine, for a file of embeddings.",
    "as_published": "Run the papers' methods as they are written, with no painted coats or bags.",
    "force": "Replace a file that this command did not write. In enroll: trust the names.",
    "config": "A TOML file of these options.",
}
_FLAGS = {"repair": "--repair/--no-repair"}

FILTERS = ("subjects", "views", "conditions")
BATCH = (*FILTERS, "repair", "erosion", "segmenter", "background", "jobs", "scheduler", "no_cache")
FEATURES = ("method", "blocks", "skeleton", "as_published")
SELECTION = ("select", "keep", "seed")


def expanded(value: Any) -> Any:
    """Paths with the `~` and the wildcards that a shell has left, as Windows' shells all do."""
    if isinstance(value, Path):
        return value if value.exists() else Path(os.path.expanduser(value))
    if not isinstance(value, list) or not all(isinstance(item, Path) for item in value):
        return value
    paths: list[Path] = []
    for path in map(expanded, value):
        matches = [] if path.exists() else sorted(glob.glob(str(path)))
        paths += map(Path, matches or [path])
    return paths


def _require_keys(config: Path, allowed: Sequence[str]) -> None:
    for key in read_config(config):
        if key not in allowed:
            raise GaitError(
                f"{config} sets {key.replace('_', '-')}, which this command does not take; "
                "remove it, or give this command a file of its own"
            )


def command(
    *options: str, name: str | None = None, group: typer.Typer = app, in_config: Sequence[str] = ()
) -> Callable[[Any], Any]:
    """Add a command whose `settings` argument is made from these shared options and `--config`.

    The file may also set the keys `in_config`. Any other key would do nothing, and is refused.
    """

    def add(function: Callable[..., Any]) -> Any:
        shared = (*options, "config")

        @wraps(function)
        def with_settings(**given: Any) -> Any:
            given = {key: expanded(value) for key, value in given.items()}
            config = given["config"]
            settings = Settings.load(**{key: given.pop(key) for key in shared})
            if config:
                _require_keys(config, [*options, *in_config])
            return function(settings=settings, **given)

        parameters = [
            p for p in inspect.signature(function).parameters.values() if p.name != "settings"
        ]
        for key in shared:
            option = typer.Option(
                _FLAGS.get(key, f"--{key.replace('_', '-')}"), help=_HELP[key], show_default=False
            )
            kind: Any = Settings.__annotations__.get(key, Path) | None
            parameters.append(
                inspect.Parameter(
                    key,
                    inspect.Parameter.KEYWORD_ONLY,
                    default=None,
                    annotation=Annotated[kind, option],
                )
            )
        with_settings.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_settings.__annotations__ = {p.name: p.annotation for p in parameters}
        return group.command(name)(with_settings)

    return add
