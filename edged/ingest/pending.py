"""Samples that await a label, and labels that came before their sample."""

from collections import OrderedDict

from msgspec import Struct

from edged.config.limits import Limits
from edged.samples import Sample, Target

EARLY_WINDOW = 60.0
MOST_EARLY = 1000
_MOST_CLOSED = 5000
# Bytes of memory for a sample with its answer, and for each of its features.
_SAMPLE_BYTES, _FEATURE_BYTES = 600, 56


class PendingState(Struct):
    waiting: list[tuple[float, Sample]] = []
    early: list[tuple[str, float, Target]] = []
    closed: list[tuple[str, bool]] = []
    expired: int = 0
    unmatched: int = 0
    paused: int = 0


def _size(sample: Sample) -> int:
    each = 1 if isinstance(sample.inputs, bytes) else _FEATURE_BYTES
    return _SAMPLE_BYTES + each * len(sample.inputs)


class Pending:
    """Times here are `Clock.elapsed`, so setting the wall clock expires nothing."""

    def __init__(self, window: float, limits: Limits, state: PendingState) -> None:
        self._window = window
        self._most, self._most_bytes = limits.pending, int(limits.pending_size)
        self._waiting = OrderedDict((entry[1].id, entry) for entry in state.waiting)
        self._early = OrderedDict((id, (since, target)) for id, since, target in state.early)
        # Recent ids that take no label: True if one was learned, False if learning was paused.
        self.closed = OrderedDict(state.closed)
        self.bytes = sum(_size(sample) for _, sample in self._waiting.values())
        self.expired = state.expired
        self.unmatched = state.unmatched
        self.paused = state.paused

    def __len__(self) -> int:
        return len(self._waiting)

    def get(self, id: str) -> Sample | None:
        entry = self._waiting.get(id)
        return entry[1] if entry else None

    def room_for(self, sample: Sample) -> int:
        """How many samples like this one can be held."""
        return max(min(self._most, self._most_bytes // _size(sample)), 1)

    def hold(self, sample: Sample, now: float) -> None:
        """A publisher's counter may restart, so the newest sample owns its id."""
        self.remove(sample.id)
        self.closed.pop(sample.id, None)
        self._waiting[sample.id] = now, sample
        self.bytes += _size(sample)
        while len(self._waiting) > self._most or self.bytes > self._most_bytes:
            self._expire_oldest()

    def close(self, id: str, *, learned: bool) -> None:
        self.remove(id)
        self.closed[id] = learned
        self.paused += not learned
        if len(self.closed) > _MOST_CLOSED:
            self.closed.popitem(last=False)

    def hold_early(self, id: str, target: Target, now: float) -> None:
        self._early.setdefault(id, (now, target))
        if len(self._early) > MOST_EARLY:
            self._drop_early()

    def take_early(self, id: str) -> Target | None:
        return self._early.pop(id)[1] if id in self._early else None

    def expire(self, now: float) -> None:
        while self._waiting and next(iter(self._waiting.values()))[0] < now - self._window:
            self._expire_oldest()
        while self._early and next(iter(self._early.values()))[0] < now - EARLY_WINDOW:
            self._drop_early()

    def remove(self, id: str) -> None:
        if entry := self._waiting.pop(id, None):
            self.bytes -= _size(entry[1])

    def _expire_oldest(self) -> None:
        self.remove(next(iter(self._waiting)))
        self.expired += 1

    def _drop_early(self) -> None:
        self._early.popitem(last=False)
        self.unmatched += 1

    def snapshot(self) -> PendingState:
        """Frames are left out: they reach flash only once labelled."""
        return PendingState(
            [entry for entry in self._waiting.values() if not isinstance(entry[1].inputs, bytes)],
            [(id, since, target) for id, (since, target) in self._early.items()],
            list(self.closed.items()),
            self.expired,
            self.unmatched,
            self.paused,
        )
