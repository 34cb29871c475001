"""Publish a file's samples to a running daemon, no faster than it answers them."""

import time
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import msgspec

from edged.config.settings import Settings
from edged.errors import InputError, SetupError
from edged.ingest.files import Record, to_message
from edged.mqtt.guest import Guest, request
from edged.mqtt.topics import Topics

# Far below a broker's queue, which drops in silence when it is full.
WINDOW = {"sensors": 500, "image": 16}
ROWS_PER_MESSAGE = {"sensors": 100, "image": 1}
MESSAGE_BYTES = 100_000
SILENCE_S = 2.0
PATIENCE_S = 120.0
MOST_SENDS = 3
ERRORS_KEPT = 5

Prediction = dict[str, Any]


@dataclass
class Tally:
    sent: int = 0
    answered: int = 0
    errors: list[str] = field(default_factory=list)  # The first few.

    def note(self, where: str | None, message: object) -> None:
        if len(self.errors) < ERRORS_KEPT:
            self.errors.append(f"{where or 'a sample'}: {message}")


@dataclass(slots=True)
class _Unanswered:
    record: Record
    sends: int = 0


class Feeder:
    """Every sample has an id of its own, so one that is sent again is still learned once."""

    def __init__(
        self, settings: Settings, name: str, on_prediction: Callable[[Record, Prediction], None]
    ) -> None:
        self._settings, self._name, self._config = settings, name, settings.models[name]
        self._topics, self._on_prediction = Topics(settings.device_of(name)), on_prediction
        self._sample_topic = self._topics.model(name, "sample")
        self._unanswered: dict[str, _Unanswered] = {}  # By id, in the order sent.
        self._run = uuid.uuid4().hex[:8]
        self._labelled = False
        self.tally = Tally()

    def feed(
        self, records: Iterable[Record], *, labelled: bool, rate: float | None = None
    ) -> Tally:
        """Return once the daemon has answered or refused every record."""
        self._model_stats()
        self._labelled = labelled
        kind, remaining = self._config.input, iter(records)
        outputs = [self._topics.model(self._name, end) for end in ("prediction", "error")]
        with Guest(self._settings.mqtt, outputs) as guest:
            due = time.monotonic()
            while batch := list(islice(remaining, 1 if rate else ROWS_PER_MESSAGE[kind])):
                self._await_answers(guest, most=WINDOW[kind] - len(batch))
                if rate:
                    while self._listen(guest, due - time.monotonic()):
                        pass
                    due = max(due, time.monotonic() - 1) + 1 / rate  # No burst after a stall.
                self._send(guest, [self._register(record) for record in batch])
            self._await_answers(guest, most=0)
        return self.tally

    def _register(self, record: Record) -> str:
        self.tally.sent += 1
        id = f"{self._run}-{self.tally.sent}"
        self._unanswered[id] = _Unanswered(record)
        return id

    def _send(self, guest: Guest, ids: list[str]) -> None:
        rows = []
        for id in ids:
            entry = self._unanswered[id]
            entry.sends += 1
            if entry.sends > MOST_SENDS:  # Errors are rate-limited, so some go without a word.
                self._refuse(id, "It got no answer. See the daemon's log.")
                continue
            try:
                row = to_message(entry.record, self._config.target, self._labelled)
            except InputError as error:
                self._refuse(id, error)
            else:
                rows.append(row | {"id": id})
        if rows:
            self._publish(guest, rows)

    def _refuse(self, id: str, reason: object) -> None:
        self.tally.note(self._unanswered.pop(id).record.id, reason)

    def _publish(self, guest: Guest, rows: list[dict[str, Any]]) -> None:
        payload = msgspec.json.encode(rows if len(rows) > 1 else rows[0])
        if len(payload) > MESSAGE_BYTES and len(rows) > 1:
            self._publish(guest, rows[: len(rows) // 2])
            self._publish(guest, rows[len(rows) // 2 :])
        else:
            guest.publish(self._sample_topic, payload)

    def _await_answers(self, guest: Guest, *, most: int) -> None:
        heard_at = time.monotonic()
        while len(self._unanswered) > most:
            if self._listen(guest, SILENCE_S):
                heard_at = time.monotonic()
                continue
            stats = self._stats_if_reachable()
            if stats.get("state") == "loading":  # A backbone or a history can take any time.
                heard_at = time.monotonic()
            elif stats.get("ready") and not (stats["queue"] or stats.get("busy")):
                # It has nothing left to do, so these or their answers were lost on the way.
                if not self._listen(guest, SILENCE_S):
                    self._send(guest, list(self._unanswered))
                heard_at = time.monotonic()
            elif time.monotonic() - heard_at > PATIENCE_S:
                cause = f"Model '{self._name}' stopped after {self.tally.answered} answers"
                raise SetupError("no_answer", cause, "See the daemon's log")

    def _listen(self, guest: Guest, timeout: float) -> bool:
        """Wait for one of these samples to be answered or refused. Others may use the model too."""
        deadline = time.monotonic() + timeout
        while message := guest.receive(deadline - time.monotonic()):
            body = msgspec.json.decode(message.payload)
            id, is_error = body.get("id"), message.topic.endswith("/error")
            if id in self._unanswered:
                if is_error:
                    self._refuse(id, body["message"])
                else:
                    self.tally.answered += 1
                    self._on_prediction(self._unanswered.pop(id).record, body)
                return True
            if is_error and id is None and body["topic"] in (self._sample_topic, None):
                self.tally.note("a message", body["message"])
            if time.monotonic() > deadline + SILENCE_S:
                break
        return False

    def _stats_if_reachable(self) -> dict[str, Any]:
        """Empty while the daemon or the broker is away, since either may come back."""
        try:
            return self._model_stats()
        except SetupError as error:
            if error.code in ("no_daemon", "no_broker"):
                return {}
            raise

    def _model_stats(self) -> dict[str, Any]:
        settings = self._settings
        models = request(settings.mqtt, settings.device, "stats", {})["models"]
        stats: dict[str, Any] | None = models.get(self._name)
        if stats is None or stats["state"] == "stopped":
            remedy = (
                stats["problem"].removesuffix(".") if stats else "Restart it with these settings"
            )
            raise SetupError("no_model", f"The daemon is not running model '{self._name}'", remedy)
        return stats
