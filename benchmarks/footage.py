"""Measure recognition from ordinary video, with default settings and the built-in model.

    python benchmarks/footage.py FOOTAGE [kth] [circles] [spoiled] [crossings] [--people 6-10]

FOOTAGE holds `kth/SCENE/PERSON/*.mp4` and `circles/PERSON/takeN-cameraN.mp4`. Every track counts,
and one that is refused counts as a miss.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cache
from itertools import combinations, permutations, product
from pathlib import Path

import av
import cv2
import numpy as np

from gaitid import GaitError, Gallery, Settings
from gaitid.arrays import Image
from gaitid.video.decoding import Clip
from gaitid.video.passes import read_passes

RATE = 25
Images = list[Image]


def read(path: Path) -> Images:
    return [frame.image for frame in Clip(path).frames()]


def save(path: Path, images: Images, rate: int = RATE, pixel_shape: Fraction | None = None) -> Path:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate, options={"crf": "18", "preset": "veryfast"})
        stream.cctx.height, stream.cctx.width = images[0].shape[:2]
        if pixel_shape:
            stream.cctx.sample_aspect_ratio = pixel_shape
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image.copy(), "rgb24")))
        container.mux(stream.encode())
    return path


def swinging_exposure(path: Path, images: Images) -> Path:
    """Brightness goes up and down by 40 levels every three seconds."""
    gains = 1 + 40 / np.mean(images[0]) * np.sin(2 * np.pi * np.arange(len(images)) / (3 * RATE))
    return save(path, [cv2.convertScaleAbs(a, alpha=b) for a, b in zip(images, gains, strict=True)])


def shake(path: Path, images: Images) -> Path:
    """The picture wanders by about 2% of its height, and rolls by about a degree."""
    rows, columns = images[0].shape[:2]
    moves = cv2.GaussianBlur(
        np.random.default_rng(0).normal(size=(len(images), 3)), (1, 0), 1, None, 2
    )
    shaken = []
    for image, (x, y, roll) in zip(images, moves / moves.std(0), strict=True):
        matrix = cv2.getRotationMatrix2D((columns / 2, rows / 2), roll, 1)
        matrix[:, 2] += 0.02 * rows * np.array([x, y])
        shaken.append(
            cv2.warpAffine(image, matrix, (columns, rows), borderMode=cv2.BORDER_REPLICATE)
        )
    return save(path, shaken)


def wide_pixels(path: Path, images: Images) -> Path:
    rows, columns = images[0].shape[:2]
    narrow = [
        cv2.resize(one, (columns * 3 // 4, rows), interpolation=cv2.INTER_AREA) for one in images
    ]
    return save(path, narrow, pixel_shape=Fraction(4, 3))


def twelve_a_second(path: Path, images: Images) -> Path:
    return save(path, [images[int(n)] for n in np.arange(0, len(images), RATE / 12)], rate=12)


def on_its_side(path: Path, images: Images) -> Path:
    """With no flag. Clockwise or not, by the clip's length."""
    return save(path, [np.rot90(image, 1 + 2 * (len(images) % 2)) for image in images])


SPOILERS: list[Callable[[Path, Images], Path]] = [
    swinging_exposure, shake, wide_pixels, twelve_a_second, on_its_side,
]  # fmt: skip


def report(
    title: str, gallery: Gallery, clips: Iterable[tuple[str, Path]], same_person: bool = False
) -> None:
    tracks = first = right = wrong = 0
    for person, clip in clips:
        for answer in gallery.identify(clip, same_person=same_person):
            tracks += 1
            first += bool(answer.candidates) and answer.candidates[0].name == person
            right += answer.identity == person
            wrong += answer.identity not in (None, person)
    print(
        f"{title}: {first} of {tracks} first ({first / tracks:.0%}); "
        f"{right} named rightly ({right / tracks:.0%}), {wrong} wrongly",
        flush=True,
    )


def kth_clips(footage: Path, scene: str, people: range) -> list[tuple[str, Path]]:
    clips = sorted((footage / "kth" / scene).glob("*/*.mp4"))
    return [(clip.parent.name, clip) for clip in clips if int(clip.parent.name[1:]) in people]


def circles(footage: Path, folder: Path, settings: Settings) -> None:
    """Enroll each take from two cameras. Probe the other take from the other two, clip by clip."""
    people = sorted((footage / "circles").iterdir())

    def gallery_of(clips: str, absent: Path | None = None) -> Gallery:
        gallery = Gallery(Path(tempfile.mkdtemp(dir=folder), "circles.db"), settings)
        for person in people:
            if person != absent:
                gallery.enroll(*sorted(person.glob(clips)), name=person.name)
        return gallery

    for takes, cameras in product(permutations("12"), permutations(["12", "34"])):
        enrolled, probed = map("take{}-camera[{}].mp4".format, takes, cameras, strict=True)
        probes = [(person.name, clip) for person in people for clip in sorted(person.glob(probed))]
        report(f"circles, {enrolled} enrolled", gallery_of(enrolled), probes, same_person=True)
        without = {person.name: gallery_of(enrolled, person) for person in people}
        answers = (without[name].identify(clip, same_person=True)[0] for name, clip in probes)
        named = sum(answer.identity is not None for answer in answers)
        print(f"  with their person left out: {named} of {len(probes)} named", flush=True)


@cache
def longest_boxes(clip: Path) -> np.ndarray:
    return max((track["boxes"] for _, track in read_passes(clip)), key=len)


def longest_pass(clip: Path, leftward: bool) -> tuple[Images, np.ndarray]:
    """The frames of a one-walker clip's longest pass, and the walker's column in each."""
    boxes = longest_boxes(clip)
    numbers = np.arange(boxes[0, 0], boxes[-1, 0] + 1)
    columns = np.interp(numbers, boxes[:, 0], boxes[:, 1] + boxes[:, 3] / 2)
    images = read(clip)[numbers[0] : numbers[-1] + 1]
    if (columns[-1] < columns[0]) != leftward:
        return [image[:, ::-1] for image in images], images[0].shape[1] - columns
    return images, columns


def crossing(first: Path, second: Path, out: Path, shift: int) -> np.ndarray:
    """Lay two dark walkers over one another, the second `shift` pixels to the right.

    Returns their true columns, (frames, 2).
    """
    (a, columns_a), (b, columns_b) = longest_pass(first, False), longest_pass(second, True)
    ground = np.median(read(first)[::10], axis=0).astype(np.uint8)
    count, width = min(len(a), len(b)), ground.shape[1]
    images = []
    for front, back in zip(a[-count:], b[-count:], strict=True):
        # Each picture as a share of its own ground, so that they multiply like two slides.
        canvas = np.full((len(ground), width + shift, 3), 150.0)
        canvas[:, :width] *= (front / np.median(front, axis=1, keepdims=True)).clip(0, 1.2)
        behind = 150 * (back / np.median(back, axis=1, keepdims=True)).clip(0, 1.2)
        canvas[:, shift:] = np.where(
            canvas[:, shift:] < 110, canvas[:, shift:], np.minimum(canvas[:, shift:], behind)
        )
        images.append(canvas.astype(np.uint8))
    save(out, images)
    return np.column_stack([columns_a[-count:], columns_b[-count:] + shift])


def people_held(boxes: np.ndarray, truth: np.ndarray) -> set[int]:
    """Whom a track's boxes lie on, in the frames where the two are clearly apart."""
    true = truth[boxes[:, 0]]
    nearest = np.abs(true - (boxes[:, 1] + boxes[:, 3] / 2)[:, None]).argmin(1)
    return set(nearest[np.ptp(true, axis=1) > 0.15 * boxes[:, 4]].tolist())


def crossings(clips: list[Path], folder: Path) -> None:
    made = usable = mixed = 0
    for first, second in combinations(clips, 2):
        truth = crossing(first, second, folder / "crossing.mp4", shift=(0, 40, 80)[made % 3])
        made += 1
        try:
            tracks = {one["track"]: one for _, one in read_passes(folder / "crossing.mp4")}
        except GaitError:
            continue
        for track in tracks.values():
            if "fault" not in track:
                usable += 1
                mixed += len(people_held(track["boxes"], truth)) > 1
    print(f"{made} crossings: {usable} usable tracks, of which {mixed} change person", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("parts", nargs="*", default=["kth", "circles", "spoiled", "crossings"])
    parser.add_argument("--people", default="1-99", help="KTH's probes; all are enrolled")
    parser.add_argument("--segmenter", default="auto")
    arguments = parser.parse_args()
    footage, settings = arguments.footage, Settings(segmenter=arguments.segmenter, jobs=1)
    lowest, highest = map(int, arguments.people.split("-"))
    people = range(lowest, highest + 1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        gallery = Gallery(folder / "kth.db", settings)
        if {"kth", "spoiled"} & set(arguments.parts):
            gallery.enroll(footage / "kth" / "d1")
        if "kth" in arguments.parts:
            for scene in ("d2", "d3", "d4"):
                report(f"KTH {scene}", gallery, kth_clips(footage, scene, people))
        if "circles" in arguments.parts:
            circles(footage, folder, settings)
        if "spoiled" in arguments.parts:
            for spoil in SPOILERS:
                spoiled = (
                    (person, spoil(folder / f"{spoil.__name__}-{clip.name}", read(clip)))
                    for person, clip in kth_clips(footage, "d3", people)
                )
                report(f"KTH d3, {spoil.__name__.replace('_', ' ')}", gallery, spoiled)
        if "crossings" in arguments.parts:
            crossings([clip for _, clip in kth_clips(footage, "d4", people)], folder)


if __name__ == "__main__":
    main()
