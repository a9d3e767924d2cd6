"""Could a stranger look this much like an enrolled person? There are three kinds of evidence.

- **Closeness** to the person's template needs nobody else. How near a probe must come depends on
  how near the person's own walks come to one another.
- **Standing out** is how far the template scores above its peers, in their own deviations (test
  normalisation), and how far the recogniser puts it before the best of them. A coat or another
  camera lowers all of a probe's scores, and this wins that back.
- **Resemblance** is the recogniser's vote across views, less what the camera seems to add to
  everyone's. From another view few come close or stand out, so this carries a name there.

All mislead where the template was filmed unlike its peers, since a stranger who is filmed in the
same way resembles it too. So they shrink as it lies further from them, standing out the sooner.
The first two grow where the probe was filmed unlike the template, which explains no likeness.
"""

from typing import NamedTuple

import numpy as np

from gaitid.arrays import Floats
from gaitid.classifiers.fused.canonical_gallery import NEAR_VIEW_POWER
from gaitid.models.built_in import built_in_model

USUAL_NOISE = 0.1  # of a template of CASIA-B
# Times that. Two copies of one walk show too little, and a long reach takes in strangers.
_NOISE_RANGE = (0.2, 1.5)
_PEERS_POWER = 0.6  # the best of more peers comes nearer to a stranger's best by chance


class Tuning(NamedTuple):
    """The constants of the evidence. benchmarks/tune_thresholds.py fits them, on people 001-074."""

    # The distance at which a body part counts as half close, for a template of the usual noise.
    front_reach: float = 0.0943
    side_reach: float = 0.114
    noise_power: float = 0.374  # the reach grows with the noise, to this power
    single_walk: float = 1.34  # and by this factor where there is one walk, whose noise is unknown
    length_power: float = 0.467  # 1 would give the squared distance, and 0 the angle alone
    # Beyond this oddness, closeness shrinks by that power.
    great_oddness: float = 0.904
    great_oddness_power: float = 0.559
    # A few peers say little of how strangers spread. This deviation counts as one more of them.
    prior_deviation: float = 0.066
    # The margin is a share of the runner-up's score, to which this is added: less with more peers.
    prior_runner_up: float = 0.448
    margin_weight: float = 4.01
    # Up to these a template is like its peers. Beyond, standing out shrinks by these powers.
    usual_oddness: float = 0.463
    oddness_power: float = 1.08
    usual_mismatch: float = 7.57
    mismatch_power: float = 0.349
    # The most that evidence gains, as a share, by a gap in filming; and the gap that gains half.
    gap_gain: float = 0.729
    half_gap: float = 41.8
    # What a camera adds to everyone's vote is this times the peers' mean vote and their best.
    shared_by_peers: float = 1.27
    # Few peers, or unlike ones, miss some of it: that times the oddness beyond `plain_oddness`.
    shared_by_oddness: float = 0.708
    plain_oddness: float = 0.831
    vote_peers_power: float = 0.0646  # more peers tell it better
    least_turn: float = 3.0  # degrees from the template's view, at which resemblance counts half
    far_view_power: float = 0.332  # it shrinks again in far views, whose votes are scaled up


TUNING = Tuning()


class Comparison(NamedTuple):
    """Probes against templates. Arrays broadcast to (walks, templates), the first two by parts."""

    cosines: Floats
    part_oddness: Floats  # the template's squared distance from its peers' centre
    sideways: Floats  # the template's view: 0 from the front, and 1 from the side
    noise: Floats  # of the template's walks; 0 if there is only one
    lead: Floats  # of the probe's score against the template, over its mean against the peers
    peers: Floats  # their number
    peer_scatter: Floats  # the sum of the squared deviations from that mean
    margin: Floats  # of the recogniser's score for the person, over that for the best peer
    runner_up: Floats  # that peer's score
    vote: Floats  # the models' score for the template, which carries across views
    peers_vote: Floats  # the mean of that over its peers
    rival_vote: Floats  # and the best
    turn: Floats  # degrees between the probe's view and the template's
    view_scale: Floats  # by which the vote makes up for those views' agreeing less
    oddness: Floats  # `part_oddness` for the whole body
    lone_oddness: Floats  # what that would be with no peers: from the model's ordinary walker
    mismatch: Floats  # how unlike its peers the template was filmed and cut out
    filming_gap: Floats  # and how unlike the probe


def _gain(pairs: Comparison, tuning: Tuning) -> Floats:
    return 1 + tuning.gap_gain * pairs.filming_gap / (pairs.filming_gap + tuning.half_gap)


def _excess(values: Floats, usual: float, power: float) -> Floats:
    """1 up to what is usual, and growing beyond it."""
    return (values / usual).clip(1) ** power


def closeness(pairs: Comparison, tuning: Tuning = TUNING) -> Floats:
    """From 0 up. A part that is far, as under a coat, abstains."""
    by_view = tuning.front_reach * (tuning.side_reach / tuning.front_reach) ** pairs.sideways
    by_noise = (pairs.noise / USUAL_NOISE).clip(*_NOISE_RANGE) ** tuning.noise_power
    reach = by_view * np.where(pairs.noise > 0, by_noise, tuning.single_walk)
    # The further out a template lies, the more distance the same angle spans.
    distances = (1 - pairs.cosines) * (pairs.part_oddness**tuning.length_power / reach[..., None])
    close = 1 / (1 + np.square(np.square(distances)))  # a soft step at a distance of 1
    unlike = _excess(pairs.oddness, tuning.great_oddness, tuning.great_oddness_power)
    return close @ built_in_model().weights * _gain(pairs, tuning) / unlike


def standing_out(pairs: Comparison, tuning: Tuning = TUNING) -> Floats:
    """In deviations of the peers' scores. It is 0 for someone who has no peers."""
    peers = pairs.peers.clip(1)
    variance = (pairs.peer_scatter + tuning.prior_deviation**2) / peers
    variance *= 1 + 1 / peers  # the mean is uncertain too
    deviations = pairs.lead / np.sqrt(variance)
    runner_up = pairs.runner_up.clip(0) + tuning.prior_runner_up / peers**_PEERS_POWER
    margin = tuning.margin_weight * pairs.margin.clip(0) / runner_up
    standing = np.hypot(deviations.clip(0), margin) + deviations.clip(max=0)
    unlike = _excess(pairs.oddness, tuning.usual_oddness, tuning.oddness_power)
    unlike *= _excess(pairs.mismatch, tuning.usual_mismatch, tuning.mismatch_power)
    return (pairs.peers > 0) * standing * _gain(pairs, tuning) / unlike


def resemblance(pairs: Comparison, tuning: Tuning = TUNING) -> Floats:
    """From 0 up. A person's is the mean over their templates, by `view_weights`."""
    shared = tuning.shared_by_peers * pairs.peers_vote.clip(0) * pairs.rival_vote
    unexplained = (pairs.lone_oddness - tuning.plain_oddness) / (1 + pairs.peers)
    unexplained = np.maximum(unexplained, pairs.oddness - tuning.plain_oddness).clip(0)
    shared += tuning.shared_by_oddness * unexplained
    lead = (pairs.vote - shared).clip(0) * (1 + pairs.peers) ** tuning.vote_peers_power
    # In the template's own view the other kinds are better, and this would be one more try.
    lead *= 1 - 1 / (1 + np.square(pairs.turn / tuning.least_turn))
    unlike = _excess(pairs.mismatch, tuning.usual_mismatch, tuning.mismatch_power)
    return lead / unlike / _excess(pairs.view_scale, 1, tuning.far_view_power)


def view_weights(pairs: Comparison) -> Floats:
    """The best of someone's views would give a stranger as many tries."""
    return pairs.view_scale**-NEAR_VIEW_POWER
