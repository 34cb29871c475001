"""From readings to events. It reads no clock, so the same readings always give the same events."""

from collections import deque

import msgspec

from edged.config.inputs import InputConfig
from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest.clock import Clock
from edged.ingest.conversions import Conversions, holds
from edged.ingest.features import Features, Inferred
from edged.ingest.history import History
from edged.ingest.joining import Join, JoinState
from edged.ingest.pending import EARLY_WINDOW, Pending, PendingState
from edged.ingest.series import Series
from edged.ingest.values import Values, quote
from edged.samples import Event, Reading, Row, Sample, Target

_MOST_WARNINGS = 100


class State(msgspec.Struct):
    next_step: int = 0
    clock: Clock = msgspec.field(default_factory=Clock)
    features: Inferred = msgspec.field(default_factory=Inferred)
    pending: PendingState = msgspec.field(default_factory=PendingState)
    join: JoinState = msgspec.field(default_factory=JoinState)
    history: dict[str, Series] = {}
    counts: dict[str, tuple[float, float]] = {}
    paused: int = 0


class Assembler:
    def __init__(self, config: InputConfig, limits: Limits) -> None:
        self._config = config
        self._limits = limits
        self._topic_fields = config.topic_fields
        # Things that the sender should hear of, though the reading was not refused.
        self.warnings: deque[InputError] = deque(maxlen=_MOST_WARNINGS)
        self._load(State())

    def _load(self, state: State) -> None:
        config, limits = self._config, self._limits
        self.next_step = state.next_step
        self._clock = state.clock
        self._features = Features(config, limits, state.features)
        self._pending = Pending(config.label_window, limits, state.pending)
        self._join = Join(config, limits, state.join)
        self._history = History(config, limits, state.history)
        self._conversions = Conversions(config)
        self._conversions.counts = {n: it for n, it in state.counts.items() if n in config.fields}
        self._paused = state.paused
        self._triggers = set(self._join.features if config.trigger is None else config.trigger)

    def snapshot(self) -> bytes:
        state = State(
            self.next_step,
            self._clock,
            self._features.snapshot(),
            self._pending.snapshot(),
            self._join.state,
            self._history.series,
            self._conversions.counts,
            self._paused,
        )
        return msgspec.msgpack.encode(state)

    def restore(self, snapshot: bytes) -> None:
        self._load(msgspec.msgpack.decode(snapshot, type=State))

    @property
    def features(self) -> list[str]:
        return [] if self._config.input == "image" else self._features.names + self._history.names

    def stats(self) -> dict[str, float]:
        return {
            "pending": len(self._pending),
            "pending_bytes": self._pending.bytes,
            "expired": self._pending.expired,
            "unmatched_labels": self._pending.unmatched,
            "paused": self._paused,
        }

    def fingerprint(self) -> dict[str, str]:
        config = self._config
        marks = {
            "task": config.task,
            "input": config.input,
            "target": config.target,
            "horizon": f"{config.horizon:g}",
        }
        for name in dict.fromkeys([config.target, *self._features.names]):
            field = config.fields.get(name)
            marks[f"fields.{name}.scale"] = repr(float(field.scale if field else 1))
            marks[f"fields.{name}.offset"] = repr(float(field.offset if field else 0))
            marks[f"fields.{name}.rate"] = "true" if field and field.rate else "false"
        return marks

    def add(self, reading: Reading) -> list[Event]:
        """Raises InputError, having changed nothing, if the reading cannot be used."""
        if reading.kind == "fields":
            return self._add_fields(reading)
        if reading.retained:
            return []
        if reading.kind == "sample":
            return self._add_sample(reading)
        if self._pending.closed.get(reading.id or ""):
            raise _already_labelled(reading.id)
        time = self._advance(reading)
        return self._label_by_id(reading.id or "", self._convert_target(reading, time))

    def _advance(self, reading: Reading) -> float:
        """Move the clock to a reading's arrival, and return the time that it describes."""
        if jump := self._clock.advance(reading.arrived, reading.uptime):
            self._join.shift(*jump)
            for series in self._history.series.values():
                series.shift(*jump)
            self._conversions.counts.clear()
        self._pending.expire(self._clock.elapsed)
        return (self._clock.now if reading.time is None else reading.time) - reading.delay

    def _convert_target(self, reading: Reading, time: float) -> Target | None:
        if not self._conversions.needed:
            return reading.target
        return self._conversions.convert(self._config.target, reading.target, time)

    def _add_sample(self, reading: Reading) -> list[Event]:
        values = reading.values
        plain = self._features.is_plain(values)
        alone = reading.target is not None and self._history.needed  # Its past is feature enough.
        if not plain and reading.image is None and (values or not alone):
            self._features.check(values, labelled=reading.target is not None, now=reading.arrived)
        time = self._advance(reading)
        target = self._convert_target(reading, time)
        if self._conversions.needed:
            values, plain = self._conversions.convert_all(values, time), False
        if self._history.needed:
            self._remember(reading, values, target, time)
        if self._topic_fields:
            values, plain = self._join.values_at(time) | values, False
        inputs: Row | bytes
        if reading.image is not None:
            inputs = reading.image
        else:
            inputs = values if plain else self._features.select(values, reading.arrived)  # type: ignore[assignment]
        return self._ask(reading, inputs, values, target, time)

    def _remember(
        self, reading: Reading, values: Values, target: Target | None, time: float
    ) -> None:
        if target is not None:
            values = values | {self._config.target: target}
        self._history.record(values, time, self._clock.now, by_arrival=reading.time is None)

    def _add_fields(self, reading: Reading) -> list[Event]:
        time = self._advance(reading)
        dated = not reading.retained or reading.time is not None
        values = self._conversions.convert_all(reading.values, time if dated else None)
        if not dated:  # Its age is unknown, so it cannot be said to be within a max_age.
            ageless = {name for name, it in self._topic_fields.items() if it.max_age is None}
            values = {name: it for name, it in values.items() if it is None or name in ageless}
        self._join.record(values, time, self._clock.now, by_arrival=reading.time is None)
        if reading.retained:
            return []
        target = self._convert_target(reading, time)
        self._remember(reading, values, target, time)
        arrived = {name for name, value in values.items() if value is not None}
        if target is not None and (self._config.horizon or self._config.trigger):
            arrived.add(self._config.target)
        events = []
        if arrived & self._triggers or (self._config.horizon and self._is_own_trigger(arrived)):
            held = self._join.values_at(time)
            events = self._ask(reading, self._join.row_of(held), held, target, time)
        elif target is not None and reading.id is not None and not self._config.horizon:
            events = self._label_by_id(reading.id, target)
        elif target is not None:
            events = self._add_truth(reading, target, time)
        for truth_time in self._join.release(self._clock.elapsed):
            events += self._label_by_time(reading, truth_time)
        return events

    def _is_own_trigger(self, arrived: set[str]) -> bool:
        """In a forecast the target's present value is a feature like any other."""
        return self._config.trigger is None and self._config.target in arrived

    def _ask(
        self,
        reading: Reading,
        inputs: Row | bytes,
        values: Values,
        target: Target | None,
        time: float,
    ) -> list[Event]:
        """Make the sample that a reading asks about, and learn whatever its target settles."""
        sample = self._new_sample(reading, reading.id, inputs, time)
        allowed = not self._config.learn_when or self._allows(values, target)
        settled = []
        if self._join.by_time:
            now, by_arrival = self._clock.now, reading.time is None
            self._join.note_sample(sample.id, time, now, by_arrival=by_arrival)
            if target is not None:
                truth = target if allowed else None
                if not self._join.note_truth(truth, time, now, by_arrival=by_arrival):
                    # Rows may share a coarse time; but on a topic, this is a truth sent again.
                    target = None if reading.kind == "fields" else target
                elif self._config.horizon:
                    settled = self._settle_forecasts(time)
            if self._config.horizon:
                target = None
        if reading.id is not None and (early := self._pending.take_early(reading.id)) is not None:
            target = early if target is None else target
        if not allowed:
            self._paused += 1
            self._pending.close(sample.id, learned=False)
            return [*settled, Event(sample)]
        if target is None:
            self._pending.hold(sample, self._clock.elapsed)
        elif reading.id is not None:
            self._pending.close(sample.id, learned=True)
        return [*settled, Event(sample, target)]

    def _allows(self, values: Values, target: Target | None) -> bool:
        """A condition on the target is left until the target is known."""
        name, conditions = self._config.target, self._config.learn_when
        if target is None:
            return holds({key: it for key, it in conditions.items() if key != name}, values)
        return holds(conditions, values | {name: target})

    def _new_sample(
        self, reading: Reading, id: str | None, inputs: Row | bytes, time: float
    ) -> Sample:
        step = self.next_step
        self.next_step += 1
        if self._history.needed and isinstance(inputs, dict):
            inputs = inputs | self._history.features(time)
        return Sample(step, id or f"{int(reading.arrived * 1000):x}-{step}", time, inputs)

    def _label_by_id(self, id: str, target: Target | None) -> list[Event]:
        if target is None:
            return []
        if sample := self._pending.get(id):
            return self._teach(sample, target)
        if self._pending.closed.get(id):
            self.warnings.append(_already_labelled(id))
        elif id not in self._pending.closed:
            self._pending.hold_early(id, target, self._clock.elapsed)
            self.warnings.append(_unknown_id(id))
        return []

    def _teach(self, sample: Sample, target: Target) -> list[Event]:
        name = self._config.target
        test = self._config.learn_when.get(name)
        allowed = test is None or holds({name: test}, {name: target})
        self._pending.close(sample.id, learned=allowed)
        self._paused += not allowed
        return [Event(sample, target, asks=False)] if allowed else []

    def _add_truth(self, reading: Reading, target: Target, time: float) -> list[Event]:
        by_arrival = reading.time is None
        if not self._join.note_truth(target, time, self._clock.now, by_arrival=by_arrival):
            return []
        if self._config.horizon:
            return self._settle_forecasts(time)
        if not by_arrival and self._join.is_early(time):
            self._join.state.early.append((self._clock.elapsed, time))
            return []
        return self._label_by_time(reading, time)

    def _learnable_truth(self, time: float) -> Target | None:
        """The truth noted for a time, unless fields from topics had paused learning then."""
        truth = self._join.state.truths.at(time, max_age=0)
        tests = {n: it for n, it in self._config.learn_when.items() if n in self._join.state.held}
        if truth is None or holds(tests, self._join.values_at(time) if tests else {}):
            return truth
        self._paused += 1
        return None

    def _settle_forecasts(self, time: float) -> list[Event]:
        events = []
        for id, truth_time in self._join.forecasts_due(time):
            sample = self._pending.get(id)
            if sample and (truth := self._learnable_truth(truth_time)) is not None:
                events += self._teach(sample, truth)
        return events

    def _label_by_time(self, reading: Reading, time: float) -> list[Event]:
        """Learn from the fields as they stood at `time`, as the sample answered then if it can."""
        if (truth := self._learnable_truth(time)) is None:
            return []
        row = self._join.row_of(self._join.values_at(time))
        sample = self._pending.get(self._join.sample_before(time) or "")
        if sample and isinstance(sample.inputs, dict) and self._triggers:
            answered: Values = dict(sample.inputs)
            sample = sample if self._join.row_of(answered) == row else None
        if sample is None and row and self._triggers and not self._join.has_forgotten(time):
            sample = self._new_sample(reading, None, row, time)
        if sample is None:
            self._pending.unmatched += 1
            return []
        return self._teach(sample, truth)


def _already_labelled(id: str | None) -> InputError:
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
