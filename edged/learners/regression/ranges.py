"""Where each column's values lie, judged so that spikes do not count."""

from dataclasses import dataclass

import numpy as np

from edged.learners.regression.arrays import LARGEST, SMALLEST, Array, clip

REACH = 5  # A value further than this many spans outside the trusted span is a spike.
TRUSTED_RANK = 5  # Extremes are trusted once this many different values are as extreme.
ROUNDING = 1e-14  # Values that differ by less than this share are the same.


@dataclass
class Ranges:
    """Each has one entry per column. A column with no values has zeros."""

    quantiles: Array  # Evenly spaced, on the first axis, from the lowest value to the highest.
    centre: Array
    scale: Array  # Zero for a constant.


def fence(ordered: Array, latest: Array) -> tuple[Array, Array]:
    """Limits outside which a value is a spike. `ordered` has a sorted row for each column.

    A sensor's error code repeats exactly, and real extremes differ, so extremes are ranked by
    distinct values. A level that fills a quarter of the `latest` rows is real even so.
    """
    steps = np.zeros(ordered.shape, np.int16)
    np.cumsum(ordered[:, 1:] > ordered[:, :-1], axis=1, dtype=np.int16, out=steps[:, 1:])
    distinct = steps[:, -1:] + 1
    skipped = np.minimum(TRUSTED_RANK - 1, (distinct + 1) // 4)
    columns = np.arange(len(ordered))
    low = ordered[columns, (steps >= skipped).argmax(axis=1)]
    high = ordered[columns, (steps >= distinct - 1 - skipped).argmax(axis=1)]
    lately = np.sort(latest, axis=0)
    known = (lately == lately).sum(axis=0)
    low = np.fmin(low, lately[known // 4, columns])
    high = np.fmax(high, lately[np.maximum(known - 1 - known // 4, 0), columns])
    # Nothing tells a constant's first move from a spike.
    reach = np.where(high > low, REACH * (high - low), np.inf)
    return np.fmax(low - reach, -LARGEST), np.fmin(high + reach, LARGEST)


def measure(table: Array, latest: Array, points: int) -> Ranges:
    """The ranges of the table's columns, leaving out NaN and spikes."""
    ordered = np.ascontiguousarray(table.T)
    ordered.sort(axis=1)
    low, high = fence(ordered, latest)
    first = (ordered < low[:, None]).sum(axis=1)
    last = np.maximum((ordered <= high[:, None]).sum(axis=1) - 1, first)

    def at(levels: Array) -> Array:
        ranks = np.rint(first + levels[:, None] * (last - first)).astype(np.intp)
        found: Array = np.nan_to_num(ordered[np.arange(len(ordered)), ranks])
        return found

    quantiles = at(np.linspace(0, 1, points))
    tail, centre, head = at(np.array([0.05, 0.5, 0.95]))
    scale = np.maximum((head - tail) / 3.3, (quantiles[-1] - quantiles[0]) / 16)
    varies = scale > np.maximum(ROUNDING * np.abs(centre), SMALLEST)
    return Ranges(np.where(varies, quantiles, centre), centre, scale * varies)


def standardise(table: Array, centre: Array | float, scale: Array | float, limit: float) -> Array:
    """Scales from the centre, up to the limit. Clipping first avoids overflow."""
    scaled: Array = clip(table - centre, -limit * scale, limit * scale)
    scaled /= np.maximum(scale, SMALLEST)
    return scaled
