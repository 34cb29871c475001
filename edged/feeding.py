"""Publish a file's samples to a running daemon, no faster than it answers them."""

import time
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from edged.config.settings import Settings
from edged.errors import SetupError
from edged.ingest.files import Record, Source, open_source, to_message
from edged.mqtt.guest import Guest, request
from edged.mqtt.topics import Topics

# Far below a broker's queue, which drops in silence when it is full.
WINDOW = {"sensors": 500, "image": 16}
ROWS_PER_MESSAGE = {"sensors": 100, "image": 1}
MESSAGE_BYTES = 100_000
SILENCE_S = 2.0
PATIENCE_S = 120.0

Prediction = dict[str, Any]


@dataclass
class Tally:
    sent: int = 0
    answered: int = 0
    errors: list[str] = field(default_factory=list)  # The first few.


def open_for_model(path: Path, settings: Settings, name: str) -> Source:
    config = settings.models[name]
    source = open_source(
        path, target=config.target, task=config.task, limits=settings.limits, config=config
    )
    if source.input != config.input:
        cause = (
            f"Model '{name}' has input = \"{config.input}\", but {path} holds {source.input} data"
        )
        raise SetupError("wrong_input", cause, "Choose another model with --model")
    return source


class Feeder:
    def __init__(
        self, settings: Settings, name: str, on_prediction: Callable[[Record, Prediction], None]
    ) -> None:
        self._settings, self._name, self._config = settings, name, settings.models[name]
        self._topics, self._on_prediction = Topics(settings.device_of(name)), on_prediction
        self._unanswered: dict[str, list[Record]] = {}  # By id, in the order sent.
        self._waiting = 0
        self._run = uuid.uuid4().hex[:8]
        self.tally = Tally()

    def feed(
        self, records: Iterable[Record], *, labelled: bool, rate: float | None = None
    ) -> Tally:
        """Return once the daemon has answered or refused every record."""
        self._model_stats()
        kind, remaining = self._config.input, iter(records)
        outputs = [self._topics.model(self._name, end) for end in ("prediction", "error")]
        with Guest(self._settings.mqtt, outputs) as guest:
            due = time.monotonic()
            while batch := list(islice(remaining, 1 if rate else ROWS_PER_MESSAGE[kind])):
                self._await_answers(guest, most=WINDOW[kind] - len(batch))
                while rate and self._listen(guest, due - time.monotonic()):
                    pass
                due += 1 / rate if rate else 0
                self._publish(guest, [self._row(record, labelled) for record in batch])
            self._await_answers(guest, most=0)
        return self.tally

    def _row(self, record: Record, labelled: bool) -> dict[str, Any]:
        row = to_message(record, self._config.target, labelled)
        self.tally.sent += 1
        self._waiting += 1
        row["id"] = f"{self._run}-{self.tally.sent}" if record.id is None else record.id
        self._unanswered.setdefault(row["id"], []).append(record)
        return row

    def _publish(self, guest: Guest, rows: list[dict[str, Any]]) -> None:
        payload = msgspec.json.encode(rows if len(rows) > 1 else rows[0])
        if len(payload) > MESSAGE_BYTES and len(rows) > 1:
            self._publish(guest, rows[: len(rows) // 2])
            self._publish(guest, rows[len(rows) // 2 :])
        else:
            guest.publish(self._topics.model(self._name, "sample"), payload)

    def _await_answers(self, guest: Guest, *, most: int) -> None:
        heard_at = time.monotonic()
        while self._waiting > most:
            if self._listen(guest, SILENCE_S):
                heard_at = time.monotonic()
            elif self._has_caught_up() and not self._listen(guest, SILENCE_S):
                # Errors are rate-limited, so the rest were refused without a word.
                self._unanswered.clear()
                self._waiting = 0
            elif time.monotonic() - heard_at > PATIENCE_S:
                cause = f"Model '{self._name}' has stopped answering after {self.tally.answered}"
                raise SetupError("no_answer", cause, "See the daemon's log")

    def _has_caught_up(self) -> bool:
        stats = self._model_stats()
        return stats["state"] == "running" and not (stats["queue"] or stats["busy"])

    def _listen(self, guest: Guest, timeout: float) -> bool:
        message = guest.receive(timeout)
        if message is None:
            return False
        body = msgspec.json.decode(message.payload)
        is_error = message.topic.endswith("/error")
        if is_error and len(self.tally.errors) < 5:
            self.tally.errors.append(f"{body.get('id', 'a message')}: {body['message']}")
        if records := self._unanswered.get(body.get("id")):
            record = records.pop(0)
            if not records:
                del self._unanswered[body["id"]]
            self._waiting -= 1
            if not is_error:
                self.tally.answered += 1
                self._on_prediction(record, body)
        return True

    def _model_stats(self) -> Any:
        settings = self._settings
        stats = request(settings.mqtt, settings.device, "stats", {})["models"].get(self._name)
        if stats is None or stats["state"] == "stopped":
            remedy = (
                stats["problem"].removesuffix(".") if stats else "Restart it with these settings"
            )
            raise SetupError("no_model", f"The daemon is not running model '{self._name}'", remedy)
        return stats
