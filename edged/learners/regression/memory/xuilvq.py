"""The paper's memory: XuILVQ's own moves and clean-up, and replay balanced by quartile."""

import numpy as np

from edged.learners.regression.arrays import LARGEST, Array, clip
from edged.learners.regression.memory.base import Replay, Scene
from edged.learners.regression.memory.graph import Matches, PrototypeGraph

# Table II of the paper.
FIRST_WINNER_RATE, FIRST_NEIGHBOUR_RATE = 0.9, 0.1
CLEAN_EVERY = 150


class XuILVQ(PrototypeGraph):
    def _positions(self, table: Array, scene: Scene) -> Array:
        return scene.encoding.standardise(table[:, :-1])

    def observe(self, scene: Scene) -> bool:
        self._relabel(scene)
        # Cleaning comes first, so that the newest prototypes get a batch in which to win.
        if scene.labels_seen % CLEAN_EVERY < scene.fresh:
            self._clean()
        rows = scene.fresh_rows
        matches = self._match(
            scene, self._positions(self.points, scene), self._positions(rows, scene)
        )
        for index in np.flatnonzero(~matches.is_new).tolist():
            self._move(rows[index], matches, index)
        self._insert(rows[matches.is_new], matches.labels[matches.is_new], scene.labels_seen)
        if len(self) > self.capacity:
            self.keep(np.argsort(-self.wins, kind="stable").argsort() < self.capacity)
        return bool(matches.is_new.any())

    def _move(self, row: Array, matches: Matches, index: int) -> None:
        winner, label = matches.winners[index], matches.labels[index]
        first_win = self.wins[winner] == 1
        self.wins[winner] += 1
        rate = FIRST_WINNER_RATE if first_win else 1 / self.wins[winner]
        neighbour_rate = FIRST_NEIGHBOUR_RATE if first_win else rate / 100
        _, neighbours = self._both_ways(np.arange(len(self)) == winner)
        agree = self.labels[neighbours] == label
        if self.labels[winner] == label:
            self._pull(np.array([winner]), row, rate)
            self._pull(neighbours[~agree], row, -neighbour_rate)
        else:
            self._pull(np.array([winner]), row, -rate)
            self._pull(neighbours[agree], row, neighbour_rate)

    def _pull(self, moved: Array, row: Array, rate: float) -> None:
        """A negative rate pushes away, and then the target stays as it is."""
        change = rate * (row - self.points[moved])
        change[np.isnan(change)] = 0
        change[:, -1] *= rate > 0
        self.points[moved] = clip(self.points[moved] + change, -LARGEST, LARGEST)

    def _clean(self) -> None:
        neighbours = np.bincount(self.edges[:, :2].ravel(), minlength=len(self))
        if neighbours.any():
            self.keep((neighbours > 1) | (neighbours == 1) & (self.wins >= self.wins.mean() / 2))

    def replay(self, scene: Scene, count: int) -> Replay:
        """Each draw comes from the quarter of the targets that the batch has least of."""
        if len(self) < 4:
            return Replay(self.points[:0])
        targets = self.points[:, -1]
        quarters = np.array_split(targets.argsort(kind="stable"), 4)
        quartiles = [targets[quarter[0]] for quarter in quarters[1:]]
        filled = np.bincount(np.searchsorted(quartiles, scene.fresh_rows[:, -1]), minlength=4)
        drawn = []
        for chance in scene.random.random(count):
            scarce = filled.argmin()
            filled[scarce] += 1
            drawn.append(quarters[scarce][int(chance * len(quarters[scarce]))])
        return Replay(self.points[drawn])
