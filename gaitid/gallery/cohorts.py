"""Compare probes with each template, and with that template's peers.

A template is the mean of one person's walks before one camera. A cohort is the templates of one
view and direction, either from video or from silhouettes.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gaitid.arrays import Floats, Ints
from gaitid.classifiers.fused.canonical_gallery import CanonicalGallery, by_view
from gaitid.classifiers.fused.canonical_views import VIEWS
from gaitid.classifiers.fused.coarse_parts import BLOCK
from gaitid.classifiers.fused.discriminants import principal_axes
from gaitid.classifiers.fused.pace import cadence_agreement
from gaitid.classifiers.fused.part_scorer import TrainedOpinion
from gaitid.features.information import class_means
from gaitid.gallery.evidence import Comparison, Tuning, evidence_of
from gaitid.gallery.filming import filming_gaps, filming_mismatch, filming_of
from gaitid.gallery.mean_walks import Probes, Templates, embed_probes, over_parts, squared_lengths
from gaitid.gallery.peers import AboutPeers, Peers
from gaitid.models.built_in import built_in_model, stride_model

_LEAST_TO_PART = 3  # people who are enrolled in both directions
_TRIAL_AXES = 8  # among which the widest is sought
# These bring a trained model's scores to the spread of the built-in one's: in one view, and in any.
_TRAINED_SCALE, _TRAINED_VOTE = 0.68, 0.86
_TRAINED_SAY = 0.8  # in that vote, at most
# So wide that a coat stays close, and nearer to a distance, since there are no peers.
_ANY_CLOTHES = Tuning(
    front_reach=0.17, side_reach=0.2, length_power=0.75, half_trust=np.inf, gap_gain=0
)


@dataclass(repr=False)
class Cohort:
    """The templates of one view."""

    view: int  # an index into `VIEWS`
    templates: Templates

    @property
    def owners(self) -> Ints:
        return self.templates.owners

    @cached_property
    def _peers(self) -> Peers:
        return Peers(np.unique(self.owners, return_inverse=True)[1])

    @property
    def other_people(self) -> int:
        return int(self._peers.people.max())

    @cached_property
    def _outlines(self) -> AboutPeers:
        return AboutPeers(built_in_model(), self.view, self.templates.vectors, self._peers)

    @cached_property
    def _strides(self) -> AboutPeers:
        return AboutPeers(stride_model(), self.view, self.templates.strides, self._peers)

    @cached_property
    def _part_oddness(self) -> Floats:
        """Each template's squared distance from its centre, as (templates, parts)."""
        return squared_lengths(self._outlines.meeting(self.view)[0]).T

    @cached_property
    def oddness(self) -> Floats:
        """The geometric mean of that over the parts."""
        return over_parts(self._part_oddness)

    @cached_property
    def _lone_oddness(self) -> Floats:
        about_centres, centres = self._outlines.meeting(self.view)
        return over_parts(squared_lengths(about_centres + centres).T)

    @cached_property
    def mismatch(self) -> Floats:
        """How unlike its peers each template was filmed and cut out, in squared errors."""
        filming = filming_of(self.templates.vectors, self.view)
        return filming_mismatch(filming, self._peers.means(filming), self._peers.counts)

    @cached_property
    def _filming(self) -> Floats:
        return filming_of(self.templates.vectors, self.templates.views)

    @cached_property
    def _canonical(self) -> CanonicalGallery:
        model = built_in_model()
        return CanonicalGallery(model, model.about_views(self.templates.vectors), self.owners)

    def compare(
        self,
        probes: Probes,
        similarities: Floats | None = None,
        trained: TrainedOpinion | None = None,
    ) -> Comparison:
        """`similarities` are the recogniser's, as (walks, people)."""
        model, peers = built_in_model(), self._peers
        cosines, scores = self._outlines.match(probes.vectors, probes.views)
        walks = model.about_views(probes.vectors[:, 0])
        vote, turn = self._canonical.votes(walks), self._canonical.bearing_gaps(walks)
        blend = scores
        if trained:
            similarity, trust = (values[:, self.owners] for values in trained)
            blend = (scores + trust * _TRAINED_SCALE * np.square(similarity.clip(0))) / (1 + trust)
            # Only peers can show what a camera adds to a trained model's scores.
            say = _TRAINED_SAY * trust * peers.counts / (peers.counts + 1)
            vote += say * (_TRAINED_VOTE * similarity - vote)
        outline = peers.lead(blend)
        stride = peers.lead(self._strides.match(probes.strides, probes.views)[1])
        margin = runner_up = np.zeros_like(scores)
        if similarities is not None:
            runner_up = peers.best(similarities[:, self.owners])
            margin = similarities[:, self.owners] - runner_up
        return Comparison(
            cosines=cosines,
            part_oddness=self._part_oddness,
            distortion=np.square(walks.vectors).sum(2)[:, None],
            sideways=np.sin(np.radians(VIEWS[[self.view]], dtype=np.float32)) ** 2,
            noise=self.templates.noise,
            peers=peers.counts,
            score=scores,
            lead=outline.lead,
            peer_scatter=outline.scatter,
            stride_lead=stride.lead,
            stride_scatter=stride.scatter,
            cadence=cadence_agreement(probes.cadences, self.templates.cadences),
            margin=margin,
            runner_up=runner_up,
            vote=vote,
            peers_vote=peers.means(vote),
            rival_vote=peers.best(vote),
            turn=turn,
            nearest_turn=turn,
            view_scale=model.pair_scales[np.ix_(walks.views, self._canonical.templates.views)],
            oddness=self.oddness,
            lone_oddness=self._lone_oddness,
            mismatch=self.mismatch,
            filming_gap=filming_gaps(filming_of(probes.vectors[:, 0], probes.views), self._filming),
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
                cohorts.append(Cohort(view, templates.take(rows)))
    return cohorts


def pair_similarities(strips: Floats) -> Floats:
    """The closeness of each two walks, with nobody as a peer. NaN for walks of two views."""
    probes = embed_probes({BLOCK: strips})
    result = np.full((len(strips), len(strips)), np.nan)
    for view, rows in by_view(probes.views):
        walks = probes.take(rows)
        pairs = Cohort(view, Templates.of_each(walks)).compare(walks)
        closeness = evidence_of(pairs, _ANY_CLOTHES).closeness
        result[np.ix_(rows, rows)] = np.maximum(closeness, closeness.T)
    return result
