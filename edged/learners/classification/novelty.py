"""Decides when a frame is too unlike the taught classes to be given one of them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_MEMORY = 1000
_WITHOUT_EVIDENCE = 0.7
_STRICTEST = 0.9  # However alike the taught frames were, one this familiar is known.
_BLANK_MARGIN = 0.18  # Leaves room for a taught class of dark or empty frames to be answered.


def blank_frames(size: tuple[int, int]) -> list[NDArray[np.uint8]]:
    """What a covered or dazzled lens gives: dark, grey and bright, with and without noise."""
    noise = np.random.default_rng(0).normal(0, 2, (size[1], size[0], 3)).clip(-8, 8)
    return [(level + gain * noise).astype(np.uint8) for level in (8, 128, 247) for gain in (0, 1)]


class Novelty:
    """Refuses a set share of known frames: the least familiar (a conformal threshold).
    It also refuses a frame that is much more like one of the `blanks` than like its class.

    Familiarities are measured before their frames are learned, like those of unlabelled frames.
    """

    def __init__(self, rate: float, blanks: Sequence[NDArray[np.float32]]) -> None:
        self._rate, self._blanks = rate, np.stack(blanks)
        self.load(np.empty(0, np.float32))

    def is_unknown(
        self, direction: NDArray[np.float32], likeness: float, familiarity: float
    ) -> bool:
        is_blank = float((self._blanks @ direction).max()) > likeness + _BLANK_MARGIN
        return self._rate > 0 and (is_blank or familiarity < self._threshold)

    def observe(self, familiarity: float) -> None:
        self.load(np.append(self._seen[1 - _MEMORY :], np.float32(familiarity)))

    def state(self) -> NDArray[np.float32]:
        return self._seen.copy()

    def load(self, state: NDArray[np.float32]) -> None:
        self._seen = state
        evidence = self._rate * (len(state) + 1)  # How many of these would be refused.
        if evidence >= 1:
            rank = int(evidence) - 1
            self._threshold = min(float(np.partition(state, rank)[rank]), _STRICTEST)
        else:
            lowest = float(state.min(initial=_STRICTEST))
            self._threshold = _WITHOUT_EVIDENCE + evidence * (lowest - _WITHOUT_EVIDENCE)
