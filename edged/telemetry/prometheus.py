"""Write a report in Prometheus's text format. Only numbers go out, and no text but names."""

import math
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.metrics_core import Metric

from edged.telemetry.figures import DEVICE, MODEL, Figure

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
MAX_LABEL_VALUES = 50
UNLISTED = Figure("Reported by the model's learner.")


def render(report: Mapping[str, Any]) -> bytes:
    families, device = _Families(), {"device": report["device"]}
    about = Figure("Always 1; the labels say what is running.")
    families.add("edged_info", about, {**device, "version": report["version"]}, 1)
    for key, value in {**report, **report["resources"]}.items():
        if key in DEVICE:
            families.add(f"edged_{key}", DEVICE[key], device, value)
    for name, model in report["models"].items():
        labels = {**device, "model": name}
        families.add("edged_model_info", about, {**labels, "task": model["task"]}, 1)
        for key, value in model.items():
            families.add(f"edged_model_{key}", MODEL.get(key, UNLISTED), labels, value)
    registry = CollectorRegistry()
    registry.register(families)
    return generate_latest(registry)


class _Families:
    def __init__(self) -> None:
        self._by_name: dict[str, Metric] = {}

    def collect(self) -> Iterable[Metric]:
        return self._by_name.values()

    def add(self, name: str, figure: Figure, labels: dict[str, str], value: Any) -> None:
        for suffix, extra, number in _samples(figure, value):
            if isinstance(number, int | float) and not math.isnan(number):
                if name not in self._by_name:
                    self._by_name[name] = Metric(name, figure.help, figure.kind)
                self._by_name[name].add_sample(name + suffix, labels | extra, float(number))


def _samples(figure: Figure, value: Any) -> list[tuple[str, dict[str, str], Any]]:
    if figure.kind == "histogram":
        return [
            *(("_bucket", {"le": bound}, count) for bound, count in value["buckets"].items()),
            ("_count", {}, value["buckets"]["+Inf"]),
            ("_sum", {}, value["sum"]),
        ]
    if figure.label:
        rows = islice(value.items(), MAX_LABEL_VALUES)
        return [("", {figure.label: key}, number) for key, number in rows]
    return [("_total" if figure.kind == "counter" else "", {}, value)]
