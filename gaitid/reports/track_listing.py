"""What `gaitid tracks` shows: each track of a clip, whether it can be used, and its picture."""

import io
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.Image
from PIL.PngImagePlugin import PngInfo

from gaitid.arrays import Image, Ints
from gaitid.errors import GaitError
from gaitid.outputs import prepare_file
from gaitid.pipeline.batch import open_dataset
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.stages import Stages
from gaitid.preprocessing.cleanup import CleanWalk
from gaitid.preprocessing.quality import walk_fault
from gaitid.reports.annotation import Label, write_labelled
from gaitid.reports.document import Table
from gaitid.storage import write_whole
from gaitid.video.decoding import Clip

COMMAND = "gaitid tracks"
_SHOWN = 12  # moments in a picture
_CELL = (96, 128)  # columns and rows of each
_SIGNATURE_BYTES = 256


@dataclass
class Track:
    """One person's way through a clip."""

    number: int
    boxes: Ints  # (frames, 5): frame number, left, top, width, height
    segmenter: str
    stretches: int  # usable ones, each of one view
    frames: int  # in those stretches, at about 25 a second
    quality: float  # the share of those frames that needed no repair; 0 if unusable
    reason: str | None  # why it cannot be used
    silhouettes: Image  # (_SHOWN, 64, 64), as they would be matched
    picture: Path | None = None

    @property
    def height(self) -> int:
        """The walker's usual height in the clip, in pixels."""
        return int(np.median(self.boxes[:, 3:].max(1)))  # the clip may lie on its side

    def as_plain(self) -> dict[str, Any]:
        """The track as `--json` prints it."""
        return {
            "track": self.number,
            "start": int(self.boxes[0, 0]),
            "end": int(self.boxes[-1, 0]),
            "frames": self.frames,
            "stretches": self.stretches,
            "height": self.height,
            "quality": round(self.quality, 2),
            "usable": self.reason is None,
            "reason": self.reason,
            "segmenter": self.segmenter,
            "picture": self.picture and str(self.picture),
        }


def _spread(count: int) -> Ints:
    return ((np.arange(_SHOWN) + 0.5) * count / _SHOWN).astype(int)


def _track(passes: list[CleanWalk]) -> Track:
    faults = [one.clip.get("fault") or walk_fault(one) for one in passes]
    usable = [one for one, fault in zip(passes, faults, strict=True) if not fault]
    frames, clip = np.concatenate([one.frames for one in usable or passes]), passes[0].clip
    whole = sum(int((~one.broken).sum()) for one in usable)
    return Track(
        number=clip["track"],
        boxes=clip["boxes"],
        segmenter=clip["segmenter"],
        stretches=len(usable),
        frames=len(frames) if usable else 0,
        quality=whole / len(frames),
        reason=None if usable else faults[0],
        silhouettes=frames[_spread(len(frames))],
    )


def list_tracks(clip: Path, settings: Settings) -> list[Track]:
    """The tracks of one video, numbered as `enroll` and `identify` number them."""
    settings = replace(settings, no_cache=True)  # passers-by leave no trace on the disk
    walks = open_dataset(clip, settings).walks
    if len(walks) != 1 or walks[0].source.kind != "video" or clip.is_dir():
        raise GaitError(f"{clip} is not a video; give one video file")
    passes = Stages(settings).all_passes(walks[0])
    return [_track(list(group)) for _, group in groupby(passes, lambda one: one.clip["track"])]


def as_table(tracks: list[Track]) -> Table:
    """The tracks as the terminal shows them."""
    rows: list[Any] = [
        [
            str(one.number),
            f"{one.boxes[0, 0]}-{one.boxes[-1, 0]}",
            one.height,
            one.stretches,
            f"{one.quality:.0%}" if one.stretches else "-",
            f"no, {one.reason}" if one.reason else "yes",
        ]
        for one in tracks
    ]
    usable = sum(one.reason is None for one in tracks)
    title = f"Tracks: {len(tracks)}, usable: {usable}, segmenter: {tracks[-1].segmenter}"
    return Table("", title, ["Track", "Frames", "Height", "Stretches", "Quality", "Usable"], rows)


def _close_up(image: Image, box: Ints) -> Image:
    left, top, width, height = box
    scale = 0.9 * min(_CELL[0] / width, _CELL[1] / height)
    size = round(_CELL[0] / scale), round(_CELL[1] / scale)
    part = cv2.getRectSubPix(image, size, (left + width / 2, top + height / 2))
    return cv2.resize(part, _CELL, interpolation=cv2.INTER_AREA)


def _is_track_picture(path: Path) -> bool:
    with path.open("rb") as file:
        return b"tEXtSoftware\0" + COMMAND.encode() in file.read(_SIGNATURE_BYTES)


def _png(close_ups: list[Image], silhouettes: Image) -> bytes:
    shapes = np.hstack([cv2.resize(one[:, 8:56], _CELL) for one in silhouettes])
    sheet = np.vstack([np.hstack(close_ups), np.dstack([shapes] * 3)])
    content, signature = io.BytesIO(), PngInfo()
    signature.add_text("Software", COMMAND)
    PIL.Image.fromarray(sheet).save(content, "png", pnginfo=signature, compress_level=1)
    return content.getvalue()


def write_pictures(clip: Path, tracks: list[Track], out: Path, force: bool = False) -> None:
    """Write `track-N.png` for each track: moments from the clip, above its cleaned silhouettes."""
    wanted = defaultdict(list)
    for track in tracks:
        track.picture = out / f"track-{track.number}.png"
        prepare_file(track.picture, _is_track_picture, force)
        for number, *box in track.boxes[_spread(len(track.boxes))]:
            wanted[number].append((track, box))
    close_ups = defaultdict(list)
    for frame in Clip(clip).frames():
        for track, box in wanted.pop(frame.number, ()):
            close_ups[track.number].append(_close_up(frame.image, np.array(box)))
            if track.picture and len(close_ups[track.number]) == _SHOWN:
                write_whole(track.picture, _png(close_ups.pop(track.number), track.silhouettes))
        if not wanted:
            break
    # An earlier clip's further tracks would pass for this one's.
    for path in set(out.glob("track-*.png")) - {track.picture for track in tracks}:
        if re.fullmatch(r"track-\d+", path.stem) and path.is_file() and _is_track_picture(path):
            path.unlink()


def annotate_tracks(clip: Path, tracks: list[Track], out: Path) -> None:
    """Write the clip back with each track's number, and the reason if it cannot be used."""
    labels = [
        Label(f"{one.number}: {one.reason.partition(':')[0]}", "unusable", one.boxes)
        if one.reason
        else Label(str(one.number), "usable", one.boxes)
        for one in tracks
    ]
    write_labelled(Clip(clip), labels, out, COMMAND)
