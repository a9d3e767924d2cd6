"""The model that ships with gaitid. `models/simulated.py` makes it, from simulated people alone."""

from functools import cache
from pathlib import Path

from gaitid.choices import Method
from gaitid.classifiers.fused.canonical_views import CanonicalViews
from gaitid.classifiers.fused.coarse_parts import BLOCK
from gaitid.classifiers.fused.quantized import Quantized
from gaitid.errors import GaitError
from gaitid.packing import DAMAGED, loads

BUILT_IN_FILE = Path(__file__).with_name("built_in.npz")


def uses_built_in(method: Method) -> bool:
    """Whether the method matches strips by parts, and `--model none` was not given."""
    return method.built_in and method.by_parts and BLOCK in method.blocks


@cache
def built_in_model() -> CanonicalViews:
    """Read the model, once in a process."""
    try:
        return loads(BUILT_IN_FILE.read_bytes(), CanonicalViews, Quantized)
    except (*DAMAGED, FileNotFoundError):
        raise GaitError(f"{BUILT_IN_FILE} is missing or damaged; install gaitid again") from None


def stride_model() -> CanonicalViews:
    """Its second model, for the block `stride`."""
    model = built_in_model().stride
    assert model
    return model
