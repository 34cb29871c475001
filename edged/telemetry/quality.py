"""How good a model's recent answers were, beside the baseline of "same as last time"."""

from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Iterable
from statistics import fmean
from typing import Any, NamedTuple

from edged.samples import Answer, Event, Target

WINDOW = 500
LABELS_KEPT = 4096


class Scored(NamedTuple):
    time: float
    answer: Answer
    target: Target
    baseline: Target | None  # The newest label that was known when the sample was answered.
    step: int


class Quality:
    """Scores what was published at the time, so a late label cannot flatter the model."""

    def __init__(self) -> None:
        self.recent: deque[Scored] = deque(maxlen=WINDOW)
        self._step = -1
        self._known_at: deque[int] = deque(maxlen=LABELS_KEPT)
        self._labels: deque[Target] = deque(maxlen=LABELS_KEPT)

    def observe(self, events: Iterable[Event]) -> None:
        for event in events:
            sample, target = event.sample, event.target
            self._step = max(self._step, sample.step)
            if target is None:
                continue
            answer = sample.answer
            if answer is not None and (answer.value is not None or answer.details.get("top")):
                baseline = self._before(sample.step)
                self.recent.append(Scored(sample.time, answer, target, baseline, sample.step))
            self._known_at.append(self._step)
            self._labels.append(target)

    def _before(self, step: int) -> Target | None:
        if self._known_at and self._known_at[-1] < step:
            return self._labels[-1]
        index = bisect_left(self._known_at, step)
        return self._labels[index - 1] if index else None

    def summary(self) -> dict[str, Any]:
        """Over the last WINDOW labels. A measure with nothing behind it is left out."""
        if not self.recent:
            return {}
        scored = list(self.recent)
        if isinstance(scored[-1].target, str):
            return _classification_summary(scored)
        return _regression_summary(scored)


def best_class(answer: Answer) -> str | None:
    """The likeliest class, whether or not the answer was `unknown`."""
    top = answer.details.get("top")
    return top[0]["label"] if top else None


def is_covered(answer: Answer, target: Target) -> bool:
    return bool(answer.details["lower"] <= target <= answer.details["upper"])


def _regression_summary(scored: list[Scored]) -> dict[str, Any]:
    # Dividing first keeps a sum of huge errors finite.
    def mean_gap(pairs: list[tuple[Any, Any]]) -> float:
        return float(sum(abs(a / len(pairs) - b / len(pairs)) for a, b in pairs))

    summary = {
        "mae": mean_gap([(s.answer.value, s.target) for s in scored]),
        "coverage": fmean(is_covered(s.answer, s.target) for s in scored),
    }
    if compared := [(s.baseline, s.target) for s in scored if s.baseline is not None]:
        summary["baseline_mae"] = mean_gap(compared)
    return summary


def _classification_summary(scored: list[Scored]) -> dict[str, Any]:
    seen = Counter(s.target for s in scored)
    right = Counter[Target](s.target for s in scored if best_class(s.answer) == s.target)
    summary: dict[str, Any] = {
        "accuracy": right.total() / len(scored),
        "class_accuracy": {label: right[label] / count for label, count in seen.most_common()},
    }
    if compared := [s.baseline == s.target for s in scored if s.baseline is not None]:
        summary["baseline_accuracy"] = fmean(compared)
    return summary
