"""From a message on any of a model's topics to readings."""

from typing import Any

import msgspec

from edged.config.inputs import InputConfig
from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest.existing import ExistingTopics
from edged.ingest.filters import without_overlap
from edged.ingest.formats.sparkplug import Birth
from edged.ingest.native import NativeTopics
from edged.samples import Message, Reading


class Decoder:
    def __init__(self, config: InputConfig, limits: Limits, base_topic: str) -> None:
        self._largest = int(limits.payload)
        self._sample_topic = f"{base_topic}/sample"
        self._taught = f"{base_topic}/sample/"  # Followed by a class.
        self._label_topic = f"{base_topic}/label"
        # A field's wildcard may match these, and each answer would then ask for another.
        self._outputs = (f"{base_topic}/prediction", f"{base_topic}/error")
        self._native = NativeTopics(config, limits)
        self._existing = ExistingTopics(config, limits)
        self.subscriptions = without_overlap(
            [f"{self._sample_topic}/#", self._label_topic, *self._existing.filters]
        )

    @property
    def changed(self) -> bool:
        """Whether there is something new in `snapshot`. Clear it once that is stored."""
        return self._existing.sparkplug.changed

    @changed.setter
    def changed(self, changed: bool) -> None:
        self._existing.sparkplug.changed = changed

    def decode(self, message: Message) -> list[Reading | InputError]:
        """One entry for each row. Bad input is returned as an error, never raised."""
        try:
            return self._route(message)
        except InputError as error:
            return [error.detached()]

    def _route(self, message: Message) -> list[Reading | InputError]:
        topic = message.topic
        is_own = topic in (self._sample_topic, self._label_topic) or topic.startswith(self._taught)
        if not is_own and (topic in self._outputs or not self._existing.hears(topic)):
            return []
        if len(message.payload) > self._largest:
            raise InputError(
                "too_large",
                f"This message has {len(message.payload)} bytes, "
                f"and limits.payload is {self._largest}",
                "Send less at once, or raise that limit",
            )
        if not is_own:
            return self._existing.decode(message)
        if message.retained:
            return []
        if not message.payload:
            raise InputError("empty", "This message is empty", "Send a sample or a label")
        if topic == self._label_topic:
            return self._native.labels(message)
        return self._native.samples(message, topic[len(self._taught) :] or None)

    def snapshot(self) -> dict[str, Any]:
        births = self._existing.sparkplug.births
        return {"sparkplug_births": msgspec.to_builtins(births, str_keys=True)}

    def restore(self, state: dict[str, Any]) -> None:
        births = state.get("sparkplug_births", {})
        self._existing.sparkplug.births = msgspec.convert(births, dict[str, Birth], str_keys=True)
