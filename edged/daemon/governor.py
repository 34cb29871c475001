"""Slow, then pause, background training while the board or the predictions suffer."""

from collections.abc import Mapping
from enum import IntEnum

import structlog

from edged.config.settings import Settings
from edged.daemon.worker import Worker
from edged.telemetry.board import Board
from edged.telemetry.memory import Memory
from edged.telemetry.timings import Timings

# A cause counts as gone only once it is this far back past its limit, so that none flaps.
COOLER_BY_CELSIUS = 3
SPARE_MEMORY = 0.2
NOT_TRAINING_SHARE = 0.02
FOLLOW_RATE = 0.3

log = structlog.get_logger()


class Level(IntEnum):
    FULL = 0
    SLOWED = 1
    PAUSED = 2


class Brake:
    """Follows one pressure: it tightens at once, and eases a level at a time."""

    def __init__(self, slow: float, pause: float, *, margin: float, resume_after: float) -> None:
        self._limits, self._margin, self._resume_after = (slow, pause), margin, resume_after
        self._needed_at = 0.0
        self.level = Level.FULL

    def update(self, pressure: float, now: float) -> None:
        self.level = max(self.level, self._level_for(pressure))
        if self._level_for(pressure + self._margin) >= self.level:
            self._needed_at = now
        elif now - self._needed_at >= self._resume_after:
            self.level, self._needed_at = Level(self.level - 1), now

    def _level_for(self, pressure: float) -> Level:
        return Level(sum(pressure >= limit for limit in self._limits))


class LatencyRise:
    """How far a model's mean latency is above what it is without training.

    A fixed limit would either never bite on a fast board or never let a slow one train.
    """

    def __init__(self, timings: Timings) -> None:
        self._timings = timings
        self._last = self._totals()
        self._usual: float | None = None

    def _totals(self) -> tuple[float, float, float]:
        timings = self._timings
        return sum(timings.counts), timings.latency_seconds, timings.training_seconds

    def measure(self, seconds: float, *, paused: bool) -> float:
        """Over the `seconds` since the last call."""
        before, self._last = self._last, self._totals()
        count, waited, trained = (new - old for new, old in zip(self._last, before, strict=True))
        if not count:
            return 0
        mean = waited / count
        if self._usual is None or mean < self._usual:
            self._usual = mean
        elif paused or trained < NOT_TRAINING_SHARE * seconds:  # Training is not to blame.
            self._usual += FOLLOW_RATE * (mean - self._usual)
        return mean - self._usual


class Governor:
    """Models share the cores and the interpreter, so one's latency holds back all training."""

    def __init__(self, settings: Settings, workers: Mapping[str, Worker]) -> None:
        config, sysfs = settings.governor, settings.telemetry.sysfs
        self._config, self._workers = config, workers
        self._board, self._memory = Board(sysfs), Memory(sysfs)
        self._rises = [LatencyRise(worker.timings) for worker in workers.values()]
        low, extra = config.low_memory, config.extra_latency
        limits = {
            "heat": (config.slow_celsius, config.pause_celsius, COOLER_BY_CELSIUS),
            "memory": (-low, -low / 2, SPARE_MEMORY * low),  # Negated: less is more pressing.
            "latency": (extra, 2 * extra, 0),
        }
        self._brakes = {
            cause: Brake(slow, pause, margin=margin, resume_after=config.resume_after)
            for cause, (slow, pause, margin) in limits.items()
        }
        self._decided_at = float("-inf")
        self._logged: tuple[Level, list[str]] = (Level.FULL, [])
        self.level = Level.FULL

    def causes(self) -> dict[str, int]:
        return {cause: int(brake.level) for cause, brake in self._brakes.items()}

    def tick(self, now: float) -> None:
        seconds = now - self._decided_at
        if not self._config.enabled or seconds < self._config.interval:
            return
        self._decided_at = now
        paused, heat = self.level == Level.PAUSED, self._board.temperature()
        pressures = {
            "heat": float("-inf") if heat is None else heat,
            "memory": -self._memory.available(),
            "latency": max(rise.measure(seconds, paused=paused) for rise in self._rises),
        }
        for cause, pressure in pressures.items():
            self._brakes[cause].update(pressure, now)
        self.level = max(brake.level for brake in self._brakes.values())
        for worker in self._workers.values():
            worker.training_share = (1.0, self._config.slow_share, 0.0)[self.level]
        self._log_change()

    def _log_change(self) -> None:
        # Latency comes and goes with every burst, which would fill the log.
        held = {c: b.level for c, b in self._brakes.items() if b.level and c != "latency"}
        state = (max(held.values(), default=Level.FULL), list(held))
        if state == self._logged:
            return
        self._logged = state
        if held:
            log.warning(f"background training {state[0].name.lower()}", causes=state[1])
        else:
            log.info("background training resumed")
