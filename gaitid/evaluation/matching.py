"""Carry out a plan on a feature table: every probe meets every gallery, in every split."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gaitid.arrays import Bools, Ints, Names, chunks
from gaitid.classifiers.embedding_scorer import EmbeddingScorer
from gaitid.classifiers.registry import CLASSIFIERS
from gaitid.classifiers.scorer import Scorer
from gaitid.classifiers.strangers import stranger_folds
from gaitid.datasets.walk import Skipped, natural_order
from gaitid.errors import GaitError
from gaitid.evaluation.leaks import duplicates
from gaitid.evaluation.protocols import Plan
from gaitid.evaluation.ranking import best_candidates
from gaitid.evaluation.score_columns import (
    Columns,
    histograms,
    rank_people,
    rank_walks,
    sample_impostors,
)
from gaitid.features.blocks import Blocks
from gaitid.pipeline.table import FeatureTable
from gaitid.pipeline.workers import Progress
from gaitid.threads import MAX_THREADS, results_from_threads, run_in_threads

ALL_VIEWS = -1  # the `gallery_view` of a pooled gallery
MOST_IMPOSTOR_SCORES = 10_000_000  # for each classifier; past it, they are sampled
_STRANGER_WALKS = 1000  # over all galleries: ten of them lie above a threshold at 1%
_CHUNK_PROBES, _CHUNK_SCORES = 384, 2**23
_SMALL_GALLERY = 1000  # walks; several larger ones at once would fill the memory
Enroller = Callable[[Blocks, Names, Sequence[str]], Scorer]  # features, subjects and classifiers


class Round(NamedTuple):
    """One gallery and its probes, as rows. Rows past the table's end are its unusable walks."""

    gallery: Ints
    probes: Ints
    view: int
    split: int


def split_rows(table: FeatureTable, plan: Plan, split: int, training: Ints) -> tuple[Ints, Ints]:
    """A split's gallery and probes. Rows past the table's end are its unusable walks."""
    walks = [*table.walks, *table.unusable]
    gallery = np.flatnonzero([plan.is_enrolled(walk, split) for walk in table.walks])
    enrolled = {walks[row].subject for row in gallery}
    probes = np.flatnonzero([w.subject in enrolled and plan.is_probe(w, split) for w in walks])
    usable = probes[probes < len(table.walks)]
    leaks = duplicates(table.fingerprints, usable, np.concatenate([gallery, training]))
    reason = "left out as a probe: the same frames are in the gallery or the training set"
    noted = set(table.skipped)
    table.skipped += [
        note for row in leaks if (note := Skipped(walks[row].path, reason)) not in noted
    ]
    return gallery, np.setdiff1d(probes, leaks)


def same_view(scores: Columns) -> Bools:
    """The rows whose probe is seen from the gallery's view; all rows if there is no such row."""
    same = scores["probe_view"] == scores["gallery_view"]
    return same if same.any() else ~same


class Matching:
    """Gathers the rows of one evaluation. Labels travel as their places in `names`."""

    def __init__(
        self, table: FeatureTable, plan: Plan, enroll: Enroller, classifiers: list[str], seed: int
    ) -> None:
        self.table, self.plan, self.enroll = table, plan, enroll
        self.classifiers, self.seed = classifiers, seed
        self.names: dict[str, list[str]] = {}
        self.codes: dict[str, Ints] = {}
        for field in ("subject", "sequence", "condition", "view"):
            labels = [getattr(walk, field) for walk in (*table.walks, *table.unusable)]
            names = set(labels)
            if field == "condition":
                names |= {split.condition for split in plan.splits if split.condition}
            # Subjects keep numpy's order, which is the scorer's.
            self.names[field] = sorted(names, key=str if field == "subject" else natural_order)
            place = {name: n for n, name in enumerate(self.names[field])}
            self.codes[field] = np.array([place[label] for label in labels], np.int32)
        self.columns: dict[str, list[Any]] = defaultdict(list)
        self._strangers_due = 0.0
        self.rounds = list(self._rounds())
        self._require_figures()
        views = self.codes["view"]
        self._has_same_view = any(one.view in views[one.probes] for one in self.rounds)

    def _rounds(self) -> Iterator[Round]:
        training = np.flatnonzero([walk.subject in self.plan.training for walk in self.table.walks])
        views = self.codes["view"]
        for split in range(len(self.plan.splits)):
            gallery, probes = split_rows(self.table, self.plan, split, training)
            if not len(probes):
                continue
            if self.plan.protocol == "pooled" and len(self.names["view"]) > 1:
                yield Round(gallery, probes, ALL_VIEWS, split)
                continue
            for view in np.unique(views[gallery]):
                yield Round(gallery[views[gallery] == view], probes, int(view), split)

    @property
    def enrolled(self) -> set[str]:
        codes = {
            code for one in self.rounds for code in self.codes["subject"][one.gallery].tolist()
        }
        return {self.names["subject"][code] for code in codes}

    def _require_figures(self) -> None:
        if len(self.enrolled) < 2:
            cause = "".join(f" ({path}: {reason})" for path, reason in self.table.skipped[-1:])
            raise GaitError(
                f"too few usable walks are left to test two people{cause}; see gaitid check"
            )
        if not any(len(self._usable(one.probes)) for one in self.rounds):
            raise GaitError(
                "none of the probes can be used, so there is no figure; see gaitid check"
            )

    def _usable(self, rows: Ints) -> Ints:
        return rows[rows < len(self.table.walks)]

    def _counts_for_errors(self, rows: Ints, view: int) -> Bools:
        """Error rates are for probes from the gallery's view, where there are any."""
        return (self.codes["view"][rows] == view) == self._has_same_view

    def _impostor_share(self) -> float:
        total = sum(
            int(self._counts_for_errors(self._usable(one.probes), one.view).sum())
            * (len(np.unique(self.codes["subject"][one.gallery])) - 1)
            for one in self.rounds
        )
        return min(1.0, MOST_IMPOSTOR_SCORES / max(total, 1))

    def _score(self, scorer: Scorer, one: Round, rows: Ints, share: float) -> Columns:
        truth = self.codes["subject"][rows]
        columns = np.searchsorted(scorer.people, truth).clip(max=len(scorer.people) - 1)
        columns[scorer.people[columns] != truth] = -1
        blocks, results = self.table.rows(rows), {}
        if isinstance(scorer, EmbeddingScorer) and scorer.nearest:
            walk_scores = scorer.walk_scores(blocks)
            for column, values in rank_walks(walk_scores, scorer.bounds, columns).items():
                results[f"{scorer.nearest[0]}.{column}"] = values
            by_classifier = scorer.classifier_scores(blocks, walk_scores)
        else:
            by_classifier = scorer.classifier_scores(blocks)
        counted = self._counts_for_errors(rows, one.view) & (columns >= 0)
        seed = [self.seed, int(rows[0]), one.view - ALL_VIEWS, one.split]
        for name, scores in by_classifier.items():
            scores = np.ascontiguousarray(scores, np.float32)
            for column, values in rank_people(scores, scorer.people, columns).items():
                results[f"{name}.{column}"] = values
            if name in CLASSIFIERS and (convert := CLASSIFIERS[name].probabilities):
                results[f"{name}.top_probabilities"] = best_candidates(convert(scores))[1]
            impostors = sample_impostors(scores[counted], columns[counted], share, seed)
            results[f"{name}.impostors"] = impostors
        return results

    def _add_labels(self, one: Round, rows: Ints) -> None:
        labels = {field: codes[rows] for field, codes in self.codes.items()}
        labels["probe_view"] = labels.pop("view")
        if condition := self.plan.splits[one.split].condition:
            labels["condition"][:] = self.names["condition"].index(condition)
        labels["gallery_view"] = np.full(len(rows), one.view, np.int32)
        labels["split"] = np.full(len(rows), one.split, np.int32)
        for name, values in labels.items():
            self.columns[name].append(values)

    def _match(self, one: Round, share: float) -> Columns:
        subjects = self.codes["subject"][one.gallery]
        scorer = self.enroll(self.table.rows(one.gallery), subjects, self.classifiers)
        size = int(np.clip(_CHUNK_SCORES // len(one.gallery), 16, _CHUNK_PROBES))
        # Walks of one view are quicker to score together. Their order changes no score.
        probes = self._usable(one.probes)
        order = np.argsort(self.codes["view"][probes], kind="stable")
        pieces, places = chunks(probes[order], size), np.argsort(order)
        scored = run_in_threads(lambda rows: self._score(scorer, one, rows, share), pieces)
        columns = {}
        for name in scored[0] if scored else ():
            values = np.concatenate([results[name] for results in scored])
            columns[name] = values if name.endswith(".impostors") else values[places]
        return columns

    def _match_strangers(self, one: Round, turn: int) -> None:
        """Enroll the gallery without some people, until enough of their probes are scored."""
        classifiers = [
            n for n in self.classifiers if n in CLASSIFIERS and CLASSIFIERS[n].by_distance
        ]
        subjects, probes = self.codes["subject"], self._usable(one.probes)
        tested = one.gallery[np.isin(subjects[one.gallery], subjects[probes])]
        probes = probes[self._counts_for_errors(probes, one.view)]
        folds = stranger_folds(subjects[tested]) if classifiers else []
        self._strangers_due += _STRANGER_WALKS / len(self.rounds)  # a fold may serve two rounds
        for fold in np.roll(np.arange(len(folds)), -turn):
            rest = np.setdiff1d(one.gallery, tested[folds[fold]])
            strangers = probes[np.isin(subjects[probes], subjects[tested[folds[fold]]])]
            if self._strangers_due <= 0 or not len(strangers) or len(np.unique(subjects[rest])) < 2:
                continue
            scorer = self.enroll(self.table.rows(rest), subjects[rest], classifiers)
            for rows in chunks(strangers):
                for name, scores in scorer.classifier_scores(self.table.rows(rows)).items():
                    self.columns[f"{name}.stranger_scores"].append(scores.max(1))
            self._strangers_due -= len(strangers)

    def _add_unusable(self) -> None:
        """A probe that cannot be used is a miss, with no candidate."""
        per_probe = [
            n
            for n in self.columns
            if "." in n and not n.endswith((".impostors", ".stranger_scores"))
        ]
        for one in self.rounds:
            rows = one.probes[one.probes >= len(self.table.walks)]
            self._add_labels(one, rows)
            for name in per_probe:
                shape = len(rows), *self.columns[name][0].shape[1:]
                blank = -1 if name.endswith(".top") else 0
                self.columns[name].append(np.full(shape, blank, self.columns[name][0].dtype))

    def _matched_rounds(self, share: float, thread_safe: bool) -> Generator[Columns]:
        """Enrolling keeps only one core busy, so many small galleries each get a thread."""
        match = partial(self._match, share=share)
        small = all(len(one.gallery) <= _SMALL_GALLERY for one in self.rounds)
        if thread_safe and small and len(self.rounds) >= MAX_THREADS:
            yield from results_from_threads(match, self.rounds)
        else:
            yield from map(match, self.rounds)

    def run(self, progress: Progress, thread_safe: bool = False) -> Columns:
        """Match every round, and give the arrays that `Evaluation.scores` describes.

        `thread_safe` says that several galleries may be enrolled at once.
        """
        share = self._impostor_share()
        with closing(self._matched_rounds(share, thread_safe)) as matched:
            for done, one in enumerate(self.rounds):
                progress("Matching", done, len(self.rounds))
                self._add_labels(one, self._usable(one.probes))
                for name, values in next(matched).items():
                    self.columns[name].append(values)
                self._match_strangers(one, done)
        progress("Matching", len(self.rounds), len(self.rounds))
        self._add_unusable()
        scores = {name: np.concatenate(pieces) for name, pieces in self.columns.items()}
        scores |= {f"{field}s": np.array(names) for field, names in self.names.items()}
        scores["impostor_share"] = np.array(share)
        for name in self.classifiers:
            ranked = same_view(scores) & (scores[f"{name}.rank"] > 0)
            counts = histograms(
                scores[f"{name}.own_score"][ranked], scores.pop(f"{name}.impostors")
            )
            scores |= {f"{name}.{column}": values for column, values in counts.items()}
        return scores
