"""Doubt about a row with a feature that is missing, or far out of range, as few have been.

The network is as sure of such a row as of any. So the feature is given values from recent rows, and
the spread of those answers shows how much it matters.
"""

from collections.abc import Callable

import numpy as np

from edged.learners.regression import ranges
from edged.learners.regression.arrays import Array, clip
from edged.learners.regression.encoding import LIMIT, Encoding
from edged.learners.regression.mixture import Mixture

DONORS = 12
MARGIN = 0.5  # In scales, beyond the lowest and highest values that are remembered.
USUAL_GAPS = 0.1  # The network has learned the gaps of a feature that is missing this often.


class Familiar:
    """Stands until the next training step."""

    def __init__(self, recent: Array, remembered: Array, encoding: Encoding) -> None:
        known, self._scale = np.vstack([recent, remembered]), encoding.scale
        self._low = np.fmin.reduce(known) - MARGIN * self._scale
        self._high = np.fmax.reduce(known) + MARGIN * self._scale
        is_reliable = np.isnan(recent).mean(axis=0) < USUAL_GAPS
        self._ignored = ~(encoding.numeric & (self._scale > 0) & is_reliable)
        self._donors = recent[np.arange(DONORS) * len(recent) // DONORS]

    def doubt(
        self, table: Array, mixture: Mixture, forecast: Callable[[Array], Mixture]
    ) -> Array | None:
        """The standard deviation that each row's mixture lacks, or None if all are familiar."""
        usual = ((self._low <= table) & (table <= self._high)) | self._ignored
        if usual.all():
            return None
        rows = np.flatnonzero(~usual.all(axis=1))
        odd = table[rows]
        filled = np.where(usual[rows, None], odd[:, None], self._donors)
        trials = forecast(filled.reshape(-1, table.shape[1]))
        means, stds = (each.reshape(-1, DONORS) for each in (trials.mean, trials.shape[0]))

        is_missing = (np.isnan(odd) & ~usual[rows]).any(axis=1)
        spread = ((means - mixture.mean[rows, None]) ** 2 + stds**2).mean(axis=1)
        unknown = is_missing * np.maximum(spread - mixture.shape[0][rows] ** 2, 0)
        # Out of range, the answer may be wrong by the feature's usual effect for each scale.
        beyond = ranges.standardise(odd, clip(odd, self._low, self._high), self._scale, LIMIT)
        excess = np.where(usual[rows] | np.isnan(odd), 0, np.abs(beyond) + MARGIN).max(axis=1)
        doubt = np.zeros(len(table))
        doubt[rows] = np.sqrt(unknown + excess**2 * means.var(axis=1))
        return doubt
