"""A protocol in the style of CLeaR: warm up offline, update in one pass, then held-out rows."""

from collections.abc import Callable
from dataclasses import asdict

import numpy as np

from edged.evaluation.lessons import Lessons, relative_rise
from edged.evaluation.report import Report
from edged.learners.protocol import Learner
from edged.samples import Row

WARM_UP_END, UPDATE_END = 0.2, 0.8  # Shares of the rows, which stay in time order.
WARM_UP_PASSES = 2
CURVE_POINTS, CURVE_ROWS = 10, 500


def run(
    make_learner: Callable[[], Learner], rows: list[Row], targets: list[float], *, seed: int
) -> Report:
    """Errors on the held-out rows and the forgetting ratio, for targets scaled to 0..1.

    `frozen_mse` is what the learner scored on the held-out rows straight after its warm-up.
    """
    low, high = min(targets, default=0), max(targets, default=0)
    lessons = Lessons(make_learner(), rows, [(y - low) / (high - low or 1) for y in targets])
    ends = [int(len(rows) * share) for share in (WARM_UP_END, UPDATE_END)]
    warm_up, update, held_out = np.split(np.arange(len(rows)), ends)
    random = np.random.default_rng(seed)
    for _ in range(WARM_UP_PASSES):
        lessons.teach(random.permutation(warm_up))
    before, frozen = lessons.examine(warm_up).mse, lessons.examine(held_out).mse

    curves: dict[str, list[tuple[int, float]]] = {"r2": [], "prototypes": []}
    watched = random.permutation(held_out)[:CURVE_ROWS]
    for stage in np.array_split(update, CURVE_POINTS):
        lessons.teach(stage)
        curves["r2"].append((lessons.taught, lessons.examine(watched).r2))
        curves["prototypes"].append((lessons.taught, lessons.prototypes()))

    after = lessons.examine(warm_up).mse
    figures = asdict(lessons.examine(held_out)) | {
        "frozen_mse": frozen,
        "warm_up_mse_before": before,
        "warm_up_mse_after": after,
        "forgetting_ratio": max(0.0, relative_rise(before, after)),
        "prototypes": lessons.prototypes(),
        "rows_learned": lessons.taught,
    }
    return Report(figures, curves)
