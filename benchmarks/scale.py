"""Time `identify` in a large gallery, and `knn` evaluation, on synthetic walkers.

    python benchmarks/scale.py [--people 1000] [--model FILE]

A hundred people are drawn. The rest are blends of their features, since drawing thousands would
take most of the time. Everyone has two gallery walks and one probe.
"""

import argparse
import resource
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from timing import gaitid, seconds

from gaitid import Gallery, Settings, clean_walk, extract_blocks, summarise, synthetic_walk
from gaitid.datasets.walk import Source, Walk
from gaitid.evaluation.protocols import make_plan
from gaitid.evaluation.running import evaluate_table
from gaitid.features.blocks import Blocks
from gaitid.gallery.samples import Sample
from gaitid.models.model import Model, load_model
from gaitid.packing import dumps
from gaitid.pipeline.table import FeatureTable

DRAWN, SEQUENCES = 100, ("nm-01", "nm-02", "nm-05")


def blended_features(people: int, settings: Settings, model: Model | None) -> Blocks:
    walks = (
        clean_walk(synthetic_walk(p, n, frames=40).frames) for p in range(DRAWN) for n in range(3)
    )
    network = model.network if model else None
    drawn = [extract_blocks(walk, settings.preset.blocks, network=network) for walk in walks]
    rng, blocks = np.random.default_rng(0), {}
    for name in drawn[0]:
        own = np.array([row[name] for row in drawn]).reshape(DRAWN, 3, -1)
        blocks[name] = np.empty((people, *own.shape[1:]), own.dtype)
        for columns in np.array_split(np.arange(own.shape[2]), 8):
            donors = np.append(np.arange(DRAWN), rng.integers(0, DRAWN, people))[:people]
            blocks[name][..., columns[0] : columns[-1] + 1] = own[..., columns][donors]
    return {name: block.reshape(people * 3, -1) for name, block in blocks.items()}


def time_newcomers(gallery: Gallery, settings: Settings, probe: Path) -> None:
    """Add a person of two walks: to the gallery, and to a new one."""
    folder, options = gallery.path.parent, ("--model", settings.model) if settings.model else ()
    walks = [synthetic_walk(DRAWN + n // 2, n).frames for n in range(4)]
    np.save(folder / "a.npy", walks[0])
    np.save(folder / "b.npy", walks[1])
    for name, path in (("alone", folder / "new.db"), ("added", gallery.path)):
        person = folder / "a.npy", folder / "b.npy", "--name", "ann"
        as_command, _ = gaitid("enroll", path, *person, *options)
        other = Gallery(folder / "other.db", settings) if name == "alone" else gallery
        in_process = seconds(partial(other.enroll, *walks[2:], name="ben"))
        print(
            f"one person, {name}: {as_command:.2f} s as a command, {in_process:.2f} s in a process"
        )
    print(f"identify as a command after that: {gaitid('identify', gallery.path, probe)[0]:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=1000)
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    people, chosen = arguments.people, Settings(classifier="knn", model=arguments.model)
    model, settings = load_model(chosen)
    blocks, source = blended_features(people, settings, model), Source("stack", Path())
    walks = [
        Walk("", source, f"{p:05d}", s, "090", "nm", s) for p in range(people) for s in SEQUENCES
    ]
    quality = {"frames": 40, "broken": 0, "dropped": {}, "cycle": 26}
    table = FeatureTable(
        "CASIA-B",
        walks,
        blocks,
        list(np.arange(len(walks))[:, None]),
        [quality] * len(walks),
        [],
        [],
        True,
    )
    plan = make_plan(walks, table.layout, settings)
    taken = seconds(lambda: summarise(evaluate_table(table, plan, settings, model)))
    print(
        (
            f"{people:,} people, evaluate: {taken:.1f} s, "
            f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB"
        ),
        flush=True,
    )

    packed = dumps(clean_walk(synthetic_walk(0).frames), compress=7)  # stands in for every walk's
    samples = [
        (
            str(n),
            walk.subject,
            Sample(
                None, {name: block[n] for name, block in blocks.items()}, 40, f"{n:064x}", packed
            ),
        )
        for n, walk in enumerate(walks)
        if plan.is_enrolled(walk, 0)
    ]
    with tempfile.TemporaryDirectory() as folder:
        gallery, probe = Gallery(Path(folder, "gallery.db"), chosen), Path(folder, "probe.npy")
        with patch("gaitid.gallery.gallery.read_samples", return_value=samples):
            print(
                f"enroll, from features: {seconds(gallery.enroll):.1f} s; file "
                f"{gallery.path.stat().st_size / 1e9:.2f} GB"
            )
        np.save(probe, synthetic_walk(7, 5).frames)
        (answer,) = gallery.identify(probe)
        print(
            f"identify in a running process: {seconds(lambda: gallery.identify(probe)):.3f} s "
            f"({answer.candidates[0].name})"
        )
        print(
            "identify as a command: {:.1f} s, {:.1f} GB".format(
                *gaitid("identify", gallery.path, probe)
            )
        )
        time_newcomers(gallery, chosen, probe)


if __name__ == "__main__":
    main()
