"""Arrival times that survive a wall clock being set, and a board being restarted."""

from msgspec import Struct

_TICK = 1e-6  # Keeps readings that arrive together in their order.
_LEAST_JUMP = 1.0


class Clock(Struct):
    """`now` follows the wall clock, but never goes back to before the last restart."""

    now: float = 0.0
    elapsed: float = 0.0  # Seconds that have surely passed since the first reading.
    uptime: float | None = None
    booted: float = 0.0  # When the board started, as a value of `now`.
    floor: float = 0.0  # The last `now` before that.

    def advance(self, arrived: float, uptime: float) -> tuple[float, float] | None:
        """Move to a reading's arrival.

        If the wall clock has been set, returns the time since which arrivals were misdated
        and how many seconds to add to them.
        """
        if self.uptime is None:
            self.floor = min(0.0, arrived - uptime)
            self.now, self.uptime, self.booted = arrived, uptime, arrived - uptime
            return None
        if uptime < self.uptime - _LEAST_JUMP:
            self.floor, self.now = self.now, max(arrived, self.now + uptime)
            self.elapsed += uptime
            self.uptime, self.booted = uptime, self.now - uptime
            return None
        passed = max(uptime - self.uptime, 0.0)
        self.uptime += passed
        self.elapsed += passed
        believed = max(arrived, self.floor + uptime)
        jump = believed - self.booted - self.uptime
        if -_LEAST_JUMP < jump < _LEAST_JUMP:
            self.now = max(believed, self.now + _TICK)
            self.booted += jump
            return None
        since = self.booted
        self.now, self.booted = max(believed, self.now + jump + _TICK), self.booted + jump
        return since, jump
