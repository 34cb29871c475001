"""Rates and latency over the last minute, for readers that keep no history of their own."""

from collections import deque
from collections.abc import Mapping
from typing import Any

from edged.telemetry.timings import quantile

WINDOW_S = 60
SPACING_S = 5
RATES = ("received", "predicted", "learned", "errors")


class Recent:
    """Keeps a few earlier readings, so that how often it is asked does not change the answer."""

    def __init__(self) -> None:
        self._earlier: deque[tuple[float, Mapping[str, Any]]] = deque()

    def since(self, now: float, reading: Mapping[str, Any]) -> tuple[float, Mapping[str, Any]]:
        """The reading from about a minute ago, and its age in seconds."""
        earlier = self._earlier
        if not earlier or now - earlier[-1][0] >= SPACING_S:
            earlier.append((now, reading))
        while len(earlier) > 1 and now - earlier[1][0] >= WINDOW_S:
            earlier.popleft()
        return now - earlier[0][0], earlier[0][1]


def model_rates(
    seconds: float, then: Mapping[str, Any], now: Mapping[str, Any]
) -> dict[str, float]:
    if seconds <= 0:
        return {}
    rates = {
        # `learned` falls when a model is rolled back.
        f"{key}_per_second": max(now[key] - then[key], 0) / seconds
        for key in RATES
        if key in now and key in then
    }
    new, old = (reading["latency_seconds"]["buckets"] for reading in (now, then))
    cumulative = [new[bound] - old[bound] for bound in new]
    if cumulative[-1]:
        rates["latency_p50_seconds"] = quantile(cumulative, 0.5)
        rates["latency_p99_seconds"] = quantile(cumulative, 0.99)
    return rates
