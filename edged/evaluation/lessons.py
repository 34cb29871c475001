"""Teaching a regressor rows that are in memory, and examining it on others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edged.errors import InputError
from edged.learners.protocol import Learner
from edged.samples import Row, Sample

Indices = NDArray[np.intp]
MINIMUM_ROWS = 100


@dataclass
class Exam:
    """How a learner did on some rows. `width` is the mean width of its 90% interval."""

    mse: float
    mae: float
    r2: float
    coverage: float
    width: float


class Lessons:
    """One learner and one table. Rows are named by their indices."""

    def __init__(self, learner: Learner, rows: Sequence[Row], targets: Sequence[float]) -> None:
        if len(rows) < MINIMUM_ROWS:
            raise InputError(
                "too_few_rows",
                f"This protocol needs {MINIMUM_ROWS} labelled rows, and the table has {len(rows)}",
                "Give a longer table",
            )
        self.learner = learner
        self.taught = 0
        self._rows = rows
        self._targets = np.asarray(targets, dtype=np.float64)

    def teach(self, indices: Indices) -> None:
        self.learner.learn(self._next_samples(indices), self._targets[indices].tolist())
        self.taught += len(indices)

    def examine(self, indices: Indices) -> Exam:
        """Ask for these rows as if they came next, unlabelled."""
        answers = self.learner.predict(self._next_samples(indices))
        value, lower, upper = np.array(
            [(each.value, each.details["lower"], each.details["upper"]) for each in answers],
            dtype=np.float64,
        ).T
        truth = self._targets[indices]
        mse, variance = float(np.mean((value - truth) ** 2)), float(truth.var())
        return Exam(
            mse=mse,
            mae=float(np.abs(value - truth).mean()),
            r2=1 - mse / variance if variance else float(mse == 0),
            coverage=float(np.mean((lower <= truth) & (truth <= upper))),
            width=float(np.mean(upper - lower)),
        )

    def prototypes(self) -> float:
        return self.learner.stats().get("prototypes", 0)

    def _next_samples(self, indices: Indices) -> list[Sample]:
        return [
            Sample(step, str(step), 0.0, self._rows[index])
            for step, index in enumerate(indices.tolist(), self.taught)
        ]


def relative_rise(before: float, after: float) -> float:
    """
    >>> relative_rise(2.0, 3.0), relative_rise(0.0, 0.0)
    (0.5, 0.0)
    """
    return (after - before) / max(before, 1e-12 * after) if after != before else 0.0
