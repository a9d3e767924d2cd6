"""The methods, and the other names that options accept. Kept light, so that `--help` is quick."""

from typing import NamedTuple


class Method(NamedTuple):
    """A preset of blocks, scaling and selection."""

    blocks: tuple[str, ...]
    select: str
    keep: int  # features per block
    scale: bool = True
    mend: bool = True  # repair and erode; the plain baseline only aligns
    by_parts: bool = False  # match strip by strip, in a learned projection
    built_in: bool = True  # matching by parts builds on the built-in model
    painted: bool = False  # learn what clothes change, from painted copies of the enrolled walks


_FUSED_BLOCKS = ("strips", "angles", "body", "symmetry", "stride")
METHODS = {
    "fused": Method(_FUSED_BLOCKS, "none", 200, by_parts=True),
    "net": Method((*_FUSED_BLOCKS, "learned"), "none", 200, by_parts=True),
    "angles": Method(("angles", "size", "contour"), "jmi", 150, painted=True),
    "body": Method(("body",), "jmi", 60, painted=True),
    "symmetry": Method(("symmetry",), "none", 200, painted=True),
    "gei": Method(("gei",), "none", 200, scale=False, mend=False),
}
AS_PUBLISHED = {
    "angles": Method(("fdei_angles", "size"), "jmi", 80),
    "body": Method(("body",), "jmi", 50),
    "symmetry": Method(("symmetry",), "jmi", 200),
}
CRITERIA = ("jmi", "cife", "mrmr", "anova", "correlation")
SELECTIONS = (*CRITERIA, "none")
PROTOCOLS = ("gallery", "cross-view", "half-split", "pooled")
SKELETONS = ("morphological", "thinning")
SEGMENTERS = ("auto", "network", "background")
METRICS = ("euclidean", "cosine")
SYNTHETIC_MARKER = "SYNTHETIC.txt"  # the file that labels a folder of drawn walkers
DEVICES = ("cpu", "cuda")
DEFAULT_SKELETON = SKELETONS[0]
DEFAULT_MINUTES = 40.0
DEFAULT_EROSION = 0.1  # pixels, at height 64
