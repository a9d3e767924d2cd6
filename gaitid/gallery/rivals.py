"""How many of the enrolled could a stranger in this walk be taken for?

Strangers are named mostly as someone who was filmed as they are. So people from other cameras are
no further tries, and should not raise the threshold. This is a weighted Bonferroni correction
(Genovese, Roeder and Wasserman, 2006), with weights from the estimated view and filming.
"""

import numpy as np

from gaitid.arrays import Floats
from gaitid.gallery.evidence import Comparison, view_nearness

_HALF_FILMING_GAP = 10.0  # squared errors


def exposure(pairs: Comparison) -> Floats:
    """As (walks, templates): 1 where the two seem to come from one camera, and down to 0."""
    return view_nearness(pairs.turn) / (1 + np.square(pairs.filming_gap / _HALF_FILMING_GAP))


def count_rivals(exposures: Floats, first: int) -> float:
    """From (walks, people) to a count from 1 up. Each is weighed against the `first` candidate."""
    in_any_walk = (exposures / exposures.max(1, keepdims=True)).max(0)
    return float((in_any_walk / in_any_walk[first]).clip(max=1).sum())
