"""Values in order of time."""

from bisect import bisect_left, bisect_right

from msgspec import Struct

from edged.config.limits import Limits
from edged.ingest.clock import Jump
from edged.ingest.values import Value

_ENTRY_BYTES = 64
# Age is measured from this far before the newest entry, so a few wild dates discard nothing.
_MARGIN = 8


def capacity(series: int, limits: Limits) -> int:
    """Entries that each of so many series may hold."""
    affordable = int(limits.pending_size) // (_ENTRY_BYTES * max(series, 1))
    return max(min(limits.pending, affordable), 2 * _MARGIN)


class Moment(Struct):
    """When a reading was true, and when it came."""

    time: float
    now: float
    by_arrival: bool  # Whether `time` is from this machine's clock, not from the payload.


class Series(Struct):
    times: list[float] = []
    values: list[Value] = []
    by_arrival: bool = True  # Whether the latest entry was dated by this machine's clock.
    trimmed: bool = False

    def add(self, value: Value, at: Moment) -> Value:
        """A second value for the same time replaces the first, which is returned."""
        self.by_arrival = at.by_arrival
        if not self.times or at.time > self.times[-1]:
            self.times.append(at.time)
            self.values.append(value)
            return None
        index = bisect_left(self.times, at.time)
        if self.times[index] == at.time:
            replaced, self.values[index] = self.values[index], value
            return replaced
        self.times.insert(index, at.time)
        self.values.insert(index, value)
        return None

    def thin(self, span: float, most: int) -> Value:
        """Once half full, keep entries far enough apart that `most` of them cover `span`."""
        times = self.times
        if len(times) < max(most // 2, 3) or times[-2] - times[-3] >= 2 * span / most:
            return None
        del times[-2]
        return self.values.pop(-2)

    def trim(self, span: float, most: int, now: float) -> None:
        """Keep what is needed to look back over `span`, up to `most` entries."""
        times = self.times
        count = len(times)
        if count < 2 * _MARGIN:
            return
        oldest = min(times[-_MARGIN], now) - span
        # Deleting from the front moves every entry, so it is done several at a time.
        if count > most or times[_MARGIN] <= oldest:
            surplus = max(bisect_right(times, oldest) - 1, count - most + most // 100)
            del times[:surplus], self.values[:surplus]
            self.trimmed = True

    def at(self, time: float, max_age: float | None = None) -> Value:
        """The last value no later than `time`."""
        index = bisect_right(self.times, time) - 1
        if index < 0 or (max_age is not None and time - self.times[index] > max_age):
            return None
        return self.values[index]

    def has(self, time: float) -> bool:
        index = bisect_left(self.times, time)
        return index < len(self.times) and self.times[index] == time

    def reaches(self, time: float) -> bool:
        return bool(self.times) and self.times[-1] >= time

    def has_forgotten(self, time: float) -> bool:
        return self.trimmed and time < self.times[0]

    def before(self, time: float, count: int) -> list[float]:
        """The last few times earlier than `time`."""
        end = bisect_left(self.times, time)
        return self.times[max(end - count, 0) : end]

    def nearest(self, time: float) -> float | None:
        index = bisect_left(self.times, time)
        around = self.times[max(index - 1, 0) : index + 1]
        return min(around, key=lambda other: abs(other - time), default=None)

    def between(self, start: float, end: float) -> list[Value]:
        """Values later than `start`, and no later than `end`."""
        return self.values[bisect_right(self.times, start) : bisect_right(self.times, end)]

    def correct(self, jump: Jump) -> None:
        if self.by_arrival:
            moved = zip(map(jump.correct, self.times), self.values, strict=True)
            entries = sorted(moved, key=lambda entry: entry[0])
            self.times = [time for time, _ in entries]
            self.values = [value for _, value in entries]
