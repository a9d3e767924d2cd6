"""Synthetic walks, saved in the ways that tests need."""

import csv
import json
from fractions import Fraction
from functools import cache
from zipfile import ZIP_DEFLATED, ZipFile

import av
import cv2
import numpy as np

from gaitid import Settings, synthetic_walk
from gaitid.features.blocks import BLOCKS

FIXED_BLOCKS = [block for block in BLOCKS if block != "learned"]
ONE_JOB = Settings(jobs=1)


@cache
def frames_of(person=1, sequence=0, view=90, condition="nm"):
    """Narrower than the camera's picture, which keeps the files small."""
    frames = synthetic_walk(person, sequence, view, condition, frames=36).frames[:, 30:220, 40:280]
    frames.flags.writeable = False
    return frames


def partly_hidden(frames, when, above, below):
    """Blank those shares of the body's height, in a slice of the frames."""
    frames = frames.copy()
    for frame in frames[when]:
        _, top, _, height = cv2.boundingRect(frame)
        frame[: top + round(above * height)] = 0
        frame[top + round((1 - below) * height) :] = 0
    return frames


def cropped(frames):
    """As the public data sets come: each frame's body is scaled to 64 rows, and centred."""
    result = []
    for frame in frames:
        _, top, _, height = cv2.boundingRect(frame)
        middle = int(np.median(np.nonzero(frame)[1]))
        square = np.pad(frame, ((0, 0), (height // 2, height)))[top:, middle:][:height, :height]
        result.append(cv2.resize(square, (64, 64), interpolation=cv2.INTER_AREA))
    return np.array(result)


def save_walk(folder, frames, name="{:03d}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate(frames, 1):
        path = folder / name.format(number)
        cv2.imencode(path.suffix, frame)[1].tofile(path)
    return folder


def save_stack(path, frames):
    path.parent.mkdir(parents=True, exist_ok=True)
    # numpy's own level of compression takes twice as long.
    zipped = ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1)
    with zipped, zipped.open("frames.npy", "w") as entry:
        np.save(entry, frames)
    return path


def save_people(root, people, sequences=("nm-01", "nm-02", "nm-05"), views=(90,)):
    for person in people:
        for number, sequence in enumerate(sequences):
            for view in views:
                frames = frames_of.__wrapped__(person, number, view, sequence[:2])
                save_stack(root / f"{person:03d}" / sequence / f"{view:03d}.npz", frames)
    return root


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_results(folder):
    return json.loads((folder / "results.json").read_text())


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def save_video(path, images, rate=25, codec="libx264", times=None, pixel_shape=None, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate)
        stream.cctx.height, stream.cctx.width = images[0].shape[:2]
        if pixel_shape:
            stream.cctx.sample_aspect_ratio = pixel_shape
        if times is not None:
            stream.cctx.time_base = Fraction(1, 1000)
        for n, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image.copy(), "rgb24")
            if times is not None:
                frame.pts, frame.time_base = round(1000 * times[n]), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
