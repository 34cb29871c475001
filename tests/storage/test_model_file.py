"""edged lays out its safetensors files itself, so the library is the judge of them."""

import tracemalloc

import numpy as np
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from edged.learners.protocol import Snapshot
from edged.storage.model_file import decode_model, encode_model
from edged.storage.snapshots import Snapshots

ANY_ARRAY = arrays.arrays(
    st.sampled_from(["?", "u1", "i2", "i4", "i8", "f2", "f4", "f8"]),
    arrays.array_shapes(min_dims=0, min_side=0),
).map(np.transpose)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.dictionaries(st.text('ab.é"', min_size=1), ANY_ARRAY), st.lists(st.none() | st.binary()))
def test_any_arrays_and_blobs_come_back(named, blobs):
    content = encode_model(Snapshot(named, {"count": 3}, blobs))
    read = decode_model(content, "The file")
    assert (read.meta, read.blobs, read.arrays.keys()) == ({"count": 3}, blobs, named.keys())
    for name, array in named.items():
        np.testing.assert_array_equal(safetensors.numpy.load(content)[name], array, strict=True)


def test_a_snapshot_is_written_without_copying_the_buffer(tmp_path):
    blobs = [bytes([number]) * 100_000 for number in range(100)]
    tracemalloc.start()
    Snapshots(tmp_path).save(Snapshot(blobs=blobs), "kept")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1_000_000
    assert Snapshots(tmp_path).load("kept").blobs == blobs
