"""`evaluate`: from walks, a feature table or embeddings, through a protocol, to scores."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gaitid.arrays import Names
from gaitid.classifiers.embedding_scorer import EmbeddingScorer
from gaitid.classifiers.registry import CLASSIFIERS, require_capacity
from gaitid.classifiers.scorer import Scorer
from gaitid.datasets.walk import Dataset, natural_order
from gaitid.errors import GaitError, notices
from gaitid.evaluation import embeddings
from gaitid.evaluation.matching import Enroller, Matching
from gaitid.evaluation.protocols import Plan, make_plan
from gaitid.evaluation.results import Evaluation
from gaitid.features.blocks import Blocks
from gaitid.models.built_in import built_in_model
from gaitid.models.fitting import fit_model
from gaitid.models.model import Model, load_model
from gaitid.models.network.checkpoints import fit_network
from gaitid.models.scorers import built_in_part, enroll_scorer, with_components, with_descriptions
from gaitid.pipeline.batch import filtered, open_dataset
from gaitid.pipeline.settings import Settings, Unasked
from gaitid.pipeline.table import FeatureTable, measure_dataset
from gaitid.pipeline.workers import Progress, no_progress
from gaitid.threads import using_cores

Data = str | os.PathLike[str] | FeatureTable | Mapping[str, Any]
_OF_MATCHING = ("select", "keep", "model_file", "minutes", "device")
_OF_FEATURES = ("method", "blocks", "skeleton", "as_published")
_OF_READING = ("repair", "erosion", "background", "scheduler")


def evaluate(
    data: Data,
    settings: Settings | None = None,
    progress: Progress = no_progress,
    *,
    features: embeddings.FeatureFunction | None = None,
    classifier: Any = None,
) -> Evaluation:
    """Measure recognition under a protocol, with gaitid's method or with your own.

    Parameters
    ----------
    data : path, FeatureTable or dict of arrays
        Walks, as a folder, an archive or a CSV list; a table from `extract`; or embeddings, as a
        `.npz` file or a dict. Embeddings have `features` of shape (walks, D) or (walks, D, parts),
        and a label per walk in `subject`, `sequence`, `view` and perhaps `condition`.
    settings : Settings, optional
        The protocol, the filters, and the method or the `metric`.
    progress : callable, optional
        Told the task, and how many of how many steps are done.
    features : callable, optional
        Turns a `CleanWalk` into an array of shape (D,) or (D, parts), in place of gaitid's
        features. Its vectors are matched as embeddings are.
    classifier : scikit-learn classifier or Pipeline, optional
        In place of gaitid's matching. A clone is fitted on each gallery's features, as they come.

    Returns
    -------
    Evaluation
        For `summarise` and `write_evaluation`.
    """
    settings = settings or Settings()
    if classifier is not None and not hasattr(classifier, "fit"):
        raise GaitError(
            "classifier must be a scikit-learn estimator; name gaitid's own in Settings"
        )
    if isinstance(data, str | os.PathLike) and Path(data).suffix.lower() != ".npz":
        return _evaluate_walks(data, settings, progress, features, classifier)
    if features:
        raise GaitError("features= needs walks to measure; give the path of their folder")
    if isinstance(data, FeatureTable):
        return _evaluate_measured(data, settings, progress, classifier)
    _refuse_options(settings, (*_OF_MATCHING, *_OF_FEATURES, *_OF_READING), "embeddings")
    if isinstance(data, str | os.PathLike):
        table = embeddings.table_from_file(Path(data), settings.layout)
    elif hasattr(data, "keys"):
        table = embeddings.table_from_arrays(data, settings.layout)
    else:
        raise GaitError(
            "give evaluate a path, a feature table, or arrays with their labels, such as "
            "{'features': X, 'subject': people, 'sequence': sequences}"
        )
    return _evaluate_measured(table, settings, progress, classifier)


def _refuse_options(settings: Settings, options: Sequence[str], what: str) -> None:
    for option in options:
        value = getattr(settings, option)
        if value is not None and not isinstance(value, Unasked):
            name = option.removesuffix("_file").replace("_", "-")
            raise GaitError(f"--{name} does nothing with {what}; leave it out")


def _planned(
    dataset: Dataset, settings: Settings, as_they_come: bool, estimator: Any
) -> tuple[Plan, Settings]:
    """Make the plan, and settle the classifiers. `as_they_come`: gaitid's matching has no part."""
    if as_they_come:
        _refuse_options(settings, _OF_MATCHING, "your own features or classifier")
    elif settings.metric:
        raise GaitError("--metric applies to embeddings, such as a .npz file; leave it out")
    plan = make_plan(dataset.walks, dataset.layout, settings, can_train=not as_they_come)
    settings.require_effect(trains=bool(plan.training))
    unasked = settings.classifier is Settings.classifier
    if as_they_come and unasked:
        settings = replace(settings, classifier="knn")
    try:
        _require_capacity(plan, settings.classifiers)
    except GaitError:
        if not unasked:
            raise
        notices.warning("the gallery is too large for the other classifiers, so only knn is run")
        settings = replace(settings, classifier="knn")
    return plan, settings


def _require_capacity(plan: Plan, classifiers: Sequence[str]) -> None:
    galleries = defaultdict(list)
    for subject, _, view in plan.splits[0].gallery:
        galleries["" if plan.protocol == "pooled" else view].append(subject)
    for subjects in galleries.values():
        for classifier in classifiers:
            require_capacity(classifier, len(set(subjects)), len(subjects))


def _evaluate_walks(
    path: str | os.PathLike[str],
    settings: Settings,
    progress: Progress,
    function: embeddings.FeatureFunction | None,
    estimator: Any,
) -> Evaluation:
    as_they_come = function is not None or estimator is not None
    if function:
        _refuse_options(settings, _OF_FEATURES, "your own features")
    model, adopted = (None, settings) if as_they_come else load_model(settings)
    dataset = open_dataset(path, settings)
    plan, settings = _planned(dataset, adopted, as_they_come, estimator)
    dataset = replace(
        dataset, walks=[w for w in dataset.walks if w.subject in plan.tested or plan.uses(w)]
    )
    if function:
        table = embeddings.table_from_function(dataset, function, settings, progress)
    else:
        training = [walk for walk in dataset.walks if walk.subject in plan.training]
        network = model.network if model else fit_network(training, settings, progress)
        table = measure_dataset(dataset, settings, progress, network)
    if as_they_come:
        return _evaluate_vectors(table, plan, settings, progress, estimator)
    return evaluate_table(table, plan, settings, model, progress)


def _evaluate_measured(
    table: FeatureTable, settings: Settings, progress: Progress, estimator: Any
) -> Evaluation:
    as_they_come = (
        embeddings.BLOCK in table.blocks or estimator is not None or bool(settings.metric)
    )
    model, settings = (None, settings) if as_they_come else load_model(settings)
    dataset = filtered(Dataset(table.layout, [*table.walks, *table.unusable], []), settings)
    plan, settings = _planned(dataset, settings, as_they_come, estimator)
    table = table.only(
        walk for walk in dataset.walks if walk.subject in plan.tested or plan.uses(walk)
    )
    if as_they_come:
        return _evaluate_vectors(table, plan, settings, progress, estimator)
    return evaluate_table(_with_blocks(table, settings), plan, settings, model, progress)


def _with_blocks(table: FeatureTable, settings: Settings) -> FeatureTable:
    """A table may hold more blocks than the method uses, but it must hold the method's first."""
    wanted = settings.preset.blocks
    if wanted[0] not in table.blocks:
        raise GaitError(
            f"the table holds {', '.join(table.blocks)}, and the method needs {', '.join(wanted)}; "
            "give evaluate the settings that extract had"
        )
    return replace(table, blocks={n: table.blocks[n] for n in wanted if n in table.blocks})


def _evaluate_vectors(
    table: FeatureTable, plan: Plan, settings: Settings, progress: Progress, estimator: Any
) -> Evaluation:
    """Match vectors as they come."""
    metric, estimators = settings.metric or "euclidean", dict.fromkeys(settings.classifiers)
    if estimator is not None:
        last_step = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
        estimators = {type(last_step).__name__: estimator}

    def enroll(blocks: Blocks, subjects: Names, classifiers: Sequence[str]) -> Scorer:
        return EmbeddingScorer(blocks, subjects, metric, {n: estimators[n] for n in classifiers})

    table = replace(table, blocks=table.features)
    evaluation = _matched(table, plan, settings, enroll, list(estimators), progress)
    return replace(evaluation, metric=metric)


def evaluate_table(
    table: FeatureTable,
    plan: Plan,
    settings: Settings,
    model: Model | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    """Evaluate gaitid's own features, which are measured already, by the settings' method."""
    if model and (known := sorted(plan.tested.intersection(model.known_people(table)))):
        raise GaitError(
            f"the model was trained on {len(known)} of the people to test, such as {known[0]}; "
            "leave them out with --subjects, or use --protocol cross-view"
        )
    if model and (namesakes := sorted(plan.tested.intersection(model.subjects))):
        notices.warning(
            f"the model was trained on other walks, of people with names such as {namesakes[0]}; "
            "if those are the people tested here, the figures are too high"
        )
    if plan.training:
        training = np.flatnonzero([walk.subject in plan.training for walk in table.walks])
        model = fit_model(table, training, settings, progress)

    def enroll(blocks: Blocks, subjects: Names, classifiers: Sequence[str]) -> Scorer:
        return enroll_scorer(settings.preset, blocks, subjects, classifiers, model)

    built_in, to_match = built_in_part(settings.preset, model), table
    if len(plan.splits) > 1 or len(set(table.labels("view"))) > 1:  # each walk is matched again
        with using_cores(settings.jobs):
            blocks = with_descriptions(table.blocks) if built_in else table.blocks
            to_match = replace(table, blocks=with_components(blocks, model))
    classifiers = settings.classifiers
    thread_safe = settings.preset.by_parts and all(CLASSIFIERS[n].thread_safe for n in classifiers)
    return replace(
        _matched(to_match, plan, settings, enroll, classifiers, progress, thread_safe),
        table=table,
        trained_on=model.subjects if model else [],
        built_in_model=built_in_model().name if built_in else None,
    )


def _matched(
    table: FeatureTable,
    plan: Plan,
    settings: Settings,
    enroll: Enroller,
    classifiers: list[str],
    progress: Progress,
    thread_safe: bool = False,
) -> Evaluation:
    matching = Matching(table, plan, enroll, classifiers, settings.seed)
    with using_cores(settings.jobs):
        scores = matching.run(progress, thread_safe)
    absent = sorted(plan.tested - matching.enrolled, key=natural_order)
    return Evaluation(settings, table, plan, classifiers, scores, absent, trained_on=[])
