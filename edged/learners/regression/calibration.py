"""Adaptive conformal inference (Gibbs and Candes, 2021), for each side of the interval."""

from collections.abc import Mapping, Sequence

import numpy as np

from edged.learners.regression.arrays import SMALLEST, Array, Saved, clip

MISS = 0.05  # On each side.
QUARTILES = np.array([0.25, 0.5, 0.75])  # Followed too, for the quantiles between the ends.
STEP = 0.001
WORKING_MISS = (0.01, 0.1)  # Held within these, or it overshoots when a lopsided spell ends.
HISTORY = 2048
LARGEST_SCORE = 1000.0
# Stands in for the scores until there are enough. It is wide: a young network is overconfident.
_PRIOR = np.array([-3.0, -1.5, -0.7, -0.2, 0.2, 0.7, 1.5, 3.0])


def scores(errors: Array, reach: Array) -> Array:
    """Errors in units of the mixture's reach below (column 0) or above (column 1) its mean."""
    unit = np.maximum(np.where(errors < 0, reach[:, 0], reach[:, 1]), SMALLEST)
    return clip(errors, -LARGEST_SCORE * unit, LARGEST_SCORE * unit) / unit


class Calibration(Saved):
    """`limits` has the scores at the interval's ends, and then at each wanted quantile."""

    saved = ("history", "misses", "quartiles")

    def __init__(self, quantiles: Sequence[float]) -> None:
        self._quantiles = np.array([MISS, 1 - MISS, *quantiles])
        self.history = _PRIOR.astype(np.float32)
        self.misses = np.array([MISS, MISS])  # The working miss rates, below and above.
        self.quartiles = QUARTILES.copy()  # Their working levels.
        self._set_limits()

    def observe(self, scored: Array, issued: Array) -> None:
        """`issued` has the limits that each score was held to when its answer was given."""
        missed = np.array([(scored < issued[:, 0]).sum(), (scored > issued[:, 1]).sum()])
        self.misses = clip(self.misses + STEP * (MISS * len(scored) - missed), *WORKING_MISS)
        below = (scored[:, None] < self._at_quartiles).sum(axis=0)
        moved = self.quartiles + STEP * (QUARTILES * len(scored) - below)
        self.quartiles = clip(moved, QUARTILES - 0.12, QUARTILES + 0.12)
        self.history = np.concatenate([self.history, scored], dtype=np.float32)[-HISTORY:]
        self._set_limits()

    def _set_limits(self) -> None:
        ordered = np.sort(self.history)
        low, high = self.misses[0], 1 - self.misses[1]
        working = [0, low, *clip(self.quartiles, low, high), high, 1]
        levels = np.interp(self._quantiles, [0, MISS, *QUARTILES, 1 - MISS, 1], working)
        levels = np.concatenate([levels, self.quartiles, [MISS, 1 - MISS]])
        ranks = levels * (len(ordered) + 1) - 0.5
        found = ordered.take(ranks.astype(np.intp), mode="clip").astype(np.float64)
        self.limits, self._at_quartiles, self._usual = found[:-5], found[-5:-2], found[-2:]
        # The interval always holds the value, however one-sided the errors have been.
        self.limits[:2] = min(found[0], 0), max(found[1], 0)

    def is_unusual(self, scored: Array) -> Array:
        """Which scores lie outside the middle 90% of those remembered."""
        unusual: Array = (scored < self._usual[0]) | (scored > self._usual[1])
        return unusual

    def load(self, state: Mapping[str, Array]) -> None:
        super().load(state)
        self._set_limits()
