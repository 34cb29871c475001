"""Whether an adapted head has earned its place, judged on samples that no head has learned."""

import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edged.learners.classification.replay.entry import Entry

FEWEST_WITNESSES = 30
NEAR_DUPLICATE = 0.95  # The cosine between two frames' embeddings.
_ONE_IN = 6
_RUN = 4  # Neighbouring frames are alike, so they are held out together.


def is_held_out(entry: Entry) -> bool:
    """The same in every round, since each round trains on from the last."""
    return zlib.crc32(b"%d" % (entry.serial // _RUN)) % _ONE_IN == 0


def earned_lead(
    rows: Sequence[int], frozen_right: NDArray[np.bool_], adapted_right: NDArray[np.bool_]
) -> int:
    """How many more samples the adapted head got right; 0 unless that is a clear and even gain.

    >>> rows, frozen = [0] * 20 + [1] * 20, np.arange(40) % 2 == 0
    >>> earned_lead(rows, frozen, np.arange(40) % 4 != 3)
    10
    >>> earned_lead(rows, frozen, np.arange(40) < 23)  # Better in all, but class 1 collapses.
    0
    """
    gains = adapted_right.astype(np.int64) - frozen_right
    lead, chance = int(gains.sum()), np.sqrt(np.count_nonzero(gains))  # One standard deviation.
    class_losses = -np.bincount(rows, gains)
    collapses = class_losses > np.maximum(2, np.bincount(rows, frozen_right) / 4)
    class_chance = 2 * np.sqrt(np.bincount(rows, np.abs(gains)))
    convincing = len(rows) >= FEWEST_WITNESSES and lead >= max(2, chance)
    return lead if convincing and not np.any(collapses & (class_losses > class_chance)) else 0
