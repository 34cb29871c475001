"""Features made from the past: lags, rolling statistics and the time of day."""

import math
from datetime import datetime

from edged.config.inputs import InputConfig
from edged.config.limits import Limits
from edged.ingest.clock import Jump
from edged.ingest.series import Moment, Series, capacity
from edged.ingest.values import Value, Values
from edged.samples import Row

_STATISTICS = ("mean", "std", "min", "max")
_DAY_NAMES = ("time_of_day:sin", "time_of_day:cos")
_UNITS = (("d", 86_400), ("h", 3600), ("m", 60))
# A lag may look this share of its length late, or jitter would pick between two readings.
_JITTER = 0.01


def spell(seconds: float) -> str:
    """
    >>> spell(5400), spell(86400), spell(0.5)
    ('90m', '1d', '0.5s')
    """
    unit, size = next((it for it in _UNITS if seconds and seconds % it[1] == 0), ("s", 1))
    return f"{seconds / size:g}{unit}"


class History:
    def __init__(self, config: InputConfig, limits: Limits, state: dict[str, Series]) -> None:
        self._config = config
        self._lagged = (config.lagged or [config.target]) if config.lags or config.rolling else []
        kept = [*self._lagged, *([config.target] if config.horizon else [])]
        self.series = {name: state.get(name) or Series() for name in kept}
        self._span = 2 * max([config.horizon, *config.lags, *config.rolling])
        self._most = capacity(len(kept), limits)
        self._max_ages = {name: field.max_age for name, field in config.fields.items()}
        self.needed = bool(kept or config.time_of_day)

    @property
    def names(self) -> list[str]:
        config = self._config
        names = [f"{config.target}:now"] if config.horizon else []
        for name in self._lagged:
            names += [f"{name}:lag_{spell(lag)}" for lag in config.lags]
            if not self._is_text(name):
                names += [f"{name}:{it}_{spell(s)}" for s in config.rolling for it in _STATISTICS]
        return [*names, *(_DAY_NAMES if config.time_of_day else ())]

    def _is_text(self, name: str) -> bool:
        if name == self._config.target:
            return self._config.task == "classification"
        return name in self._config.categories

    def record(self, values: Values, at: Moment) -> None:
        for name, series in self.series.items():
            if name in values:
                usable = isinstance(values[name], str) == self._is_text(name)
                series.add(values[name] if usable else None, at)
                series.thin(self._span, self._most)
                series.trim(self._span, self._most, at.now)

    def record_late(self, name: str, value: Value, at: Moment) -> None:
        """Add a value whose time came from its sample, whichever clock that used."""
        if series := self.series.get(name):
            self.record({name: value}, Moment(at.time, at.now, series.by_arrival))

    def correct(self, jump: Jump) -> None:
        for series in self.series.values():
            series.correct(jump)

    def features(self, time: float) -> Row:
        config = self._config
        values: Values = {}
        if config.horizon:
            latest = self.series[config.target].at(time, self._max_ages.get(config.target))
            values[f"{config.target}:now"] = latest
        for name in self._lagged:
            values |= self._looking_back(name, time)
        if config.time_of_day:
            moment = datetime.fromtimestamp(time, config.timezone)
            angle = math.tau * (moment.hour * 3600 + moment.minute * 60 + moment.second) / 86_400
            values |= zip(_DAY_NAMES, (math.sin(angle), math.cos(angle)), strict=True)
        return {name: value for name, value in values.items() if value is not None}

    def _looking_back(self, name: str, time: float) -> Values:
        config, series = self._config, self.series[name]
        # Without a horizon, the target at this very time is the answer.
        is_answer = name == config.target and not config.horizon
        end = math.nextafter(time, 0) if is_answer else time
        values: Values = {}
        for lag in config.lags:
            then = time - lag
            near = series.nearest(then)
            if near is not None and 0 < near - then <= _JITTER * lag:
                then = near
            values[f"{name}:lag_{spell(lag)}"] = series.at(min(then, end), self._max_ages.get(name))
        for span in config.rolling:
            numbers = [it for it in series.between(time - span, end) if isinstance(it, float)]
            if numbers:
                keys = (f"{name}:{it}_{spell(span)}" for it in _STATISTICS)
                values |= zip(keys, _statistics(numbers), strict=True)
        return values


def _statistics(numbers: list[float]) -> tuple[float, ...]:
    mean = math.fsum(numbers) / len(numbers)
    deviation = math.dist(numbers, [mean] * len(numbers)) / math.sqrt(len(numbers))
    return mean, deviation, min(numbers), max(numbers)
