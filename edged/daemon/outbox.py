"""Write a model's predictions and errors as MQTT messages."""

import time
from collections.abc import Iterable
from datetime import UTC, datetime

import msgspec
import structlog

from edged.config.settings import Settings
from edged.errors import InputError
from edged.learners.classification.debounce import Debouncer
from edged.mqtt.connection import Outgoing
from edged.mqtt.topics import Topics
from edged.samples import Event, Message

LOG_EVERY_S = 10

log = structlog.get_logger()
_encode = msgspec.json.Encoder().encode  # Writes null for NaN, so the JSON is always strict.


class Outbox:
    def __init__(self, name: str, settings: Settings) -> None:
        topics, config = Topics(settings.device_of(name)), settings.models[name]
        self._name, self._qos = name, settings.mqtt.publish_qos
        self._prediction_topic = topics.model(name, "prediction")
        self._error_topic = topics.model(name, "error")
        count = config.classification.debounce
        self._debouncer = Debouncer(count) if config.task != "regression" and count > 1 else None
        self._error_rate = settings.limits.errors_per_second
        self._allowance, self._allowance_at = float(self._error_rate), time.monotonic()
        self._logged_at = float("-inf")
        self._suppressed = 0
        self.predicted = self.errors = 0

    def predictions(self, events: Iterable[Event]) -> list[Outgoing]:
        messages = []
        for event in events:
            sample, answer = event.sample, event.sample.answer
            if not event.asks or answer is None:
                continue
            if self._debouncer:
                answer = self._debouncer.apply(answer)
            moment = datetime.fromtimestamp(sample.time, UTC)
            body = {"id": sample.id, "time": moment, "value": answer.value, **answer.details}
            messages.append(Outgoing(self._prediction_topic, _encode(body), self._qos))
        self.predicted += len(messages)
        return messages

    def refusals(self, errors: Iterable[tuple[Message | None, InputError]]) -> list[Outgoing]:
        """Every error is counted. One that is published says how many before it were not."""
        messages = []
        for source, error in errors:
            self.errors += 1
            now = time.monotonic()
            earned = (now - self._allowance_at) * self._error_rate
            self._allowance, self._allowance_at = (
                min(self._allowance + earned, self._error_rate),
                now,
            )
            if self._allowance < 1:
                self._suppressed += 1
                continue
            self._allowance -= 1
            body: dict[str, object] = {
                "code": error.code,
                "message": str(error),
                "topic": source.topic if source else None,
            }
            if error.id is not None:
                body["id"] = error.id
            if self._suppressed:
                body["suppressed"], self._suppressed = self._suppressed, 0
            messages.append(Outgoing(self._error_topic, _encode(body), self._qos))
            if now - self._logged_at > LOG_EVERY_S:  # The log is on the same flash as the state.
                self._logged_at = now
                log.warning("refused", model=self._name, reason=str(error), errors=self.errors)
        return messages
