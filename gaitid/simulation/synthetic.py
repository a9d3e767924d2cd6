"""A data set of synthetic walkers, laid out as CASIA-B."""

from collections.abc import Sequence
from pathlib import Path

import cv2

from gaitid.choices import SYNTHETIC_MARKER
from gaitid.simulation.walker import synthetic_walk

SEQUENCES = (*(f"nm-0{n}" for n in range(1, 7)), "bg-01", "bg-02", "cl-01", "cl-02")
VIEWS = tuple(range(0, 181, 18))


def write_person(folder: Path, person: int, views: Sequence[int], seed: int = 0) -> None:
    for number, sequence in enumerate(SEQUENCES):
        for view in views:
            walk = synthetic_walk(person, number, view, sequence[:2], broken=0.08, seed=seed)
            labels = (f"{person:03d}", sequence, f"{view:03d}")
            place = folder.joinpath(*labels)
            place.mkdir(parents=True)
            for index, frame in enumerate(walk.frames, 1):
                content = cv2.imencode(".png", frame)[1].tobytes()
                (place / f"{'-'.join(labels)}-{index:03d}.png").write_bytes(content)
    (folder / SYNTHETIC_MARKER).write_text(
        "These walkers are drawn by gaitid synth. They are not people.\n"
    )
