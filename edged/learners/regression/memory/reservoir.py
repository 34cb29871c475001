"""A baseline: a uniform sample of the raw rows."""

import numpy as np

from edged.learners.regression.arrays import Array
from edged.learners.regression.memory.base import Memory, Replay, Scene


class Reservoir(Memory):
    def observe(self, scene: Scene) -> bool:
        self.points = self.points[: self.capacity]
        first, rest = np.split(scene.fresh_rows, [self.capacity - len(self)])
        self.points = np.vstack([self.points, first])
        places = scene.random.integers(scene.labels_seen - np.arange(len(rest))[::-1])
        self.points[places[places < len(self)]] = rest[places < len(self)]
        return True

    def adopt(self, points: Array) -> None:
        self.points = points.copy()

    def replay(self, scene: Scene, count: int) -> Replay:
        return Replay(self.points[scene.random.integers(len(self), size=count)])
