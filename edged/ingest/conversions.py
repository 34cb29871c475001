"""What settings say about values: sentinels, rates, scales and `learn_when`."""

from edged.config.fields import Comparison, FieldConfig
from edged.config.inputs import InputConfig
from edged.ingest.values import LARGEST, Value, Values, comparable, comparables

# Counts that arrive closer than this were queued together, and would give a wild rate.
_LEAST_INTERVAL = 0.01


class Conversions:
    def __init__(self, config: InputConfig, counts: dict[str, tuple[float, float]]) -> None:
        self._everywhere = comparables(config.missing)
        self._sentinels = {name: comparables(config.missing_in(name)) for name in config.fields}
        self._fields = {
            name: field
            for name, field in config.fields.items()
            if field.rate or field.scale != 1 or field.offset
        }
        self.needed = bool(self._fields or self._everywhere or any(self._sentinels.values()))
        # Each counter's last time and value.
        self.counts = {name: it for name, it in counts.items() if name in self._fields}
        self._self_dated = {name for name, it in config.topic_fields.items() if it.time}

    def forget_arrivals(self) -> None:
        """The time since a count is in doubt once the clock has changed, so rates start afresh."""
        self.counts = {name: it for name, it in self.counts.items() if name in self._self_dated}

    def convert_all(self, values: Values, time: float | None) -> Values:
        return {name: self.convert(name, value, time) for name, value in values.items()}

    def convert(self, name: str, value: Value, time: float | None) -> Value:
        """`time` is None if it is not known, and then a counter gives no rate."""
        if value is None or comparable(value) in self._sentinels.get(name, self._everywhere):
            return None
        field = self._fields.get(name)
        if field is None or isinstance(value, str):
            return value
        return _scaled(self._rate(name, value, time) if field.rate else value, field)

    def _rate(self, name: str, count: float, time: float | None) -> float | None:
        if time is None:
            return None
        last = self.counts.get(name)
        if last and 0 <= time - last[0] < _LEAST_INTERVAL:
            return None
        self.counts[name] = time, count
        if last is None or time < last[0] or count < last[1]:
            return None
        return (count - last[1]) / (time - last[0])


def _scaled(number: float | None, field: FieldConfig) -> float | None:
    if number is None:
        return None
    number = number * field.scale + field.offset
    return number if abs(number) <= LARGEST else None


def holds(conditions: dict[str, Comparison], values: Values) -> bool:
    return all(_passes(values.get(name), test) for name, test in conditions.items())


def _passes(raw: Value, test: Comparison) -> bool:
    value = comparable(raw)
    if value is None:
        return bool(test.none_of) and not test.one_of and test.above is test.below is None
    if value in comparables(test.none_of) or (
        test.one_of and value not in comparables(test.one_of)
    ):
        return False
    if isinstance(value, str):
        return test.above is test.below is None
    return (test.above is None or value > test.above) and (test.below is None or value < test.below)
