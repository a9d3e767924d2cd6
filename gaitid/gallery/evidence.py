"""Could a stranger look this much like an enrolled person? There are two kinds of evidence.

- **Closeness** to the person's template needs nobody else. How near a probe must come depends on
  how near the person's own walks come to one another.
- **Standing out** is how far the template scores above its peers, in their own deviations (test
  normalisation), and how far the recogniser puts it before the best of them. A coat or another
  camera lowers all of a probe's scores, and this wins that back.

Both mislead where the template was filmed unlike its peers, since a stranger who is filmed in the
same way resembles it too. So they shrink as it lies further from them, standing out the sooner.
And both grow where the probe was filmed unlike the template, which explains no likeness.
"""

from typing import NamedTuple

import numpy as np

from gaitid.arrays import Floats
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
    oddness: Floats  # `part_oddness` for the whole body
    mismatch: Floats  # how unlike its peers the template was filmed and cut out
    filming_gap: Floats  # and how unlike the probe


def _gain(pairs: Comparison, tuning: Tuning) -> Floats:
    return 1 + tuning.gap_gain * pairs.filming_gap / (pairs.filming_gap + tuning.half_gap)


def closeness(pairs: Comparison, tuning: Tuning = TUNING) -> Floats:
    """From 0 up. A part that is far, as under a coat, abstains."""
    by_view = tuning.front_reach * (tuning.side_reach / tuning.front_reach) ** pairs.sideways
    by_noise = (pairs.noise / USUAL_NOISE).clip(*_NOISE_RANGE) ** tuning.noise_power
    reach = by_view * np.where(pairs.noise > 0, by_noise, tuning.single_walk)
    # The further out a template lies, the more distance the same angle spans.
    distances = (1 - pairs.cosines) * (pairs.part_oddness**tuning.length_power / reach[..., None])
    close = 1 / (1 + np.square(np.square(distances)))  # a soft step at a distance of 1
    unlike = (pairs.oddness / tuning.great_oddness).clip(1) ** tuning.great_oddness_power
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
    unlike = (pairs.oddness / tuning.usual_oddness).clip(1) ** tuning.oddness_power
    unlike *= (pairs.mismatch / tuning.usual_mismatch).clip(1) ** tuning.mismatch_power
    return (pairs.peers > 0) * standing * _gain(pairs, tuning) / unlike
