"""A model's own topics, `sample` and `label`, on which doubtful values are refused."""

import math
from collections.abc import Callable
from typing import Annotated, Any

import msgspec

from edged.config.inputs import IMAGE, InputConfig
from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest import documents, frames
from edged.ingest.times import check_spelling, parse_time
from edged.ingest.values import (
    LARGEST,
    NO_NUMBER,
    Value,
    Values,
    all_numbers,
    comparable,
    comparables,
    not_finite,
    parse_number,
    quote,
    to_float,
    to_name,
    to_number,
    to_text,
)
from edged.samples import Message, Reading, Target

_Flat = dict[str, Annotated[float, msgspec.Meta(ge=-LARGEST, le=LARGEST)] | str | None]
_FLAT_ROWS = msgspec.json.Decoder(_Flat | list[_Flat])
_EXACT = 2**53  # Longer ids lose digits when read as floats.


class NativeTopics:
    def __init__(self, config: InputConfig, limits: Limits) -> None:
        self._config = config
        self._limits = limits
        self._categories = frozenset(config.categories)
        self._no_target = comparables(config.missing_in(config.target))

    def samples(self, message: Message, label: str | None) -> list[Reading | InputError]:
        if self._config.input == "image":
            return self._frames(message, label)
        rows, flat = self._parse_samples(message.payload)
        return self._each(rows, lambda row, id: self._sample(message, row, id, label, flat))

    def labels(self, message: Message) -> list[Reading | InputError]:
        document = documents.parse_json(message.payload, self._limits)
        return self._each(document, lambda row, id: self._label(message, row, id))

    def _parse_samples(self, payload: bytes) -> tuple[Any, bool]:
        """Also says whether the rows are known to be flat, with every number a finite float."""
        documents.check_bulk(payload, self._limits)
        try:
            rows = _FLAT_ROWS.decode(payload)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return documents.parse_json(payload, self._limits), False
        for row in rows if isinstance(rows, list) else (rows,):
            if isinstance(id := row.get("id"), float) and abs(id) >= _EXACT:
                return documents.parse_json(payload, self._limits), False
        return rows, True

    def _each(
        self, document: Any, read: Callable[[dict[str, Any], str | None], Reading]
    ) -> list[Reading | InputError]:
        rows = document if isinstance(document, list) else [document]
        documents.check_rows(rows, self._limits)
        results: list[Reading | InputError] = []
        for row in rows:
            id = None
            try:
                if not isinstance(row, dict):
                    raise InputError(
                        "wrong_type",
                        f"A row should be a JSON object, but this is {quote(row)}",
                        'Send {"name": value, ...}, or an array of those',
                    )
                if (raw := row.pop("id", None)) is not None:
                    id = to_text("id", raw, self._limits.text) or None
                results.append(read(row, id))
            except InputError as error:
                error.id = id
                results.append(error.detached())
        return results

    def _sample(
        self, message: Message, row: dict[str, Any], id: str | None, label: str | None, flat: bool
    ) -> Reading:
        name = self._config.target
        raw = row.pop(name, None)
        time = None
        if "time" in row:
            stamp = row.pop("time")
            time = parse_time(stamp, self._config.timezone, message.arrived)
            if time is None and self._config.uses_time:
                check_spelling(stamp)
        documents.check_fields(len(row), self._limits)
        if not (flat and not self._categories and all_numbers(row)):
            row = self._values(row)
            raw = row.pop(name, raw)  # The target may be nested.
        target = self._target(label or raw)
        return Reading("sample", message.arrived, message.uptime, row, target, id, time)

    def _values(self, row: dict[str, Any]) -> Values:
        # A list or an object also stands as text under its own name, so that it is refused
        # where the model has a number.
        nested = {name: quote(raw) for name, raw in row.items() if isinstance(raw, list | dict)}
        if nested:
            for name in self._categories.intersection(nested):
                to_text(name, row[name], self._limits.text)
            row = nested | documents.flatten(row, self._limits)
        return {name: self._value(name, raw) for name, raw in row.items()}

    def _value(self, name: str, raw: object) -> Value:
        if raw is None or name in self._categories:
            return to_name(name, raw, self._limits.text)
        if isinstance(raw, int | float):
            number = to_float(raw)
        elif not isinstance(raw, str):
            return quote(raw)
        elif (parsed := parse_number(raw)) is None:
            return None if raw.strip().lower() in NO_NUMBER else raw[: self._limits.text]
        elif math.isinf(number := to_float(parsed)):
            return raw[: self._limits.text]  # As likely a serial number, such as 12e456.
        if math.isfinite(number):
            return number
        if name in self._config.ignore:
            return None
        raise not_finite(name)

    def _target(self, raw: object) -> Target | None:
        if raw is None or (self._no_target and comparable(raw) in self._no_target):
            return None
        if self._config.task == "classification":
            return to_name(self._config.target, raw, self._limits.text)
        number = to_number(self._config.target, raw)
        if number is not None and not math.isfinite(number):
            raise not_finite(self._config.target)
        return number

    def _label(self, message: Message, row: dict[str, Any], id: str | None) -> Reading:
        target = self._target(row.get("value", row.get(self._config.target)))
        if id is None or target is None:
            raise InputError(
                "bad_label",
                f"This label has no {'id' if id is None else 'value'}",
                'Send {"id": ..., "value": ...} with the id of an earlier prediction',
            )
        return Reading("label", message.arrived, message.uptime, target=target, id=id)

    def _frames(self, message: Message, label: str | None) -> list[Reading | InputError]:
        if not documents.looks_like_json(message.payload):
            image, target = frames.unwrap_payload(message.payload), self._target(label)
            return [Reading("sample", message.arrived, message.uptime, target=target, image=image)]
        document = documents.parse_json(message.payload, self._limits)
        if documents.is_buffer(document):
            document = {IMAGE: document}
        return self._each(document, lambda row, id: self._frame(message, row, id, label))

    def _frame(
        self, message: Message, row: dict[str, Any], id: str | None, label: str | None
    ) -> Reading:
        if IMAGE not in row:
            raise InputError(
                "no_image", "This JSON has no `image`", "Put the file there, in base64"
            )
        image = frames.unwrap_field(row.pop(IMAGE))
        reading = self._sample(message, row, id, label, flat=False)
        wanted = self._config.learn_when
        reading.values = {name: it for name, it in reading.values.items() if name in wanted}
        reading.image = image
        return reading
