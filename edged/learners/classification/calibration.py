"""Turns class scores into probabilities that match how often the answers are right."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_SHARPNESS = np.geomspace(1e-4, 1e3, 85)  # The candidates, a fifth apart.
_RIVALS = 16  # Lower scores hardly change a probability.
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
        self.load(np.zeros(len(_SHARPNESS)))

    def probabilities(self, scores: NDArray[np.floating[Any]]) -> NDArray[np.float64]:
        """Classes are along the last axis."""
        gaps = scores - scores.max(-1, keepdims=True)
        odds: NDArray[np.float64] = np.exp(self._sharpness * gaps.astype(np.float64))
        odds /= odds.sum(-1, keepdims=True)
        return odds

    def observe(self, scores: NDArray[np.floating[Any]], truth: int) -> None:
        """Take the scores that a sample got before it was learned."""
        best = scores.max()
        rivals = np.sort(scores)[-_RIVALS:] - best
        total = np.exp(np.multiply.outer(_SHARPNESS, rivals)).sum(1)
        loss = np.log(total) - _SHARPNESS * (scores[truth] - best)
        self.load(self._keep * self._loss + np.minimum(loss, _WORST_LOSS))

    def state(self) -> NDArray[np.float64]:
        return self._loss.copy()

    def load(self, state: NDArray[np.float64]) -> None:
        self._loss = state.copy()
        self._sharpness = float(_SHARPNESS[np.argmin(self._loss + self._prior)])
