"""Class statistics as whole numbers, so that adding and removing samples is exact in any order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A point is a vector scaled to this length and rounded.
RADIUS = 256
# The products of this many points sum to at most 2**24, below which float32 counts exactly.
EXACT_BATCH = 2**24 // RADIUS**2
BAND = 96  # Rows of a square matrix that are worked on together, so that no second one is needed.

Point = NDArray[np.float32]


def to_point(vector: NDArray[np.float32]) -> Point:
    """
    >>> to_point(np.array([3, 4], np.float32)).tolist()
    [154.0, 205.0]
    """
    length = float(np.sqrt(np.square(vector, dtype=np.float64).sum()))
    return np.rint(vector * (RADIUS / length)) if 1e-30 < length < np.inf else np.zeros_like(vector)


def _bands(width: int) -> Iterator[tuple[slice, slice, NDArray[np.bool_]]]:
    """A lower triangle, a few rows at a time: the rows, their place when packed, and their mask."""
    for top in range(0, width, BAND):
        end = min(top + BAND, width)
        packed = slice(top * (top + 1) // 2, end * (end + 1) // 2)
        yield slice(top, end), packed, np.tri(end - top, end, top, dtype=np.bool_)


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
            self._add_products(sign * batch, batch)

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
                moved._add_products(-total[None] / count, total[None].astype(np.float64))
                moved.orphans += count - 1
        return moved

    def scatter(self) -> tuple[NDArray[np.float32], int]:
        """The sum of squared offsets from the class means, and its degrees of freedom."""
        scaled = self.sums.astype(np.float32)
        scaled /= np.sqrt(np.maximum(self.counts, 1), dtype=np.float32)[:, None]
        scatter = scaled.T @ scaled
        for band, packed, mask in _bands(len(scatter)):
            lower = self.products[packed].astype(np.float32) - scatter[band, : band.stop][mask]
            scatter[band, : band.stop][mask] = scatter.T[band, : band.stop][mask] = lower
        return scatter, int(self.counts.sum() - np.count_nonzero(self.counts)) + self.orphans

    def _add_products(self, left: NDArray[Any], right: NDArray[Any]) -> None:
        for band, packed, mask in _bands(left.shape[1]):
            change = (left[:, band].T @ right[:, : band.stop])[mask]
            self.products[packed] += np.rint(change).astype(np.int64)
