"""Could a stranger look this much like an enrolled person?

A template is the mean of one person's walks before one camera. A cohort is the templates of one
view, and a template's peers are the other people in its cohort. Two things count as evidence:

- **Closeness** to the template, in the built-in model. It needs nobody else. It behaves as a
  distance, so a stranger gains nothing by sharing the template's camera, view or poor masks.
- **Standing out**: how far the recogniser puts the template above its peers, in their own
  deviations (test normalisation). A coat or another camera lowers all of a probe's scores, and
  this wins that back. It misleads where the template is unlike its peers, since a stranger who is
  filmed in the same way stands out too. So its share grows with the peers' number, and shrinks as
  the template lies further from them.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gaitid.arrays import Bools, Floats, Ints
from gaitid.classifiers.fused.canonical_gallery import ALIKE_VIEWS
from gaitid.classifiers.fused.canonical_views import VIEWS
from gaitid.classifiers.fused.gallery_projection import group_similar
from gaitid.classifiers.fused.owners import updated_owners
from gaitid.features.information import class_means
from gaitid.features.strips import strip_mirror
from gaitid.models.built_in import built_in_model


class Tuning(NamedTuple):
    """The constants of the evidence. benchmarks/tune_thresholds.py fits them, on people 001-074."""

    # The squared distance at which a body part stops being close, before peers tell of theirs.
    front_spread: float = 0.104
    side_spread: float = 0.17
    spread_prior_peers: float = 24.0  # the number of peers that those are worth
    closeness_deviation: float = 0.07  # of strangers
    most_share: float = 0.4  # of standing out, among very many peers
    half_share_peers: float = 7.0  # with this many, it has half of that
    usual_oddness: float = 1.44  # up to this, a template is like its peers
    oddness_power: float = 1.216  # beyond it, the share falls this steeply
    prior_deviation: float = 0.051  # of the recogniser's scores; it counts as one more peer
    best_stranger: float = 3.375  # deviations by which the likest of the peers stands out by chance


TUNING = Tuning()
_ANY_CLOTHES = Tuning(front_spread=0.6, side_spread=0.8)  # so wide that a coat stays close


class Probes(NamedTuple):
    """Walks in the built-in model."""

    # (2 * walks, parts, components), with the mirror images last: a frontal walk cannot be turned.
    vectors: Floats
    views: Ints  # (walks,), estimated


def _embed(strips: Floats) -> tuple[Floats, Ints]:
    """Vectors that are not centred on any view, and the estimated views."""
    model = built_in_model()
    embedded = model.embed(strips)
    return embedded.vectors + model.view_means[embedded.views], embedded.views


def embed_probes(strips: Floats) -> Probes:
    vectors, views = _embed(np.concatenate([strips, strips[:, strip_mirror()]]))
    return Probes(vectors, views[: len(strips)])


def _project(vectors: Floats, view: int, other_view: int) -> Floats:
    """Walks of `view` where they meet `other_view`, as (parts, walks, dimensions)."""
    model = built_in_model()
    return model.project(vectors - model.view_means[view], view, other_view)


def _squares(vectors: Floats) -> Floats:
    return np.einsum("pwd,pwd->pw", vectors, vectors) + 1e-6


@dataclass(repr=False)
class Cohort:
    """The templates of one view."""

    view: int  # an index into `VIEWS`
    owners: Ints  # each template's person
    vectors: Floats  # (templates, parts, components)
    _projected: dict[int, tuple[Floats, Floats]] = field(default_factory=dict, init=False)

    @cached_property
    def _members(self) -> Ints:
        """`owners`, numbered from 0."""
        return np.unique(self.owners, return_inverse=True)[1]

    @property
    def other_people(self) -> int:
        return int(self._members.max())

    @property
    def _peer_counts(self) -> Floats:
        return (len(self.owners) - np.bincount(self._members)[self._members]).astype(np.float32)

    def _peer_sums(self, values: Floats) -> Floats:
        """Along axis 1, each template gets the sum over its peers."""
        by_template = values.swapaxes(0, 1)
        by_person = np.zeros((self.other_people + 1, *by_template.shape[1:]), np.float32)
        np.add.at(by_person, self._members, by_template)
        return (by_template.sum(0) - by_person[self._members]).swapaxes(0, 1)

    def _about_peers(self, probe_view: int) -> tuple[Floats, Floats]:
        """Each template less its centre, and that centre: the mean of its peers and the model's."""
        if probe_view not in self._projected:
            templates = _project(self.vectors, self.view, probe_view)
            centres = self._peer_sums(templates) / (self._peer_counts[:, None] + 1)
            self._projected[probe_view] = templates - centres, centres
        return self._projected[probe_view]

    def part_oddness(self, tuning: Tuning = TUNING) -> Floats:
        """Each template's squared distance from its centre, in spreads, as (parts, templates)."""
        squares = _squares(self._about_peers(self.view)[0])
        side = np.sin(np.radians(VIEWS[self.view])) ** 2
        prior = float(np.interp(side, [0, 1], [tuning.front_spread, tuning.side_spread]))
        share = self.other_people / (self.other_people + tuning.spread_prior_peers)
        return squares / (np.median(squares, 1, keepdims=True) ** share * prior ** (1 - share))

    def oddness(self, tuning: Tuning = TUNING) -> Floats:
        """The geometric mean of `part_oddness`, for each template."""
        return np.exp(built_in_model().weights @ np.log(self.part_oddness(tuning)))

    def cosines(self, probes: Probes) -> Floats:
        """About each template's centre, as (parts, 2 * walks, templates)."""
        alike = ALIKE_VIEWS[self.view, probes.views]
        views = np.tile(np.where(alike, self.view, probes.views), 2)
        result = np.empty((self.vectors.shape[1], len(views), len(self.owners)), np.float32)
        for view in np.unique(views).tolist():
            templates, centres = self._about_peers(view)
            walks = _project(probes.vectors[views == view], view, self.view)
            products = walks @ templates.mT - np.einsum("ptd,ptd->pt", centres, templates)[:, None]
            squares = _squares(walks)[..., None] + _squares(centres)[:, None]
            squares = (squares - 2 * walks @ centres.mT).clip(1e-6)
            result[:, views == view] = products / np.sqrt(squares * _squares(templates)[:, None])
        return result

    def closeness(self, cosines: Floats, tuning: Tuning = TUNING) -> Floats:
        """From 0 to 1, as (walks, templates). A part that is far, as under a coat, abstains."""
        # The further out a template lies, the more distance the same angle spans.
        distances = (1 - cosines) * self.part_oddness(tuning).clip(1)[:, None]
        votes = np.tensordot(built_in_model().weights, np.square((1 - distances).clip(0)), 1)
        return np.maximum(*np.split(votes, 2))

    def _standing_out(self, scores: Floats, tuning: Tuning) -> Floats:
        peers = self._peer_counts
        mean = self._peer_sums(scores) / peers
        scatter = (self._peer_sums(np.square(scores)) - peers * np.square(mean)).clip(0)
        variance = (scatter + tuning.prior_deviation**2) / peers
        return (scores - mean) / np.sqrt(variance * (1 + 1 / peers))  # the mean is uncertain too

    def evidence(self, cosines: Floats, similarities: Floats, tuning: Tuning = TUNING) -> Floats:
        """In deviations, as (walks, templates). `similarities` are the recogniser's, per person."""
        closeness = self.closeness(cosines, tuning) / tuning.closeness_deviation
        if not self.other_people:
            return closeness
        full_share = tuning.most_share / (1 + tuning.half_share_peers / self.other_people)
        excess = (self.oddness(tuning) / tuning.usual_oddness).clip(1)
        share = full_share / excess**tuning.oddness_power
        standing_out = self._standing_out(similarities[:, self.owners], tuning)
        return (1 - share) * closeness + share * standing_out - full_share * tuning.best_stranger


def by_view(views: Ints) -> list[tuple[int, Ints]]:
    """The commonest view with the rows that are alike to it, then the same among the rest."""
    groups, rows = [], np.arange(len(views))
    while len(rows):
        view = int(np.bincount(views[rows]).argmax())
        alike = ALIKE_VIEWS[view, views[rows]]
        groups.append((view, rows[alike]))
        rows = rows[~alike]
    return groups


@dataclass(repr=False)
class Templates:
    """The means of each person's like walks, with their estimated views."""

    owners: Ints
    views: Ints
    vectors: Floats  # (templates, parts, components), as float16

    @classmethod
    def fit(cls, strips: Floats, people: Ints) -> Self:
        template_of = group_similar(strips, people)
        vectors, walk_views = _embed(strips)
        means = class_means(vectors.reshape(len(vectors), -1), template_of).astype(np.float16)
        owners, votes = np.empty(len(means), int), np.zeros((len(means), len(VIEWS)), int)
        owners[template_of] = people
        np.add.at(votes, (template_of, walk_views), 1)
        return cls(owners, votes.argmax(1), means.reshape(-1, *vectors.shape[1:]))

    def updated(self, kept: Bools, strips: Floats, people: Ints) -> Self:
        new, rows = self.fit(strips, people), kept[self.owners]
        return type(self)(
            updated_owners(self.owners, kept, new.owners),
            np.concatenate([self.views[rows], new.views]),
            np.concatenate([self.vectors[rows], new.vectors]),
        )

    def cohorts(self) -> list[Cohort]:
        groups = by_view(self.views)
        return [Cohort(view, self.owners[rows], self.vectors[rows]) for view, rows in groups]


def pair_similarities(strips: Floats) -> Floats:
    """The closeness of each two walks, with nobody as a peer. NaN for walks of two views."""
    probes = embed_probes(strips)
    result = np.full((len(strips), len(strips)), np.nan)
    for view, rows in by_view(probes.views):
        alone = Cohort(view, np.zeros(len(rows), int), probes.vectors[rows])
        same = Probes(probes.vectors[np.r_[rows, rows + len(strips)]], probes.views[rows])
        closeness = alone.closeness(alone.cosines(same), _ANY_CLOTHES)
        result[np.ix_(rows, rows)] = np.maximum(closeness, closeness.T)
    return result
