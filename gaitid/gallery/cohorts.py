"""Compare probes with each template, and with that template's peers.

A template is the mean of one person's walks before one camera. A cohort is the templates of one
view and direction, either from video or from silhouettes. A template's peers are the other people
in it. Everything is measured about their centre, so that nobody gains by sharing their camera.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gaitid.arrays import Floats, Ints
from gaitid.classifiers.fused.canonical_gallery import ALIKE_VIEWS, CanonicalGallery, by_view
from gaitid.classifiers.fused.canonical_views import VIEWS, agreement
from gaitid.classifiers.fused.coarse_parts import BLOCK
from gaitid.classifiers.fused.discriminants import principal_axes
from gaitid.classifiers.fused.owners import best_per_person, sum_per_person
from gaitid.classifiers.fused.part_scorer import TrainedOpinion
from gaitid.features.information import class_means
from gaitid.gallery.evidence import USUAL_NOISE, Comparison, Tuning, closeness
from gaitid.gallery.mean_walks import (
    Probes,
    Templates,
    embed_probes,
    filming_mismatch,
    filming_of,
    over_parts,
    squared_lengths,
)
from gaitid.models.built_in import built_in_model

_LEAST_TO_PART = 3  # people who are enrolled in both directions
_TRIAL_AXES = 8  # among which the widest is sought
# These bring a trained model's scores to the spread of the built-in one's: in one view, and in any.
_TRAINED_SCALE, _TRAINED_VOTE = 0.68, 0.86
_TRAINED_SAY = 0.8  # in that vote, at most
# So wide that a coat stays close, and nearer to a distance, since there are no peers.
_ANY_CLOTHES = Tuning(
    front_reach=0.17, side_reach=0.2, length_power=0.75, great_oddness_power=0, gap_gain=0
)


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
        own = values  # of each template's person
        if self.other_people + 1 < len(self.owners):
            own = sum_per_person(values.swapaxes(1, -1), self._members)[..., self._members]
            own = own.swapaxes(1, -1)
        return values.sum(1, keepdims=True) - own

    def _peer_means(self, values: Floats) -> Floats:
        return self._peer_sums(values) / self._peer_counts.clip(1)

    def _about_peers(self, probe_view: int) -> tuple[Floats, Floats]:
        """Each template less its centre, and that centre: the mean of its peers and the model's."""
        if probe_view not in self._projected:
            templates = _project(self.vectors, self.view, probe_view)
            centres = self._peer_sums(templates) / (self._peer_counts[:, None] + 1)
            self._projected[probe_view] = templates - centres, centres
        return self._projected[probe_view]

    @cached_property
    def _part_oddness(self) -> Floats:
        """Each template's squared distance from its centre, as (templates, parts)."""
        return squared_lengths(self._about_peers(self.view)[0]).T

    @cached_property
    def oddness(self) -> Floats:
        """The geometric mean of that over the parts."""
        return over_parts(self._part_oddness)

    @cached_property
    def _lone_oddness(self) -> Floats:
        about_centres, centres = self._about_peers(self.view)
        return over_parts(squared_lengths(about_centres + centres).T)

    @cached_property
    def _filming(self) -> Floats:
        return filming_of(self.vectors, self.view)

    @cached_property
    def mismatch(self) -> Floats:
        """How unlike its peers each template was filmed and cut out, in squared errors."""
        return filming_mismatch(self._filming, self._peer_means(self._filming), self._peer_counts)

    def _cosines(self, probes: Probes) -> Floats:
        """About each template's centre, as (2 * walks, templates, parts)."""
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
        return np.moveaxis(result, 0, -1)

    def _best_of_peers(self, scores: Floats) -> Floats:
        """For each of (walks, templates), the best of that template's peers. It is at least 0."""
        by_person = best_per_person(scores, self._members)
        best_two = np.partition(np.pad(by_person, ((0, 0), (0, 2))), -2)[:, -2:]
        second, first = np.split(best_two, 2, axis=1)
        return np.where(by_person[:, self._members] == first, second, first)

    @cached_property
    def _canonical(self) -> CanonicalGallery:
        model = built_in_model()
        return CanonicalGallery(model, model.about_views(self.vectors), self.owners)

    def compare(
        self,
        probes: Probes,
        similarities: Floats | None = None,
        trained: TrainedOpinion | None = None,
    ) -> Comparison:
        """Each probe or its mirror image, whichever agrees more, with each template.

        `similarities` are the recogniser's, as (walks, people).
        """
        model, cosines = built_in_model(), self._cosines(probes)
        plain, mirrored = np.split(agreement(cosines) @ model.weights, 2)
        scores = np.maximum(plain, mirrored)
        walks = model.about_views(probes.vectors[: len(scores)])
        vote, peers = self._canonical.votes(walks), self._peer_counts
        if trained:
            similarity, trust = (values[:, self.owners] for values in trained)
            scores = (scores + trust * _TRAINED_SCALE * np.square(similarity.clip(0))) / (1 + trust)
            # Only peers can show what a camera adds to a trained model's scores.
            say = _TRAINED_SAY * trust * peers / (peers + 1)
            vote += say * (_TRAINED_VOTE * similarity - vote)
        mean = self._peer_means(scores)
        filming = filming_of(probes.vectors[: len(scores)], probes.views)
        margin = runner_up = np.zeros_like(scores)
        if similarities is not None:
            runner_up = self._best_of_peers(similarities[:, self.owners])
            margin = similarities[:, self.owners] - runner_up
        return Comparison(
            cosines=np.where((plain >= mirrored)[..., None], *np.split(cosines, 2)),
            part_oddness=self._part_oddness,
            sideways=np.sin(np.radians(VIEWS[[self.view]], dtype=np.float32)) ** 2,
            noise=self.noise,
            lead=scores - mean,
            peers=peers,
            peer_scatter=(self._peer_sums(np.square(scores)) - peers * np.square(mean)).clip(0),
            margin=margin,
            runner_up=runner_up,
            vote=vote,
            peers_vote=self._peer_means(vote),
            rival_vote=self._best_of_peers(vote),
            turn=self._canonical.bearing_gaps(walks),
            view_scale=model.pair_scales[np.ix_(walks.views, self._canonical.templates.views)],
            oddness=self.oddness,
            lone_oddness=self._lone_oddness,
            mismatch=self.mismatch,
            filming_gap=np.square(filming[..., None] - self._filming[:, None]).sum(0),
        )


def _rows_by_direction(templates: Templates, rows: Ints, view: int) -> list[Ints]:
    """Part a view's templates in two, if most people have one of each kind.

    Coming and going look too much alike for one walk to tell which it is. But a probe resembles
    every template of its own direction, which would hide how far one of them stands out.
    """
    people = np.unique(templates.owners[rows], return_inverse=True)[1]
    needed = max(_LEAST_TO_PART, (people.max() + 1) / 2)
    if np.count_nonzero(np.bincount(people) > 1) < needed:
        return [rows]
    vectors = built_in_model().side_by_side(templates.vectors[rows], view)
    deviations = vectors - class_means(vectors, people)[people]
    axis = principal_axes(deviations, _TRIAL_AXES, seed=0)[:, 0]
    first = (vectors - vectors.mean(0)) @ axis > 0
    has_both = len(np.intersect1d(people[first], people[~first]))
    return [rows[first], rows[~first]] if has_both >= needed else [rows]


def form_cohorts(templates: Templates) -> list[Cohort]:
    """The segmenter's outlines differ from other masks, too little to tell from one person."""
    cohorts = []
    for from_video in np.unique(templates.from_video):
        kind = np.flatnonzero(templates.from_video == from_video)
        for view, alike in by_view(templates.views[kind]):
            for rows in _rows_by_direction(templates, kind[alike], view):
                owners, vectors = templates.owners[rows], templates.vectors[rows]
                cohorts.append(Cohort(view, owners, vectors, templates.noise[rows]))
    return cohorts


def pair_similarities(strips: Floats) -> Floats:
    """The closeness of each two walks, with nobody as a peer. NaN for walks of two views."""
    probes = embed_probes({BLOCK: strips})
    result = np.full((len(strips), len(strips)), np.nan)
    for view, rows in by_view(probes.views):
        alone = Cohort(
            view, np.zeros(len(rows), int), probes.vectors[rows], np.full(len(rows), USUAL_NOISE)
        )
        same = Probes(probes.vectors[np.r_[rows, rows + len(strips)]], probes.views[rows])
        pairs = closeness(alone.compare(same), _ANY_CLOTHES)
        result[np.ix_(rows, rows)] = np.maximum(pairs, pairs.T)
    return result
