"""Time cleanup and extraction against the decode floor, with no cache and with start-up.

    python benchmarks/speed.py DATA [--frames 200000] [--jobs 2] [--scaling] [--model FILE]

DATA is a folder of PNG walks. It is linked as often as it takes to reach that many frames, and
every copy is really processed. The floor is a bare cv2.imread loop, on as many workers.
"""

import argparse
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
from timing import gaitid, seconds


def decode(files: list[str]) -> None:
    for file in files:
        cv2.imread(file, cv2.IMREAD_GRAYSCALE)


def decode_floor(files: list[str], jobs: int) -> float:
    with ProcessPoolExecutor(jobs) as pool:
        return seconds(lambda: list(pool.map(decode, [files[n::jobs] for n in range(jobs)])))


def linked(data: Path, copies: int, into: Path) -> Path:
    into.mkdir()
    for person in filter(Path.is_dir, data.iterdir()):
        for copy in range(copies):
            (into / f"{person.name}c{copy}").symlink_to(person.absolute())
    return into


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--frames", type=int, default=200_000)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument(
        "--scaling", action="store_true", help="also one worker, and ten times the walks"
    )
    parser.add_argument("--model", type=Path, help="also extract with this model of net")
    arguments = parser.parse_args()
    files = [str(file) for file in arguments.data.rglob("*.png")]
    copies = -(-arguments.frames // len(files))
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)

        def timed(
            command: str, data: Path, *options: object, jobs: int = arguments.jobs
        ) -> tuple[float, float]:
            shutil.rmtree(scratch / "out", ignore_errors=True)
            out = scratch / "out" / ("features.npz" if command == "extract" else "")
            return gaitid(command, data, "--out", out, "--no-cache", "--jobs", jobs, *options)

        timed(
            "extract", Path(files[0]).parent
        )  # compiles the loops, which happens once per install
        decode(files)  # so that every timing finds the files in memory
        data = linked(arguments.data, copies, scratch / "data")
        print(f"{len(files) * copies:,} frames, {arguments.jobs} workers")
        floors = [decode_floor(files * copies, arguments.jobs)]
        runs = {"preprocess": (), "extract --model": ("--model", arguments.model), "extract": ()}
        for name, options in runs.items():
            if None not in options:
                taken, memory = timed(name.split()[0], data, *options)
                floors.append(decode_floor(files * copies, arguments.jobs))
                floor = sum(floors[-2:]) / 2  # before and after, since a machine's speed drifts
                print(
                    f"{name}: {taken:.1f} s, {taken / floor:.2f} floors of {floor:.1f} s, "
                    f"{memory:.2f} GB"
                )
        if arguments.scaling:
            alone, _ = timed("extract", data, jobs=1)
            print(f"extract on one worker: {alone / taken:.2f} times as long")
            small = timed(
                "extract", linked(arguments.data, max(copies // 10, 1), scratch / "small")
            )
            print(
                f"extract on {max(copies // 10, 1)} of the {copies} copies: {small[0]:.1f} s, "
                f"{small[1]:.2f} GB"
            )


if __name__ == "__main__":
    main()
