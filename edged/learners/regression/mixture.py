"""Gaussian mixtures, one for each row."""

from functools import cache
from statistics import NormalDist

import numpy as np

from edged.learners.regression.arrays import Array, clip, times

LOG_STD_RANGE = (-4.0, 3.0)
LIMIT = 300.0  # Of logits and means, so that no power of them overflows.

# A normal distribution as a few weighted points, closer together in its tails.
_EDGES = np.array([0, 0.01, 0.05, 0.15, 0.35, 0.65, 0.85, 0.95, 0.99, 1])
_CHANCES = np.diff(_EDGES)
_POINTS = np.array([NormalDist().inv_cdf(level) for level in _EDGES[:-1] + _CHANCES / 2])
# Averaging over a band of levels smooths the steps between those points.
_BAND_LOW, _BAND_HIGH = np.array([[[0.02], [0.4], [0.91]], [[0.09], [0.6], [0.98]]])
_BAND_WIDTH = (_BAND_HIGH - _BAND_LOW).ravel()


@cache
def _limits(count: int) -> tuple[Array, Array]:
    """The least and greatest logits, means and log deviations."""
    low, high = np.repeat([(-LIMIT, LIMIT), (-LIMIT, LIMIT), LOG_STD_RANGE], count, axis=0).T.copy()
    return low, high


class Mixture:
    """Each row's results do not depend on the other rows, to the last bit."""

    def __init__(self, outputs: Array, hidden: Array) -> None:
        self.hidden = hidden  # The last hidden layer, from which the outputs were made.
        count = outputs.shape[1] // 3
        outputs = clip(outputs.astype(np.float64), *_limits(count))
        powers = np.exp(outputs)
        odds, self.stds = powers[:, :count], powers[:, -count:]
        self.means = outputs[:, count:-count]
        self.shares: Array = odds / np.add.reduce(odds, axis=1, keepdims=True)
        self.mean: Array = np.add.reduce(self.shares * self.means, axis=1)
        self._shape: tuple[Array, Array] | None = None

    @property
    def shape(self) -> tuple[Array, Array]:
        """The standard deviation, and the 5%, 50% and 95% points measured from the mean."""
        self._shape = self._shape or self._measure()  # cached_property takes a lock.
        return self._shape

    def _measure(self) -> tuple[Array, Array]:
        stds, offsets = self.stds, self.means - self.mean[:, None]
        std = np.sqrt(np.add.reduce(self.shares * (stds * stds + offsets * offsets), axis=1))
        rows = len(std)
        points = (offsets[:, :, None] + stds[:, :, None] * _POINTS).reshape(rows, -1)
        order = points.argsort(axis=1)
        if rows > 1:
            order += np.arange(0, points.size, points.shape[1])[:, None]
        chances = (self.shares[:, :, None] * _CHANCES).take(order)[:, None, :]
        levels = np.add.accumulate(chances, axis=2)
        overlaps = np.minimum(levels, _BAND_HIGH) - np.maximum(levels - chances, _BAND_LOW)
        np.maximum(overlaps, 0, out=overlaps)
        return std, times(points.take(order), overlaps.swapaxes(1, 2)) / _BAND_WIDTH
