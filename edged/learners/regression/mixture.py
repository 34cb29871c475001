"""Gaussian mixtures, one for each row."""

from functools import cached_property
from statistics import NormalDist

import numpy as np

from edged.learners.regression.arrays import Array, clip, times

LOG_STD_RANGE = (-4.0, 3.0)
MEAN_LIMIT = 1e3

# A normal distribution as a few weighted points, closer together in its tails.
_EDGES = np.array([0, 0.01, 0.05, 0.15, 0.35, 0.65, 0.85, 0.95, 0.99, 1])
_CHANCES = np.diff(_EDGES)
_POINTS = np.array([NormalDist().inv_cdf(level) for level in _EDGES[:-1] + _CHANCES / 2])
# Averaging over a band of levels smooths the steps between those points.
_BAND_LOW, _BAND_HIGH = np.array([[[0.02], [0.4], [0.91]], [[0.09], [0.6], [0.98]]])
_BAND_WIDTH = (_BAND_HIGH - _BAND_LOW).ravel()


class Mixture:
    """Each row's results do not depend on the other rows, to the last bit."""

    def __init__(self, outputs: Array, hidden: Array) -> None:
        self.hidden = hidden  # The last hidden layer, from which the outputs were made.
        count = outputs.shape[1] // 3
        outputs = outputs.astype(np.float64)
        logits = outputs[:, :count]
        self.shares: Array = np.exp(logits - logits.max(axis=1, keepdims=True))
        self.shares /= self.shares.sum(axis=1, keepdims=True)
        self.means = clip(outputs[:, count : 2 * count], -MEAN_LIMIT, MEAN_LIMIT)
        self.mean: Array = (self.shares * self.means).sum(axis=1)
        self._log_stds = outputs[:, 2 * count :]

    @cached_property
    def stds(self) -> Array:
        stds: Array = np.exp(clip(self._log_stds, *LOG_STD_RANGE))
        return stds

    @cached_property
    def shape(self) -> tuple[Array, Array]:
        """The standard deviation, and the 5%, 50% and 95% points measured from the mean."""
        stds, offsets = self.stds, self.means - self.mean[:, None]
        std = np.sqrt((self.shares * (stds * stds + offsets * offsets)).sum(axis=1))
        rows = len(std)
        points = (offsets[:, :, None] + stds[:, :, None] * _POINTS).reshape(rows, -1)
        order = points.argsort(axis=1)
        order += np.arange(0, points.size, points.shape[1])[:, None]
        chances = (self.shares[:, :, None] * _CHANCES).take(order)[:, None, :]
        levels = chances.cumsum(axis=2)
        overlaps = np.minimum(levels, _BAND_HIGH) - np.maximum(levels - chances, _BAND_LOW)
        np.maximum(overlaps, 0, out=overlaps)
        return std, times(points.take(order), overlaps.swapaxes(1, 2)) / _BAND_WIDTH
