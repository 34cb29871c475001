"""Arrival times that keep their order when the wall clock is set, or the board restarts."""

from typing import NamedTuple

from msgspec import Struct

_TICK = 1e-6  # Keeps readings that arrive together in their order.
_LEAST_JUMP = 1.0


class Jump(NamedTuple):
    """How to correct the times that were taken from the clock before it changed."""

    since: float
    seconds: float  # For times from `since` on, when the board last started.
    earlier_seconds: float

    def correct(self, time: float) -> float:
        return time + (self.seconds if time >= self.since else self.earlier_seconds)


class Clock(Struct):
    now: float = 0.0  # The wall clock at the latest reading.
    elapsed: float = 0.0  # Seconds that have surely passed since the first.
    uptime: float | None = None
    started: float = 0.0  # The first reading since the board started.
    # From the last reading before that. Below zero, the clock has come up too early, and older
    # times are moved back by as much until it is set.
    downtime: float = 0.0

    def advance(self, arrived: float, uptime: float) -> Jump | None:
        last_uptime, self.uptime = self.uptime, uptime
        if last_uptime is None:
            self.now = self.started = arrived
            return None
        passed = uptime - last_uptime
        if passed < -_LEAST_JUMP:
            return self._restart(arrived, uptime)
        self.elapsed += max(passed, 0.0)
        error = arrived - self.now - passed
        if -_LEAST_JUMP < error < _LEAST_JUMP:
            self.now = max(arrived, self.now + _TICK)
            return None
        earlier = min(self.downtime + error, 0.0) - min(self.downtime, 0.0)
        jump = Jump(self.started, error, earlier)
        self.now = max(arrived, self.now + error + _TICK)
        self.started += error
        self.downtime += error
        return jump

    def _restart(self, arrived: float, uptime: float) -> Jump:
        self.downtime = arrived - self.now - _TICK
        self.elapsed += min(max(self.downtime, 0.0), uptime)
        self.now = self.started = arrived
        back = min(self.downtime, 0.0)
        return Jump(arrived, back, back)
