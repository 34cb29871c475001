"""Pairing samples with their truths: given with them, by id, by time, or a horizon later."""

from collections import deque
from collections.abc import Callable, Iterator

from edged.config.inputs import InputConfig
from edged.errors import InputError
from edged.ingest.clock import Clock
from edged.ingest.conversions import holds
from edged.ingest.history import History
from edged.ingest.joining import Join
from edged.ingest.pending import EARLY_WINDOW, Pending
from edged.ingest.series import Moment
from edged.ingest.values import Values, quote
from edged.samples import Event, Reading, Row, Sample, Target


class Labeller:
    def __init__(
        self,
        config: InputConfig,
        clock: Clock,
        pending: Pending,
        join: Join,
        history: History,
        warnings: deque[InputError],
    ) -> None:
        self._target, self._horizon = config.target, config.horizon
        self._clock, self._pending, self._join, self._history = clock, pending, join, history
        self._warnings = warnings
        tests = config.learn_when
        self._on_target = {name: it for name, it in tests.items() if name == config.target}
        self._on_fields = {name: it for name, it in tests.items() if name != config.target}
        self._on_topics = {name: it for name, it in tests.items() if name in join.state.held}

    def with_sample(
        self, sample: Sample, reading: Reading, values: Values, target: Target | None, at: Moment
    ) -> list[Event]:
        """The events for a new sample, and for any forecasts that its target settles."""
        allowed = not self._on_fields or holds(self._on_fields, values)
        settled: list[Event] = []
        if self._join.by_time:
            self._note_sample(sample, at)
            is_new = target is not None and self._join.note_truth(target if allowed else None, at)
            if self._horizon and is_new:
                settled = self._settle_forecasts(at.time)
            # Rows may share a coarse time; but on a topic, that is a truth sent again.
            if self._horizon or (reading.kind == "fields" and not is_new):
                target = None
        if reading.id is not None and (early := self._pending.take_early(reading.id)) is not None:
            target = early if target is None else target
        if not allowed or (target is not None and self._on_target and not self._allows(target)):
            target = None
            self._pending.close(sample.id, learned=False)
        elif target is None:
            self._pending.hold(sample, self._clock.elapsed)
        elif reading.id is not None:
            self._pending.close(sample.id, learned=True)
        return [*settled, Event(sample, target)]

    def _note_sample(self, sample: Sample, at: Moment) -> None:
        """Forecasts made too fast to keep would all expire before their time, so are thinned."""
        for id in self._join.note_sample(sample.id, at, self._pending.room_for(sample)):
            self._pending.remove(id)

    def _allows(self, target: Target) -> bool:
        return holds(self._on_target, {self._target: target})

    def _teach(self, sample: Sample, target: Target) -> list[Event]:
        allowed = self._allows(target)
        self._pending.close(sample.id, learned=allowed)
        return [Event(sample, target, asks=False)] if allowed else []

    def refuse_second_label(self, id: str) -> None:
        if self._pending.closed.get(id):
            raise _already_labelled(id)

    def by_id(self, id: str, target: Target) -> list[Event]:
        if sample := self._pending.get(id):
            true_at = Moment(sample.time + self._horizon, self._clock.now, by_arrival=False)
            self._history.record_late(self._target, target, true_at)
            return self._teach(sample, target)
        if self._pending.closed.get(id):
            self._warnings.append(_already_labelled(id))
        elif id not in self._pending.closed:
            self._pending.hold_early(id, target, self._clock.elapsed)
            self._warnings.append(_unknown_id(id))
        return []

    def by_time(self, target: Target, at: Moment) -> list[Event]:
        """Take a truth that has no id. Unless it settles forecasts, `due` gives its event."""
        if self._horizon:
            truth = None if self._was_paused(at.time) else target
            return self._settle_forecasts(at.time) if self._join.note_truth(truth, at) else []
        if self._join.note_truth(target, at):
            self._join.queue_truth(at, self._clock.elapsed)
        return []

    def due(self, make_sample: Callable[[Row, float], Sample]) -> Iterator[Event]:
        """Events for the truths whose features have all come, or are not worth waiting for."""
        for time in self._join.release(self._clock.elapsed):
            if (truth := self._join.truth_at(time)) is None or self._was_paused(time):
                continue
            if sample := self._sample_at(time, make_sample):
                yield from self._teach(sample, truth)
            else:
                self._pending.unmatched += 1

    def _sample_at(self, time: float, make: Callable[[Row, float], Sample]) -> Sample | None:
        """The sample last answered before `time`; or, if fields have moved since, a new one."""
        join = self._join
        asked = self._pending.get(join.sample_before(time) or "")
        if not join.triggers or (asked and isinstance(asked.inputs, bytes)):
            return asked
        if join.has_forgotten(time):
            return asked
        row = join.row_of(join.values_at(time))
        if asked and isinstance(asked.inputs, dict) and join.row_of(asked.inputs) == row:
            return asked
        return make(row, time) if row else None

    def _was_paused(self, time: float) -> bool:
        """Whether fields from topics forbid learning a truth of that time, which is counted."""
        paused = bool(self._on_topics) and not holds(self._on_topics, self._join.values_at(time))
        self._pending.paused += paused
        return paused

    def _settle_forecasts(self, time: float) -> list[Event]:
        events = []
        for id, truth_time in self._join.forecasts_due(time):
            sample = self._pending.get(id)
            if sample and (truth := self._join.truth_at(truth_time)) is not None:
                events += self._teach(sample, truth)
        return events


def _already_labelled(id: str) -> InputError:
    return InputError(
        "already_labelled",
        f"Sample {quote(id)} has had its label, and the first one stands",
        "Send one label for each sample",
        id=id,
    )


def _unknown_id(id: str) -> InputError:
    return InputError(
        "unknown_id",
        f"No sample with id {quote(id)} awaits a label, which is kept for {EARLY_WINDOW:g} s in "
        "case one follows",
        "Use the id of a prediction, within label_window and limits.pending",
        id=id,
    )
