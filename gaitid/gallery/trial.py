"""How well a gallery works, found by leaving out its walks and its people in turn."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from gaitid.arrays import Bools, Ints, Names, chunks
from gaitid.classifiers.strangers import stranger_folds
from gaitid.features.blocks import take
from gaitid.gallery.decision import is_match, threshold
from gaitid.gallery.judge import Judge
from gaitid.gallery.upkeep import EnrolledFeatures
from gaitid.gallery.weak_spots import weak_spots
from gaitid.models.model import Model
from gaitid.pipeline.settings import Settings

_WALK_FOLDS = 4
_RECORDINGS_AT_ONCE = 64


@dataclass
class Count:
    hits: int = 0
    trials: int = 0

    def add(self, hit: bool) -> None:
        self.hits, self.trials = self.hits + hit, self.trials + 1

    def interval(self) -> tuple[float, float]:
        """The exact 95% interval (Clopper and Pearson), with walks taken as independent."""
        from scipy.stats import binomtest

        return tuple(binomtest(self.hits, self.trials).proportion_ci())


@dataclass
class GalleryTrial:
    """The outcome of `Gallery.test`. A track of a video counts as one walk."""

    ranked_first: Count = field(default_factory=Count)
    named_rightly: Count = field(default_factory=Count)
    named_wrongly: Count = field(default_factory=Count)
    strangers_named: Count = field(default_factory=Count)
    # Walk id, its person, and whom it resembles more, or None if it came back as unknown.
    doubtful: list[tuple[int, str, str | None]] = field(default_factory=list)
    # For each person who has any: what is weak about their record, and what to do.
    weak_spots: dict[str, list[str]] = field(default_factory=dict)


def _recordings(enrolled: EnrolledFeatures) -> Ints:
    """For each row, the first row of the same recording: a track's stretches are one."""
    first: dict[object, int] = {}
    keys = [(w.person, w.source) if w.is_track else w.id for w in enrolled.walks]
    return np.array([first.setdefault(key, row) for row, key in enumerate(keys)])


def _walk_folds(subjects: Names, recordings: Ints) -> list[Bools]:
    """Everyone with a second recording gives some to each fold, and keeps one enrolled."""
    turns, counts = np.empty(len(subjects), int), Counter[str]()
    for row in np.unique(recordings).tolist():
        turns[row] = counts[subjects[row]] % _WALK_FOLDS
        counts[subjects[row]] += 1
    has_more = np.array([counts[subject] > 1 for subject in subjects])
    return [has_more & (turns[recordings] == fold) for fold in range(_WALK_FOLDS)]


def try_gallery(
    judge: Judge, enrolled: EnrolledFeatures, settings: Settings, model: Model | None
) -> GalleryTrial:
    """Each trial fits the gallery afresh, without what it tests."""
    subjects, recordings = enrolled.subjects, _recordings(enrolled)

    def answers(out: Bools) -> Iterator[tuple[int, str, bool]]:
        """For each recording that is left out: its row, whom it is most like, and if named."""
        if not out.any():
            return
        blocks, from_video = take(enrolled.blocks, ~out), enrolled.from_video[~out]
        rest = Judge.fit(settings.preset, blocks, subjects[~out], model, from_video)
        # Each walk meets each template in every part, which is too much to hold for all at once.
        for firsts in chunks(np.unique(recordings[out]), _RECORDINGS_AT_ONCE):
            rows = np.isin(recordings, firsts)
            assessment = rest.assess(take(enrolled.blocks, rows))
            for row in firsts:
                walks = assessment.take(recordings[rows] == row)
                people, scores = rest.verdict(walks)
                level = threshold(walks.rivals, settings.false_accept_rate)
                yield row, str(rest.people[people[0]]), is_match(float(scores[0]), level)

    trial, spots = GalleryTrial(), defaultdict(list)
    for out in _walk_folds(subjects, recordings):
        for row, name, named in answers(out):
            walk = enrolled.walks[row]
            right = name == walk.person
            trial.ranked_first.add(right)
            trial.named_rightly.add(right and named)
            trial.named_wrongly.add(named and not right)
            if not (right and named):
                trial.doubtful.append((walk.id, walk.person, None if right else name))
    drawn: dict[str, set[str]] = defaultdict(set)
    for out in stranger_folds(subjects):
        for row, name, named in answers(out):
            trial.strangers_named.add(named)
            if named:
                drawn[name].add(str(subjects[row]))
    # Both directions of a view may have the same spot.
    for name, spot in dict.fromkeys(weak_spots(judge, subjects[np.unique(recordings)], drawn)):
        spots[name].append(spot)
    trial.weak_spots = dict(sorted(spots.items()))
    return trial
