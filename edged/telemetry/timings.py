"""Where a model's time goes."""

from collections.abc import Sequence

from edged.samples import Message


class Timings:
    """Written by the model's worker, and read by any thread."""

    def __init__(self) -> None:
        self.training_seconds = 0.0
        self.latency_seconds = 0.0

    def answered(self, messages: Sequence[Message], now: float) -> None:
        """`now` is on the clock of `Message.uptime`."""
        self.latency_seconds += sum(now - message.uptime for message in messages)

    def trained(self, seconds: float) -> None:
        self.training_seconds += seconds
