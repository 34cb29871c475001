"""Decides when a frame is too unlike the taught classes to be given one of them."""

import numpy as np
from numpy.typing import NDArray

_MEMORY = 1000
_WITHOUT_EVIDENCE = 0.7
_STRICTEST = 0.9  # However alike the taught frames were, one this familiar is known.


class Novelty:
    """Refuses a set share of known frames: the least familiar (a conformal threshold).

    Familiarities are measured before their frames are learned, like those of unlabelled frames.
    """

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self.load(np.empty(0, np.float32))

    def is_unknown(self, familiarity: float) -> bool:
        return familiarity < self._threshold

    def observe(self, familiarity: float) -> None:
        self.load(np.append(self._seen[1 - _MEMORY :], np.float32(familiarity)))

    def state(self) -> NDArray[np.float32]:
        return self._seen.copy()

    def load(self, state: NDArray[np.float32]) -> None:
        self._seen = state
        rank = int(self._rate * (len(state) + 1)) - 1
        if self._rate == 0:
            self._threshold = -np.inf
        elif rank < 0:
            self._threshold = _WITHOUT_EVIDENCE
        else:
            self._threshold = min(float(np.partition(state, rank)[rank]), _STRICTEST)
