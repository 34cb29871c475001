"""One field's place on an existing topic."""

import math
from typing import Any

from edged.config.fields import FieldConfig
from edged.config.inputs import IMAGE, InputConfig
from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest import frames
from edged.ingest.documents import ABSENT, JsonPath, is_buffer
from edged.ingest.formats.rows import PayloadRow
from edged.ingest.formats.sparkplug import related_topics
from edged.ingest.times import parse_time
from edged.ingest.values import (
    LARGEST,
    NO_NAME,
    Value,
    comparable,
    comparables,
    quote,
    to_name,
    to_number,
    to_text,
)
from edged.samples import Reading

# A publisher of partial updates may leave a field out of many messages in a row.
_PATIENCE = 20
_FAULTS = {
    "path": ("was in none of", "its `path` and `where`"),
    "time": ("is dated by arrival, having had no believable time in", "its `time`"),
    "id": ("had no id in", "its `id`"),
}


class Binding:
    def __init__(
        self,
        name: str,
        field: FieldConfig,
        config: InputConfig,
        limits: Limits,
        *,
        is_feature: bool,
    ) -> None:
        self.name, self.field = name, field
        self.topics, self.context_topics = related_topics(field.topic or "")
        self.is_image = name == IMAGE and config.input == "image"
        self._zone, self._longest = config.timezone, limits.text
        is_target = name == config.target
        self._is_name = config.task == "classification" if is_target else name in config.categories
        self._may_be_text = not (is_target or is_feature)
        self._missing = comparables(config.missing_in(name))
        self._paths = [JsonPath(it) for it in ([field.path] if field.path else [name, "value"])]
        self._where = [(JsonPath(path), comparable(it)) for path, it in field.where.items()]
        self._time = JsonPath(field.time) if isinstance(field.time, str) else None
        self._id = JsonPath(field.id) if field.id else None
        # Fields of one message that agree in these have one time and id, and share a reading.
        self.stamp = field.time, field.id, field.delay
        # The settings that no message has yet borne out.
        self.unproven = {"path", *(["time"] if field.time else []), *(["id"] if field.id else [])}
        self._messages = 0

    def find(self, row: PayloadRow, topic: str) -> Any:
        """What a row holds for this field, or ABSENT if it says nothing about it."""
        document = row.document
        if row.backfill and not self.field.time:
            return ABSENT
        for path, wanted in self._where:
            if comparable(path.find(document)) != wanted:
                return ABSENT
        if self.field.level:
            return next(iter(topic.split("/")[self.field.level - 1 :]), ABSENT)
        if not isinstance(document, (dict, list)) or (self.is_image and is_buffer(document)):
            if not self.field.path:
                return document
            return None if document is None or comparable(document) in NO_NAME else ABSENT
        for path in self._paths:
            if (raw := path.find(document)) is not ABSENT:
                return raw
        return ABSENT

    def note_found(self, reading: Reading) -> None:
        self.unproven.discard("path")
        if reading.time is not None:
            self.unproven.discard("time")
        if reading.id is not None:
            self.unproven.discard("id")

    def complaint(self, last: PayloadRow) -> InputError | None:
        """Count a message. A mistyped path is silent, so say once if it has never been found."""
        self._messages += 1
        if self._messages < _PATIENCE:
            return None
        setting = next(it for it in _FAULTS if it in self.unproven)
        self.unproven.clear()
        document = last.document
        keys = ", ".join(map(quote, list(document)[:8])) if isinstance(document, dict) else ""
        fault, remedy = _FAULTS[setting]
        return InputError(
            f"{setting}_not_found",
            f"Field {quote(self.name)} {fault} the first {_PATIENCE} messages. "
            f"The last held {keys or quote(document)}",
            f"Check {remedy} against `edged inspect`",
        )

    def value(self, raw: object) -> Value | bytes:
        if self.is_image:
            return None if raw is None else frames.unwrap_field(raw)
        if isinstance(raw, float):
            if not abs(raw) <= LARGEST:
                return None
            if not (self._missing or self._is_name):
                return raw
        if self._missing and comparable(raw) in self._missing:
            return None
        if self._is_name:
            name = to_name(self.name, raw, self._longest)
            return None if name is None or name.lower() in NO_NAME else name
        try:
            number = to_number(self.name, raw)
        except InputError:
            if not self._may_be_text:
                raise
            return to_name(self.name, raw, self._longest)
        return number if number is not None and math.isfinite(number) else None

    def time(self, row: PayloadRow, arrived: float) -> float | None:
        if self._time:
            return parse_time(self._time.find(row.document), self._zone, arrived)
        return row.time if self.field.time else None

    def id(self, row: PayloadRow) -> str | None:
        raw = self._id.find(row.document) if self._id else None
        return None if raw is None or raw is ABSENT else to_text("id", raw, self._longest) or None
