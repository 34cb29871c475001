"""Euclidean class means on features that keep moving."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


class MovingMeans:
    """Each class's mean over all of its samples, though only a few of them are still stored."""

    def __init__(self, means: Vectors, counts: Vectors) -> None:
        self.means = means
        self.counts = counts  # How many samples each mean is still worth.

    @classmethod
    def empty(cls) -> "MovingMeans":
        return cls(np.zeros((0, 0), np.float32), np.zeros(0, np.float32))

    def renumbered(self, moved: Mapping[int, int | None], classes: int) -> "MovingMeans":
        """Each class keeps its mean only until it is given a sample, which then replaces it."""
        means = np.zeros((classes, self.means.shape[1]), np.float32)
        for old, mean in enumerate(self.means):
            if (new := moved[old]) is not None:
                means[new] = mean
        return MovingMeans(means, np.zeros(classes, np.float32))

    def distances(self, features: Vectors) -> Vectors:
        """Squared, from one sample to every class."""
        gaps = self.means - features
        distances: Vectors = np.einsum("ij,ij->i", gaps, gaps)
        return distances

    def add(self, features: Vectors, label: int) -> None:
        if label == len(self.means):
            self.means = np.vstack([self.means.reshape(-1, len(features)), features])
            self.counts = np.append(self.counts, np.float32(0))
        self.counts[label] += 1
        self.means[label] += (features - self.means[label]) / self.counts[label]

    def follow(self, before: Vectors, after: Vectors, labels: NDArray[np.int64]) -> None:
        """Move each mean as the stored samples' features moved, from `before` to `after`.

        What a mean knows beyond those samples fades as fast as the features change.
        """
        spread = np.square(before - before.mean(0)).sum()
        change = after - before
        drift = change.mean(0)
        kept = np.float32(1 - min(1, np.square(change - drift).sum() / (spread + 1e-9)))
        for label in range(len(self.means)):
            if stored := int((own := labels == label).sum()):
                beyond = self.means[label] - before[own].mean(0)
                self.means[label] = after[own].mean(0) + kept * beyond
                self.counts[label] = stored + kept * max(0, self.counts[label] - stored)
            else:
                self.means[label] += drift
