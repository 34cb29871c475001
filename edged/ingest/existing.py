"""Topics that users already have, read as the `fields` settings describe."""

import re
from functools import lru_cache
from typing import NamedTuple

from edged.config.inputs import InputConfig
from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest import formats, frames
from edged.ingest.bindings import Binding
from edged.ingest.documents import ABSENT, looks_like_json
from edged.ingest.features import topic_features, triggers
from edged.ingest.filters import overlap
from edged.ingest.formats.rows import PayloadRow, Rows
from edged.ingest.formats.sparkplug import Sparkplug, is_sparkplug
from edged.samples import Message, Reading

_OFFLINE = re.compile(
    rb'\s*"?(offline|unavailable|disconnected|lost|false|0)"?\s*$'
    rb'|.*"(state|status|online)"\s*:\s*("offline"|false)',
    re.IGNORECASE | re.DOTALL,
)
_DATED = re.compile(rb'"(time|timestamp|ts)"\s*:', re.IGNORECASE)
_HEAD = 1024
_REPEAT_WINDOW = 3.0
_MOST_TOPICS = 4096


class _Route(NamedTuple):
    readers: list[Binding]
    by_format: dict[str, list[Binding]]
    dependants: list[Binding]  # Fields whose availability this topic gives.
    explains: bool


class ExistingTopics:
    def __init__(self, config: InputConfig, limits: Limits) -> None:
        self._target, self._limits = config.target, limits
        self._takes_images = config.input == "image"
        features = set(topic_features(config))
        self._bindings = [
            Binding(name, field, config, limits, is_feature=name in features)
            for name, field in config.topic_fields.items()
        ]
        self._triggers = triggers(config)
        self._route = lru_cache(_MOST_TOPICS)(self._find_route)
        self._latest: dict[int, tuple[int, float]] = {}  # By topic: a payload's hash, and when.
        self.sparkplug = Sparkplug(limits)

    @property
    def filters(self) -> list[str]:
        groups = ([*it.topics, *it.context_topics, it.field.availability] for it in self._bindings)
        return [topic for group in groups for topic in group if topic]

    def _find_route(self, topic: str) -> _Route:
        def matches(*filters: str | None) -> bool:
            return any(it and overlap(it, topic) for it in filters)

        readers = [it for it in self._bindings if matches(*it.topics)]
        by_format: dict[str, list[Binding]] = {}
        for reader in readers:
            by_format.setdefault(reader.field.format, []).append(reader)
        return _Route(
            readers,
            by_format,
            [it for it in self._bindings if matches(it.field.availability)],
            any(matches(*it.context_topics) for it in self._bindings),
        )

    def hears(self, topic: str) -> bool:
        return any(self._route(topic))

    def decode(self, message: Message) -> list[Reading | InputError]:
        readers, by_format, dependants, _ = self._route(message.topic)
        if is_sparkplug(message.topic) and (message.payload or not message.retained):
            rows = self.sparkplug.read(message)
            return self._readings(message, rows, readers) if readers and rows else []
        if not message.payload:  # Someone has cleared a retained message.
            return []
        if dependants:
            offline = _OFFLINE.match(message.payload[:_HEAD])
            if offline or set(dependants) >= set(readers):
                return [_ended(message, dependants)] if offline else []
        if self._is_repeat(message):
            return []
        results: list[Reading | InputError] = []
        for format, group in by_format.items():
            results += self._readings(message, self._rows(message, format, group), group)
        return results

    def _is_repeat(self, message: Message) -> bool:
        """Radio sensors send each reading several times. Only one with a time can be told."""
        if not _DATED.search(message.payload, 0, _HEAD):
            return False
        topic, digest = hash(message.topic), hash(message.payload)
        last_digest, then = self._latest.get(topic, (None, 0.0))
        if digest == last_digest and 0 <= message.uptime - then < _REPEAT_WINDOW:
            return not message.redelivered
        if len(self._latest) >= _MOST_TOPICS:
            self._latest.clear()
        self._latest[topic] = digest, message.uptime
        return False

    def _rows(self, message: Message, format: str, group: list[Binding]) -> Rows:
        if (
            self._takes_images
            and any(it.is_image for it in group)
            and not looks_like_json(message.payload)
        ):
            return [PayloadRow(frames.unwrap_payload(message.payload))]
        if all(it.field.level and not (it.field.where or it.field.time) for it in group):
            return [PayloadRow(None)]
        return formats.read_rows(message, format, self._limits)

    def _readings(
        self, message: Message, rows: Rows, bindings: list[Binding]
    ) -> list[Reading | InputError]:
        results: list[Reading | InputError] = []
        for row in rows:
            if isinstance(row, InputError):
                results.append(row)
            elif row.offline:
                return [_ended(message, bindings)]
            else:
                try:
                    results += self._read_row(message, row, bindings)
                except InputError as error:
                    results.append(error.detached())
        if rows and isinstance(last := rows[-1], PayloadRow):
            results += filter(None, (it.complaint(last) for it in bindings if it.unproven))
        return results

    def _read_row(
        self, message: Message, row: PayloadRow, bindings: list[Binding]
    ) -> list[Reading]:
        """One reading for each time and id in the row, with what asks or teaches last."""
        readings: dict[tuple[float | None, str | None, float], Reading] = {}
        stamp = None
        for binding in bindings:
            if (raw := binding.find(row, message.topic)) is ABSENT:
                continue
            if binding.stamp != stamp:
                stamp, new = binding.stamp, _blank_reading(message, row, binding)
                reading = readings.setdefault((new.time, new.id, new.delay), new)
            if binding.unproven:
                binding.note_found(reading)
            try:
                value = binding.value(raw)
            except InputError as error:
                error.id = reading.id
                raise
            if isinstance(value, bytes):
                if not message.retained:
                    reading.kind, reading.image = "sample", value
            elif binding.name != self._target or value is None:
                reading.values[binding.name] = value
            elif not message.retained:
                reading.target = value
        useful = [it for it in readings.values() if it.values or it.image or it.target is not None]
        return sorted(useful, key=self._urgency) if len(useful) > 1 else useful

    def _urgency(self, reading: Reading) -> tuple[bool, bool]:
        asks = reading.image is not None or not self._triggers.isdisjoint(reading.values)
        return reading.target is not None, asks


def _blank_reading(message: Message, row: PayloadRow, binding: Binding) -> Reading:
    return Reading(
        "fields",
        message.arrived,
        message.uptime,
        id=binding.id(row),
        time=binding.time(row, message.arrived),
        retained=message.retained,
        delay=binding.field.delay,
    )


def _ended(message: Message, bindings: list[Binding]) -> Reading:
    values = dict.fromkeys(binding.name for binding in bindings)
    return Reading("fields", message.arrived, message.uptime, values, retained=message.retained)
