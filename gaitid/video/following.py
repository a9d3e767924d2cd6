"""Follow each person with the network from frame to frame, and look for newcomers now and then.

A newcomer is also followed backwards through the last frames. So a walk loses nothing by being
found late, and someone who steps out from behind another is known to have been there.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from itertools import chain, count, pairwise

import numpy as np

from gaitid.video.decoding import Frame
from gaitid.video.figures import Figure, overlap
from gaitid.video.motion import Box, Motion
from gaitid.video.networks import Outlining, PoseNetwork, Square

SEARCH_SECONDS = 0.24  # between searches for newcomers
_WIDE_SEARCH_SECONDS = 1.2  # between runs of the detector on the whole picture
_MEMORY_SECONDS = 1.5  # how far back a newcomer is followed, and how long a miss is remembered
# After that many tries in a row have found nobody new, searches come only this often.
_FRUITLESS_TRIES, _SELDOM_SECONDS = 12, 1.2
_PATIENCE_SECONDS = 0.15
_AHEAD_SECONDS = 0.07  # a frame that follows this soon is outlined beside the one before it
_BOXES_IN_A_SEARCH, _MISSES_A_PERSON = 4, 4
_LARGE_BOX = 0.45  # of the smallest follower's height; shadows and reflections are mostly less
_SAME_PERSON = 0.6  # overlap of two masks
_STILL, _MOVING = 0.004, 0.03  # shares of a figure's box that changed between searches
# The network sees a person in much that is none, but then its outline is vague.
_CRISP_TO_KEEP, _CRISP_TO_START, _CRISP_WITHOUT_MOTION = 0.4, 0.6, 0.78
_PRESENT_TO_START, _PRESENT_WITHOUT_MOTION = 0.9, 0.995


@dataclass
class _Moment:
    frame: Frame
    figures: dict[int, Figure] = field(default_factory=dict)  # by follower


@dataclass
class _Follower:
    number: int
    pose: Outlining
    speed: tuple[float, float] = (0.0, 0.0)  # of the hips, in pixels a second
    resting: bool = False
    begun: dict[Frame, Future[Outlining | None]] = field(default_factory=dict, init=False)

    def _expected(self, frame: Frame) -> Square:
        last, ahead = self.pose.square, np.clip(frame.time - self.pose.figure.time, -0.2, 0.2)
        return last._replace(x=last.x + self.speed[0] * ahead, y=last.y + self.speed[1] * ahead)

    def begin(self, network: PoseNetwork, first: Frame, second: Frame | None) -> None:
        """Set the network to work on the frames that `advance` will ask for next."""
        soon = [second] if second and abs(second.time - first.time) < _AHEAD_SECONDS else []
        self.begun = {
            frame: self.begun.get(frame) or network.begin_outline(frame, self._expected(frame))
            for frame in (first, *soon)
            if not self.resting
        }

    def advance(self, frame: Frame) -> bool:
        """Look for the person in a later or earlier frame, and say if they were found."""
        last, seconds = self.pose.square, frame.time - self.pose.figure.time
        if self.resting:
            figure = replace(self.pose.figure, frame=frame.number, time=frame.time)
            self.pose = self.pose._replace(figure=figure)
            return True
        pose = self.begun[frame].result()
        if pose is None or pose.crispness < _CRISP_TO_KEEP:
            return False
        speed = np.subtract(pose.square[:2], last[:2]) / seconds
        self.speed = tuple(0.7 * np.array(self.speed) + 0.3 * speed)
        side = 0.5 * (pose.square.side + last.side)  # steadier than either
        self.pose = pose._replace(square=pose.square._replace(side=side))
        return True

    def is_lost(self, frame: Frame) -> bool:
        """The network misses someone in plain view now and then, so a few frames are forgiven."""
        return abs(frame.time - self.pose.figure.time) > _PATIENCE_SECONDS


def square_on(box: Box, times: float = 1.35) -> Square:
    """A square on a box's centre, `times` as long as its longer side."""
    side = times * max(box.width, box.height)
    return Square(box.left + box.width / 2, box.top + box.height / 2, side)


def settle(network: PoseNetwork, frame: Frame, guess: Square) -> Outlining | None:
    """The person near a rough guess, if the network is sure of them once it has centred them."""
    first = network.outline(frame, guess)
    pose = first and network.outline(frame, first.square)
    sure = pose and pose.presence > _PRESENT_TO_START and pose.crispness > _CRISP_TO_START
    return pose if sure else None


def _stands(pose: Outlining) -> bool:
    return pose.crispness > _CRISP_TO_START and pose.figure.height > 1.5 * pose.figure.width


def _unmistakable(pose: Outlining) -> bool:
    return (
        _stands(pose)
        and pose.presence > _PRESENT_WITHOUT_MOTION
        and pose.crispness > _CRISP_WITHOUT_MOTION
    )


def _with_next[Item](items: Iterable[Item]) -> Iterator[tuple[Item, Item | None]]:
    """Each item with the one after it, or None for the last."""
    for item, following in pairwise(chain(items, [None])):
        assert item is not None
        yield item, following


def _alike(a: Square, b: Square) -> bool:
    return max(abs(a.x - b.x), abs(a.y - b.y), abs(a.side - b.side) / 2) < 0.12 * a.side


class _Scene:
    """Who is being followed, and the last frames."""

    def __init__(self, network: PoseNetwork) -> None:
        self.network = network
        self.moments: deque[_Moment] = deque()
        self.followers: list[_Follower] = []
        self.numbers = count()
        self.searched: _Moment | None = None
        self.wide_search_due = 0.0
        self.misses: list[tuple[float, Square]] = []
        self.fruitless_tries, self.search_due = 0, 0.0

    def add(self, frame: Frame, upcoming: Frame | None = None) -> None:
        now = _Moment(frame)
        self.moments.append(now)
        followed, self.followers = self.followers, []
        for follower in followed:
            follower.begin(self.network, frame, upcoming)
        for follower in followed:
            if follower.advance(frame):
                figure = follower.pose.figure
                # Two followers that end up on one person both show it, so that both are cut here.
                if not _is_among(figure, now.figures.values(), 0.8):
                    self.followers.append(follower)
                now.figures[follower.number] = figure
            elif not follower.is_lost(frame):
                self.followers.append(follower)
        if self.searched is None:
            self.searched = now
        elif frame.time >= self.searched.frame.time + SEARCH_SECONDS - 0.01:
            if self._wants_search(frame.time):
                self._search(self.searched, now)
            self.searched = now

    def _wants_search(self, time: float) -> bool:
        """Before a camera that follows, something seems to move all the time, and it is nobody."""
        all_on_the_move = self.followers and not any(one.resting for one in self.followers)
        if all_on_the_move and self.fruitless_tries >= _FRUITLESS_TRIES and time < self.search_due:
            return False
        self.search_due = time + _SELDOM_SECONDS
        return True

    def _search(self, before: _Moment, now: _Moment) -> None:
        known = [*before.figures.values(), *now.figures.values()]
        motion, time = Motion(before.frame, now.frame, known), now.frame.time
        for follower in list(self.followers):
            change = motion.share_of(follower.pose.figure)
            follower.resting = change < _STILL
            if follower.resting and not _stands(follower.pose):
                self.followers.remove(follower)  # it has slid onto a wall or a table
        self.misses = [miss for miss in self.misses if miss[0] > time - _MEMORY_SECONDS]

        rows, columns = now.frame.image.shape[:2]
        whole = square_on(Box(0, 0, columns, rows), 1)
        for box in list(filter(self._worth_trying, motion.boxes))[:_BOXES_IN_A_SEARCH]:
            # What moved may be only the legs, or several people. The wide search sees large ones.
            around = square_on(box, 2.5)
            left_to_wide_search = self.followers and around.side > whole.side / 2
            if not self._try(square_on(box), motion) and not left_to_wide_search:
                for square in self.network.detect(now.frame.image, around):
                    self._try(square, motion)
            if len(self.misses) > _MISSES_A_PERSON * max(len(self.followers), 1):
                break  # leaves in the wind, or a camera on the move, must not take all the time
        if (motion.boxes or self.followers) and time >= self.wide_search_due:
            self.wide_search_due = time + _WIDE_SEARCH_SECONDS
            for square in self.network.detect(now.frame.image, whole):
                self._try(square, motion)

    def _worth_trying(self, box: Box) -> bool:
        """A small box waits for recent misses to be forgotten. Tracing back makes up for that."""
        smallest = min((one.pose.figure.height for one in self.followers), default=0)
        waits = box.height < _LARGE_BOX * smallest and len(self.misses) >= len(self.followers)
        return not waits and self._untried(square_on(box))

    def _untried(self, square: Square) -> bool:
        tried = [miss for _, miss in self.misses] + [one.pose.square for one in self.followers]
        return not any(_alike(square, other) for other in tried)

    def _try(self, square: Square, motion: Motion) -> bool:
        """Start to follow whoever is in a square, unless that is nobody, or nobody new."""
        if not self._untried(square):
            return False
        now = self.moments[-1]
        pose = settle(self.network, now.frame, square)
        if (
            pose is None
            or _is_among(pose.figure, now.figures.values(), _SAME_PERSON)
            or not (motion.share_of(pose.figure) > _MOVING or _unmistakable(pose))
        ):
            self.misses.append((now.frame.time, square))
            self.fruitless_tries += 1
            return False
        self.fruitless_tries = 0
        follower = _Follower(next(self.numbers), pose)
        now.figures[follower.number] = pose.figure
        self.followers.append(follower)
        self._trace_back(follower)
        return True

    def _trace_back(self, follower: _Follower) -> None:
        past, traced = replace(follower), [self.moments[-1]]
        for moment, earlier in _with_next(list(self.moments)[-2::-1]):
            past.begin(self.network, moment.frame, earlier.frame if earlier else None)
            if not past.advance(moment.frame):
                if past.is_lost(moment.frame):
                    return
                continue
            figure = past.pose.figure
            met = [n for n, other in moment.figures.items() if overlap(figure, other) > 0.8]
            followed = {one.number for one in self.followers}.union(*(m.figures for m in traced))
            if met and met[0] not in followed:
                # Lost a moment ago and found again: it is the same track.
                for later in traced:
                    later.figures[met[0]] = later.figures.pop(follower.number)
                follower.number = met[0]
                return
            moment.figures[follower.number] = figure
            traced.append(moment)
            if met:
                return


def _is_among(figure: Figure, others: Iterable[Figure], least_overlap: float) -> bool:
    return any(overlap(figure, other) > least_overlap for other in others)


def people_in(earlier: Frame, later: Frame, network: PoseNetwork) -> list[Outlining]:
    """The people whom one search finds in `later`, which comes `SEARCH_SECONDS` after `earlier`."""
    scene = _Scene(network)
    scene.searched = _Moment(earlier)
    scene.add(later)
    return [follower.pose for follower in scene.followers]


def follow(frames: Iterable[Frame], network: PoseNetwork) -> Iterator[dict[int, Figure]]:
    """Give each frame's figures, by the number of the follower that found them."""
    scene = _Scene(network)
    for frame, upcoming in _with_next(frames):
        scene.add(frame, upcoming)
        while scene.moments[0].frame.time < frame.time - _MEMORY_SECONDS:
            yield scene.moments.popleft().figures
    yield from (moment.figures for moment in scene.moments)
