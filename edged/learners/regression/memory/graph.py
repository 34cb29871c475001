"""XuILVQ's graph of labelled prototypes, which decides when a row is a new pattern.

Rows are taken a training batch at a time: all are compared with the prototypes as they stood
before the batch.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from edged.learners.regression import ranges
from edged.learners.regression.arrays import Array, State, nest, squared_distances, within
from edged.learners.regression.columns import Rearrangement
from edged.learners.regression.memory.base import Memory, Scene
from edged.learners.regression.tree import Tree

# Table II of the paper.
INITIAL = 5
OLDEST_EDGE = 400

REFIT_EVERY = 1024  # Labels between refits of the tree, once that many have been seen.


@dataclass
class Matches:
    """Each has one entry per fresh row."""

    labels: Array
    winners: Array
    is_new: Array
    distances: Array  # Squared, to each prototype.


class PrototypeGraph(Memory, ABC):
    per_prototype: ClassVar[tuple[str, ...]] = ("points", "labels", "wins")
    saved: ClassVar[tuple[str, ...]] = (*per_prototype, "edges", "next_refit")

    def __init__(self, capacity: int) -> None:
        super().__init__(capacity)
        self.labels = np.zeros(0, np.int64)
        self.wins = np.zeros(0)
        self.edges = np.zeros((0, 3), np.int64)  # The lower end, the higher end and the age.
        self.next_refit = 32
        self._tree = Tree()

    @abstractmethod
    def _positions(self, table: Array, scene: Scene) -> Array:
        """Where rows lie for the purpose of finding the nearest."""

    def _relabel(self, scene: Scene) -> None:
        if scene.labels_seen < self.next_refit:
            return
        self.next_refit = scene.labels_seen + min(scene.labels_seen, REFIT_EVERY)
        table = np.vstack([self.points, scene.recent])
        features = table[:, :-1]
        self._tree.fit(features, scene.encoding.standardise(features), scaled_targets(table, scene))
        self.labels = self._tree.labels(self.points[:, :-1])

    def _match(self, scene: Scene, places: Array, fresh_places: Array) -> Matches:
        """Find each fresh row's winner, and join it to the runner-up unless the row is new."""
        labels = self._tree.labels(scene.fresh_rows[:, :-1])
        distances = squared_distances(fresh_places, places)
        if len(self) < INITIAL:
            return Matches(labels, 0 * labels, np.ones(scene.fresh, bool), distances)
        rows, masked = np.arange(scene.fresh), distances.copy()
        winners = masked.argmin(axis=1)
        masked[rows, winners] = np.inf
        pairs = np.stack([winners, masked.argmin(axis=1)])
        too_far = np.sqrt(distances[rows, pairs]) > self._thresholds(places, pairs)
        is_new = too_far.any(axis=0) | (np.bincount(self.labels, minlength=64)[labels] == 0)
        self._join(pairs[:, ~is_new])
        return Matches(labels, winners, is_new, distances)

    def _thresholds(self, places: Array, asked: Array) -> Array:
        """How far these prototypes reach, from their edges to their own and to other labels."""
        is_asked = np.bincount(asked.ravel(), minlength=len(self)) > 0
        near, far = self._both_ways(is_asked)
        gaps = places[near] - places[far]
        lengths = np.sqrt(np.einsum("ij,ij->i", gaps, gaps), dtype=np.float64)
        same = self.labels[near] == self.labels[far]
        count = np.maximum(np.bincount(near, same, len(self)), 1)
        beyond = ~same & (lengths >= (np.bincount(near, lengths * same, len(self)) / count)[near])
        shortest_beyond, longest_other, longest = np.full((3, len(self)), np.nan)
        np.fmin.at(shortest_beyond, near[beyond], lengths[beyond])
        np.fmax.at(longest_other, near[~same], lengths[~same])
        np.fmax.at(longest, near, lengths)
        reach: Array = np.full(asked.shape, np.inf)
        for rule in (longest[asked], longest_other[asked], shortest_beyond[asked]):
            np.copyto(reach, rule, where=rule == rule)
        return reach

    def _both_ways(self, starts: Array) -> tuple[Array, Array]:
        """The near and far ends of each edge that leaves a prototype marked in `starts`."""
        near, far = self.edges[:, :2].ravel(), self.edges[:, 1::-1].ravel()
        leaving = starts[near]
        return near[leaving], far[leaving]

    def _join(self, pairs: Array) -> None:
        low, high, ages = self.edges.T
        won = np.bincount(pairs[0], minlength=len(self))
        codes = np.concatenate([pairs.min(0) * len(self) + pairs.max(0), low * len(self) + high])
        ages = np.concatenate([0 * pairs[0], ages + won[low] + won[high]])
        codes, first = np.unique(codes, return_index=True)
        edges = np.column_stack([*np.divmod(codes, len(self)), ages[first]])
        self.edges = edges[edges[:, 2] <= OLDEST_EDGE]

    def _insert(self, rows: Array, labels: Array, now: int) -> None:
        for name, values in self._newborn(rows, labels, now).items():
            setattr(self, name, np.concatenate([getattr(self, name), values]))

    def _newborn(self, rows: Array, labels: Array, now: int) -> State:
        return {"points": rows, "labels": labels, "wins": np.ones(len(rows))}

    def adopt(self, points: Array) -> None:
        for name, values in self._newborn(points, np.zeros(len(points), np.int64), 0).items():
            setattr(self, name, values.copy())

    def keep(self, kept: Array) -> None:
        for name in self.per_prototype:
            setattr(self, name, getattr(self, name)[kept])
        self.edges = self.edges[kept[self.edges[:, 0]] & kept[self.edges[:, 1]]]
        self.edges[:, :2] = (kept.cumsum() - 1)[self.edges[:, :2]]

    def rearrange(self, change: Rearrangement) -> None:
        super().rearrange(change)
        self._tree.rearrange(change)

    def state(self) -> State:
        return super().state() | nest({"tree": self._tree.state()})

    def load(self, state: Mapping[str, Array]) -> None:
        super().load(state)
        self._tree.load(within(state, "tree"))


def scaled_targets(table: Array, scene: Scene) -> Array:
    return ranges.standardise(table[:, -1], scene.target_centre, scene.target_scale, 16)
