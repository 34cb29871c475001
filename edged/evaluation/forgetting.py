"""The forgetting protocol: high targets vanish from the middle of a shuffled stream."""

from collections.abc import Callable
from dataclasses import asdict

import numpy as np

from edged.errors import InputError
from edged.evaluation.lessons import Indices, Lessons, relative_rise
from edged.evaluation.report import Report
from edged.learners.protocol import Learner
from edged.samples import Row

TRAIN_SHARE = 0.8
PHASE = (0.4, 0.7)  # The part of the stream from which high targets are removed.
PERCENTILE = 70
BEFORE_ROWS = 20 * 16  # The paper averages its last 20 batches of 16.
CURVE_ROWS = 500  # Test rows behind each point of the R2 curve.


def split(count: int, seed: int) -> tuple[Indices, Indices]:
    """Shuffled training and test indices."""
    order = np.random.default_rng(seed).permutation(count)
    return order[: int(count * TRAIN_SHARE)], order[int(count * TRAIN_SHARE) :]


def run(
    make_learner: Callable[[], Learner], rows: list[Row], targets: list[float], *, seed: int
) -> Report:
    """Final test figures, and the error on the hidden range before and during its absence."""
    lessons = Lessons(make_learner(), rows, targets)
    train, test = split(len(rows), seed)
    high = _high_targets(np.asarray(targets), test)
    hidden = test[high[test]]
    first, middle, last = np.split(train, [int(len(train) * share) for share in PHASE])
    curves: dict[str, list[tuple[int, float]]] = {"r2": [], "hidden_mse": [], "prototypes": []}

    def teach(indices: Indices, stops: int) -> float:
        """Teach in stages, and return the mean error on the hidden range over the stops."""
        errors = []
        for stage in np.array_split(indices, stops):
            lessons.teach(stage)
            errors.append(lessons.examine(hidden).mse)
            curves["hidden_mse"].append((lessons.taught, errors[-1]))
            curves["r2"].append((lessons.taught, lessons.examine(test[:CURVE_ROWS]).r2))
            curves["prototypes"].append((lessons.taught, lessons.prototypes()))
        return float(np.mean(errors))

    lead_in = max(len(first) - BEFORE_ROWS, len(first) // 2)
    teach(first[:lead_in], 4)
    before = teach(first[lead_in:], 4)
    during = teach(middle[~high[middle]], 8)
    teach(last, 4)
    figures = asdict(lessons.examine(test)) | {
        "mse_before": before,
        "mse_during": during,
        "degradation": relative_rise(before, during),
        "prototypes": lessons.prototypes(),
        "rows_learned": lessons.taught,
    }
    return Report(figures, curves)


def _high_targets(targets: np.ndarray, test: Indices) -> np.ndarray:
    high: np.ndarray = targets > np.percentile(targets[test], PERCENTILE)
    if not high[test].any():
        raise InputError(
            "flat_target",
            f"No test row has a target above the {PERCENTILE}th percentile, so none can be hidden",
            "Choose a target that varies more",
        )
    return high
