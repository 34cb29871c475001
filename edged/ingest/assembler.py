"""From readings to events. It reads no clock, so the same readings always give the same events."""

from collections import deque
from functools import partial
from typing import cast

import msgspec

from edged.config.inputs import InputConfig
from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest.clock import Clock
from edged.ingest.conversions import Conversions
from edged.ingest.features import Features, Inferred
from edged.ingest.history import History
from edged.ingest.joining import Join, JoinState
from edged.ingest.labelling import Labeller
from edged.ingest.pending import Pending, PendingState
from edged.ingest.series import Moment, Series
from edged.ingest.values import Values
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


class Assembler:
    def __init__(self, config: InputConfig, limits: Limits) -> None:
        self._config = config
        self._limits = limits
        self._ageless = {name for name, it in config.topic_fields.items() if it.max_age is None}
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
        self._conversions = Conversions(config, state.counts)
        self._labeller = Labeller(
            config, self._clock, self._pending, self._join, self._history, self.warnings
        )

    def snapshot(self) -> bytes:
        state = State(
            self.next_step,
            self._clock,
            self._features.state,
            self._pending.snapshot(),
            self._join.state,
            self._history.series,
            self._conversions.counts,
        )
        return msgspec.msgpack.encode(state)

    def restore(self, snapshot: bytes) -> None:
        self._load(msgspec.msgpack.decode(snapshot, type=State))

    def inferred(self) -> bytes:
        """Which fields were found to be features. It travels with what a model has learned."""
        return msgspec.msgpack.encode(self._features.state)

    def adopt(self, inferred: bytes | None) -> None:
        """Take another model's features, or with None find them afresh."""
        state = Inferred() if inferred is None else msgspec.msgpack.decode(inferred, type=Inferred)
        self._features = Features(self._config, self._limits, state)

    def forget_stream(self) -> None:
        """What comes next does not follow what came before, so keep only the features."""
        self._load(State(self.next_step, features=self._features.state))

    def settle(self, sample: Sample) -> None:
        """This sample was labelled some other way, so takes no second label."""
        waiting = self._pending.get(sample.id)
        if waiting is None or waiting.step == sample.step:  # A newer sample may have its id.
            self._pending.close(sample.id, learned=True)

    @property
    def features(self) -> list[str]:
        return [] if self._config.input == "image" else self._features.names + self._history.names

    def stats(self) -> dict[str, float]:
        return {
            "pending": len(self._pending),
            "pending_bytes": self._pending.bytes,
            "expired": self._pending.expired,
            "unmatched_labels": self._pending.unmatched,
            "paused": self._pending.paused,
        }

    def fingerprint(self) -> dict[str, str]:
        config = self._config
        marks = {
            "task": config.task,
            "input": config.input,
            "target": config.target,
            "horizon": repr(float(config.horizon)),
        }
        for name in (config.target, *self._features.names):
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
        id = reading.id or ""
        self._labeller.refuse_second_label(id)
        target = self._target(reading, self._advance(reading))
        return [] if target is None else self._labeller.by_id(id, target)

    def _advance(self, reading: Reading) -> Moment:
        """Move the clock to a reading's arrival, and say what time the reading describes."""
        clock = self._clock
        if jump := clock.advance(reading.arrived, reading.uptime):
            self._join.correct(jump)
            self._history.correct(jump)
            self._conversions.forget_arrivals()
        self._pending.expire(clock.elapsed)
        if reading.time is None:
            return Moment(clock.now - reading.delay, clock.now, True)
        return Moment(reading.time - reading.delay, clock.now, False)

    def _target(self, reading: Reading, at: Moment) -> Target | None:
        if not self._conversions.needed:
            return reading.target
        return self._conversions.convert(self._config.target, reading.target, at.time)

    def _add_sample(self, reading: Reading) -> list[Event]:
        values, labelled = reading.values, reading.target is not None
        plain = self._features.is_plain(values)
        if not (plain or reading.image is not None):
            has_features = self._features.check(values, labelled=labelled, now=reading.arrived)
            from_its_past = self._history.needed and (labelled or not self._features.names)
            if not (has_features or from_its_past):
                raise self._features.none_given()
        at = self._advance(reading)
        target = self._target(reading, at)
        if self._conversions.needed:
            values, plain = self._conversions.convert_all(values, at.time), False
        if self._history.needed:
            self._remember(values, target, at)
        if self._join.state.held:
            values, plain = self._join.values_at(at.time) | values, False
        inputs: Row | bytes
        if reading.image is not None:
            inputs = reading.image
        else:
            inputs = (
                cast("Row", values) if plain else self._features.select(values, reading.arrived)
            )
        sample = self._new_sample(reading.id, inputs, at.time)
        return self._labeller.with_sample(sample, reading, values, target, at)

    def _remember(self, values: Values, target: Target | None, at: Moment) -> None:
        self._history.record(
            values if target is None else values | {self._config.target: target}, at
        )

    def _add_fields(self, reading: Reading) -> list[Event]:
        at = self._advance(reading)
        dated = not reading.retained or reading.time is not None
        values = reading.values
        if self._conversions.needed:
            values = self._conversions.convert_all(values, at.time if dated else None)
        if not dated:  # Its age is unknown, so it cannot be said to be within a max_age.
            values = {
                name: it for name, it in values.items() if it is None or name in self._ageless
            }
        self._join.record(values, at)
        if reading.retained:
            return []
        target = self._target(reading, at)
        if self._history.needed:
            self._remember(values, target, at)
        events = self._events_for(reading, values, target, at)
        return [*events, *self._labeller.due(partial(self._new_sample, None))]

    def _events_for(
        self, reading: Reading, values: Values, target: Target | None, at: Moment
    ) -> list[Event]:
        triggers = self._join.triggers
        asks = any(value is not None and name in triggers for name, value in values.items())
        if asks or (target is not None and self._config.target in triggers):
            held = self._join.values_at(at.time)
            sample = self._new_sample(reading.id, self._join.row_of(held), at.time)
            return self._labeller.with_sample(sample, reading, held, target, at)
        if target is None:
            return []
        if reading.id is not None and not self._config.horizon:
            return self._labeller.by_id(reading.id, target)
        return self._labeller.by_time(target, at)

    def _new_sample(self, id: str | None, inputs: Row | bytes, time: float) -> Sample:
        step = self.next_step
        self.next_step += 1
        if self._history.needed and isinstance(inputs, dict):
            inputs = inputs | self._history.features(time)
        return Sample(step, id or f"{int(self._clock.now * 1000):x}-{step}", max(time, 0.0), inputs)
