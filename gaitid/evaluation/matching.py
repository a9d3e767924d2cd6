"""Run a protocol: every probe meets the gallery of every view, in every split."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gaitid.arrays import Floats, Ints, Names, chunks
from gaitid.classifiers.registry import CLASSIFIERS, require_capacity
from gaitid.classifiers.strangers import stranger_folds
from gaitid.datasets.walk import Dataset, Skipped, Walk, natural_order
from gaitid.errors import GaitError, notices
from gaitid.evaluation.protocols import Plan, make_plan
from gaitid.models.fitting import fit_model
from gaitid.models.model import Model, load_model
from gaitid.models.network.checkpoints import fit_network
from gaitid.models.scorers import enroll_scorer
from gaitid.pipeline.batch import open_dataset
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.table import FeatureTable, measure_dataset
from gaitid.pipeline.workers import Progress, no_progress
from gaitid.threads import run_in_threads, using_cores

TOP = 5
_IMPOSTOR_SAMPLES, _HISTOGRAM_BINS = 12, 1000
_STRANGER_WALKS = 1000  # over all galleries: ten of them lie above a threshold at 1%
Columns = dict[str, Any]


@dataclass
class Evaluation:
    """`scores` is what `scores.npz` holds, and every figure derives from it.

    It has a row per probe, gallery view and split. `subject`, `sequence`, `condition`,
    `probe_view` and `gallery_view` index the lists of names `subjects`, `sequences`, `conditions`
    and `views`. Each classifier has `top` (people, -1 for none), `top_scores`, `rank` (0 for
    unranked), `own_score`, `rival_score`, and histograms of same-view scores. `knn` and `lmnn`
    also have `stranger_scores`: the best scores of people who were left out of the gallery.
    """

    settings: Settings
    table: FeatureTable
    scores: Columns
    not_enrolled: list[str]
    trained_on: list[str]


def duplicates(table: FeatureTable, rows: Ints, others: Ints) -> list[int]:
    """The rows that share most of their frames with the others, or hold one of them whole."""
    if not len(rows) or not len(others):
        return []
    prints = np.concatenate([table.fingerprints[row] for row in others])
    order = np.argsort(prints)
    lengths = np.array([len(table.fingerprints[row]) for row in others])
    prints, lengths = prints[order], np.repeat(lengths, lengths)[order]
    found = []
    for row in rows:
        own = table.fingerprints[row]
        places = np.searchsorted(prints, own).clip(max=len(prints) - 1)
        shared = places[prints[places] == own]
        if len(shared) and len(shared) >= 0.25 * min(len(own), lengths[shared].min()):
            found.append(int(row))
    return found


def _reduce(scores: Floats, people: Ints, truth: Ints, rng: np.random.Generator) -> Columns:
    """Keep what the figures need of a (probes, enrolled) matrix. `people` names its columns."""
    scores = scores.astype(np.float32)
    rows, column = np.arange(len(scores)), np.searchsorted(people, truth).clip(max=len(people) - 1)
    enrolled = people[column] == truth
    top, top_scores = (
        np.full((len(scores), TOP), -1, np.int32),
        np.zeros((len(scores), TOP), np.float32),
    )
    own = scores[rows, column]
    # A tie goes to the earlier person, as it does in the prediction.
    ahead = (scores > own[:, None]) | (
        (scores == own[:, None]) & (np.arange(len(people)) < column[:, None])
    )
    others = (
        column[:, None] + rng.integers(1, max(len(people), 2), (len(rows), _IMPOSTOR_SAMPLES))
    ) % len(people)
    impostors = np.take_along_axis(scores, others, 1)
    for place in range(min(TOP, len(people))):
        best = scores.argmax(1)
        top[:, place], top_scores[:, place] = people[best], scores[rows, best]
        scores[rows, best] = -np.inf
    return {
        "top": top,
        "top_scores": top_scores,
        "rank": ((ahead.sum(1) + 1) * enrolled).astype(np.int32),
        "own_score": own * enrolled,
        "rival_score": np.where(top[:, 0] == truth, top_scores[:, 1], top_scores[:, 0]),
        "impostors": impostors,
    }


def _unscored(count: int) -> Columns:
    blank = _reduce(
        np.zeros((count, 1)), np.array([-1]), np.zeros(count, int), np.random.default_rng(0)
    )
    return blank | {"top": np.full((count, TOP), -1, np.int32)}


class _Run:
    """Gathers the rows of one evaluation."""

    def __init__(self, table: FeatureTable, settings: Settings, model: Model | None) -> None:
        self.table, self.settings, self.model = table, settings, model
        self.walks = [*table.walks, *table.unusable]
        self.names: dict[str, Names] = {}
        self.codes: dict[str, Ints] = {}
        for field in ("subject", "sequence", "condition", "view"):
            labels = [getattr(walk, field) for walk in self.walks]
            # Subjects keep numpy's order, which is the scorer's.
            ordered = sorted(set(labels), key=str if field == "subject" else natural_order)
            place = {name: n for n, name in enumerate(ordered)}
            self.names[field], self.codes[field] = (
                np.array(ordered),
                np.array([place[x] for x in labels], np.int32),
            )
        self.columns: dict[str, list[Any]] = defaultdict(list)

    def _add(self, probes: Ints, view: int, split: int, results: dict[str, Columns]) -> None:
        for field, codes in self.codes.items():
            self.columns["probe_view" if field == "view" else field].append(codes[probes])
        self.columns["gallery_view"].append(np.full(len(probes), view, np.int32))
        self.columns["split"].append(np.full(len(probes), split, np.int32))
        for classifier, result in results.items():
            for name, values in result.items():
                self.columns[f"{classifier}.{name}"].append(values)

    def match(self, gallery: Ints, probes: Ints, view: int, split: int) -> None:
        subjects, classifiers = self.codes["subject"], self.settings.classifiers
        usable = probes < len(self.table.walks)
        scorer = enroll_scorer(
            self.settings.preset,
            self.table.rows(gallery),
            subjects[gallery],
            classifiers,
            self.model,
        )

        def score(rows: Ints) -> tuple[Ints, dict[str, Columns]]:
            rng = np.random.default_rng([self.settings.seed, rows[0], view, split])
            scores = scorer.classifier_scores(self.table.rows(rows))
            return rows, {
                n: _reduce(s, scorer.people, subjects[rows], rng) for n, s in scores.items()
            }

        for rows, results in run_in_threads(score, chunks(probes[usable])):
            self._add(rows, view, split, results)
        self._add(
            probes[~usable],
            view,
            split,
            dict.fromkeys(classifiers, _unscored(int((~usable).sum()))),
        )

    def match_strangers(self, gallery: Ints, probes: Ints, turn: int, wanted: float) -> None:
        """Enroll the gallery without some people, until `wanted` of their probes are scored."""
        classifiers = [name for name in self.settings.classifiers if CLASSIFIERS[name].by_distance]
        subjects, folds = self.codes["subject"], stranger_folds(self.codes["subject"][gallery])
        for fold in np.roll(np.arange(len(folds)), -turn) if classifiers else ():
            rest = gallery[~folds[fold]]
            strangers = probes[np.isin(subjects[probes], subjects[gallery[folds[fold]]])]
            if wanted <= 0 or not len(strangers) or len(set(subjects[rest])) < 2:
                continue
            scorer = enroll_scorer(
                self.settings.preset, self.table.rows(rest), subjects[rest], classifiers, self.model
            )
            for rows in chunks(strangers):
                for name, scores in scorer.classifier_scores(self.table.rows(rows)).items():
                    self.columns[f"{name}.stranger_scores"].append(scores.max(1))
            wanted -= len(strangers)

    def finish(self) -> Columns:
        scores = {name: np.concatenate(parts) for name, parts in self.columns.items()}
        scores |= {f"{field}s": names for field, names in self.names.items()}
        for classifier in self.settings.classifiers:
            chosen = same_view(scores) & (scores[f"{classifier}.rank"] > 0)
            kinds = {
                "own": scores[f"{classifier}.own_score"][chosen],
                "impostor": scores.pop(f"{classifier}.impostors")[chosen].ravel(),
            }
            levels = np.linspace(0, 1, _HISTOGRAM_BINS // 2)
            edges = np.unique([np.quantile(s if len(s) else [0.0], levels) for s in kinds.values()])
            edges = np.append(edges, edges[-1] + 1)
            scores[f"{classifier}.histogram_edges"] = edges
            for kind, values in kinds.items():
                scores[f"{classifier}.{kind}_histogram"] = np.histogram(values, edges)[0]
        return scores


def same_view(scores: Columns) -> Any:
    """The rows whose probe is seen from the gallery's view; all rows if there is no such row."""
    same = scores["probe_view"] == scores["gallery_view"]
    return same if same.any() else ~same


def split_rows(table: FeatureTable, plan: Plan, split: int, training: Ints) -> tuple[Ints, Ints]:
    """A split's gallery and probes. Rows past the table's end are its unusable walks."""
    walks: list[Walk] = [*table.walks, *table.unusable]
    gallery = np.flatnonzero([plan.is_enrolled(walk, split) for walk in table.walks])
    enrolled = {walks[row].subject for row in gallery}
    probes = np.flatnonzero([w.subject in enrolled and plan.is_probe(w, split) for w in walks])
    leaks = duplicates(
        table, probes[probes < len(table.walks)], np.concatenate([gallery, training])
    )
    for row in leaks:
        note = Skipped(
            walks[row].path,
            "left out as a probe: the same frames are in the gallery or the training set",
        )
        if note not in table.skipped:
            table.skipped.append(note)
    return gallery, np.setdiff1d(probes, leaks)


def _galleries(run: _Run, plan: Plan, training: Ints) -> Iterator[tuple[Ints, Ints, int, int]]:
    for split in range(len(plan.splits)):
        gallery, probes = split_rows(run.table, plan, split, training)
        for view in np.unique(run.codes["view"][gallery]) if len(probes) else ():
            yield gallery[run.codes["view"][gallery] == view], probes, view, split


def evaluate_table(
    table: FeatureTable,
    plan: Plan,
    settings: Settings,
    model: Model | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    """Evaluate features that are measured already."""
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
    training = np.flatnonzero([walk.subject in plan.training for walk in table.walks])
    if plan.training:
        model = fit_model(table, training, settings, progress, calibrate=False)
    run = _Run(table, settings, model)
    galleries = list(_galleries(run, plan, training))
    enrolled = {table.walks[row].subject for gallery, *_ in galleries for row in gallery}
    if len(enrolled) < 2:
        cause = f" ({table.skipped[-1].path}: {table.skipped[-1].reason})" if table.skipped else ""
        raise GaitError(
            f"too few usable walks are left to test two people{cause}; see gaitid check"
        )
    usable = [probes[probes < len(table.walks)] for _, probes, *_ in galleries]
    if not any(map(len, usable)):
        raise GaitError("none of the probes can be used, so there is no figure; see gaitid check")
    views = run.codes["view"]
    has_same_view = any(view in views[probes] for _, probes, view, _ in galleries)
    with using_cores(settings.jobs):
        for done, (gallery, probes, view, split) in enumerate(galleries):
            progress("Matching", done, len(galleries))
            run.match(gallery, probes, view, split)
            chosen = usable[done][(views[usable[done]] == view) == has_same_view]
            run.match_strangers(gallery, chosen, done, _STRANGER_WALKS / len(galleries))
    progress("Matching", len(galleries), len(galleries))
    absent = sorted(plan.tested - enrolled, key=natural_order)
    return Evaluation(settings, table, run.finish(), absent, model.subjects if model else [])


def _require_capacity(dataset: Dataset, plan: Plan, settings: Settings) -> None:
    galleries = defaultdict(list)
    for walk in dataset.walks:
        if plan.is_enrolled(walk, 0):
            galleries[walk.view].append(walk.subject)
    for subjects in galleries.values():
        for classifier in settings.classifiers:
            require_capacity(classifier, len(set(subjects)), len(subjects))


def evaluate(
    data: str | os.PathLike[str], settings: Settings | None = None, progress: Progress = no_progress
) -> Evaluation:
    """Run the whole pipeline on a data set, under the settings' protocol."""
    asked = settings or Settings()
    asked.require_effect(trains=asked.protocol == "cross-view" and not asked.model_file)
    model, settings = load_model(asked)
    dataset = open_dataset(data, settings)
    plan = make_plan(dataset.walks, dataset.layout, settings)
    _require_capacity(dataset, plan, settings)
    needed = [
        walk
        for walk in dataset.walks
        if walk.subject in plan.tested or walk.subject in plan.training
    ]
    training = [walk for walk in dataset.walks if walk.subject in plan.training]
    network = model.network if model else fit_network(training, settings, progress)
    table = measure_dataset(replace(dataset, walks=needed), settings, progress, network)
    return evaluate_table(table, plan, settings, model, progress)
