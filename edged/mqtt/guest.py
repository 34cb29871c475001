"""A short visit to the broker, for commands such as `feed`, `ctl` and `inspect`."""

import queue
import threading
import time
import uuid
from collections.abc import Sequence
from typing import Any, Self

import msgspec
from paho.mqtt.client import topic_matches_sub

from edged.config.mqtt import MqttConfig
from edged.errors import EdgedError, SetupError
from edged.mqtt.connection import Connection, Outgoing, Receipt
from edged.mqtt.dial import Identity
from edged.mqtt.topics import Topics
from edged.samples import Message

CONNECT_TIMEOUT_S = 10
ASK_AGAIN_S = 2.5  # Longer than a daemon takes to answer while its models are busy.
MAX_WAITING = 100_000


class Guest:
    """Entering waits until subscribed, or raises SetupError with the broker's reason."""

    def __init__(self, config: MqttConfig, subscriptions: Sequence[str]) -> None:
        self._messages: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._subscriptions = subscriptions
        self._changed = threading.Event()
        self._connection = Connection(
            config,
            Identity(f"edged-guest-{uuid.uuid4().hex[:10]}"),
            subscriptions,
            self._keep,
            on_change=self._changed.set,
            has_room=lambda: self._messages.qsize() < MAX_WAITING,
        )

    def __enter__(self) -> Self:
        connection = self._connection
        connection.start()
        while not (connection.ready or connection.problem):
            if not self._changed.wait(CONNECT_TIMEOUT_S):
                break
            self._changed.clear()
        if not connection.ready:
            cause = connection.problem or "The broker did not answer"
            connection.close()
            raise SetupError("no_broker", cause, "The broker is set in [mqtt] or EDGED_MQTT__URL")
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def _keep(self, message: Message, receipt: Receipt | None) -> None:
        # The demo's broker also sends a newcomer what is retained on other clients' topics.
        wanted = (topic_matches_sub(each, message.topic) for each in self._subscriptions)
        if not message.retained or any(wanted):
            self._messages.put(message)
        if receipt:
            self._connection.send(acks=[receipt])

    def publish(self, topic: str, payload: bytes | str, qos: int = 1, retain: bool = False) -> None:
        self._connection.send([Outgoing(topic, payload, qos, retain)])

    def receive(self, timeout: float) -> Message | None:
        try:
            return self._messages.get(timeout=max(timeout, 0))
        except queue.Empty:
            return None


def request(
    config: MqttConfig, device: str, verb: str, body: dict[str, Any], *, timeout: float = 10
) -> Any:
    """Ask a running daemon, and return the `data` of its reply."""
    topics, transaction = Topics(device), uuid.uuid4().hex
    with Guest(config, [topics.response(verb)]) as guest:
        question = msgspec.json.encode({**body, "transaction": transaction})
        ask_at = time.monotonic()
        deadline = ask_at + timeout
        while (now := time.monotonic()) < deadline:
            if now >= ask_at:
                guest.publish(topics.request(verb), question)
                # A daemon that is starting misses it. Only a harmless question may come twice.
                ask_at = now + ASK_AGAIN_S if verb == "stats" else deadline
            message = guest.receive(min(ask_at, deadline) - now)
            reply = msgspec.json.decode(message.payload) if message else {}
            if reply.get("transaction") != transaction:
                continue
            if reply["status"] == "ok":
                return reply["data"]
            raise EdgedError(reply["code"], "The daemon refused", reply["error"].removesuffix("."))
    raise SetupError(
        "no_daemon",
        f"No daemon named '{device}' answered on {config.address} within {timeout:g} s",
        "Check that `edged run` is running with the same settings",
    )
