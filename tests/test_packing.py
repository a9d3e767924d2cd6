import gc
import io
import weakref

import numpy as np
import pytest

from gaitid.packing import dumps, pack, unpack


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


@pytest.mark.parametrize(
    "array",
    [
        np.arange(24, dtype=np.float16).reshape(2, 3, 4),
        np.asfortranarray(np.arange(24).reshape(2, 3, 4)),
        np.arange(6, dtype=">i4")[::2],
        np.array(["ann", "Zoë"]),
        np.array(True),
        np.empty((0, 3), np.int8),
    ],
)
def test_arrays_are_read_as_numpy_reads_them(array):
    content = pack({"values": array})
    found, expected = unpack(content)[0]["values"], np.load(io.BytesIO(content))["values"]
    np.testing.assert_array_equal(found, expected, strict=True)
    assert found.flags.writeable


def test_pickled_objects_are_refused():
    file = io.BytesIO()
    np.savez(file, values=np.array([{}]))
    with pytest.raises(ValueError, match="OBJECT"):
        unpack(file.getvalue())
