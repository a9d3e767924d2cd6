import gc
import weakref

import numpy as np

from gaitid.packing import dumps


def test_packed_arrays_are_freed_without_the_garbage_collector():
    """The command line seldom collects, and training packs 100 MB twice a minute."""
    array = np.zeros(9)
    still_held = weakref.ref(array)
    gc.disable()
    try:
        dumps({"nested": [array]})
        del array
        assert still_held() is None
    finally:
        gc.enable()
