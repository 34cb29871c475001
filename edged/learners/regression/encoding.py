"""Turns a table of raw features into the network's inputs, and follows the features' ranges.

A column has up to three kinds of input: its standardised value, a flag that says it is missing,
and one ramp between each pair of neighbouring quantiles (a piecewise-linear encoding, after
Gorishniy et al., 2022). All are 0 at the column's median, which so stands in for a missing value.
"""

from collections.abc import Callable, Mapping

import numpy as np

from edged.learners.regression import ranges
from edged.learners.regression.arrays import SMALLEST, Array, Saved, clip
from edged.learners.regression.columns import Rearrangement

LINE, FLAG, RAMPS = 0, 1, 2  # Where each kind of input lies on the second axis of a layout.
LIMIT = 6.0  # Standardised values are clipped here.
SPIKE = 20.0  # In scales. A column's whole range is at most 16.
LINE_GAIN = 0.5
RAMP_BUDGET = 128  # Ramps shared among all columns, so that wide rows stay cheap.
FEW_RAMPS, WIDE_BUDGET = 4, 384  # The first few are worth most, and have a larger budget.
LANDMARKS = 9  # Quantiles by which a column's range is seen to have moved.

# Takes the first layer's weights, bias first, to the weights for the changed inputs.
Carry = Callable[[Array], Array]


class Encoding(Saved):
    """Never changed in place: `rearranged` and `refitted` give a new one."""

    saved = ("centre", "scale", "knots", "landmarks", "numeric", "gappy")

    def __init__(self) -> None:
        self.centre, self.scale = np.zeros(0), np.zeros(0)
        self.knots, self.landmarks = np.zeros((1, 0)), np.zeros((LANDMARKS, 0))
        self.numeric = np.zeros(0, bool)
        self.gappy = np.zeros(0, bool)  # Has been missing, and so has a flag.
        self._lay_out()

    def load(self, state: Mapping[str, Array]) -> None:
        super().load(state)
        self._lay_out()

    def _lay_out(self) -> None:
        """Describe every input as (clip(value, low, high) - origin) * slope."""
        lows, highs = self.knots[:-1], self.knots[1:]
        reach = LIMIT * self.scale
        self._low = np.vstack([self.centre - reach, self.centre, lows]).T
        self._high = np.vstack([self.centre + reach, self.centre, highs]).T
        self._origin = clip(self.centre[:, None], self._low, self._high)
        widths = np.vstack([self.scale / LINE_GAIN, 0 * self.scale, highs - lows]).T
        self._slope = (widths > SMALLEST) / np.maximum(widths, SMALLEST)
        used = np.vstack([np.ones_like(self.gappy), self.gappy, *[self.numeric] * len(lows)]).T
        # Lines come first, so that the optimiser sees them together.
        column, kind = np.nonzero(used)
        order = np.argsort(kind != LINE, kind="stable")
        self._inputs = column[order], kind[order]
        layout = (self._low, self._high, self._origin, self._slope)
        self._flat = [each[self._inputs] for each in layout]
        self._when_missing = (self._inputs[1] == FLAG).astype(np.float32)

    def __call__(self, table: Array) -> Array:
        low, high, origin, slope = self._flat
        values = table.take(self._inputs[0], axis=1)
        np.maximum(values, low, out=values)
        np.minimum(values, high, out=values)
        values -= origin
        values *= slope
        inputs = values.astype(np.float32)
        np.copyto(inputs, self._when_missing, where=np.isnan(inputs))
        return inputs

    def standardise(self, table: Array) -> Array:
        """Positions between which distances mean something."""
        positions = ranges.standardise(table, self.centre, self.scale, LIMIT).astype(np.float32)
        np.copyto(positions, 0, where=np.isnan(positions))
        return positions

    def has_spike(self, table: Array) -> Array:
        """For each row. A column that has not yet varied has no spikes."""
        reach = np.where(self.scale > 0, SPIKE * self.scale, np.inf)
        return np.asarray((np.abs(table - self.centre) > reach).any(axis=1))

    def is_surprised_by(self, table: Array) -> bool:
        """Whether these rows call for a refit now."""
        outside = np.abs(table - self.centre) > LIMIT * self.scale
        newly_missing = np.isnan(table).any(axis=0) & ~self.gappy
        return bool(newly_missing.any() or (4 * outside.sum(axis=0) > len(table)).any())

    def rearranged(self, change: Rearrangement) -> tuple["Encoding", Carry]:
        state = {name: change.apply(each, 0) for name, each in self.state().items()}
        state["numeric"] = np.isnan(change.blank)
        new = _encoding(state)

        def carry(weights: Array) -> Array:
            by_column = change.apply(self._unpack(weights).T, 0).T
            return np.vstack([weights[:1], by_column[new._inputs]])

        return new, carry

    def refitted(
        self, table: Array, latest: Array, bins: int, *, eager: bool
    ) -> tuple["Encoding", Carry] | None:
        """Fit the columns whose range has moved, or all if `eager`. None if nothing changes."""
        numbers = max(1, int(self.numeric.sum()))
        ramps = min(bins, max(RAMP_BUDGET // numbers, min(FEW_RAMPS, WIDE_BUDGET // numbers)))
        ramps *= ramps > 1  # One ramp is only the line again.
        found = ranges.measure(table, latest, max(ramps, 1) * (LANDMARKS - 1) + 1)
        landmarks = found.quantiles[:: max(ramps, 1)]
        knots = found.quantiles[:: LANDMARKS - 1][: ramps + 1]
        # A column with no values left keeps its range, for when the feature comes back.
        moved = (self._has_moved(landmarks) | eager) & (found.scale > 0) | (self.scale == 0)
        gappy = self.gappy | np.isnan(table).any(axis=0)
        moved &= (landmarks != self.landmarks).any(axis=0)
        same_ramps = len(knots) == len(self.knots)
        if same_ramps and not moved.any() and (gappy == self.gappy).all():
            return None
        new = _encoding(
            {
                "centre": np.where(moved, found.centre, self.centre),
                # A category is 0 or 1 however rare it is.
                "scale": np.where(
                    self.numeric, np.where(moved, found.scale, self.scale), LINE_GAIN
                ),
                "knots": np.where(moved, knots, self.knots) if same_ramps else knots,
                "landmarks": np.where(moved, landmarks, self.landmarks),
                "numeric": self.numeric,
                "gappy": gappy,
            }
        )
        return new, lambda weights: self._carry(weights, new)

    def _has_moved(self, landmarks: Array) -> Array:
        """Whether a landmark has passed one of its old neighbours. Each move blurs the fit."""
        old, slack = self.landmarks, 0.1 * self.scale
        margin = (old[-1] - old[0]) / 2
        below, above = (
            np.vstack([old[0] - margin, old[:-1]]),
            np.vstack([old[1:], old[-1] + margin]),
        )
        passed = (landmarks < below - slack) | (landmarks > above + slack)
        shrunk = landmarks[-1] - landmarks[0] < margin / 2
        moved: Array = passed.any(axis=0) | shrunk
        return moved

    def _carry(self, weights: Array, new: "Encoding") -> Array:
        """Weights under which the new inputs give what the old ones gave, as nearly as can be."""
        old = self._unpack(weights)
        result = np.zeros((len(old), len(new.knots) + 1, weights.shape[1]), np.float32)
        shift = (self._at(new.centre[None]) @ old)[:, 0]
        result[:, FLAG] = old[:, FLAG] - shift * self.gappy[:, None]
        stretch = np.minimum(new.scale, 2 * self.scale) / np.maximum(self.scale, SMALLEST)
        result[:, LINE] = old[:, LINE] * stretch[:, None]
        if len(new.knots) > 1:
            lines = new._at(new.knots)[:, :, :1] * result[:, None, LINE]
            result[:, RAMPS:] = np.diff(self._at(new.knots) @ old - lines, axis=1)
        return np.vstack([weights[0] + shift.sum(axis=0), result[new._inputs]])

    def _at(self, table: Array) -> Array:
        """Inputs as [column, row, kind]."""
        values = clip(table[:, :, None], self._low, self._high)
        inputs: Array = ((values - self._origin) * self._slope).astype(np.float32)
        return inputs.swapaxes(0, 1)

    def _unpack(self, weights: Array) -> Array:
        """Weights as [column, kind, unit]."""
        by_column = np.zeros((*self._slope.shape, weights.shape[1]), np.float32)
        by_column[self._inputs] = weights[1:]
        return by_column

    def woken(self, scale_before: Array | float) -> Array:
        """Which inputs belong to a column that was constant before and no longer is."""
        woken: Array = ((scale_before == 0) & (self.scale > 0))[self._inputs[0]]
        return woken


def _encoding(state: Mapping[str, Array]) -> Encoding:
    encoding = Encoding()
    encoding.load(state)
    return encoding
