"""Home Assistant's MQTT discovery: a retained description of each entity."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from edged import __version__
from edged.config.settings import Settings
from edged.mqtt.connection import Outgoing
from edged.mqtt.topics import Topics
from edged.samples import Message

_Entity = tuple[str, str, dict[str, Any]]  # Its platform, its key within the model, and settings.

_MEASURED: dict[str, Any] = {"state_class": "measurement"}
_PERCENT = {**_MEASURED, "unit_of_measurement": "%"}
_DIAGNOSTIC = {"entity_category": "diagnostic"}


class Discovery:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._topics = settings, Topics(settings.device)
        self._node = f"edged_{_slug(settings.device)}"
        prefix = settings.home_assistant.prefix
        self._birth = f"{prefix}/status"
        self.subscriptions = [self._birth, f"{prefix}/+/{self._node}/+/config"]
        self._configs = {
            f"{prefix}/{platform}/{self._node}/{_slug(model)}-{key}/config": msgspec.json.encode(
                {**self._common(model, key), **config}
            )
            for model in settings.models
            for platform, key, config in self._entities(model)
        }

    def announcements(self) -> list[Outgoing]:
        return [Outgoing(t, config, qos=1, retain=True) for t, config in self._configs.items()]

    def react(self, message: Message) -> list[Outgoing]:
        """Announce again when Home Assistant starts, and remove the entities of former models."""
        if message.topic == self._birth:
            is_birth = message.payload == b"online" and not message.retained
            return self.announcements() if is_birth else []
        if message.retained and message.payload and message.topic not in self._configs:
            return [Outgoing(message.topic, b"", qos=1, retain=True)]
        return []

    def _common(self, model: str, key: str) -> dict[str, Any]:
        return {
            "unique_id": f"edged/{self._settings.device}/{model}/{key}",
            "availability_topic": self._topics.status,  # Its payloads are the default ones.
            "device": {
                "identifiers": [f"edged/{self._settings.device}/{model}"],
                "name": f"{self._settings.device} {model}",
                "model": f"edged {self._settings.models[model].task}",
                "sw_version": __version__,
            },
            "origin": {"name": "edged", "sw_version": __version__},
        }

    def _entities(self, model: str) -> Iterator[_Entity]:
        config = self._settings.models[model]
        predictions = Topics(self._settings.device_of(model)).model(model, "prediction")
        figures = f"value_json['models'].get('{model}', {{}})"

        def answer(key: str, name: str, *, percent: bool = False, **more: Any) -> _Entity:
            return _sensor(key, name, predictions, "value_json", percent, more)

        def figure(key: str, name: str, *, percent: bool = False, **more: Any) -> _Entity:
            return _sensor(key, name, self._topics.telemetry, figures, percent, _DIAGNOSTIC | more)

        if config.task == "regression":
            amount: dict[str, Any] = _MEASURED | {"suggested_display_precision": 2}
            if config.unit:
                amount["unit_of_measurement"] = config.unit
            yield answer("value", "Prediction", **amount)
            yield answer("lower", "Lower bound", **amount)
            yield answer("upper", "Upper bound", **amount)
            yield figure("mae", "Mean error", **amount)
            yield figure("baseline_mae", "Baseline error", **amount)
            yield figure("coverage", "Interval coverage", percent=True)
        else:
            # Some releases would show a sensor of text as the word None.
            named = "{{ value_json.get('value') or 'unknown' }}"
            yield answer("value", "Prediction", value_template=named)
            yield answer("confidence", "Confidence", percent=True)
            yield figure("accuracy", "Accuracy", percent=True)
            yield figure("review_queue", "To review", **_MEASURED)
        yield figure("learned", "Samples learned", state_class="total")  # A rollback lowers it.
        problem = {
            "name": "Problem",
            "state_topic": self._topics.telemetry,
            "value_template": f"{{{{ 'OFF' if {figures}.get('healthy') else 'ON' }}}}",
            "device_class": "problem",
        }
        yield "binary_sensor", "problem", problem | _DIAGNOSTIC


def _sensor(
    key: str, name: str, topic: str, table: str, percent: bool, more: dict[str, Any]
) -> _Entity:
    """A number that is null or absent renders as None, which Home Assistant shows as unknown."""
    value = f"{table}.get('{key}')"
    if percent:
        value = f"none if {value} is none else ({value} * 100) | round(1)"
    config = {"name": name, "state_topic": topic, "value_template": f"{{{{ {value} }}}}"}
    return "sensor", key, config | more | (_PERCENT if percent else {})


def _slug(name: str) -> str:
    """A discovery topic allows fewer characters than a name does. Different names stay apart.

    >>> _slug("line-1"), _slug("küche.1")
    ('line-1', 'k_che_1_9dfa7a')
    """
    plain = re.sub(r"[^a-zA-Z0-9_-]", "_", name)
    return name if plain == name else f"{plain}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"
