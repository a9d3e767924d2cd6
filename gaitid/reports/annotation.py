"""Write a clip back with a name over each walker."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import cv2

from gaitid.datasets.video import Clip
from gaitid.errors import GaitError
from gaitid.pipeline.gallery.answers import Identification
from gaitid.storage import replacing

CODECS = {".mp4": "mp4v", ".avi": "MJPG"}
_COLOURS = {"match": (80, 200, 0), "unknown": (0, 170, 255), "unusable": (170, 170, 170)}


def annotate(source: Path, answers: Sequence[Identification], out: Path) -> None:
    labels = defaultdict(list)
    for answer in answers:
        for frame, *box in answer.clip["boxes"].tolist() if answer.clip else ():
            labels[frame].append(
                (
                    f"{answer.clip['track']}: {answer.identity or answer.status}",
                    _COLOURS[answer.status],
                    box,
                )
            )
    clip = Clip(source)
    scale, thickness = max(clip.height / 600, 0.35), 1 + clip.height // 500
    with replacing(out) as scratch:
        writer = cv2.VideoWriter(
            str(scratch),
            cv2.VideoWriter.fourcc(*CODECS[out.suffix.lower()]),
            clip.rate,
            (clip.width, clip.height),
        )
        if not writer.isOpened():
            raise GaitError(f"cannot write {out}; check the path and its permissions")
        for number, image in clip.frames():
            # A fast clip is analysed at every second frame or so, and labels stay until the next.
            for text, colour, (x, y, width, height) in labels.get(number - number % clip.every, ()):
                cv2.rectangle(image, (x, y), (x + width, y + height), colour, thickness)
                place = x, max(y - 4, int(25 * scale))
                cv2.putText(
                    image,
                    text,
                    place,
                    cv2.FONT_HERSHEY_SIMPLEX,
                    scale,
                    colour,
                    thickness,
                    cv2.LINE_AA,
                )
            writer.write(image)
        writer.release()
