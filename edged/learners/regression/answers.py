"""Turns the network's mixtures into corrected, calibrated answers, and learns how they fared."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from edged.config.regression import RegressionConfig
from edged.learners.regression import ranges
from edged.learners.regression.arrays import Array, State, clip, nest, within
from edged.learners.regression.calibration import MISS, Calibration, scores
from edged.learners.regression.correction import Correction
from edged.learners.regression.mixture import Mixture
from edged.learners.regression.trail import CLUES
from edged.samples import Answer

# A memo's layout, which is stored in journals. MEAN and SCALE are in the target's units and the
# rest in scales. A memo ends at PLAIN unless the correction was in use.
MEAN, SCALE, REACH, LIMITS = 0, 1, slice(2, 4), slice(4, 6)
PLAIN = 6
AGE, SHIFT, OWN_LIMITS, CLUE = 6, 7, slice(8, 10), slice(10, 10 + CLUES)
CORRECTED = 10 + CLUES

LEAST_REACH = 0.3  # In standard deviations: a skewed mixture's mean can lie outside its bulk.
MOST_REACH = 4.0  # In scales. A component that no row has claimed can be far wider.
FLOOR = 0.05  # This share of the usual reach is added, for where the network is too sure.
USUAL_SPAN = 512  # Labels.
_OUTWARD = np.array([-1.0, 1.0])


class Answers:
    def __init__(self, config: RegressionConfig) -> None:
        self._config = config
        self._calibration = Calibration(config.quantiles)
        self._correction = Correction(config.quantiles)
        levels = (MISS, 1 - MISS, *config.quantiles)
        self._normal_points = np.array([NormalDist().inv_cdf(level) for level in levels])
        self._usual_reach = 1.0  # Twice the mean error, which is about what a 90% interval needs.

    def nothing(self) -> Answer:
        asked = [name for name in ("quantiles", "components") if getattr(self._config, name)]
        return Answer(None, dict.fromkeys(("lower", "upper", "std", *asked)))

    def make(
        self,
        mixture: Mixture,
        centre: float,
        scale: float,
        clues: Array | None,
        ages: Array | None,
        doubt: Array | None,
    ) -> list[Answer]:
        """`clues` are what the latest errors say about each row, and `ages` how old they are.

        `doubt` is a standard deviation to add to each row's own.
        """
        std, points = mixture.shape
        reach = np.maximum(points[:, ::2] * _OUTWARD, LEAST_REACH * std[:, None])
        reach = np.minimum(reach, MOST_REACH) + FLOOR * self._usual_reach
        if clues is not None:
            # Rows that come in streaks are few independent ones, and mislead the mixture's spread.
            reach = np.sqrt(np.minimum(reach, 2 * self._usual_reach) * self._usual_reach)
        value, limits = mixture.mean, self._calibration.limits[None]
        memos = np.empty((len(std), PLAIN if clues is None else CORRECTED))
        memos[:, MEAN], memos[:, SCALE] = centre + scale * value, scale
        memos[:, REACH], memos[:, LIMITS] = reach, limits[:, :2]
        if clues is not None and ages is not None:
            shift, own_limits, trust = self._correction(clues, ages, limits)
            value = value + trust * shift
            limits = limits + trust[:, None] * (own_limits - limits)
            memos[:, AGE], memos[:, SHIFT] = ages, shift
            memos[:, OWN_LIMITS], memos[:, CLUE] = own_limits[:, :2], clues

        offsets = scale * limits * np.where(limits < 0, reach[:, :1], reach[:, 1:])
        if doubt is not None:
            more = scale * doubt[:, None] * self._normal_points
            together = np.copysign(np.hypot(offsets, more), more)
            offsets = np.where(np.sign(offsets) == np.sign(more), together, offsets + more)
        # Calibration widens the interval, and so the whole mixture, by this much.
        stretch = (offsets[:, 1] - offsets[:, 0]) / (reach[:, 0] + reach[:, 1])
        value = centre + scale * value
        ends = value[:, None] + offsets
        columns = (value, ends[:, 0], ends[:, 1], std * stretch, memos)
        answers = [
            Answer(best, {"lower": lower, "upper": upper, "std": spread}, tuple(memo))
            for best, lower, upper, spread, memo in zip(
                *[column.tolist() for column in columns], strict=True
            )
        ]
        if self._config.quantiles:
            levels = [str(level) for level in self._config.quantiles]
            for answer, row in zip(answers, ends[:, 2:].tolist(), strict=True):
                answer.details["quantiles"] = dict(zip(levels, row, strict=True))
        if self._config.components:
            for answer, listed in zip(answers, _components(mixture, value, stretch), strict=True):
                answer.details["components"] = listed
        return answers

    def review(
        self, memos: Sequence[Sequence[float]], targets: Array, sound: Array, spacing: float
    ) -> Array:
        """Learn from the labels of earlier answers, and say which ones surprised the network.

        `spacing` is the usual number of samples from one labelled one to the next.
        """
        blank = (np.nan,) * CORRECTED
        table = np.array([(*memo, *blank[len(memo) :]) for memo in memos])
        scored = sound & (table[:, SCALE] > 0)
        table = table[scored]
        errors = ranges.standardise(targets[scored], table[:, MEAN], table[:, SCALE], 1000)
        plain = scores(errors, table[:, REACH])
        surprises = np.zeros(len(targets), bool)
        surprises[scored] = self._calibration.is_unusual(plain)
        needed = clip(2 * np.abs(errors), 1e-6, 2 * MOST_REACH)
        self._usual_reach += float((needed - self._usual_reach).sum()) / USUAL_SPAN
        self._calibration.observe(plain, table[:, LIMITS])
        if (corrected := table[:, AGE] > 0).any():
            table, errors = table[corrected], errors[corrected]
            own = scores(errors - table[:, SHIFT], table[:, REACH])
            self._correction.observe(
                table[:, CLUE], errors, table[:, AGE], own, table[:, OWN_LIMITS], spacing
            )
        return surprises

    def state(self) -> State:
        parts = {"calibration": self._calibration.state(), "correction": self._correction.state()}
        return nest(parts) | {"usual_reach": np.array(self._usual_reach)}

    def load(self, state: State) -> None:
        self._usual_reach = state["usual_reach"].item()
        self._calibration.load(within(state, "calibration"))
        self._correction.load(within(state, "correction"))


def _components(mixture: Mixture, value: Array, stretch: Array) -> list[list[dict[str, Any]]]:
    """The mixture moved and widened to have the answer's value and std, heaviest part first."""
    means = value[:, None] + stretch[:, None] * (mixture.means - mixture.mean[:, None])
    table = np.stack([mixture.shares, means, stretch[:, None] * mixture.stds], axis=2)
    return [
        [{"weight": weight, "mean": mean, "std": std} for weight, mean, std in sorted(row)[::-1]]
        for row in table.tolist()
    ]
