"""The body parts that a trained model knows, and the share of the vote that each has."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gaitid.arrays import Floats, chunks
from gaitid.classifiers.fused.body_parts import cut_parts, with_mirror_images
from gaitid.classifiers.fused.coarse_parts import BLOCK, coarse_parts
from gaitid.classifiers.fused.view_pairs import ViewPairs
from gaitid.classifiers.preparation import Preparation
from gaitid.features.blocks import BLOCKS, Blocks
from gaitid.features.strips import edges_and_pairs

# Walks that are used more than once may bring `TrainedParts.components`' result, by this name.
COMPONENTS = "components"


def _fine_and_coarse(strips: Floats) -> list[Floats]:
    """Fine columns tell more, and coarse ones stand a bag or a coat better."""
    coarse = coarse_parts(strips)
    edges, pairs = coarse[: len(coarse) // 2], coarse[len(coarse) // 2 :]
    return BLOCKS[BLOCK].cut(strips) + [np.hstack(both) for both in zip(edges, pairs, strict=True)]


def _edges_and_pairs(strips: Floats) -> list[Floats]:
    return [part for kind in edges_and_pairs(strips) for part in BLOCKS[BLOCK].cut(kind)]


# Each goes down the body once or twice. Only models of formats 1 and 2 use the last two.
STRIP_CUT = "fine and coarse"
_STRIP_CUTS: dict[str, tuple[Callable[[Floats], list[Floats]], int]] = {
    STRIP_CUT: (_fine_and_coarse, 2),
    "fine": (BLOCKS[BLOCK].cut, 1),
    "edges and pairs": (_edges_and_pairs, 2),
}


def cut_for_model(blocks: Blocks, strip_cut: str = STRIP_CUT) -> list[Floats]:
    """`cut_parts`, with the strips cut in the model's way."""
    return cut_parts(blocks, **{BLOCK: _STRIP_CUTS[strip_cut][0]})


@dataclass
class TrainedParts:
    """What a user's model brings to matching by parts."""

    blocks: list[str]
    preparation: Preparation
    pairs: ViewPairs
    strip_cut: str
    # For each view of the built-in model, the share of the score that is this model's.
    view_shares: Floats | None = None

    @property
    def block_weights(self) -> dict[str, Floats]:
        """For each block, how much each of its parts counts."""
        weights = {}
        for name in self.blocks:
            times = _STRIP_CUTS[self.strip_cut][1] if name == BLOCK else 1
            weights[name] = np.tile(BLOCKS[name].weights.with_model, times) / times
        return weights

    def components(self, blocks: Blocks) -> Floats:
        """Of each walk and its mirror image, as (walks, 2, components). This is the costly step."""
        if COMPONENTS in blocks:
            return blocks[COMPONENTS]
        pieces = []
        for rows in chunks(np.arange(len(blocks[self.blocks[0]]))):
            prepared = self.preparation.apply({name: blocks[name][rows] for name in self.blocks})
            parts = cut_for_model(with_mirror_images(prepared), self.strip_cut)
            both = self.pairs.components(parts).astype(np.float16)
            pieces.append(np.stack(np.split(both, 2), axis=1))
        return np.concatenate(pieces)
