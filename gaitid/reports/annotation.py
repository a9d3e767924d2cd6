"""Write a clip back with a box and a label on each walker."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2

from gaitid.arrays import Image, Ints
from gaitid.video.decoding import Clip, Frame
from gaitid.video.writing import FORMATS as CODECS
from gaitid.video.writing import write_video

if TYPE_CHECKING:  # `gaitid tracks` needs no gallery, which is slow to import
    from gaitid.gallery.answers import Identification

__all__ = ["CODECS", "Label", "annotate", "write_labelled"]

_COLOURS = {
    "match": (0, 200, 80),
    "unknown": (255, 170, 0),
    "unusable": (170, 170, 170),
    "usable": (0, 200, 80),
}
_BOX_SECONDS = 0.12
_FONT = cv2.FONT_HERSHEY_SIMPLEX


class Label(NamedTuple):
    """What to draw on one track."""

    text: str
    status: str  # match, unknown, usable or unusable, which sets the colour
    boxes: Ints  # (frames, 5): frame number, left, top, width, height


def _draw(image: Image, label: Label, box: Sequence[int]) -> None:
    rows, columns = image.shape[:2]
    scale, thickness, colour = max(rows / 600, 0.35), 1 + rows // 500, _COLOURS[label.status]
    left, top, width, height = box
    cv2.rectangle(image, (left, top), (left + width, top + height), colour, thickness)
    (text_width, text_height), _ = cv2.getTextSize(label.text, _FONT, scale, thickness)
    inside = max(min(left, columns - text_width), 0), max(top - 4, text_height + 1)
    cv2.putText(image, label.text, inside, _FONT, scale, colour, thickness, cv2.LINE_AA)


def _labelled(clip: Clip, labels: Sequence[Label]) -> Iterator[Frame]:
    for frame in clip.frames():
        for label in labels:
            numbers = label.boxes[:, 0]
            if numbers[0] <= frame.number <= numbers[-1]:
                # A fast clip is not analysed at every frame, so a box stays until the next.
                latest = bisect_right(numbers, frame.number) - 1
                if frame.number - numbers[latest] < max(_BOX_SECONDS * clip.rate, 1):
                    _draw(frame.image, label, label.boxes[latest, 1:].tolist())
        yield frame


def write_labelled(clip: Clip, labels: Sequence[Label], out: Path, command: str) -> None:
    """Write `clip` to `out` with the labels drawn on it, marked as the work of `command`."""
    write_video(out, _labelled(clip, labels), clip.rate, command)


def annotate(source: Path, answers: Sequence[Identification], out: Path) -> None:
    """Write the clip `source` to `out` with each answer's name over its walker."""
    labels = [
        Label(f"{one.clip['track']}: {one.identity or one.status}", one.status, one.clip["boxes"])
        for one in answers
        if one.clip
    ]
    write_labelled(Clip(source), labels, out, "gaitid identify")
