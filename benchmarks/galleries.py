"""Galleries drawn at random from everything that users mix, for the benchmarks on strangers."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from spoiled_masks import SPOILERS
from walk_pool import OBLIQUE, SPOILED_VIEWS, SYNTHETIC_OBLIQUE, Pool

from gaitid import Settings
from gaitid.arrays import Ints, Names
from gaitid.gallery.judge import Judge
from gaitid.models.model import load_model

VIEWS = [f"{view:03d}" for view in range(0, 181, 18)]
THREE_VIEWS = VIEWS[::5]
STRANGER_WALKS, PROBES = 40, 60  # at most, for one gallery
POOLED_STRANGERS, POOLED_WALKS = 4, 12
_TURNS = {(1,): "18", (2, 3): "36 to 54", (4, 5): "72 to 90"}  # in steps between `VIEWS`
CONDITIONS = ("nm", "bg", "cl")


class Trial(NamedTuple):
    enrolled: Ints
    names: Names
    strangers: Ints
    probes: Ints
    pooled: list[Ints]  # a few strangers, each with many walks


class Drawer:
    """Draws one gallery at a time. Strangers are people of the probed cameras who are left over."""

    def __init__(self, pool: Pool, seed: int = 0) -> None:
        self.pool, self.rng = pool, np.random.default_rng(seed)
        self.may_enroll = (pool.condition == "nm") & (pool.take <= 4)

    def pick(self, options: Sequence, count: int = 1) -> list:
        return [options[n] for n in self.rng.permutation(len(options))[:count]]

    def _walks_of(self, person: str, cameras: Sequence[str], walks: int) -> Ints:
        pool = self.pool
        chosen = (pool.person == person) & self.may_enroll & (pool.take <= walks)
        return np.flatnonzero(chosen & np.isin(pool.camera, cameras))

    def draw(
        self,
        people: Sequence[Sequence[str]],
        probed: Sequence[str] | None = None,
        walks: int = 4,
        wrong_walks: bool = False,
        outfit: str | None = None,
    ) -> Trial:
        """`people` gives each one's cameras. By default, the first one's are probed.

        With an `outfit`, the first one is enrolled in that condition, and all strangers wear it.
        """
        pool, probed = self.pool, probed or people[0]
        enrolled, names, used = [], [], []
        seen = np.isin(pool.camera, probed)
        dressed = seen & (pool.condition == outfit)

        def someone(cameras: Sequence[str]) -> str:
            seen = np.unique(pool.person[(pool.camera == cameras[0]) & self.may_enroll])
            used.append(self.rng.choice(np.setdiff1d(seen, used)))
            return used[-1]

        for cameras in people:
            person = someone(cameras)
            rows = self._walks_of(person, cameras, walks)
            if outfit and not names:
                rows = np.flatnonzero(dressed & (pool.person == person) & (pool.take == 1))
            if wrong_walks:
                rows = np.append(rows, self._walks_of(someone(cameras), cameras, 1))
            enrolled += rows.tolist()
            names += [person] * len(rows)
        strangers = np.flatnonzero((dressed if outfit else seen) & ~np.isin(pool.person, used))
        # Normal walks are the likeliest to be named, so a third of them would flatter the rate.
        strangers = strangers[(pool.condition[strangers] == "nm") | (pool.take[strangers] == 1)]
        expected = [n for n, r in zip(names, enrolled, strict=True) if seen[r]] or names
        probes = np.flatnonzero(seen & np.isin(pool.person, expected) & ~self.may_enroll)
        probes = np.setdiff1d(probes, enrolled)
        # Pooling is likeliest to name a stranger who is seen from every camera, in normal clothes.
        by_take = strangers[np.lexsort((pool.take[strangers], pool.condition[strangers] != "nm"))]
        return Trial(
            np.array(enrolled, int),
            np.array(names),
            self.rng.permutation(strangers)[:STRANGER_WALKS],
            self.rng.permutation(probes)[:PROBES],
            [
                by_take[pool.person[by_take] == person][:POOLED_WALKS]
                for person in self.pick(np.unique(pool.person[strangers]), POOLED_STRANGERS)
            ],
        )

    def kinds(self) -> dict[str, Callable[[], Trial]]:
        """Every kind of gallery that the pool's data allows."""
        draw, pick, side, front = self.draw, self.pick, ["090"], ["000"]
        cameras = set(self.pool.camera.tolist())
        scenes = sorted(camera[4:] for camera in cameras if camera.startswith("090 scene"))
        cameras = {camera for camera in cameras if "scene" not in camera}
        spoiled = sorted(camera for camera in cameras if camera[3:4] == " " and camera[0] == "0")
        oblique = {f"synthetic {view:03d}" for view in SYNTHETIC_OBLIQUE}
        other_sets = sorted(cameras - {*VIEWS, *spoiled, *oblique})
        people = len(set(self.pool.person[self.pool.camera == "090"]))

        def several() -> int:
            return int(self.rng.integers(5, 21))

        def mixture() -> Trial:
            chosen = pick([*VIEWS, *spoiled, *other_sets], self.rng.integers(2, 5))
            everyone = [pick(chosen) for _ in range(self.rng.integers(2, 9))]
            return draw(everyone, [own[0] for own in everyone], self.rng.integers(1, 5))

        def any_views() -> Trial:
            everyone = [
                pick(VIEWS, self.rng.integers(1, 4)) for _ in range(self.rng.integers(2, 20))
            ]
            return draw(
                everyone, np.unique(np.concatenate(everyone)).tolist(), self.rng.integers(1, 5)
            )

        kinds: dict[str, Callable[[], Trial]] = {}
        for n in (n for n in (1, 2, 3, 5, 12, 25, 50, 100) if n <= people - 15):
            kinds[f"{n} in one view"] = lambda n=n: draw([pick(VIEWS)] * n)
        for n in (1, 12):
            kinds[f"{n} in one view, one walk each"] = lambda n=n: draw([pick(VIEWS)] * n, walks=1)
        for n in (1, 5):
            kinds[f"{n} from the front"] = lambda n=n: draw([front] * n)
            kinds[f"{n} in both directions"] = lambda n=n: draw([["000", "180"]] * n)
            kinds[f"{n} in both directions, one walk each"] = lambda n=n: draw(
                [["000", "180"]] * n, walks=1
            )
            kinds[f"{n} from three nearby cameras"] = lambda n=n: draw(
                [["072", "090", "108"]] * n, walks=1
            )
        for n in (1, 3, 12, 25):
            kinds[f"{n} in three views"] = lambda n=n: draw([THREE_VIEWS] * n)
        for n in (1, 5, 12):
            kinds[f"{n} in all views"] = lambda n=n: draw([VIEWS] * n, walks=1)
        for n in (3, 11):
            kinds[f"1 from the front, {n} from the side"] = lambda n=n: draw(
                [front] + [side] * n, walks=2
            )
        for view in ("054", "072"):
            kinds[f"1 at {view}, 11 from the side"] = lambda v=view: draw(
                [[v]] + [side] * 11, walks=2
            )
        kinds["11 from the side, 1 from the front too"] = lambda: draw(
            [front + side] + [side] * 10, front, 2
        )
        for name in SPOILERS:
            kinds[f"1 {name}"] = lambda m=name: draw([[f"{pick(SPOILED_VIEWS)[0]} {m}"]])
            kinds[f"1 {name}, one walk"] = partial(draw, [[f"090 {name}"]], walks=1)
            kinds[f"1 {name}, 2 clean"] = lambda m=name: draw([[f"090 {m}"]] + [side] * 2)
            for view in SPOILED_VIEWS:
                kinds[f"1 {name}, 11 clean, at {view}"] = lambda m=name, v=view: draw(
                    [[f"{v} {m}"]] + [[v]] * 11, walks=2
                )
        for outfit, name in (("bg", "with a bag"), ("cl", "in a coat")):
            kinds[f"1 {name}, 11 without"] = lambda o=outfit: draw([pick(VIEWS)] * 12, outfit=o)
        for name in ("noisy", "smooth"):
            kinds[f"3 {name}, 9 clean"] = lambda m=name: draw([[f"090 {m}"]] * 3 + [side] * 9)
        kinds["6 smooth, 6 clean"] = lambda: draw([["090 smooth"]] * 6 + [side] * 6, walks=2)
        kinds["12 spoiled alike"] = lambda: draw([pick(spoiled)] * 12)
        kinds["3, each with one wrong walk of three"] = lambda: draw(
            [pick(VIEWS)] * 3, walks=2, wrong_walks=True
        )
        kinds["2 to 19, in any views"] = any_views
        kinds["2 to 8, from any cameras"] = mixture
        kinds["12 in one view, probed from others"] = lambda: draw(
            [pick(VIEWS)] * 12, pick(VIEWS, 4)
        )
        for name in ("noisy", "smooth", "coarse"):
            own = f"090 {name}"
            others = [camera for camera in ("090", "090 noisy", "090 smooth") if camera != own]
            kinds[f"5 to 20 {name}, probed with other masks"] = lambda c=own, o=others: draw(
                [[c]] * several(), o, 2
            )
            kinds[f"1 {name}, 5 to 20 clean"] = lambda c=own: draw([[c]] + [side] * several())
        kinds["5 to 20 smooth, probed from nearby views"] = lambda: draw(
            [["090 smooth"]] * several(), ["054", "072", "108"], 2
        )
        for camera in other_sets:
            for n in (1, 5):
                kinds[f"{n} of {camera}"] = partial(draw, [[camera]] * n)
                kinds[f"{n} of {camera}, one walk each"] = partial(draw, [[camera]] * n, walks=1)
            kinds[f"1 of {camera}, 11 of CASIA-B"] = lambda c=camera: draw([[c]] + [side] * 11)
        for odd, usual in (("KTH d4", "KTH d1"), ("KTH d3", "KTH d4"), ("A 00", "C side")):
            if {odd, usual} <= cameras:
                kinds[f"1 of {odd}, 5 of {usual}"] = lambda a=odd, b=usual: draw([[a]] + [[b]] * 5)
        if "KTH d1" in cameras:
            kinds["8 of KTH d1, probed in other scenes"] = lambda: draw(
                [["KTH d1"]] * 8, ["KTH d2", "KTH d3", "KTH d4"]
            )
        return kinds | self._kinds_across_views(cameras) | self._kinds_in_scenes(scenes)

    def _kinds_in_scenes(self, scenes: list[str]) -> dict[str, Callable[[], Trial]]:
        """Those of drawn_scenes.py."""

        def some(most: int) -> int:
            return int(self.rng.integers(2, most + 1))

        def beside(scene: str, alike: int, others: int = 0, their_scene: str = "") -> Trial:
            view = self.pick(SPOILED_VIEWS)[0]
            own, theirs = [f"{view} {scene}"], [f"{view} {their_scene}".strip()]
            return self.draw([own] * alike + [theirs] * others, walks=2)

        def moved(people: int, own: str, other: str) -> Trial:
            return self.draw([[f"090 {own}"]] * people, [other], 2)

        def two_scenes(kind: Callable[[str, str], Trial]) -> Callable[[], Trial]:
            return lambda: kind(*self.pick(scenes, 2))

        kinds: dict[str, Callable[[], Trial]] = {}
        for scene in scenes:
            kinds[f"1 in {scene}"] = partial(beside, scene, 1)
            kinds[f"1 in {scene}, one walk"] = partial(self.draw, [[f"090 {scene}"]], walks=1)
            kinds[f"2 to 12 in {scene}"] = lambda s=scene: beside(s, some(12))
            kinds[f"1 in {scene}, 2 to 11 clean"] = lambda s=scene: beside(s, 1, some(11))
            kinds[f"1 to 6 in {scene}, probed from {OBLIQUE}"] = lambda s=scene: moved(
                some(7) - 1, s, f"{OBLIQUE} {s}"
            )
        if scenes:
            kinds["1 in one scene, 2 to 11 in another"] = two_scenes(
                lambda own, other: beside(own, 1, some(11), other)
            )
            kinds["2 to 20 in one scene, probed in another"] = two_scenes(
                lambda own, other: moved(some(20), own, f"090 {other}")
            )
        for scene, view in product(scenes, ("090", OBLIQUE)):
            kinds[f"25 from the side, probed at {view} in {scene}"] = lambda c=f"{view} {scene}": (
                self.draw([self.pick(["090", "090 noisy", "090 smooth"])] * 25, [c], 2)
            )
        return kinds

    def _kinds_across_views(self, cameras: set[str]) -> dict[str, Callable[[], Trial]]:
        """Those whose probes and strangers come from a view that is not enrolled."""
        draw, pick, side = self.draw, self.pick, ["090"]

        def turned(people: int, steps: Sequence[int]) -> Trial:
            view = int(self.rng.integers(len(VIEWS)))
            others = [other for n, other in enumerate(VIEWS) if abs(n - view) in steps]
            return draw([[VIEWS[view]]] * people, pick(others, 2))

        kinds: dict[str, Callable[[], Trial]] = {}
        for n, (steps, name) in product((1, 3, 12, 25), _TURNS.items()):
            kinds[f"{n} in one view, probed {name} degrees away"] = partial(turned, n, steps)
        for name in ("noisy", "smooth"):
            kinds[f"1 {name}, 11 clean, probed from the front"] = lambda m=name: draw(
                [[f"090 {m}"]] + [side] * 11, [f"000 {m}"], 2
            )
        kinds["1 at 054, 11 from the side, probed at 018 and 036"] = lambda: draw(
            [["054"]] + [side] * 11, ["018", "036"], 2
        )
        # Both views then share what their source does to a walk, as one user's cameras do.
        pairs = [(f"090 {name}", f"{OBLIQUE} {name}") for name in SPOILERS]
        pairs += [(f"synthetic {own}", "synthetic 018") for own in ("036", "054", "090")]
        pairs += [("A 00", "A 45"), ("A 45", "A 90"), ("KTH d1", "KTH d2")]
        for (own, other), n in product(pairs, (1, 2, 5)):
            if own in cameras:
                kinds[f"{n} of {own}, probed from {other}"] = partial(draw, [[own]] * n, [other])
        for own, other, usual in (
            ("090 smooth", f"{OBLIQUE} smooth", "090"),
            ("synthetic 036", "synthetic 018", "036"),
        ):
            for n in (1, 3, 11):
                kinds[f"1 of {own}, {n} of CASIA-B, probed from {other}"] = partial(
                    draw, [[own]] + [[usual]] * n, [other]
                )
        return kinds

    def trials(self, kind: Callable[[], Trial], stranger_walks: int) -> list[Trial]:
        """Galleries of one kind, until that many walks of strangers have met one."""
        drawn: list[Trial] = []
        while sum(len(trial.strangers) for trial in drawn) < stranger_walks:
            trial = kind()
            if len(trial.enrolled) and len(trial.strangers):
                drawn.append(trial)
        return drawn


def fit_judge(pool: Pool, trial: Trial, loaded: tuple) -> Judge:
    """`loaded` is what `load_model` gives."""
    model, settings = loaded
    from_video = np.char.startswith(pool.camera[trial.enrolled], "KTH")
    return Judge.fit(settings.preset, pool.rows(trial.enrolled), trial.names, model, from_video)


def default_model(path: Path | None = None) -> tuple:
    return load_model(Settings(model=path))
