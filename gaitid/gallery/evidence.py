"""Could a stranger look this much like an enrolled person? There are three kinds of evidence.

- **Closeness** to the person's template needs nobody else. How near a probe must come depends on
  how near the person's own walks come to one another.
- **Standing out** is how far the template scores above its peers, in their own deviations (test
  normalisation), and how far the recogniser puts it before the best of them. A coat or another
  camera lowers all of a probe's scores, and this wins that back.
- **Resemblance** is the recogniser's vote across views, less what the camera seems to add to
  everyone's. From another view few come close or stand out, so this carries a name there.

All mislead where a stranger shares something with the template that its peers lack:

- A body part that is far from any ordinary one, as under a shadow or a helmet, is trusted little.
  So they shrink where those are the parts that agree, and grow where a bag spoils only the others.
- The last two shrink as the whole template lies further from its peers.
- How someone moves depends less on the scene. So they grow where the cadence agrees, and the last
  two where the stride stands out as well.
- The first two grow where the probe was filmed unlike all the person's templates, and shrink where
  another of those is nearer to the probe's view.
"""

from typing import NamedTuple

import numpy as np

from gaitid.arrays import Floats
from gaitid.classifiers.fused.canonical_gallery import NEAR_VIEW_POWER
from gaitid.classifiers.fused.canonical_views import agreement
from gaitid.gallery.mean_walks import USUAL_NOISE
from gaitid.models.built_in import built_in_model

# Times `USUAL_NOISE`. Two copies of one walk show too little, and a long reach takes in strangers.
_NOISE_RANGE = (0.2, 4.0)
_PEERS_POWER = 0.6  # the best of more peers comes nearer to a stranger's best by chance
_STRIDE_DEVIATIONS = 3.0  # of a stride over its peers, at which its support is 2
_HALF_TURN = 20.0  # degrees
_USUAL_TRUST, _TRUST_POWER = 0.8, 3  # over a whole body; below it, a gap in filming gains less
_GREAT_ODDNESS = 2.0  # as with hidden legs; beyond it, standing out shrinks in proportion


class Tuning(NamedTuple):
    """The constants of the evidence. benchmarks/tune_thresholds.py fits them, on people 001-074."""

    half_trust: float = 0.167  # the distortion at which a body part counts half
    cadence_weight: float = 0.277  # the logarithm of what an equal cadence gains over another
    # The distance at which a body part counts as half close, for a template of the usual noise.
    front_reach: float = 0.0847
    side_reach: float = 0.103
    noise_power: float = 0.333  # the reach grows with the noise, to this power
    single_walk: float = 1.28  # and by this factor where there is one walk, whose noise is unknown
    # In an odd scene that takes in strangers. So past this oddness, it shrinks by this power.
    single_oddness: float = 1.09
    single_power: float = 0.658
    quiet_power: float = 0.156  # with less than the usual noise, the last two kinds shrink by it
    length_power: float = 0.617  # 1 would give the squared distance, and 0 the angle alone
    # A few peers say little of how strangers spread. These deviations count as one more of them.
    prior_deviation: float = 0.0925
    prior_stride_deviation: float = 0.0739
    # The powers of the stride's support.
    stride_in_standing: float = 0.235
    stride_in_resemblance: float = 0.478
    # The margin is a share of the runner-up's score, to which this is added: less with more peers.
    prior_runner_up: float = 1.71
    margin_weight: float = 14.7
    # Up to these a template is like its peers. Beyond, standing out shrinks by these powers.
    usual_oddness: float = 0.387
    oddness_power: float = 0.671
    odd_peers_power: float = 0.349  # and by this, where it is the peers who are odd
    usual_mismatch: float = 7.79
    mismatch_power: float = 0.952
    # The most that evidence gains, as a share, by a gap in filming; and the gap that gains half.
    gap_gain: float = 2.02
    half_gap: float = 106.0
    far_template_power: float = 0.129  # of a template's `view_nearness` over the person's best
    # What a camera adds to everyone's vote is this times the peers' mean vote and their best.
    shared_by_peers: float = 1.29
    # Few peers, or unlike ones, miss some of it: that times the oddness beyond `plain_oddness`.
    shared_by_oddness: float = 0.415
    plain_oddness: float = 0.516
    least_turn: float = 2.38  # degrees from the template's view, at which resemblance counts half


TUNING = Tuning()


class Comparison(NamedTuple):
    """Probes against templates. Arrays broadcast to (walks, templates), the first three by part."""

    cosines: Floats
    part_oddness: Floats  # the template's squared distance from its peers' centre
    distortion: Floats  # the probe's from the model's ordinary walker, in any direction at all
    sideways: Floats  # the template's view: 0 from the front, and 1 from the side
    noise: Floats  # of the template's walks; 0 if there is only one
    peers: Floats  # their number
    score: Floats  # the built-in model's for the template, about the peers' centre
    lead: Floats  # of that, with a trained model's say, over its mean against the peers
    peer_scatter: Floats  # the sum of the squared deviations from that mean
    stride_lead: Floats  # those two, by the stride
    stride_scatter: Floats
    cadence: Floats  # 0.5 where the two are equal, and down to -0.5
    margin: Floats  # of the recogniser's score for the person, over that for the best peer
    runner_up: Floats  # that peer's score
    vote: Floats  # the models' score for the template, which carries across views
    peers_vote: Floats  # the mean of that over its peers
    rival_vote: Floats  # and the best
    turn: Floats  # degrees between the probe's view and the template's
    nearest_turn: Floats  # the least of that among the person's templates
    view_scale: Floats  # by which the vote makes up for those views' agreeing less
    oddness: Floats  # `part_oddness` for the whole body
    lone_oddness: Floats  # what that would be with no peers: from the model's ordinary walker
    mismatch: Floats  # how unlike its peers the template was filmed and cut out
    filming_gap: Floats  # how unlike the probe the likest of the person's templates was


class Evidence(NamedTuple):
    """Each from 0 up, as (walks, templates)."""

    closeness: Floats
    standing_out: Floats
    resemblance: Floats  # a person's is the mean over their templates, by `view_weights`


def view_nearness(turn: Floats) -> Floats:
    """1 in the template's own view, and down to 0."""
    return 1 / (1 + np.square(turn / _HALF_TURN))


def _excess(values: Floats, usual: float, power: float) -> Floats:
    """1 up to what is usual, and growing beyond it."""
    return (values / usual).clip(1) ** power


def _deviations(lead: Floats, scatter: Floats, peers: Floats, prior: float) -> Floats:
    """A lead in deviations of the peers' scores, from 0 up. It is 0 with no peers."""
    variance = (scatter + prior**2) / peers.clip(1)
    variance *= 1 + 1 / peers.clip(1)  # the mean is uncertain too
    return (peers > 0) * lead.clip(0) / np.sqrt(variance)


def _oddness_by_peers(pairs: Comparison) -> Floats:
    """Above 1 where the peers' centre is further from the template than an ordinary walker is."""
    return (pairs.oddness / pairs.lone_oddness).clip(1)


def _closeness(pairs: Comparison, trust: Floats, tuning: Tuning) -> Floats:
    """A part that is far, as under a coat, abstains."""
    by_view = tuning.front_reach * (tuning.side_reach / tuning.front_reach) ** pairs.sideways
    by_noise = (pairs.noise / USUAL_NOISE).clip(*_NOISE_RANGE) ** tuning.noise_power
    unusual = _excess(pairs.lone_oddness, tuning.single_oddness, tuning.single_power)
    reach = by_view * np.where(pairs.noise > 0, by_noise, tuning.single_walk / unusual)
    # The further out a template lies, the more distance the same angle spans.
    # Where only odd peers put it far out, all ordinary walkers lie at a small angle to it.
    scale = _oddness_by_peers(pairs) ** (1 - tuning.length_power) / reach
    distances = (1 - pairs.cosines) * (pairs.part_oddness**tuning.length_power * scale[..., None])
    close = trust / (1 + np.square(np.square(distances)))  # a soft step at 1
    return close @ built_in_model().weights


def _standing_out(pairs: Comparison, tuning: Tuning) -> Floats:
    """In deviations of the peers' scores. It is 0 for someone who has no peers."""
    deviations = _deviations(pairs.lead, pairs.peer_scatter, pairs.peers, tuning.prior_deviation)
    prior = tuning.prior_runner_up / pairs.peers.clip(1) ** _PEERS_POWER
    margin = (pairs.peers > 0) * pairs.margin.clip(0) / (pairs.runner_up.clip(0) + prior)
    unlike = _excess(pairs.oddness, tuning.usual_oddness, tuning.oddness_power)
    unlike = unlike * _excess(pairs.oddness, _GREAT_ODDNESS, 1 - tuning.oddness_power)
    unlike = unlike * _oddness_by_peers(pairs) ** tuning.odd_peers_power
    return np.hypot(deviations, tuning.margin_weight * margin) / unlike


def _resemblance(pairs: Comparison, tuning: Tuning) -> Floats:
    shared = tuning.shared_by_peers * pairs.peers_vote.clip(0) * pairs.rival_vote
    unexplained = (pairs.lone_oddness - tuning.plain_oddness) / (1 + pairs.peers)
    unexplained = np.maximum(unexplained, pairs.oddness - tuning.plain_oddness).clip(0)
    lead = (pairs.vote - shared - tuning.shared_by_oddness * unexplained).clip(0)
    # In the template's own view the other kinds are better, and this would be one more try.
    return lead * (1 - 1 / (1 + np.square(pairs.turn / tuning.least_turn)))


def _credit(pairs: Comparison, trust: Floats, tuning: Tuning) -> Floats:
    """The factor on any likeness, by how little of it the scene may explain."""
    agreeing, weights = agreement(pairs.cosines) + 1e-4, built_in_model().weights
    in_agreeing = (agreeing * trust) @ weights / (agreeing @ weights)
    return in_agreeing / (trust @ weights) * np.exp(tuning.cadence_weight * pairs.cadence)


def _trust(pairs: Comparison, tuning: Tuning) -> Floats:
    """In each body part. Everyone who casts the same shadow is alike at the feet."""
    # And about the centre of peers who all cast one, everyone without is alike.
    return 1 / (1 + pairs.distortion * (_oddness_by_peers(pairs)[..., None] / tuning.half_trust))


def _quietness(pairs: Comparison, tuning: Tuning) -> Floats:
    """Where walks hardly vary, a look-alike comes as near each time, and so stands out."""
    share = (pairs.noise / USUAL_NOISE).clip(_NOISE_RANGE[0], 1)
    return np.where(pairs.noise > 0, share**tuning.quiet_power, 1)


def _gain_by_gap(pairs: Comparison, trust: Floats, tuning: Tuning) -> Floats:
    """Other filming lowers a stranger's scores, which this makes up for.

    An umbrella or a cut head only passes for other filming, and leaves the other parts as they
    were. From another view, the scores are low already.
    """
    share = pairs.filming_gap / (pairs.filming_gap + tuning.half_gap)
    undistorted = (trust @ built_in_model().weights / _USUAL_TRUST).clip(max=1) ** _TRUST_POWER
    return 1 + tuning.gap_gain * share * undistorted * view_nearness(pairs.turn)


def evidence_of(pairs: Comparison, tuning: Tuning = TUNING) -> Evidence:
    trust = _trust(pairs, tuning)
    credit = _credit(pairs, trust, tuning)
    by_gap = _gain_by_gap(pairs, trust, tuning)
    # The threshold goes by a person's nearest template, so their others must not be as many tries.
    nearness = view_nearness(pairs.turn) / view_nearness(pairs.nearest_turn)
    by_camera = by_gap * nearness**tuning.far_template_power
    among_peers = credit / _excess(pairs.mismatch, tuning.usual_mismatch, tuning.mismatch_power)
    among_peers *= _quietness(pairs, tuning)
    stride = pairs.stride_lead, pairs.stride_scatter, pairs.peers, tuning.prior_stride_deviation
    support = 1 + _deviations(*stride) / _STRIDE_DEVIATIONS
    return Evidence(
        _closeness(pairs, trust, tuning) * credit * by_camera,
        _standing_out(pairs, tuning) * among_peers * by_camera * support**tuning.stride_in_standing,
        _resemblance(pairs, tuning) * among_peers * support**tuning.stride_in_resemblance,
    )


def view_weights(pairs: Comparison) -> Floats:
    """The best of someone's views would give a stranger as many tries."""
    return pairs.view_scale**-NEAR_VIEW_POWER
