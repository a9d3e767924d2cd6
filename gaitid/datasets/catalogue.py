"""What is known of each public data set: its folders, and its standard test.

To add a data set, add a record to `CATALOGUE`. Folders, galleries and splits follow OpenGait's
data set pages and evaluator (Fan et al., CVPR 2023), unless a record says otherwise.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from gaitid.datasets.walk import Labels
from gaitid.errors import require_one_of

DISTRACTOR = "distractor"  # whoever's name starts so is always enrolled, and never a probe


class Tree:
    """One way in which a data set's folders are arranged.

    `pattern` is matched against the end of a walk's path, so wrapping folders do not matter. Its
    groups `subject`, `sequence`, `view`, `condition` and `take` are the walk's labels. A label
    that is made of several groups is given as a format, such as `sequence="{outfit}-{number}"`.
    """

    def __init__(self, pattern: str, **formats: str) -> None:
        self._pattern = re.compile(f"/{pattern}$", re.IGNORECASE)
        self._formats = formats

    def labels(self, path: str) -> Labels | None:
        if not (match := self._pattern.search(path)):
            return None
        groups = match.groupdict("")
        return groups | {name: text.format_map(groups) for name, text in self._formats.items()}


class Trial(NamedTuple):
    """A gallery and its probes, each a comma list of globs over sequence names."""

    gallery: str
    probes: str = "*"
    condition: str = ""  # names the result, where the probes' own conditions do not


class Training(NamedTuple):
    """Who trains in the standard split."""

    description: str
    includes: Callable[[str], bool]


@dataclass(frozen=True)
class KnownSet:
    """A data set. With the defaults, it stands for data of which nothing is known."""

    name: str = ""
    trees: tuple[Tree, ...] = ()
    other_names: tuple[str, ...] = ()
    least_share: float = 0.5  # of the walks that must fit; high where other data could fit too
    conditions: Mapping[str, str] = field(default_factory=dict)  # their meanings, in report order
    # Conditions that overlap, as globs over sequence names: a walk counts in each that it matches.
    condition_globs: Mapping[str, str] = field(default_factory=dict)
    trials: tuple[Trial, ...] = ()  # none: the first half of each person's sequences is enrolled
    leave_one_out: bool = False  # each take is the probe in turn
    one_probe_each: bool = False
    unscored_views: tuple[str, ...] = ()
    protocol: str = "gallery"  # unless another is asked for
    across_views: bool = False  # published figures are for probes from another view
    training: Training | None = None
    partition_file: str = ""  # where the standard split is a list of names, which OpenGait holds
    side_view: int = 90  # degrees
    tuned_on_training: bool = False  # gaitid's settings were chosen on the training people


def _numbered(last: int) -> Callable[[str], bool]:
    return lambda subject: subject.isdecimal() and int(subject) <= last


_SUBJECT = r"(?P<subject>[^/]+)"
_CLOTHES = {"nm": "normal", "bg": "bag", "cl": "coat"}
_B_SEQUENCE = r"(?P<sequence>(?P<condition>nm|bg|cl)[-_]?\d+)"
_E_SEQUENCE = "{height}-{scene}-{condition}-{number}"
_E_TAKE = "{scene}-{condition}-{number}"  # the high and the low camera film one pass
_MVLP_VIEW = r"(?P<view>000|015|030|045|060|075|090|180|195|210|225|240|255|270)"
_LP_VIEW = r"(?P<view>0?[5678]5)"
_LP_SEQUENCE = r"(?P<sequence>(seq)?0?[01]|gallery|probe)"
_GREW_NAME = r"(?P<name>[a-z0-9]{8})"
_OUTFIT = r"(?P<condition>U\d_D\d(_BG)?)"
_COVARIATES = {
    "bg": "bag",
    "cl": "clothing",
    "cr": "carrying",
    "ub": "umbrella",
    "uf": "uniform",
    "oc": "occlusion",
    "nt": "night",
}

# Where two records fit a tree, the first one wins.
CATALOGUE = (
    KnownSet(
        "CASIA-E",
        (
            Tree(
                rf"{_SUBJECT}/(?P<height>[HL])/(?P<scene>scene\w+)/(?P<condition>nm|bg|cl)"
                r"/(?P<view>\d{1,3})/(?P<number>\d+)",
                sequence=_E_SEQUENCE,
                take=_E_TAKE,
            ),
            Tree(
                rf"{_SUBJECT}/(?P<height>[HL])[-_](?P<scene>scene\w+)[-_](?P<condition>nm|bg|cl)"
                r"[-_](?P<number>\d+)/(?P<view>\d{1,3})",
                sequence=_E_SEQUENCE,
                take=_E_TAKE,
            ),
        ),
        conditions=_CLOTHES,
        trials=(Trial("?-scene1-nm-[12]", "?-scene[23]*"),),
        unscored_views=("270",),
        across_views=True,
        training=Training("people 001-200", _numbered(200)),
    ),
    KnownSet(
        "CASIA-B",
        (
            Tree(rf"{_SUBJECT}/{_B_SEQUENCE}/(?P<view>\d{{1,3}})"),
            Tree(rf"{_SUBJECT}-{_B_SEQUENCE}-(?P<view>\d{{3}})"),
            Tree(rf"{_SUBJECT}/{_B_SEQUENCE}"),
        ),
        other_names=("CASIA-B*",),  # the same walks, segmented again
        conditions=_CLOTHES,
        trials=(Trial("nm[1-4],nm0[1-4],nm[-_][1-4],nm[-_]0[1-4],nm[-_]00[1-4]"),),
        training=Training("people 001-074", _numbered(74)),
        tuned_on_training=True,
    ),
    KnownSet(
        "CCPG",
        (
            Tree(
                rf"{_SUBJECT}/{_OUTFIT}/(?P<view>\d+)(_(?P<number>\d+))?",
                sequence="{condition}-{number}",
            ),
            Tree(rf"{_SUBJECT}/(?P<sequence>{_OUTFIT}-\d*)/(?P<view>\d+)"),
        ),
        conditions={"cl": "all clothes changed", "up": "top changed", "dn": "trousers changed"}
        | {"bg": "bag"},
        trials=(
            Trial("U1_D1-*,U2_D2-*,U3_D3-*", "U0_D0-*,U0_D0_BG-*", "cl"),
            Trial("U0_D3-*", "U3_D3-*", "up"),
            Trial("U1_D1-*", "U1_D0-*", "dn"),
            Trial("U0_D0-*", "U0_D0_BG-*", "bg"),
        ),
        across_views=True,
        training=Training("people 000-099", _numbered(99)),
    ),
    KnownSet(  # OpenGait has no test for sets A and C; theirs are gaitid's own
        "CASIA-A",
        (Tree(rf"{_SUBJECT}/(?P<sequence>(?P<view>00|45|90)_(?P<take>\d))"),),
        leave_one_out=True,
        side_view=0,
    ),
    KnownSet(
        "CASIA-C",
        (Tree(rf"{_SUBJECT}/(?P<sequence>(?P<condition>f[nsqb])\d\d)"),),
        conditions={"fn": "normal", "fs": "slow", "fq": "fast", "fb": "backpack"},
        trials=(Trial("fn00,fn01"),),
    ),
    KnownSet(
        "OU-MVLP",
        (
            Tree(rf"(Silhouette_)?{_MVLP_VIEW}-(?P<sequence>0[01])/{_SUBJECT}"),
            Tree(rf"(?P<subject>\d{{5}})/(?P<sequence>0[01])/{_MVLP_VIEW}"),
        ),
        least_share=0.9,
        trials=(Trial("01", "00"),),
        across_views=True,
        training=Training(
            "odd numbers up to 10305",
            lambda subject: _numbered(10305)(subject) and int(subject) % 2 == 1,
        ),
    ),
    KnownSet(  # the Large Population set, which OpenGait does not cover
        "OU-ISIR",
        (
            Tree(rf"{_LP_SEQUENCE}/{_LP_VIEW}/(?P<subject>\d{{4,}})"),
            Tree(rf"{_LP_VIEW}/{_LP_SEQUENCE}/(?P<subject>\d{{4,}})"),
            Tree(rf"{_LP_VIEW}/(?P<subject>\d{{4,}})/{_LP_SEQUENCE}"),
            Tree(rf"(?P<subject>\d{{7}})/{_LP_SEQUENCE}/{_LP_VIEW}"),
            Tree(r"(?P<view>[5678]5)/(?P<subject>\d{4,})", sequence="{view}"),
            Tree(r"(?P<sequence>Seq0[01])/(?P<subject>\d{4,})"),
        ),
        other_names=("OULP",),
        least_share=0.9,
        side_view=85,
    ),
    KnownSet(
        "SUSTech1K",
        (
            Tree(
                rf"{_SUBJECT}/(?P<sequence>\d\d-(?P<condition>(nm|{'|'.join(_COVARIATES)})"
                r"(-[a-z]{2})*))/(?P<view>\d{3}(-far|-near)?)(/Sils_\w+)?"
            ),
        ),
        conditions={"nm": "normal", **_COVARIATES},
        condition_globs={"nm": "01-nm*", **{c: f"*-{c}*" for c in _COVARIATES}, "all": "*"},
        trials=(Trial("00-nm*", "0[1-4]-*"),),
        across_views=True,
        partition_file="SUSTech1K.json",
    ),
    KnownSet(
        "Gait3D",
        (
            Tree(
                rf"{_SUBJECT}/(?P<video>camid\d+(_videoid\d+)?)[/-](?P<number>seq\d+)",
                sequence="{video}-{number}",
                view="",
            ),
        ),
        one_probe_each=True,
        protocol="pooled",
        partition_file="Gait3D.json",
    ),
    KnownSet(  # its own probes have no public labels, so OpenGait splits its gallery in two
        "GREW",
        (
            Tree(rf"train/(?P<id>\d{{5}})/{_GREW_NAME}", subject="{id}train", sequence="{name}"),
            Tree(rf"gallery/(?P<subject>\d{{5}})/{_GREW_NAME}", sequence="{name}"),
            Tree(rf"(?P<subject>\d{{5}}train)/(00/)?{_GREW_NAME}", sequence="{name}"),
            Tree(rf"(?P<subject>\d{{5}})/(?P<sequence>0[12])/{_GREW_NAME}", view=""),
            Tree(rf"probe/(03/)?{_GREW_NAME}"),
            Tree(
                rf"{DISTRACTOR}/([^/]+/)?{_GREW_NAME}",
                subject=DISTRACTOR + "-{name}",
                sequence="{name}",
            ),
        ),
        least_share=0.9,
        protocol="pooled",
        training=Training("the people under train", lambda subject: subject.endswith("train")),
    ),
)


def known_set(layout: str) -> KnownSet:
    """The record for a `Dataset.layout`; a blank one if the catalogue has none."""
    return next((known for known in CATALOGUE if known.name == layout), KnownSet())


def named_set(name: str) -> KnownSet:
    """The record that a user asks for: `oumvlp` will do for `OU-MVLP`."""
    by_name = {text: known for known in CATALOGUE for text in (known.name, *known.other_names)}
    for text, known in by_name.items():
        if re.sub("[-_ ]", "", text.lower()) == re.sub("[-_ ]", "", name.lower()):
            return known
    require_one_of("layout", name, [*by_name, "a template such as '{view}/{subject}/{sequence}'"])
    raise AssertionError(name)
