"""The latest labelled rows."""

import numpy as np

from edged.learners.regression import ranges
from edged.learners.regression.arrays import Array, Saved
from edged.learners.regression.columns import Rearrangement

LENGTH = 256
LATEST = 32


class Window(Saved):
    """Oldest first. A row whose target is a spike is held, but is not `sound`."""

    saved = ("table", "targets", "steps", "fence", "rests_at_zero")

    def __init__(self) -> None:
        self.table = np.zeros((0, 0))
        self.targets = np.zeros(0)
        self.steps = np.zeros(0, np.int64)
        self.fence = np.array([-np.inf, np.inf])
        self.rests_at_zero = False

    def add(self, table: Array, targets: Array, steps: Array, remembered: Array) -> None:
        """`remembered` are older targets, which help to tell what a spike is."""
        self.table = np.concatenate([self.table, table])[-LENGTH:]
        self.targets = np.concatenate([self.targets, targets])[-LENGTH:]
        self.steps = np.concatenate([self.steps, steps])[-LENGTH:]
        ordered = np.sort(np.concatenate([self.targets, remembered]))
        self.fence = np.concatenate(ranges.fence(ordered[None], self.targets[:, None]))
        # A run of zeros is a machine that is off, however far that is from its working range.
        self.rests_at_zero |= int((self.targets[-LATEST:] == 0).sum()) >= LATEST // 4

    def is_sound(self, targets: Array) -> Array:
        sound: Array = (self.fence[0] <= targets) & (targets <= self.fence[1])
        if self.rests_at_zero:
            sound |= targets == 0
        return sound

    def sound_rows(self) -> Array:
        return np.flatnonzero(self.is_sound(self.targets))

    def spacing(self) -> float:
        """How many samples there have been for each label, and at least one."""
        return max(float(np.ptp(self.steps)) / len(self.steps), 1.0) if len(self.steps) else 1.0

    def rearrange(self, change: Rearrangement) -> None:
        self.table = change.apply(self.table)
