"""Skeletons of 64-pixel-wide masks. A row is one 64-bit word, so 64 pixels thin at once."""

import numpy as np

from gaitid.arrays import Bools, Ints, compiled
from gaitid.choices import DEFAULT_SKELETON, SKELETONS
from gaitid.errors import require_one_of

_ONE = np.uint64(1)


def to_words(masks: Bools) -> Ints:
    return np.packbits(masks, axis=-1, bitorder="little").view("<u8")[..., 0]


def to_masks(words: Ints) -> Bools:
    as_bytes = np.ascontiguousarray(words, "<u8")[..., None].view(np.uint8)
    return np.unpackbits(as_bytes, axis=-1, bitorder="little").view(bool)


@compiled
def _thin(words: Ints) -> Ints:
    """Guo and Hall's parallel thinning (1989, algorithm A1)."""
    height = words.shape[1]
    result = np.empty_like(words)
    rows, removed = np.zeros(height + 2, np.uint64), np.zeros(height, np.uint64)
    for frame in range(len(words)):
        rows[1:-1] = words[frame]
        step, idle = 0, 0
        while idle < 2:
            first = ~np.uint64(0) if step % 2 == 0 else np.uint64(0)
            for y in range(height):
                n, here, s = rows[y], rows[y + 1], rows[y + 2]
                e, ne, se = here >> _ONE, n >> _ONE, s >> _ONE
                w, nw, sw = here << _ONE, n << _ONE, s << _ONE
                a, b, c, d = ~e & (ne | n), ~n & (nw | w), ~w & (sw | s), ~s & (se | e)
                one_crossing = (a ^ b ^ c ^ d) & ~((a & b) | (c & d))
                a, b, c, d = e | ne, n | nw, w | sw, s | se
                two, four = (a & b) | (c & d) | ((a | b) & (c | d)), a & b & c & d
                a, b, c, d = ne | n, nw | w, sw | s, se | e
                two &= (a & b) | (c & d) | ((a | b) & (c | d))
                four &= a & b & c & d
                side = (first & ~((ne | n | ~se) & e)) | (~first & ~((sw | s | ~nw) & w))
                removed[y] = here & one_crossing & two & ~four & side
            changed = np.uint64(0)
            for y in range(height):
                rows[y + 1] ^= removed[y]
                changed |= removed[y]
            step, idle = step + 1, 0 if changed else idle + 1
        result[frame] = rows[1:-1]
    return result


def _neighbours(words: Ints) -> list[Ints]:
    padded = np.pad(words, ((0, 0), (1, 1)))
    return [words, words << _ONE, words >> _ONE, padded[:, :-2], padded[:, 2:]]


def _morphological(words: Ints) -> Ints:
    """The union over t of (U eroded t times) minus its opening, with a 3x3 cross."""
    result = np.zeros_like(words)
    while words.any():
        eroded = np.bitwise_and.reduce(_neighbours(words))
        result |= words & ~np.bitwise_or.reduce(_neighbours(eroded))
        words = eroded
    return result


def skeletonise(masks: Bools, kind: str = DEFAULT_SKELETON) -> Bools:
    """Reduce boolean masks of shape (frames, rows, 64) to their skeletons."""
    require_one_of("skeleton", kind, SKELETONS)
    words = np.ascontiguousarray(to_words(masks))
    return to_masks(_thin(words) if kind == "thinning" else _morphological(words))
