"""Several parts' snapshots stored as one."""

import json

import numpy as np

from edged.learners.protocol import Snapshot


def nest(**parts: Snapshot) -> Snapshot:
    """Join snapshots under their names.

    >>> whole = nest(a=Snapshot(blobs=[b"1"]), b=Snapshot(meta={"n": 2}, blobs=[b"2"]))
    >>> part(whole, "b")
    Snapshot(arrays={}, meta={'n': 2}, blobs=[b'2'])
    """
    whole = Snapshot()
    blobs: list[bytes | None] = []
    for name, inner in parts.items():
        whole.arrays |= {f"{name}.{key}": array for key, array in inner.arrays.items()}
        whole.meta[name] = {"meta": inner.meta, "blobs": [len(blobs), len(inner.blobs)]}
        blobs += inner.blobs
    whole.blobs = blobs
    return whole


def part(whole: Snapshot, name: str) -> Snapshot:
    """The snapshot that `nest` was given as `name`."""
    prefix = f"{name}."
    start, count = whole.meta[name]["blobs"]
    return Snapshot(
        {k.removeprefix(prefix): v for k, v in whole.arrays.items() if k.startswith(prefix)},
        whole.meta[name]["meta"],
        whole.blobs[start : start + count],
    )


def dump_random(rng: np.random.Generator) -> str:
    """As text, since the state has integers too long for some JSON readers."""
    return json.dumps(rng.bit_generator.state)


def load_random(rng: np.random.Generator, text: str) -> None:
    rng.bit_generator.state = json.loads(text)
