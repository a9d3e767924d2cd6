"""Keep fewer frames a second, and spare the decoder those that are left out."""

import math
from collections import deque
from heapq import heappop, heappush

import av

_EARLY = 0.2071  # of a slot, by which a stamp may jitter; no clock ticks just on this edge
_REORDERED = 16  # packets; H.264 moves none further from its frame's place


def slot(seconds: float, rate: float) -> int:
    """Time is cut into `rate` slots a second, and the first frame of each is kept."""
    return math.floor(seconds * rate + _EARLY)


class Skipping:
    """Tells an H.264 decoder which frames it may leave out, unless others build on them."""

    def __init__(self, first_stamp: float, rate: float) -> None:
        self._first_stamp, self._rate = first_stamp, rate
        self._recent: deque[tuple[int, int]] = deque(maxlen=_REORDERED)  # slots and stamps
        self._spare: list[int] = []  # a heap of stamps, since packets come out of order

    def may_skip(self, packet: av.Packet) -> bool:
        """Has an earlier frame of the same slot gone to the decoder?"""
        if packet.pts is None or packet.is_discard:
            return False
        seconds = float(packet.pts * packet.time_base) - self._first_stamp
        own = slot(seconds, self._rate)
        spare = any(other == own and stamp < packet.pts for other, stamp in self._recent)
        if seconds >= 0:
            self._recent.append((own, packet.pts))
        if spare:
            heappush(self._spare, packet.pts)
        return spare

    def skipped_before(self, frame: av.VideoFrame) -> int:
        """How many frames the decoder has left out since the last one that it gave."""
        count = 0
        while self._spare and frame.pts is not None and self._spare[0] <= frame.pts:
            count += heappop(self._spare) != frame.pts
        return count
