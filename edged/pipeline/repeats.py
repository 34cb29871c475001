"""Remember what was learned lately, so that a message delivered twice is learned once."""

import hashlib
from collections import OrderedDict

import msgspec
import numpy as np
from numpy.typing import NDArray

# Nearly the broker's whole window, though only the newest few can have lost their acknowledgement.
CAPACITY = 50_000

_encode = msgspec.msgpack.Encoder(order="deterministic").encode


def key_of(*content: object) -> int:
    """The same for equal content, in whatever order its fields came.

    >>> key_of("7", {"a": 1.0, "b": 2.0}) == key_of("7", {"b": 2.0, "a": 1.0})
    True
    """
    return int.from_bytes(hashlib.blake2b(_encode(content), digest_size=8).digest(), signed=True)


class Repeats:
    def __init__(self, window: float) -> None:
        self._window = window
        self._arrivals: OrderedDict[int, float] = OrderedDict()

    def has(self, key: int, arrived: float, *, redelivered: bool) -> bool:
        """What the broker redelivers is a repeat however long the daemon was away."""
        first = self._arrivals.get(key)
        return first is not None and (redelivered or arrived - first <= self._window)

    def add(self, key: int, arrived: float) -> None:
        self._arrivals[key] = arrived
        self._arrivals.move_to_end(key)
        if len(self._arrivals) > CAPACITY:
            self._arrivals.popitem(last=False)

    def clear(self) -> None:
        """Once the model has forgotten, sending the same samples again is meant to teach."""
        self._arrivals.clear()

    def snapshot(self) -> dict[str, NDArray[np.generic]]:
        # dict's own views are several times quicker, and the order is restored by sorting.
        return {
            "keys": np.fromiter(dict.keys(self._arrivals), np.int64),
            "arrivals": np.fromiter(dict.values(self._arrivals), np.float64),
        }

    def restore(self, keys: NDArray[np.int64], arrivals: NDArray[np.float64]) -> None:
        order = np.argsort(arrivals, kind="stable")
        pairs = zip(keys[order].tolist(), arrivals[order].tolist(), strict=True)
        self._arrivals = OrderedDict(pairs)
