"""From a message on any of a model's topics to readings."""

from typing import Any

from edged.config.inputs import InputConfig
from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest.native import NativeTopics
from edged.samples import Message, Reading


class Decoder:
    def __init__(self, config: InputConfig, limits: Limits, base_topic: str) -> None:
        self._largest = int(limits.payload)
        self._sample_topic = f"{base_topic}/sample"
        self._label_topic = f"{base_topic}/label"
        self._native = NativeTopics(config, limits)
        self.subscriptions = [f"{self._sample_topic}/#", self._label_topic]
        self.changed = False

    def decode(self, message: Message) -> list[Reading | InputError]:
        """One entry for each row. Bad input is returned as an error, never raised."""
        try:
            return self._route(message)
        except InputError as error:
            return [error.with_traceback(None)]

    def _route(self, message: Message) -> list[Reading | InputError]:
        if len(message.payload) > self._largest:
            raise InputError(
                "too_large",
                f"This message has {len(message.payload)} bytes, "
                f"and limits.payload is {self._largest}",
                "Send less at once, or raise that limit",
            )
        topic = message.topic
        if topic == self._sample_topic:
            label = None
        elif topic.startswith(f"{self._sample_topic}/"):
            label = topic[len(self._sample_topic) + 1 :]
        elif topic != self._label_topic:
            return []
        if message.retained:
            return []
        if not message.payload:
            raise InputError("empty", "This message is empty", "Send a sample or a label")
        if topic == self._label_topic:
            return self._native.labels(message)
        return self._native.samples(message, label)

    def snapshot(self) -> dict[str, Any]:
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        pass
