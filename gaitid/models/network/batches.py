"""Training batches: a few clips of each of a few people, real or invented."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gaitid.arrays import Image, Ints, rows_of
from gaitid.features.learned import with_neighbours
from gaitid.models.network.dressing import disguised, invent_body

PEOPLE, CLIPS, MOMENTS = 24, 4, 5
BODIES = 4  # of each person: their own, and invented ones that count as other people
SPAN = 25


@dataclass
class TrainingSet:
    frames: Image  # (frames, 64, 48), walk after walk
    lengths: Ints
    people: Ints  # of each walk, numbered from 0
    views: Ints  # likewise, with neighbouring views in order

    @cached_property
    def _starts(self) -> Ints:
        return self.lengths.cumsum() - self.lengths

    @cached_property
    def _walks_of(self) -> list[Ints]:
        return rows_of(self.people)

    @property
    def identities(self) -> int:
        return len(self._walks_of) * BODIES

    def _clip(self, walk: int, rng: np.random.Generator) -> Image:
        """Moments spread evenly over about one cycle, each with the frames on either side."""
        last = self.lengths[walk] - 1
        span = min(last, SPAN)
        moments = rng.uniform(0, last - span) + (np.arange(MOMENTS) + rng.random()) * span / MOMENTS
        numbers = with_neighbours(moments.round().astype(int), last + 1).ravel()
        return np.ascontiguousarray(self.frames[self._starts[walk] + numbers].transpose(1, 2, 0))

    def batch(self, seed: int, step: int) -> tuple[Image, Ints, Ints]:
        """Clips of (64, 48, 3 * MOMENTS), with identities and views. One step, one batch."""
        rng = np.random.default_rng([seed, step])
        clips, identities, views = [], [], []
        for person in np.resize(rng.permutation(len(self._walks_of)), PEOPLE).tolist():
            variant = int(rng.integers(BODIES))
            body = invent_body(np.random.default_rng([seed, person, variant])) * bool(variant)
            for walk in rng.choice(self._walks_of[person], CLIPS):
                clips.append(disguised(self._clip(walk, rng), body, rng))
                identities.append(person * BODIES + variant)
                views.append(self.views[walk])
        return np.array(clips), np.array(identities), np.array(views)
