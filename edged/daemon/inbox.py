"""The queue between a model's network thread and its worker."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from edged.mqtt.connection import Receipt
from edged.samples import Message

OVERHEAD_BYTES = 400  # What a waiting message costs besides its payload.


@dataclass(slots=True)
class Delivery:
    message: Message | None  # None once shed. It keeps its place, since acks go in order.
    receipt: Receipt | None
    size: int


class Inbox:
    """Holds at most `capacity` bytes of messages that may be shed, and about as much of others."""

    def __init__(self, capacity: int, can_shed: Callable[[Message], bool]) -> None:
        self._capacity, self._can_shed = capacity, can_shed
        self._waiting: deque[Delivery] = deque()
        self._sheddable: deque[Delivery] = deque()
        self._bytes = self._sheddable_bytes = 0
        self._changed = threading.Condition(threading.Lock())
        self._woken = False
        self.received = self.shed = 0

    def __len__(self) -> int:
        return len(self._waiting)

    def has_room(self) -> bool:
        return self._bytes - self._sheddable_bytes < self._capacity

    def put(self, message: Message, receipt: Receipt | None) -> None:
        delivery = Delivery(message, receipt, len(message.payload))
        with self._changed:
            self.received += 1
            self._waiting.append(delivery)
            self._bytes += delivery.size + OVERHEAD_BYTES
            if self._can_shed(message):
                self._sheddable.append(delivery)
                self._sheddable_bytes += delivery.size
                while self._sheddable_bytes > self._capacity and len(self._sheddable) > 1:
                    self._shed_oldest()
            self._changed.notify()

    def _shed_oldest(self) -> None:
        oldest = self._sheddable.popleft()
        self._sheddable_bytes -= oldest.size
        self._bytes -= oldest.size
        oldest.message, oldest.size = None, 0
        self.shed += 1

    def wake(self) -> None:
        """Make `take` return at once, now or when next called."""
        with self._changed:
            self._woken = True
            self._changed.notify()

    def take(self, most: int, most_bytes: int, timeout: float) -> list[Delivery]:
        """Whatever is waiting, oldest first. A lone message waits for no others."""
        batch: list[Delivery] = []
        with self._changed:
            if not (self._waiting or self._woken) and timeout > 0:
                self._changed.wait(timeout)
            self._woken = False
            while self._waiting and most > 0 and most_bytes > 0:
                delivery = self._waiting.popleft()
                self._bytes -= delivery.size + OVERHEAD_BYTES
                if self._sheddable and self._sheddable[0] is delivery:
                    self._sheddable_bytes -= self._sheddable.popleft().size
                batch.append(delivery)
                most -= delivery.message is not None
                most_bytes -= delivery.size
        return batch
