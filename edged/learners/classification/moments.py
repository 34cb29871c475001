"""Class statistics as whole numbers, so that adding and removing samples is exact in any order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A point is a vector scaled to this length and rounded.
RADIUS = 256
# The products of this many points sum to at most 2**24, below which float32 counts exactly.
EXACT_BATCH = 2**24 // RADIUS**2

Point = NDArray[np.float32]


def to_point(vector: NDArray[np.float32]) -> Point:
    """
    >>> to_point(np.array([3, 4], np.float32)).tolist()
    [154.0, 205.0]
    """
    length = float(np.sqrt(np.square(vector, dtype=np.float64).sum()))
    return np.rint(vector * (RADIUS / length)) if 1e-30 < length < np.inf else np.zeros_like(vector)


@cache
def _triangle(width: int) -> NDArray[np.bool_]:
    return np.tri(width, dtype=np.bool_)


def narrow(values: NDArray[np.int64]) -> NDArray[Any]:
    """A copy for storage, at half the size for as long as the numbers allow."""
    fits = max(values.max(initial=0), -values.min(initial=0)) < 2**31
    return values.astype(np.int32 if fits else np.int64)


@dataclass
class Moments:
    """What linear discriminant analysis needs to know of a set of labelled points."""

    counts: NDArray[np.int64]  # For each class.
    sums: NDArray[np.int64]  # A row for each class.
    products: NDArray[np.int64]  # The lower triangle of the sum of all points' outer products.
    orphans: int = 0  # Degrees of freedom that removed classes have left in `products`.

    @classmethod
    def empty(cls, width: int) -> "Moments":
        shapes = (0, (0, width), width * (width + 1) // 2)
        counts, sums, products = (np.zeros(shape, np.int64) for shape in shapes)
        return cls(counts, sums, products)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Moments":
        counts, sums, products = (
            arrays[k].astype(np.int64) for k in ("counts", "sums", "products")
        )
        return cls(counts, sums, products, int(arrays["orphans"][0]))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {
            "counts": self.counts.copy(),
            "sums": narrow(self.sums),
            "products": narrow(self.products),
            "orphans": np.array([self.orphans], np.int64),
        }

    def __add__(self, other: "Moments") -> "Moments":
        classes = max(len(self.counts), len(other.counts))
        self.grow(classes)
        other.grow(classes)
        return Moments(
            self.counts + other.counts,
            self.sums + other.sums,
            self.products + other.products,
            self.orphans + other.orphans,
        )

    def grow(self, classes: int) -> None:
        if (missing := classes - len(self.counts)) > 0:
            self.counts = np.pad(self.counts, (0, missing))
            self.sums = np.pad(self.sums, ((0, missing), (0, 0)))

    def add(self, points: Sequence[Point], rows: Sequence[int], sign: int = 1) -> None:
        """Count these points in, or with a sign of -1, out."""
        self.grow(max(rows, default=-1) + 1)
        for point, row in zip(points, rows, strict=True):
            self.counts[row] += sign
            self.sums[row] += sign * point.astype(np.int64)
        for start in range(0, len(points), EXACT_BATCH):
            batch = np.stack(points[start : start + EXACT_BATCH])
            self.products += (sign * (batch.T @ batch)[self._mask]).astype(np.int64)

    def regrouped(self, moves: Sequence[int | None], classes: int) -> "Moments":
        """With each class moved to its row in `moves`, where several may meet, or removed.

        A removed class takes its mean with it. Its spread about that mean stays in the products.
        """
        moved = Moments(self.counts[:0], self.sums[:0], self.products.copy(), self.orphans)
        moved.grow(classes)
        for count, total, row in zip(self.counts.tolist(), self.sums, moves, strict=False):
            if row is not None:
                moved.counts[row] += count
                moved.sums[row] += total
            elif count:
                mean_part = np.outer(total / count, total)[self._mask]
                moved.products -= np.rint(mean_part).astype(np.int64)
                moved.orphans += count - 1
        return moved

    def scatter(self) -> tuple[NDArray[np.float32], int]:
        """The sum of squared offsets from the class means, and its degrees of freedom."""
        scatter = np.empty(self._mask.shape, np.float32)
        scatter[self._mask] = scatter.T[self._mask] = self.products.astype(np.float32)
        scaled = self.sums.astype(np.float32)
        scaled /= np.sqrt(np.maximum(self.counts, 1), dtype=np.float32)[:, None]
        scatter -= scaled.T @ scaled
        return scatter, int(self.counts.sum() - np.count_nonzero(self.counts)) + self.orphans

    @property
    def _mask(self) -> NDArray[np.bool_]:
        return _triangle(self.sums.shape[1])
