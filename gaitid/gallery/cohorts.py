"""Could a stranger look this much like an enrolled person?

A template is the mean of one person's walks before one camera. A cohort is the templates of one
view, and a template's peers are the other people in its cohort. Two things count as evidence:

- **Closeness** to the template, in the built-in model. It needs nobody else. It behaves as a
  distance, so a stranger gains nothing by sharing the template's camera, view or poor masks. How
  near a probe must come depends on how near the person's own walks come to one another.
- **Standing out**: how far the recogniser puts the template above its peers, in their own
  deviations (test normalisation). A coat or another camera lowers all of a probe's scores, and
  this wins that back. It misleads where the template is unlike its peers, since a stranger who is
  filmed in the same way stands out too. So its share grows with the peers' number, and shrinks as
  the template lies further from them.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gaitid.arrays import Floats, Ints
from gaitid.classifiers.fused.canonical_gallery import ALIKE_VIEWS, by_view
from gaitid.classifiers.fused.canonical_views import VIEWS
from gaitid.gallery.mean_walks import Probes, Templates, embed_probes, squared_lengths
from gaitid.models.built_in import built_in_model

USUAL_NOISE = 0.1  # of a template of CASIA-B
_NOISE_RANGE = (0.2, 4.0)  # times that: two copies of a walk, or a wrong one, must not count fully


class Tuning(NamedTuple):
    """The constants of the evidence. benchmarks/tune_thresholds.py fits them, on people 001-074."""

    # The distance at which a body part counts as half close, for a template of the usual noise.
    front_reach: float = 0.081
    side_reach: float = 0.119
    noise_power: float = 0.155  # the reach grows with the noise, to this power
    single_walk: float = 1.349  # and by this factor where there is one walk, whose noise is unknown
    length_power: float = 0.75  # 1 would give the squared distance, and 0 the angle alone
    closeness_deviation: float = 0.044  # of strangers
    half_share_peers: float = 10.7  # with this many, standing out counts half
    usual_oddness: float = 0.42  # up to this, a template is like its peers
    oddness_power: float = 0.954  # beyond it, standing out loses its share this steeply
    prior_deviation: float = 0.063  # of the recogniser's scores; it counts as one more peer


TUNING = Tuning()
_ANY_CLOTHES = Tuning(front_reach=0.17, side_reach=0.2)  # so wide that a coat stays close


def _project(vectors: Floats, view: int, other_view: int) -> Floats:
    """Walks of `view` where they meet `other_view`, as (parts, walks, dimensions)."""
    model = built_in_model()
    return model.project(vectors - model.view_means[view], view, other_view)


@dataclass(repr=False)
class Cohort:
    """The templates of one view."""

    view: int  # an index into `VIEWS`
    owners: Ints  # each template's person
    vectors: Floats  # (templates, parts, components)
    noise: Floats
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

    @cached_property
    def _part_oddness(self) -> Floats:
        """Each template's squared distance from its centre, as (parts, templates)."""
        return squared_lengths(self._about_peers(self.view)[0])

    @cached_property
    def oddness(self) -> Floats:
        """The geometric mean of that over the parts."""
        return np.exp(built_in_model().weights @ np.log(self._part_oddness))

    def cosines(self, probes: Probes) -> Floats:
        """About each template's centre, as (parts, 2 * walks, templates)."""
        alike = ALIKE_VIEWS[self.view, probes.views]
        views = np.tile(np.where(alike, self.view, probes.views), 2)
        result = np.empty((self.vectors.shape[1], len(views), len(self.owners)), np.float32)
        for view in np.unique(views).tolist():
            templates, centres = self._about_peers(view)
            walks = _project(probes.vectors[views == view], view, self.view)
            products = walks @ templates.mT - np.einsum("ptd,ptd->pt", centres, templates)[:, None]
            squares = squared_lengths(walks)[..., None] + squared_lengths(centres)[:, None]
            squares = (squares - 2 * walks @ centres.mT).clip(1e-6)
            result[:, views == view] = products / np.sqrt(
                squares * squared_lengths(templates)[:, None]
            )
        return result

    def _reach(self, tuning: Tuning) -> Floats:
        side = np.sin(np.radians(VIEWS[self.view])) ** 2
        reach = tuning.front_reach * (tuning.side_reach / tuning.front_reach) ** float(side)
        by_noise = (self.noise / USUAL_NOISE).clip(*_NOISE_RANGE) ** tuning.noise_power
        return reach * np.where(self.noise > 0, by_noise, tuning.single_walk)

    def closeness(self, cosines: Floats, tuning: Tuning = TUNING) -> Floats:
        """From 0 to 1, as (walks, templates). A part that is far, as under a coat, abstains."""
        # The further out a template lies, the more distance the same angle spans.
        scales = self._part_oddness**tuning.length_power / self._reach(tuning)
        distances = (1 - cosines) * scales[:, None]
        close = 1 / (1 + np.square(np.square(distances)))  # a soft step at a distance of 1
        votes = np.tensordot(built_in_model().weights, close, 1)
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
        excess = (self.oddness / tuning.usual_oddness).clip(1)
        share = 1 / (1 + tuning.half_share_peers / self.other_people) / excess**tuning.oddness_power
        return closeness + share * self._standing_out(similarities[:, self.owners], tuning)


def form_cohorts(templates: Templates) -> list[Cohort]:
    return [
        Cohort(view, templates.owners[rows], templates.vectors[rows], templates.noise[rows])
        for view, rows in by_view(templates.views)
    ]


def pair_similarities(strips: Floats) -> Floats:
    """The closeness of each two walks, with nobody as a peer. NaN for walks of two views."""
    probes = embed_probes(strips)
    result = np.full((len(strips), len(strips)), np.nan)
    for view, rows in by_view(probes.views):
        alone = Cohort(
            view, np.zeros(len(rows), int), probes.vectors[rows], np.full(len(rows), USUAL_NOISE)
        )
        same = Probes(probes.vectors[np.r_[rows, rows + len(strips)]], probes.views[rows])
        closeness = alone.closeness(alone.cosines(same), _ANY_CLOTHES)
        result[np.ix_(rows, rows)] = np.maximum(closeness, closeness.T)
    return result
