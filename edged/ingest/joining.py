"""The recent values of fields on topics, and the times of samples and of truths."""

from collections.abc import Iterator, Mapping

from msgspec import Struct, field

from edged.config.inputs import IMAGE, InputConfig
from edged.config.limits import Limits
from edged.ingest.clock import Jump
from edged.ingest.features import topic_features, triggers
from edged.ingest.pending import EARLY_WINDOW, MOST_EARLY
from edged.ingest.series import Moment, Series, capacity
from edged.ingest.values import Value, Values
from edged.samples import Row, Target

# How far out of step with each other publishers that date their own values may be.
_DISORDER = 3600.0


class JoinState(Struct):
    held: dict[str, Series] = {}
    asked: Series = field(default_factory=Series)  # The id of each sample, by its time.
    truths: Series = field(default_factory=Series)
    early: list[tuple[float, float]] = []  # For each waiting truth, when it came and its time.


class Join:
    def __init__(self, config: InputConfig, limits: Limits, state: JoinState) -> None:
        self.state = state
        fields = config.topic_fields
        others = (config.target, IMAGE) if config.input == "image" else (config.target,)
        self._fields = {name: it for name, it in fields.items() if name not in others}
        state.held = {name: state.held.get(name) or Series() for name in self._fields}
        self._max_ages = {name: it.max_age for name, it in self._fields.items()}
        self._features = topic_features(config)
        self.triggers = triggers(config)
        self._horizon = config.horizon
        frame_age = fields[IMAGE].max_age if IMAGE in fields and IMAGE in others else None
        default_tolerance = config.horizon / 4 or frame_age
        self._tolerance = default_tolerance if config.tolerance is None else config.tolerance
        truth = fields.get(config.target)
        self.by_time = bool(config.horizon or truth)
        self._span = 2 * config.horizon + max((it.delay for it in fields.values()), default=0)
        if any(it.time for it in fields.values()):
            self._span += config.label_window if truth and truth.time else _DISORDER
        self._most = capacity(len(self._fields) + 2, limits)
        self._ready: list[float] = []

    def record(self, values: Values, at: Moment) -> None:
        for name, value in values.items():
            if series := self.state.held.get(name):
                series.add(value, at)
                series.trim(self._span, self._most, at.now)

    def values_at(self, time: float) -> Values:
        """Each field's last value no later than `time`, unless it is too old."""
        return {
            name: value
            for name, series in self.state.held.items()
            if (value := series.at(time, self._max_ages[name])) is not None
        }

    def row_of(self, values: Mapping[str, Value]) -> Row:
        return {name: it for name in self._features if (it := values.get(name)) is not None}

    def has_forgotten(self, time: float) -> bool:
        return any(series.has_forgotten(time) for series in self.state.held.values())

    def note_sample(self, id: str, at: Moment, room: int) -> list[str]:
        """Returns the ids of forecasts that will now never be given a truth."""
        asked = self.state.asked
        dropped = [asked.add(id, at)]
        if self._horizon:
            dropped.append(asked.thin(2 * self._horizon, min(room, self._most)))
        asked.trim(self._span, self._most, at.now)
        return [it for it in dropped if self._horizon and isinstance(it, str) and it != id]

    def note_truth(self, truth: Target | None, at: Moment) -> bool:
        """False if this time already has its truth."""
        if self.truth_at(at.time) is not None:
            return False
        self.state.truths.add(truth, at)
        self.state.truths.trim(self._span, self._most, at.now)
        return True

    def truth_at(self, time: float) -> Target | None:
        return self.state.truths.at(time, max_age=0)

    def sample_before(self, time: float) -> str | None:
        id = self.state.asked.at(time, self._tolerance)
        return id if isinstance(id, str) else None

    def forecasts_due(self, time: float) -> Iterator[tuple[str, float]]:
        """The samples that a truth at `time` settles, each with the time of its own truth.

        A sample and a truth pair off if each is the other's nearest. That is known only once
        truths have reached the time predicted, so the previous truth is looked at again.
        """
        asked, truths = self.state.asked, self.state.truths
        for truth_time in (*truths.before(time, 1), time):
            if (asked_at := asked.nearest(truth_time - self._horizon)) is None:
                continue
            due = asked_at + self._horizon
            close = abs(due - truth_time) <= (self._tolerance or 0)
            if close and truths.reaches(due) and truths.nearest(due) == truth_time:
                yield str(asked.at(asked_at)), truth_time

    def queue_truth(self, at: Moment, elapsed: float) -> None:
        if not at.by_arrival and self._is_early(at.time):
            self.state.early.append((elapsed, at.time))
        else:
            self._ready.append(at.time)

    def _lagging(self, time: float) -> list[Series]:
        held = (self.state.held[name] for name in self._features if self._fields[name].time)
        return [series for series in held if not series.reaches(time)]

    def _is_early(self, time: float) -> bool:
        """Whether features for a truth that brought its own time are likely still on their way.

        They are if a feature has had a value at the very time of the last truths, and has none
        for this one yet.
        """
        lagging = self._lagging(time)
        if not lagging:
            return False
        if self.state.early or not self.row_of(self.values_at(time)):
            return True
        previous = self.state.truths.before(time, 2)
        return bool(previous) and any(all(map(series.has, previous)) for series in lagging)

    def release(self, elapsed: float) -> list[float]:
        """The times of the queued truths that need wait no longer."""
        early, released = self.state.early, []
        while early:
            since, time = early[0]
            patient = elapsed - since <= EARLY_WINDOW and len(early) <= MOST_EARLY
            if patient and self._lagging(time):
                break
            released.append(early.pop(0)[1])
        released += self._ready
        self._ready.clear()
        return released

    def correct(self, jump: Jump) -> None:
        for series in (*self.state.held.values(), self.state.asked, self.state.truths):
            series.correct(jump)
