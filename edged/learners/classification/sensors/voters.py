"""Simple classifiers of standardised rows. Each gives a score for every row and class.

They answer in double precision, so that their rounded votes do not depend on a batch's size.
"""

from collections.abc import Mapping

import numpy as np

from edged.learners.classification.replay.graph import mlp_features
from edged.learners.regression.arrays import Array

FAR = 1e6  # The squared distance of a class that has no stored rows.
_NEAR = 1e-4  # Squared distances below this are alike.
_SHRINKAGE = 1e-3


def class_means(rows: Array, labels: Array, classes: int) -> Array:
    """Zero for a class with no rows. `labels` must be in order."""
    present, starts, counts = np.unique(labels, return_index=True, return_counts=True)
    means = np.zeros((classes, rows.shape[1]), rows.dtype)
    means[present] = np.add.reduceat(rows, starts) / counts[:, None]
    return means


def fit_discriminant(residuals: Array, means: Array) -> Array:
    """Nearest class mean under a shared covariance, as a matrix whose last row is the bias."""
    count, width = residuals.shape
    covariance = (residuals.T @ residuals).astype(np.float64) / count
    ridge = (_SHRINKAGE + width / count / 10) * (np.trace(covariance) / width + 1 / count)
    slopes = np.linalg.solve(covariance + ridge * np.eye(width), means.T)
    return np.vstack([slopes, -0.5 * (slopes * means.T).sum(0)])


def relevance(residuals: Array, rows: Array) -> Array:
    """A factor for each column in distances: larger the more of its variance the class explains."""
    explained = np.maximum(1 - (residuals**2).mean(0) / (rows.var(0) + 1e-9), 0) * (rows.var(0) > 0)
    weights = explained + 0.25 * explained.mean() + 4 / len(rows)
    factors: Array = np.sqrt(weights / weights.sum())
    return factors


def unit_features(weights: Mapping[str, Array], rows: Array) -> Array:
    features = mlp_features(weights, rows)
    features /= np.sqrt((features * features).sum(1, keepdims=True)) + 1e-9
    return features


def as_queries(points: Array) -> Array:
    """Rows whose product with `as_keys` of others is their squared distances."""
    queries = np.empty((len(points), points.shape[1] + 2))
    queries[:, :-2], queries[:, -2], queries[:, -1] = points, 1, (points * points).sum(1) + _NEAR
    return queries


def as_keys(queries: Array) -> Array:
    keys: Array = -2 * queries
    keys[:, -2], keys[:, -1] = queries[:, -1], 1
    return keys


class Nearest:
    """The squared distance to each class's nearest stored row. `labels` must be in order."""

    def __init__(self, points: Array, labels: Array, classes: int) -> None:
        absent = np.flatnonzero(np.bincount(labels, minlength=classes) == 0)
        keys = as_keys(as_queries(points))
        if len(absent):
            nowhere = np.zeros(keys.shape[1])
            nowhere[-2] = FAR
            keys = np.insert(keys, np.searchsorted(labels, absent), nowhere, axis=0)
            labels = np.sort(np.concatenate([labels, absent]))
        self._keys = np.ascontiguousarray(keys.T)
        self._starts = np.searchsorted(labels, np.arange(classes))

    def distances(self, queries: Array) -> Array:
        nearest: Array = np.minimum.reduceat(queries @ self._keys, self._starts, axis=1)
        return nearest


class Recent:
    """A vote of the latest labelled rows, in which the nearer and the newer count for more."""

    _FADE = 64  # Rows over which a weight falls by a factor of e.

    def __init__(self, width: int, classes: int, capacity: int) -> None:
        self._keys = np.zeros((capacity, width + 2))
        self._ballots = np.zeros((capacity, classes))
        self._weights = np.exp(np.arange(capacity) / self._FADE)
        self.count = 0

    def add(self, queries: Array, labels: list[int]) -> None:
        places = np.arange(self.count, self.count + len(labels))
        self.count += len(labels)
        self._keys[places] = as_keys(queries)
        self._ballots[places, labels] = self._weights[places]

    def shares(self, queries: Array, known: int) -> tuple[Array, Array]:
        """Each class's share of the vote, and the squared distance of the nearest voter.

        The first query hears the first `known` rows, and each later one hears one more, if there
        are any: so rows that were just added can be answered as if they had come one at a time.
        """
        distances = queries @ self._keys[: self.count].T
        if known < self.count:
            distances[:, known:][~np.tri(len(queries), self.count - known, -1, bool)] = np.inf
        closeness = 1 / distances
        closeness *= closeness
        tally = closeness @ self._ballots[: self.count]
        return tally / tally.sum(1, keepdims=True), distances.min(1)
