"""All the voters, fitted to the stored rows at one moment."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from edged.learners.classification.sensors import stacker, voters
from edged.learners.regression import ranges
from edged.learners.regression.arrays import Array

LIMIT = 6.0  # Standardised values are clipped here, so a spike cannot outvote the other features.
_FLOOR = -12.0  # No vote is further than this below the best class's.
_GRID = 256  # Votes are rounded to this many steps a unit.
_STRANGE_AFTER = 50  # Stored rows needed before any row can be called unknown.
_STRANGE_MARGIN = 3
_DONORS = 8  # Stored rows that a missing value is averaged from.


def fit_scales(table: Array, latest: Array, numeric: Array) -> dict[str, Array]:
    found = ranges.measure(table[:: 1 + table.size // 100_000].copy(), latest, 2)
    # A category is 0 or 1 however rare it is.
    return {"centre": found.centre * numeric, "scale": np.where(numeric, found.scale, 0.5)}


def standardise(scales: Mapping[str, Array], table: Array) -> Array:
    """For stored rows. A missing value is the median, so it says nothing of the class."""
    rows = ranges.standardise(table, scales["centre"], scales["scale"], LIMIT)
    rows[np.isnan(rows)] = 0
    return rows


def fit(
    rows: Array,
    labels: Array,
    counts: list[int],
    network: Mapping[str, Array],
    unknown_rate: float,
) -> dict[str, Array]:
    """The voters' parameters, from standardised rows in order of their labels."""
    means = voters.class_means(rows, labels, len(counts))
    residuals = rows - means[labels]
    factors = voters.relevance(residuals, rows)
    radius = np.inf
    if unknown_rate and len(rows) >= _STRANGE_AFTER:
        spreads = np.sort(residuals**2 @ factors**2)
        radius = _STRANGE_MARGIN * float(spreads[int((1 - unknown_rate) * (len(rows) - 1))]) + 0.05
    fitted = {
        "discriminant": voters.fit_discriminant(residuals, means),
        "relevance": factors,
        "points": (rows * factors).astype(np.float16),
        "labels": labels,
        "frequency": np.log(counts),
        "radius": np.array([radius]),
    }
    if network:
        features = voters.unit_features(network, rows)
        fitted["feature_means"] = voters.class_means(features, labels, len(counts))
    return fitted


class Panel:
    """Never changed after it is made, except that labelled rows join its recent ones."""

    def __init__(
        self, fitted: dict[str, Array], network: Mapping[str, Array], capacity: int
    ) -> None:
        self.fitted = fitted
        self._network = {name: array.astype(np.float64) for name, array in network.items()}
        self._classes = len(fitted["frequency"])
        points = self._points = fitted["points"].astype(np.float64)
        self._nearest = voters.Nearest(points, fitted["labels"], self._classes)
        self._absent = np.flatnonzero(np.bincount(fitted["labels"], minlength=self._classes) == 0)
        self.recent = voters.Recent(points.shape[1], self._classes, capacity)
        if network:
            means = fitted["feature_means"].astype(np.float64)
            self._feature_slopes, self._feature_bias = 10 * means.T, -5 * (means * means).sum(1)

    def place(self, table: Array) -> tuple[Array, Array]:
        """The rows standardised, and as queries for distances."""
        rows, gaps = standardise(self.fitted, table), np.isnan(table)
        for index in np.flatnonzero(gaps.any(1) & ~gaps.all(1)):
            self._fill(rows[index], gaps[index])
        return rows, voters.as_queries(rows * self.fitted["relevance"])

    @cached_property
    def _squares(self) -> Array:
        return self._points**2

    def _fill(self, row: Array, gaps: Array) -> None:
        """Take missing values from the stored rows that are nearest in the other features.

        The median belongs to the largest class, or to none, and would make the row look strange.
        """
        factors = self.fitted["relevance"]
        distances = self._squares @ ~gaps - 2 * (self._points @ (row * factors))
        count = min(_DONORS, len(distances))
        donors = self._points[np.sort(distances.argpartition(count - 1)[:count])]
        row[gaps] = (donors.mean(0) / factors)[gaps]

    def vote(self, rows: Array, queries: Array, known: int, last: list[int]) -> tuple[Array, Array]:
        """Votes as [row, class, voter], and whether each row is far from everything learned."""
        discriminant = self.fitted["discriminant"]
        nearest = self._nearest.distances(queries)
        shares, nearest_lately = self.recent.shares(queries, known)
        votes = np.zeros((len(stacker.VOTERS), len(rows), self._classes))
        votes[stacker.MEANS] = rows @ discriminant[:-1] + discriminant[-1]
        votes[stacker.NEAREST] = -np.log(nearest)
        if self._network:
            features = voters.unit_features(self._network, rows)
            votes[stacker.NETWORK] = features @ self._feature_slopes + self._feature_bias
        if len(self._absent):
            votes[: stacker.FREQUENCY, :, self._absent] = -voters.FAR
        votes[stacker.FREQUENCY] = self.fitted["frequency"]
        votes[stacker.RECENT] = np.log(shares + 0.01)
        votes[stacker.LAST, np.arange(len(rows)), last] = 1
        votes -= votes.max(2, keepdims=True)
        # Real classes have heavier tails than the Gaussians that this voter assumes.
        votes[stacker.MEANS] = -2 * np.log1p(votes[stacker.MEANS] / -2)
        votes = np.rint(np.maximum(votes, _FLOOR) * _GRID) / _GRID
        strange = np.minimum(nearest.min(1), nearest_lately) > self.fitted["radius"]
        return votes.transpose(1, 2, 0), strange
