"""Skeletons of masks. Rows are packed into 64-bit words, so that 64 pixels change at once.

A packed mask is (words + 2, rows + 2), with a blank margin. Bit 0 is a word's leftmost pixel.
"""

import numpy as np
from numpy.typing import ArrayLike

from gaitid.arrays import Bools, Ints, compiled
from gaitid.choices import DEFAULT_SKELETON, SKELETONS
from gaitid.errors import require_one_of
from gaitid.preprocessing.checks import require_array, require_text

_ONE, _LAST_BIT = np.uint64(1), np.uint64(63)


def _pack(masks: Bools) -> Ints:
    if spare := -masks.shape[2] % 64:
        masks = np.pad(masks, ((0, 0), (0, 0), (0, spare)))
    words = np.packbits(np.ascontiguousarray(masks), bitorder="little").view("<u8")
    by_row = words.reshape(*masks.shape[:2], -1)
    packed = np.zeros((len(masks), by_row.shape[2] + 2, by_row.shape[1] + 2), np.uint64)
    packed[:, 1:-1, 1:-1] = by_row.transpose(0, 2, 1)
    return packed


def _unpack(packed: Ints, width: int) -> Bools:
    words = np.ascontiguousarray(packed[:, 1:-1, 1:-1].transpose(0, 2, 1), "<u8")
    bits = np.unpackbits(words.view(np.uint8), bitorder="little").view(bool)
    return bits.reshape(*words.shape[:2], -1)[..., :width]


@compiled
def _east(mask: Ints, word: int, y: int) -> np.uint64:
    """Each pixel's neighbour to the right."""
    return (mask[word, y] >> _ONE) | (mask[word + 1, y] << _LAST_BIT)


@compiled
def _west(mask: Ints, word: int, y: int) -> np.uint64:
    return (mask[word, y] << _ONE) | (mask[word - 1, y] >> _LAST_BIT)


@compiled
def _two_or_more(a: np.uint64, b: np.uint64, c: np.uint64, d: np.uint64) -> np.uint64:
    return (a & b) | (c & d) | ((a | b) & (c | d))


@compiled
def _find_removable(mask: Ints, word: int, odd_pass: bool, removable: Ints) -> None:
    """Mark the pixels that meet Guo and Hall's three conditions. Neighbours are compass points."""
    for y in range(1, mask.shape[1] - 1):
        nw, n, ne = _west(mask, word, y - 1), mask[word, y - 1], _east(mask, word, y - 1)
        w, e = _west(mask, word, y), _east(mask, word, y)
        sw, s, se = _west(mask, word, y + 1), mask[word, y + 1], _east(mask, word, y + 1)
        # The neighbours are one connected piece, so that nothing is cut apart.
        a, b, c, d = ~e & (ne | n), ~n & (nw | w), ~w & (sw | s), ~s & (se | e)
        one_piece = (a | b | c | d) & ~_two_or_more(a, b, c, d)
        # Two or three pairs of neighbours are set: the pixel is neither a line's end nor inside.
        a, b, c, d = e | ne, n | nw, w | sw, s | se
        no_end, inside = _two_or_more(a, b, c, d), a & b & c & d
        a, b, c, d = ne | n, nw | w, sw | s, se | e
        no_end, inside = no_end & _two_or_more(a, b, c, d), inside & a & b & c & d
        # The passes take turns at the two sides, which keeps the line in the middle.
        protected = (sw | s | ~nw) & w if odd_pass else (ne | n | ~se) & e
        removable[word, y] = mask[word, y] & one_piece & no_end & ~inside & ~protected


@compiled
def _thin(masks: Ints) -> Ints:
    """Guo and Hall's parallel thinning (1989, algorithm A1), in place."""
    words, rows = masks.shape[1:]
    removable = np.zeros((words, rows), np.uint64)
    for frame in range(len(masks)):
        mask, odd_pass, idle_passes = masks[frame], False, 0
        while idle_passes < 2:
            for word in range(1, words - 1):
                _find_removable(mask, word, odd_pass, removable)
            changed = np.uint64(0)
            for word in range(1, words - 1):
                for y in range(rows):
                    mask[word, y] ^= removable[word, y]
                    changed |= removable[word, y]
            odd_pass, idle_passes = not odd_pass, 0 if changed else idle_passes + 1
    return masks


@compiled
def _morphological(masks: Ints) -> Ints:
    """The union over t of (U eroded t times) minus its opening, with a 3x3 cross."""
    words, rows = masks.shape[1:]
    skeletons, eroded = np.zeros_like(masks), np.zeros((words, rows), np.uint64)
    for frame in range(len(masks)):
        mask, skeleton, remaining = masks[frame], skeletons[frame], _ONE
        while remaining:
            remaining = np.uint64(0)
            for word in range(1, words - 1):
                for y in range(1, rows - 1):
                    upright = mask[word, y - 1] & mask[word, y] & mask[word, y + 1]
                    eroded[word, y] = upright & _west(mask, word, y) & _east(mask, word, y)
            for word in range(1, words - 1):
                for y in range(1, rows - 1):
                    upright = eroded[word, y - 1] | eroded[word, y] | eroded[word, y + 1]
                    opened = upright | _west(eroded, word, y) | _east(eroded, word, y)
                    skeleton[word, y] |= mask[word, y] & ~opened
                    mask[word, y] = eroded[word, y]
                    remaining |= eroded[word, y]
    return skeletons


def skeletonise(masks: ArrayLike, kind: str = DEFAULT_SKELETON) -> Bools:
    """Reduce masks of any size to their skeletons.

    Parameters
    ----------
    masks : (frames, height, width) or (height, width) array
        Pixels that are not zero are the body. Beyond the edge lies background.
    kind : "morphological" or "thinning"
        The first is that of Fathima et al. (2016, eq. 5), and may have gaps. The second is Guo
        and Hall's (1989), which stays connected.

    Returns
    -------
    Boolean array of the same shape.

    Examples
    --------
    >>> skeletonise(np.ones((3, 7)), "thinning")[1].astype(int).tolist()
    [0, 1, 1, 1, 1, 1, 0]
    """
    require_text("kind", kind)
    require_one_of("skeleton", kind, SKELETONS)
    array = require_array("masks", masks, (2, 3), "(frames, height, width)")
    packed = _pack(array.astype(bool, copy=False).reshape(-1, *array.shape[-2:]))
    skeletons = _thin(packed) if kind == "thinning" else _morphological(packed)
    return _unpack(skeletons, array.shape[-1]).reshape(array.shape)
