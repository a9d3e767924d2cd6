"""Find probes whose frames the gallery or the training set holds too."""

from collections.abc import Sequence

import numpy as np

from gaitid.arrays import Ints

_SHARED = 0.25  # of the shorter walk's frames


def duplicates(fingerprints: Sequence[Ints], rows: Ints, others: Ints) -> list[int]:
    """The rows that share a quarter of their frames with the others, or of one of the others'.

    `fingerprints` has, for each walk, a hash of each of its frames.
    """
    lengths = np.array([len(fingerprints[row]) for row in others], int)
    if not len(rows) or not lengths.any():
        return []
    known = np.concatenate([fingerprints[row] for row in others])
    order = np.argsort(known)
    known, walk_lengths = known[order], np.repeat(lengths, lengths)[order]
    found = []
    for row in rows:
        frames = fingerprints[row]
        places = np.searchsorted(known, frames).clip(max=len(known) - 1)
        shared = places[known[places] == frames]
        if len(shared) and len(shared) >= _SHARED * min(len(frames), walk_lengths[shared].min()):
            found.append(int(row))
    return found
