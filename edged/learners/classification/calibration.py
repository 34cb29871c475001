"""Turns class scores into probabilities that match how often the answers are right."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_SHARPNESS = np.geomspace(1e-4, 1e3, 85)  # The candidates, a fifth apart.
_RIVALS = 16  # Scores below the best few are taken in this many groups, to save time.
_WORST_LOSS = 7.0  # So that a wrong label, or a class's first sample, cannot flatten every answer.


class Temperature:
    """Temperature scaling (Guo et al., ICML 2017), fitted online by keeping each candidate's loss.

    `guess` multiplies the scores until there is evidence, and `memory` is about how many
    observations count.
    """

    def __init__(self, guess: float = 1.0, memory: int = 1000) -> None:
        self._keep = 1 - 1 / memory
        # Without this pull, a run of right answers would make every confidence 1.
        self._prior = 2 * np.log(_SHARPNESS / guess) ** 2
        self._loss = np.zeros(len(_SHARPNESS))
        self._choose()

    def probabilities(self, scores: NDArray[np.floating[Any]]) -> NDArray[np.float64]:
        """Classes are along the last axis."""
        gaps = scores - scores.max(-1, keepdims=True)
        odds: NDArray[np.float64] = np.exp(self._sharpness * gaps.astype(np.float64))
        odds /= odds.sum(-1, keepdims=True)
        return odds

    def observe(self, scores: NDArray[np.floating[Any]], truth: int) -> None:
        """Take the scores that a sample got before it was learned."""
        gaps = np.sort(scores.max() - scores)
        group = 1 + max(0, len(gaps) - _RIVALS) // _RIVALS
        starts = np.r_[: min(_RIVALS, len(gaps)), _RIVALS : len(gaps) : group]
        sizes = np.diff(starts, append=len(gaps))
        odds = np.exp(np.multiply.outer(-_SHARPNESS, np.add.reduceat(gaps, starts) / sizes))
        loss = np.log(odds @ sizes) + _SHARPNESS * (scores.max() - scores[truth])
        self._loss = self._keep * self._loss + np.minimum(loss, _WORST_LOSS)
        self._choose()

    def state(self) -> NDArray[np.float64]:
        return np.stack([self._loss, self._prior])

    def load(self, state: NDArray[np.float64]) -> None:
        self._loss, self._prior = state.copy()
        self._choose()

    def _choose(self) -> None:
        self._sharpness = float(_SHARPNESS[np.argmin(self._loss + self._prior)])
