"""Number figures from frame to frame, for segmenters that give only blobs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from gaitid.video.figures import Figure

_MAX_IDLE, _SETTLED = 6, 8  # frames
_ON_AXIS = 0.22  # heights; a blob this near the trunk's column is a piece of the same body
_PERSON = 0.6  # of another's height; anything shorter is a piece or a speck
_UNREACHABLE = 1e9


@dataclass(eq=False)
class _Link:
    number: int
    heights: list[int]  # the last few
    figure: Figure
    age: int = 1
    idle: int = 0

    @property
    def height(self) -> int:
        return max(self.heights)

    def meets(self, figure: Figure) -> bool:
        last = self.figure
        rows = min(figure.top + figure.height, last.top + last.height) - max(figure.top, last.top)
        reach = (figure.width + last.width) / 2 + 0.03 * self.height * (1 + self.idle)
        return abs(figure.centre - last.centre) < reach and rows > -0.2 * self.height

    def cost(self, figure: Figure) -> float:
        if not self.meets(figure):
            return _UNREACHABLE
        return abs(figure.centre - self.figure.centre) + abs(figure.height - self.height)

    def move_to(self, figure: Figure) -> None:
        self.figure, self.heights = figure, [*self.heights[-4:], figure.height]
        self.age, self.idle = self.age + 1, 0


def _joined(main: Figure, piece: Figure) -> Figure:
    left, top = min(main.left, piece.left), min(main.top, piece.top)
    width = max(one.left + one.width for one in (main, piece)) - left
    height = max(one.top + one.height for one in (main, piece)) - top
    mask = main.within(left, top, width, height) | piece.within(left, top, width, height)
    return replace(main, left=left, top=top, mask=mask, whole=main.whole and piece.whole)


def _assign(
    followers: list[_Link], figures: list[Figure]
) -> tuple[dict[_Link, Figure], list[Figure]]:
    """Each follower's next figure, and the figures that are nobody's."""
    costs = np.array([[one.cost(figure) for figure in figures] for one in followers])
    pairs = zip(*linear_sum_assignment(costs.reshape(len(followers), len(figures))), strict=True)
    found = {followers[a]: figures[b] for a, b in pairs if costs[a, b] < _UNREACHABLE}
    newcomers = []
    for piece in [figure for figure in figures if figure not in found.values()]:
        for one, main in found.items():
            if one.meets(piece) and abs(piece.centre - main.centre) < _ON_AXIS * one.height:
                found[one] = _joined(main, piece)
                break
        else:
            newcomers.append(piece)
    # Two people who touch make one blob. Both then show it, so that both tracks are cut.
    for one in followers:
        if one not in found and one.age >= _SETTLED:
            for figure in list(found.values()):
                if one.meets(figure) and one.height > _PERSON * figure.height:
                    found[one] = figure
    return found, newcomers


def link(frames: Iterable[list[Figure]]) -> Iterator[dict[int, Figure]]:
    """Give each frame's figures by a number that stays with the blob."""
    followers: list[_Link] = []
    numbers = count()
    for figures in frames:
        found, newcomers = _assign(followers, figures)
        for one in followers:
            if any(one.meets(new) and new.height > _PERSON * one.height for new in newcomers):
                one.number = next(numbers)  # one blob has become two people
            if one in found:
                one.move_to(found[one])
            else:
                one.idle += 1
        followers = [one for one in followers if one.idle <= _MAX_IDLE]
        followers += [_Link(next(numbers), [new.height], new) for new in newcomers]
        yield {one.number: one.figure for one in followers if not one.idle}
