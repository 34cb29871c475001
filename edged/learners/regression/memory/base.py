"""What every kind of memory does. The base class remembers nothing."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from edged.learners.regression.arrays import Array, Saved
from edged.learners.regression.columns import Rearrangement
from edged.learners.regression.encoding import Encoding


@dataclass
class Scene:
    """What a memory is shown at a training step. Tables have the target as their last column."""

    recent: Array  # Oldest first.
    fresh: int  # How many of the recent rows are new.
    labels_seen: int
    encoding: Encoding
    target_centre: float
    target_scale: float
    random: np.random.Generator

    @property
    def fresh_rows(self) -> Array:
        return self.recent[len(self.recent) - self.fresh :]


@dataclass
class Replay:
    rows: Array
    share: float | None = None  # Their share of the loss; None counts each as one fresh row.


class Memory(Saved):
    saved: ClassVar[tuple[str, ...]] = ("points",)

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.points = np.zeros((0, 1))  # In raw units, since the scaling drifts.

    def __len__(self) -> int:
        return len(self.points)

    def observe(self, scene: Scene) -> bool:
        """Take in the fresh rows, and say whether any was a new pattern."""
        return True

    def replay(self, scene: Scene, count: int) -> Replay:
        return Replay(self.points[:0])

    def adopt(self, points: Array) -> None:
        """Start from what another kind of memory held, after a change of settings."""
        self.points = points[:0].copy()

    def keep(self, kept: Array) -> None:
        """Drop all but these points."""
        self.points = self.points[kept]

    def doubt(self) -> None:
        """The mapping has changed, so what is remembered may be stale."""

    def contradicted_by(self, scene: Scene) -> Array:
        """Which fresh rows lie where the stream had been before, with another target."""
        return np.ones(scene.fresh, bool)

    def rearrange(self, change: Rearrangement) -> None:
        self.points = rearrange_features(self.points, change)


def rearrange_features(table: Array, change: Rearrangement, fill: float | None = None) -> Array:
    return np.hstack([change.apply(table[:, :-1], fill), table[:, -1:]])
