"""Streaming linear discriminant analysis on one vector of an embedding."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edged.learners.classification.moments import BAND, EXACT_BATCH, RADIUS, Moments, Point
from edged.learners.protocol import Snapshot

Matrix = NDArray[np.float32]

_PRIOR_SPREAD = 0.3  # One imagined sample's, as a share of a point's squared length.
_LEAST_SPREAD = 1e-3  # Identical frames must not make every other frame infinitely far.
_PHASE_STEP = 9  # More than the daemon's batch of frames, and odd, so that pauses do not add up.
_SHRINKAGE, _LEAST_SHRINKAGE = 0.7, 0.1


def is_milestone(learned: int, phase: int) -> bool:
    """True a few times while the count doubles, and then at every 256th sample.

    >>> [n for n in range(1, 200) if is_milestone(n, 0)]
    [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192]
    """
    return (learned + _PHASE_STEP * phase) % min(
        EXACT_BATCH, max(8, 1 << learned.bit_length() >> 3)
    ) == 0


class Discriminant:
    """Class means under a shrunk shared covariance (Hayes and Kanan, CVPR workshops 2020).

    A mean moves with every sample. The covariance is inverted at fixed counts, which `phase`
    shifts so that several discriminants never pause at the same sample.
    """

    def __init__(self, width: int, phase: int = 0) -> None:
        self._width, self._phase = width, phase
        self._settled = Moments.empty(width)  # This device's samples, up to the last refresh.
        self._fresh: list[tuple[Point, int]] = []  # And those since.
        self.shared: Moments | None = None  # Other devices' samples. Refresh after changing them.
        self.refresh()

    def scores(self, points: Point) -> Matrix:
        """For one point or rows of them: each class's log likelihood, up to a constant."""
        return points @ self._weights.T + self._offsets

    def held_out_scores(
        self, points: Matrix, rows: NDArray[np.intp], ages: NDArray[np.intp]
    ) -> Matrix:
        """Scores of learned points, each as if it alone had not been (Sherman and Morrison).

        A point's age is how many were learned after it.
        """
        own = (np.arange(len(rows)), rows)
        offsets = points - self._means[rows]
        lengths = np.einsum("ij,ij->i", offsets @ self._precision, offsets)[:, None]
        scores = self.scores(points) - self._allowances
        distances = lengths + 2 * (scores[own][:, None] - scores)

        # Without the point the covariance is thinner, along its offset as of the last refresh.
        sums, counts = self._means * self.counts[:, None].astype(np.float32), self.counts.copy()
        for point, row in self._fresh:
            sums[row] -= point
            counts[row] -= 1
        then = counts[rows][:, None]
        offsets = points - np.divide(sums[rows], np.maximum(then, 1), dtype=np.float32)
        whitened = offsets @ self._precision
        lengths = np.einsum("ij,ij->i", whitened, offsets)[:, None]
        overlaps = np.einsum("ij,ij->i", whitened, points)[:, None] - offsets @ self._weights.T
        share = self._sample_share * then / np.maximum(then - 1, 1)
        share *= (ages >= len(self._fresh))[:, None]
        distances += share * overlaps**2 / np.maximum(1 - share * lengths, 0.01)

        # And its class's mean is further away.
        stretch = self.counts[rows] / np.maximum(self.counts[rows] - 1, 1)
        distances[own] *= stretch**2
        held_out: Matrix = self._allowances - distances / 2
        held_out[own] += (stretch - 1) * self._allowances[rows]
        return held_out

    def likeness(self, point: Point, row: int) -> tuple[float, float]:
        """The mean cosine of this point with a class's samples, and of those with each other."""
        mean, count = self._means[row], int(self.counts[row])
        among = (count * float(mean @ mean) / RADIUS**2 - 1) / (count - 1) if count > 1 else 1
        return float(point @ mean) / RADIUS**2, among

    def learn(self, point: Point, row: int) -> None:
        """`row` is an existing class's, or the next one."""
        self._fresh.append((point, row))
        learned = int(self._settled.counts.sum()) + len(self._fresh)
        if is_milestone(learned, self._phase) or len(self._fresh) >= EXACT_BATCH:
            self.refresh()
        else:
            self._move_mean(point, row)

    def own(self) -> Moments:
        """A copy of the statistics of all that this device has learned."""
        copy = self._settled + Moments.empty(self._width)
        copy.add([point for point, _ in self._fresh], [row for _, row in self._fresh])
        return copy

    def own_and_shared(self) -> Moments:
        return self.own() + self.shared if self.shared else self.own()

    def replace(self, own: Moments) -> None:
        self._settled, self._fresh = own, []
        self.refresh()

    def refresh(self) -> None:
        self._precision = np.empty(0, np.float32)  # Frees megabytes before the next is made.
        self._settled.add([point for point, _ in self._fresh], [row for _, row in self._fresh])
        self._fresh = []
        pooled = self._settled + self.shared if self.shared else self._settled
        self._precision, self._reach, self._sample_share = _precision(*pooled.scatter())
        self.counts = pooled.counts.copy()
        self._means = pooled.sums.astype(np.float32)
        self._means /= np.maximum(self.counts, 1).astype(np.float32)[:, None]
        self._weights = self._means @ self._precision
        self._allowances, self._offsets = np.zeros((2, len(self.counts)), np.float32)
        self._set_offsets(slice(None))

    def snapshot(self) -> Snapshot:
        points = np.array([point for point, _ in self._fresh], np.int16).reshape(-1, self._width)
        rows = np.array([row for _, row in self._fresh], np.int32)
        return Snapshot(self._settled.to_arrays() | {"fresh_points": points, "fresh_rows": rows})

    def restore(self, snapshot: Snapshot) -> None:
        """Repeats the steps since the last refresh, so that even the rounding is the same."""
        self.replace(Moments.from_arrays(snapshot.arrays))
        points: Sequence[Point] = list(snapshot.arrays["fresh_points"].astype(np.float32))
        self._fresh = list(zip(points, snapshot.arrays["fresh_rows"].tolist(), strict=True))
        for point, row in self._fresh:
            self._move_mean(point, row)

    def _move_mean(self, point: Point, row: int) -> None:
        if row >= len(self.counts):
            self.counts = _with_row(self.counts, row)
            self._means, self._weights, self._allowances, self._offsets = (
                _with_row(array, row)
                for array in (self._means, self._weights, self._allowances, self._offsets)
            )
        self.counts[row] += 1
        self._means[row] += (point - self._means[row]) / int(self.counts[row])
        self._weights[row] = self._precision @ self._means[row]
        self._set_offsets(slice(row, row + 1))

    def _set_offsets(self, rows: slice) -> None:
        """The mean of a few samples is noisy, so it is far from everything. Without an allowance
        for that noise, a class of five frames would never win against one of a thousand.
        """
        means, counts = self._means[rows], self.counts[rows]
        spread = np.maximum(RADIUS**2 - np.einsum("ij,ij->i", means, means), 0)
        self._allowances[rows] = (counts > 1) * self._reach * spread / np.maximum(counts - 1, 1) / 2
        lengths = np.einsum("ij,ij->i", means, self._weights[rows])
        self._offsets[rows] = self._allowances[rows] - lengths / 2


def _with_row(array: NDArray[Any], row: int) -> NDArray[Any]:
    return np.concatenate([array, np.zeros((row + 1 - len(array), *array.shape[1:]), array.dtype)])


def _precision(scatter: Matrix, freedom: int) -> tuple[Matrix, float, float]:
    """The inverse of the shrunk covariance, how much it stretches a typical squared offset, and
    the weight of one sample in it. `scatter` is overwritten.
    """
    width = len(scatter)
    spread = (max(float(scatter.trace()), 0) + _PRIOR_SPREAD * RADIUS**2) / (freedom + 1)
    variance = max(spread, _LEAST_SPREAD * RADIUS**2) / width
    shrinkage = max(_SHRINKAGE * (width / (freedom + 1)) ** 0.5, _LEAST_SHRINKAGE)
    share = 1 / ((freedom + 1) * (1 + shrinkage))
    covariance = np.multiply(scatter, np.float32(share), out=scatter)
    covariance.flat[:: width + 1] += variance - float(covariance.trace()) / width
    precision = _inverse(covariance) if freedom else None
    if precision is None:
        return np.eye(width, dtype=np.float32) / np.float32(variance), 1 / variance, 0
    # The unshrunk covariance is (1 + shrinkage) * covariance - shrinkage * variance.
    stretched = (1 + shrinkage) * width - shrinkage * variance * float(precision.trace())
    return precision, stretched / (variance * width), share


def _inverse(covariance: Matrix) -> Matrix | None:
    """None if rounding, or another device's statistics, have left it not positive definite."""
    try:
        whitener = _to_whitener(covariance)
    except np.linalg.LinAlgError:
        return None
    for top in range(0, len(whitener), BAND):  # Its own product with its transpose, in place.
        whitener[top : top + BAND] = whitener[top:, top : top + BAND].T @ whitener[top:]
    return whitener


def _to_whitener(matrix: Matrix) -> Matrix:
    """The inverse of the Cholesky factor, by halves and in place. numpy has no quick way to it."""
    half = len(matrix) // 2
    if half < 48:
        matrix[:] = np.linalg.inv(np.linalg.cholesky(matrix))
        return matrix
    first = _to_whitener(matrix[:half, :half])
    below = matrix[half:, :half] @ first.T
    matrix[half:, half:] -= below @ below.T
    second = _to_whitener(matrix[half:, half:])
    matrix[half:, :half] = -(second @ (below @ first))
    matrix[:half, half:] = 0
    return matrix
