"""Running scores of answers against their truth, in constant memory."""

from typing import Protocol

from edged.samples import Answer, Target
from edged.telemetry.quality import best_class, is_covered


class Scores(Protocol):
    def add(self, answer: Answer, target: Target) -> None: ...

    def figures(self) -> dict[str, float | None]: ...


class RegressionScores:
    """Samples that came before anything was learned have no answer, and are not scored."""

    def __init__(self) -> None:
        self._count = self._covered = 0
        self._absolute = self._squared = self._width = self._mean = self._spread = 0.0

    def add(self, answer: Answer, target: Target) -> None:
        if answer.value is None:
            return
        truth = float(target)
        error = float(answer.value) - truth
        self._count += 1
        self._absolute += abs(error)
        self._squared += error * error
        self._covered += is_covered(answer, truth)
        self._width += answer.details["upper"] - answer.details["lower"]
        # Welford's form stays exact for a target with a large offset.
        gap = truth - self._mean
        self._mean += gap / self._count
        self._spread += gap * (truth - self._mean)

    def figures(self) -> dict[str, float | None]:
        totals = {
            "mae": self._absolute,
            "mse": self._squared,
            "coverage": self._covered,
            "width": self._width,
        }
        return {
            **{
                name: total / self._count if self._count else None for name, total in totals.items()
            },
            "r2": 1 - self._squared / self._spread if self._spread else None,
            "samples": self._count,
        }


class ClassificationScores:
    """A sample that came before its class was taught counts as wrong."""

    def __init__(self) -> None:
        self._count = self._right = self._unknown = 0

    def add(self, answer: Answer, target: Target) -> None:
        self._count += 1
        self._right += best_class(answer) == target
        self._unknown += bool(answer.details.get("unknown"))

    def figures(self) -> dict[str, float | None]:
        return {
            "accuracy": self._right / self._count if self._count else None,
            "unknown": self._unknown / self._count if self._count else None,
            "samples": self._count,
        }


def scores_for(task: str) -> Scores:
    return RegressionScores() if task == "regression" else ClassificationScores()
