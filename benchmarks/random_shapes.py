"""Kinds of gallery that nobody thought of: who is enrolled from which cameras is drawn too."""

from collections.abc import Callable
from functools import partial

import numpy as np
from galleries import VIEWS, Drawer, Trial

RANDOM = "At random: "  # begins the name of each of these kinds
_FIRST_SIZES, _OTHER_SIZES, _WALKS = (1, 1, 1, 2, 3, 8), (1, 2, 3, 5, 8, 12, 20), (1, 2, 2, 4)
_SAME_VIEW = 0.6  # the chance that another camera has the first one's view
_ALL_VIEWS, _OUTFIT = 0.05, 0.3  # that a small group has every view; and a coat or a bag, if any
_UNSEEN = 0.15  # and that the probes come from any camera, which may be one with nobody enrolled


def _data_set(camera: str) -> str:
    return "CASIA-B" if camera[0].isdigit() else camera.split()[0]


def _draw_cameras(drawer: Drawer) -> list[str]:
    """Three that differ: in view, in masks, in scene, or in their data set."""
    cameras = sorted(set(drawer.pool.camera.tolist()) - {""})
    others = [camera for camera in cameras if _data_set(camera) != "CASIA-B"]
    scenes = [camera for camera in cameras if "scene" in camera]
    spoiled = sorted({*cameras} - {*others, *scenes, *VIEWS})
    chosen: list[str] = []
    while len(chosen) < 3:
        group = (VIEWS, spoiled, scenes, others)[drawer.rng.choice(4, p=(0.3, 0.25, 0.3, 0.15))]
        if chosen and drawer.rng.random() < _SAME_VIEW:
            group = [camera for camera in group if camera[:3] == chosen[0][:3]]
        chosen += drawer.pick([camera for camera in group if camera not in chosen])
    return chosen


def random_kinds(drawer: Drawer, count: int) -> dict[str, Callable[[], Trial]]:
    """Two or three groups, each enrolled from some of three cameras. The first is small."""
    pool, rng, kinds = drawer.pool, drawer.rng, {}
    while len(kinds) < count:
        cameras, people, groups = _draw_cameras(drawer), [], []
        for sizes in (_FIRST_SIZES, *[_OTHER_SIZES] * rng.integers(1, 3)):
            own = drawer.pick(cameras, rng.choice(3, p=(0.5, 0.4, 0.1)) + 1)
            own = [camera for camera in own if _data_set(camera) == _data_set(own[0])]
            if not people and rng.random() < _ALL_VIEWS:
                own = VIEWS
            # At least half of a data set's people are left, as strangers.
            room = len(np.unique(pool.person[pool.camera == own[0]])) // 2
            room -= sum(_data_set(theirs[0]) == _data_set(own[0]) for theirs in people)
            if (size := min(drawer.pick(sizes)[0], room)) > 0:
                people += [own] * size
                groups.append(f"{size} of {'all views' if own is VIEWS else ' and '.join(own)}")
        (probed,) = drawer.pick(cameras if rng.random() < _UNSEEN else people[0])
        (walks,) = drawer.pick(_WALKS)
        name = f"{RANDOM}{', '.join(groups)}; {walks} walk(s) each; probed from {probed}"
        outfit = None
        if probed in VIEWS and probed in people[0] and rng.random() < _OUTFIT:
            (outfit,) = drawer.pick(("bg", "cl"))
            name += f"; the first and all strangers as {outfit}"
        kinds[name] = partial(drawer.draw, people, [probed], walks, outfit=outfit)
    return kinds
