"""Where a model's time goes."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from edged.samples import Message

BOUNDS_S = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Timings:
    """Written by the model's worker, and read by any thread."""

    def __init__(self) -> None:
        self.training_seconds = 0.0
        self.latency_seconds = 0.0
        self.counts = [0] * (len(BOUNDS_S) + 1)  # The last is for whatever took longer.

    def answered(self, messages: Sequence[Message], now: float) -> None:
        """`now` is on the clock of `Message.uptime`."""
        counts, total = self.counts, 0.0
        for message in messages:
            waited = now - message.uptime
            counts[bisect_left(BOUNDS_S, waited)] += 1
            total += waited
        self.latency_seconds += total

    def trained(self, seconds: float) -> None:
        self.training_seconds += seconds

    def report(self) -> dict[str, Any]:
        """Each bucket counts the messages that took no longer than its name, in seconds."""
        names = (*map(str, map(float, BOUNDS_S)), "+Inf")
        buckets = dict(zip(names, accumulate(self.counts.copy()), strict=True))
        return {
            "training_seconds": self.training_seconds,
            "latency_seconds": {"buckets": buckets, "sum": self.latency_seconds},
        }


def quantile(cumulative: Sequence[int], share: float) -> float:
    """Interpolate within a bucket, as Prometheus does.

    >>> quantile([0, 10] + [20] * 13, 0.75)
    0.00075
    """
    rank = share * cumulative[-1]
    index = bisect_left(cumulative, rank)
    if index == len(BOUNDS_S):
        return BOUNDS_S[-1]
    low, below = (BOUNDS_S[index - 1], cumulative[index - 1]) if index else (0, 0)
    return low + (BOUNDS_S[index] - low) * (rank - below) / (cumulative[index] - below)
