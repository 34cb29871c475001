"""Corrects the network by the latest known errors, when errors run in streaks.

How much an error says about a later sample depends on how much later it is. So each range of
ages has its own small regression, trained on the answers that were given at that age.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from edged.learners.regression.arrays import Array, Saved, State, clip, nest, within
from edged.learners.regression.calibration import Calibration
from edged.learners.regression.trail import CLUES

HISTORY = 1024
READY = 12  # Answers that a range of ages needs before its regression is used.
OLDEST_RANGE = 15
FADE = 12.0
RIDGE = 3.0
# Answers that wait for their labels together err together, and are worth fewer independent ones.
# The last clue, which varies from row to row, suffers least from that.
RIDGE_PER_WAITING = np.append(np.full(CLUES - 1, 12.0), 1.0)
MOST_WAITING = 200


def age_range(ages: Array) -> Array:
    """
    >>> age_range(np.array([1, 2, 3, 4, 100, 10**9])).tolist()
    [0, 1, 1, 2, 6, 15]
    """
    ranges: Array = np.minimum(np.frexp(ages)[1] - 1, OLDEST_RANGE)
    return ranges


class AgeRange(Saved):
    """Least absolute deviations of the network's error on the clues, and its calibration."""

    saved = ("history", "weights", "usual_age")

    def __init__(self, quantiles: Sequence[float]) -> None:
        self.history = np.zeros((0, CLUES + 1), np.float32)
        self.weights = np.zeros(CLUES)
        self.usual_age = 1.0
        self.calibration = Calibration(quantiles)

    def observe(self, clues: Array, errors: Array, ages: Array, spacing: float) -> None:
        rows = np.column_stack([clues, errors])
        self.history = np.concatenate([self.history, rows], dtype=np.float32)[-HISTORY:]
        self.usual_age = float(ages.mean())
        history = self.history.astype(np.float64)
        clues, errors = history[:, :-1], history[:, -1]
        # One round of reweighted least squares; the rounds of successive batches converge.
        misses = np.abs(errors - clues @ self.weights)
        usual = misses.mean() + 1e-6
        weighted = clues.T / np.maximum(misses, 0.1 * usual)
        waiting = min(max(self.usual_age / spacing - 1, 0), MOST_WAITING)
        gram = weighted @ clues + usual * np.diag(RIDGE + waiting * RIDGE_PER_WAITING)
        self.weights = np.linalg.solve(gram, weighted @ errors)

    def state(self) -> State:
        return super().state() | nest({"calibration": self.calibration.state()})

    def load(self, state: Mapping[str, Array]) -> None:
        super().load(state)
        self.calibration.load(within(state, "calibration"))


class Correction:
    def __init__(self, quantiles: Sequence[float]) -> None:
        self._quantiles = quantiles
        self._ranges: dict[int, AgeRange] = {}
        self._tabulate()

    def observe(
        self, clues: Array, errors: Array, ages: Array, scored: Array, issued: Array, spacing: float
    ) -> None:
        """`errors` are the network's, and `scored` and `issued` are for the corrected value."""
        ranges = age_range(ages)
        for index in sorted(set(ranges.tolist())):
            if index not in self._ranges:
                self._ranges[index] = AgeRange(self._quantiles)
            rows = ranges == index
            self._ranges[index].observe(clues[rows], errors[rows], ages[rows], spacing)
            self._ranges[index].calibration.observe(scored[rows], issued[rows])
        self._tabulate()

    def _tabulate(self) -> None:
        """For each range of ages, the weights, limits and usual age of the nearest ready one."""
        ready = [
            index for index in sorted(self._ranges) if len(self._ranges[index].history) >= READY
        ]
        self._table: Array | None = None
        if not ready:
            return
        rows = [
            np.concatenate([each.weights, [each.usual_age], each.calibration.limits])
            for each in map(self._ranges.__getitem__, ready)
        ]
        # A correction made for older errors is the more cautious, so it wins a tie.
        gaps = np.abs(np.arange(OLDEST_RANGE + 1)[:, None] + 0.1 - ready)
        self._table = np.array(rows)[gaps.argmin(axis=1)]

    def __call__(self, clues: Array, ages: Array, limits: Array) -> tuple[Array, Array, Array]:
        """The correction, the limits of its scores, and how far to trust them, from 0 to 1.

        The network's own `limits` stand until something has been learned. Trust fades as the
        age passes those that the regression was trained on.
        """
        if self._table is None:
            return 0 * ages, limits, 0 * ages
        rows = self._table[age_range(ages)]
        shift = (clues * rows[:, :CLUES]).sum(axis=1)
        trust = np.exp(clip((2 - ages / rows[:, CLUES]) / FADE, -50, 0))
        return shift, rows[:, CLUES + 1 :], trust

    def state(self) -> State:
        return nest({str(index): self._ranges[index].state() for index in sorted(self._ranges)})

    def load(self, state: Mapping[str, Array]) -> None:
        self._ranges = {}
        for index in range(OLDEST_RANGE + 1):
            if saved := within(state, str(index)):
                self._ranges[index] = AgeRange(self._quantiles)
                self._ranges[index].load(saved)
        self._tabulate()
