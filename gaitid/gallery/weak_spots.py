"""Where a gallery's decision has little to go on, and what its owner can do about that."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from gaitid.arrays import Names
from gaitid.classifiers.fused.canonical_views import VIEWS
from gaitid.gallery.cohorts import Cohort
from gaitid.gallery.judge import Judge
from gaitid.gallery.mean_walks import squared_lengths
from gaitid.models.built_in import built_in_model

_ENOUGH_PEERS = 3  # in a view; with fewer, the decision there rests mostly on its cautious prior
_ODD = 2.5  # times the usual squared distance from the peers
_ODD_FILMING = 19.0  # squared errors
_SHARED_DISTORTION = 0.3  # a median over people; that of CASIA-B's most distorted part is 0.1
_REGIONS = 4 * ["head"] + 6 * ["trunk"] + 7 * ["legs or feet"]  # of the parts, from the crown down


def _distorted_region(cohort: Cohort) -> str | None:
    """Where most of these people are far from an ordinary walker, if anywhere."""
    walkers = built_in_model().about_views(cohort.templates.vectors).vectors
    edges_and_pairs = squared_lengths(walkers).reshape(len(walkers), 2, len(_REGIONS))
    usual = np.median(edges_and_pairs.mean(1), axis=0)
    return _REGIONS[usual.argmax()] if usual.max() > _SHARED_DISTORTION else None


def _of_cohort(cohort: Cohort) -> Iterator[tuple[int, str]]:
    view, peers = f"about {VIEWS[cohort.view]} degrees", cohort.other_people
    everyone = np.unique(cohort.owners)
    if peers < _ENOUGH_PEERS:
        others = "nobody else is" if not peers else f"only {peers + 1} people are"
        spot = (
            f"{others} enrolled from {view}, so strangers cannot be tried there and the "
            "decision is cautious; enroll more people from that camera"
        )
        yield from ((person, spot) for person in everyone)
        return
    odd = (cohort.oddness > _ODD * np.median(cohort.oddness)) | (cohort.mismatch > _ODD_FILMING)
    spot = (
        f"unlike the others from {view}, as with another camera, hidden legs or poor masks, "
        "so the decision is cautious; look with gaitid inspect"
    )
    yield from ((person, spot) for person in np.unique(cohort.owners[odd]))
    if region := _distorted_region(cohort):
        spot = (
            f"most people from {view} have an unusual outline at the {region}, as from a shadow, "
            "a load or something in the way, so that part counts for little; look with gaitid "
            "inspect, and film or cut them out without it"
        )
        yield from ((person, spot) for person in everyone)


def weak_spots(
    judge: Judge, recorded: Names, drawn: dict[str, set[str]]
) -> Iterator[tuple[str, str]]:
    """Each as a person's name, and what is weak.

    `recorded` names the person of each recording. `drawn` holds, for a name, those who got it
    when they were left out.
    """
    for name, strangers in drawn.items():
        yield (
            name,
            f"{', '.join(sorted(strangers))} got this name when left out; if they are the same "
            "person, keep one name, and otherwise lower --false-accept-rate",
        )
    for name, count in Counter(recorded.tolist()).items():
        if count == 1:
            yield name, "only one walk, so missed more often; enroll two to four"
    for cohort in judge.cohorts:
        for person, spot in _of_cohort(cohort):
            yield str(judge.people[person]), spot
