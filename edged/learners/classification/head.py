"""The class statistics head: a discriminant for each vector of an embedding, voting together."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from edged.learners.classification.discriminant import Discriminant, Matrix
from edged.learners.classification.moments import Point, to_point
from edged.learners.classification.replay.state import nest, part
from edged.learners.protocol import Snapshot

_WIDEST = 1024  # A covariance costs its width squared, so wider vectors are cut into pieces.
_SAMPLES_TO_TRUST_MIDDLE_LAYERS = 20
# Frames taught from a still camera are nearly identical, which says nothing of the class's range.
_MOST_ALIKE = 0.8

Points = Sequence[Point]  # One sample: a point for each discriminant.


class ClassHead:
    """Classes are numbered from 0, in the order that they first appear."""

    def __init__(self, widths: Sequence[int]) -> None:
        self._pieces: list[tuple[int, slice]] = []
        for vector, width in enumerate(widths):
            count = -(-width // _WIDEST)
            ends = [width * piece // count for piece in range(count + 1)]
            self._pieces += [(vector, slice(*pair)) for pair in pairwise(ends)]
        self.widths = [piece.stop - piece.start for _, piece in self._pieces]
        self.discriminants = [Discriminant(w, phase) for phase, w in enumerate(self.widths)]
        self._is_deepest = [vector == len(widths) - 1 for vector, _ in self._pieces]

    @property
    def counts(self) -> NDArray[np.int64]:
        return self.discriminants[0].counts

    @property
    def likely_sharpness(self) -> float:
        """About what turns the scores into log probabilities. Few samples give noisy scores."""
        return 0.5 * self._maturity(60)

    def points(self, vectors: Sequence[NDArray[np.float32]]) -> Points:
        return [to_point(vectors[vector][piece]) for vector, piece in self._pieces]

    @staticmethod
    def direction(points: Points) -> NDArray[np.float32]:
        joined = np.concatenate(points)
        return joined / np.float32(np.linalg.norm(joined) or 1)

    def scores(self, points: Points) -> Matrix:
        return self._vote([d.scores(p) for d, p in zip(self.discriminants, points, strict=True)])

    def held_out_scores(
        self, samples: Sequence[Points], rows: Sequence[int], ages: Sequence[int]
    ) -> Matrix:
        """Scores of learned samples, each as if it alone had not been. The newest has age 0."""
        columns = zip(self.discriminants, zip(*samples, strict=True), strict=True)
        return self._vote(
            [d.held_out_scores(np.stack(p), np.array(rows), np.array(ages)) for d, p in columns]
        )

    def familiarity(self, points: Points, row: int) -> tuple[float, float]:
        """This sample's mean cosine with a class's, and that relative to a member's."""
        pairs = [d.likeness(p, row) for d, p in zip(self.discriminants, points, strict=True)]
        likeness, among = (sum(column) / len(pairs) for column in zip(*pairs, strict=True))
        leniency = 1 - 0.35 / int(self.counts[row])  # A few samples show little of a class.
        return likeness, likeness / (min(max(among, 0.05), _MOST_ALIKE) * leniency)

    def learn(self, points: Points, row: int) -> None:
        for discriminant, point in zip(self.discriminants, points, strict=True):
            discriminant.learn(point, row)

    def snapshot(self) -> Snapshot:
        return nest(**{str(n): d.snapshot() for n, d in enumerate(self.discriminants)})

    def restore(self, snapshot: Snapshot) -> None:
        for number, discriminant in enumerate(self.discriminants):
            discriminant.restore(part(snapshot, str(number)))

    def _maturity(self, halfway: int) -> float:
        """Rises from 0 to 1 with the number of samples in a class."""
        typical = max(1, int(self.counts.sum()) / max(1, len(self.counts)))
        return typical / (typical + halfway)

    def _vote(self, scores: Sequence[Matrix]) -> Matrix:
        """The deepest layer needs the fewest samples, so the others gain their say gradually."""
        trust = self._maturity(_SAMPLES_TO_TRUST_MIDDLE_LAYERS)
        says = [1 if deepest else trust for deepest in self._is_deepest]
        total: Matrix = np.add.reduce([say * s for say, s in zip(says, scores, strict=True)])
        return total / sum(says)
