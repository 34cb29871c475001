"""Find a message that takes the whole process down, so that it cannot do so for ever.

Such a message is never acknowledged, so the broker redelivers it after every restart. While
redelivered messages are handled, a marker file says which. A marker that is still there at the
next start means that they were fatal: they are then handled alone, and one that proves fatal
several times by itself is set aside.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from edged.pipeline.repeats import key_of
from edged.samples import Message

# One death proves little: the power may have gone just then.
FATAL_AFTER = 3


class Suspects:
    def __init__(self, folder: Path) -> None:
        self._marker = folder / "in-hand"
        self._key: int | None = None
        self._deaths = 0
        self._batch = 0  # How many messages were in hand, and so have to be handled alone.
        with suppress(OSError, ValueError):
            self._key, self._deaths, self._batch = map(int, self._marker.read_text().split())
        self._unchecked = self._batch

    def need_isolation(self, messages: Sequence[Message]) -> bool:
        return self._unchecked > 0 and len(messages) > 1 and messages[0].redelivered

    def is_fatal(self, messages: Sequence[Message]) -> bool:
        return self._deaths >= FATAL_AFTER and len(messages) == 1 and self._is_suspect(messages[0])

    def _is_suspect(self, message: Message) -> bool:
        return key_of(message.topic, message.payload) == self._key

    @contextmanager
    def watching(self, messages: Sequence[Message]) -> Iterator[None]:
        first = messages[0]
        if not first.redelivered:  # Marking every batch would wear the flash.
            yield
            return
        deaths = 0 if len(messages) > 1 else 1 + (self._deaths if self._is_suspect(first) else 0)
        batch = max(self._batch, len(messages))
        with suppress(OSError):
            self._marker.write_text(f"{key_of(first.topic, first.payload)} {deaths} {batch}")
        try:
            yield
        finally:
            self._unchecked -= 1
            with suppress(OSError):
                self._marker.unlink()
