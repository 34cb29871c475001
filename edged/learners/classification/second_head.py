"""The disposable head on an adapted tail."""

import numpy as np
from numpy.typing import NDArray

from edged.learners.classification.calibration import Temperature
from edged.learners.classification.discriminant import Matrix
from edged.learners.classification.head import ClassHead, Points
from edged.learners.classification.replay.state import nest, part
from edged.learners.classification.tails import Runner
from edged.learners.protocol import Snapshot

_SAY = 0.25  # Its share of the vote. The frozen head has the rest.
_LIKELY_SHARPNESS = 0.3


class SecondHead:
    """Class statistics of the adapted features, which vote together with the frozen ones."""

    def __init__(self, runner: Runner, width: int) -> None:
        self._runner, self._width = runner, width
        self.head = ClassHead([width])
        self.temperature = Temperature(_LIKELY_SHARPNESS)
        self.lead = 0  # Samples that it has got right, less those that the frozen head has.

    def points(self, data: bytes) -> Points:
        return self.head.points([self._runner(data)])

    def scores(self, points: Points, frozen: Matrix) -> Matrix:
        return (1 - _SAY) * frozen + _SAY * self.head.scores(points)

    def consult(self, data: bytes, frozen: Matrix, truth: int | None) -> NDArray[np.float64]:
        """Each class's probability. Given the truth, it then keeps the score and learns."""
        points = self.points(data)
        scores = self.scores(points, frozen)
        probabilities = self.temperature.probabilities(scores)
        if truth is not None:
            self.lead += int(scores.argmax() == truth) - int(frozen.argmax() == truth)
            self.temperature.observe(scores, truth)
            self.head.learn(points, truth)
        return probabilities

    def snapshot(self) -> Snapshot:
        record = {"lead": self.lead, "width": self._width}
        return nest(
            record=Snapshot({"temperature": self.temperature.state()}, record),
            head=self.head.snapshot(),
        )

    @classmethod
    def restored(cls, runner: Runner, snapshot: Snapshot) -> "SecondHead":
        record = part(snapshot, "record")
        second = cls(runner, record.meta["width"])
        second.lead = record.meta["lead"]
        second.temperature.load(record.arrays["temperature"])
        second.head.restore(part(snapshot, "head"))
        return second
