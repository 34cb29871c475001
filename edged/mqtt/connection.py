"""One MQTT session, kept connected and subscribed by its own thread."""

import os
import select
import socket
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import structlog
from msgspec import Struct
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from edged.config.mqtt import MqttConfig
from edged.mqtt.client import BufferedClient
from edged.mqtt.dial import Identity, dial, explain_failure, explain_refusal
from edged.samples import Message

V5, V311 = MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311
VERSIONS = {"auto": [V5, V311], "5": [V5], "3.1.1": [V311]}
# A 3.1.1 broker may refuse MQTT 5, hang up on it, or wait for ever for the rest of the packet.
V5_PATIENCE_S = 3.0
FIRST_RETRY_S, LAST_RETRY_S = 0.1, 5.0
POLL_S, BUSY_POLL_S = 1.0, 0.01
LEAVING_S = 2.0

log = structlog.get_logger()


class Receipt(Struct, frozen=True):
    """What acknowledges a QoS 1 message. Packet ids mean nothing on any other connection."""

    client: Client
    packet_id: int


class Outgoing(Struct, frozen=True):
    topic: str
    payload: bytes | str
    qos: int = 0
    retain: bool = False


class Connection:
    """Callbacks run on the network thread, and must not block.

    Each attempt uses a new paho client, so nothing piles up while the broker is away and an old
    acknowledgement can never confirm a new message.
    """

    def __init__(
        self,
        config: MqttConfig,
        identity: Identity,
        subscriptions: Sequence[str],
        on_message: Callable[[Message, Receipt | None], None],
        *,
        on_change: Callable[[], None] = lambda: None,
        has_room: Callable[[], bool] = lambda: True,
        obsolete: Sequence[str] = (),
        held: str | None = None,
    ) -> None:
        """`held` is a reason not to connect until `release` is called."""
        self._config, self._identity = config, identity
        self._subscriptions, self._obsolete = subscriptions, obsolete
        self._on_message, self._on_change, self._has_room = on_message, on_change, has_room
        self._client: BufferedClient | None = None
        self._io = threading.RLock()
        self._closing = threading.Event()
        self._wake_reader, self._wake_writer = socket.socketpair()
        self._wake_writer.setblocking(False)
        self._thread = threading.Thread(target=self._run, name=identity.client_id, daemon=True)
        self._versions = VERSIONS[config.protocol]
        self._protocol = self._versions[0]
        self._dialled = 0.0
        self._reason: str | None = None  # Why the current attempt is failing.
        self._heard_back = False
        self._max_payload: int | None = None
        self.ready = False  # Connected, and every subscription granted.
        self.problem = self._held = held
        self.connects = 0
        self.last_progress = time.monotonic()

    def start(self) -> None:
        self._thread.start()

    def release(self) -> None:
        self._held = None

    def close(self) -> None:
        """Send what is queued and leave politely, so that the broker discards the will."""
        self._closing.set()
        self._wake()
        if self._thread.is_alive():
            self._thread.join(timeout=5)
        self._wake_reader.close()
        self._wake_writer.close()

    def accepts(self, topic: str, payload: bytes | str) -> bool:
        """Whether a message is within the packet size that the broker has announced."""
        return not self._max_payload or len(payload) + len(topic) <= self._max_payload

    def send(self, messages: Iterable[Outgoing] = (), acks: Iterable[Receipt] = ()) -> None:
        """Write from the calling thread, without waiting. Messages are dropped while offline."""
        with self._io:
            client = self._client
            if client is None or not client.is_connected():
                return
            for each in messages:
                if self.accepts(each.topic, each.payload):
                    client.post(each.topic, each.payload, each.qos, each.retain)
                else:
                    log.error("message is larger than the broker accepts", topic=each.topic)
            for receipt in acks:
                if receipt.client is client:
                    client.ack(receipt.packet_id, 1)
            if not client.write() or client.has_unsent:
                self._wake()

    def _wake(self) -> None:
        with suppress(OSError):  # Full means that it is already being woken.
            self._wake_writer.send(b"!")

    def _run(self) -> None:
        delay = FIRST_RETRY_S
        while not self._closing.is_set():
            self.last_progress, connects = time.monotonic(), self.connects
            if self._held:
                self._closing.wait(FIRST_RETRY_S * 2)
                continue
            self._attempt()
            if self._closing.is_set():
                return
            lasted = self.connects > connects and time.monotonic() - self._dialled > LAST_RETRY_S
            delay = FIRST_RETRY_S if lasted else min(delay * 1.5, LAST_RETRY_S)
            self._closing.wait(delay)

    def _attempt(self) -> None:
        self._dialled = time.monotonic()
        try:
            for protocol in self._versions:
                self._protocol, self._reason, self._heard_back = protocol, None, False
                self._serve(dial(self._config, self._identity, protocol))
                if self._heard_back or self._closing.is_set():
                    break
        except Exception as error:  # The thread must outlive anything, or the model goes deaf.
            self._reason = explain_failure(error)
        if not self._closing.is_set():
            silent = "it did not answer as a broker; check whether it wants TLS or a certificate"
            self._report(
                self._reason or ("the connection was lost" if self._heard_back else silent)
            )

    def _serve(self, client: BufferedClient) -> None:
        client.on_connect, client.on_subscribe = self._connected, self._subscribed
        client.on_message, client.on_disconnect = self._received, self._disconnected
        self._client = client
        try:
            give_up = time.monotonic() + V5_PATIENCE_S
            while not self._closing.is_set() and self._pump(client):
                self.last_progress = time.monotonic()
                can_fall_back = not self._heard_back and self._protocol != self._versions[-1]
                if can_fall_back and self.last_progress > give_up:
                    break
            self._leave(client)
        finally:
            with self._io:
                self._client, self.ready = None, False
                if connected := client.socket():
                    connected.close()
            self._on_change()

    def _pump(self, client: BufferedClient) -> bool:
        """Move one round of bytes; False once the connection is over."""
        connected: Any = client.socket()
        if connected is None:
            return False
        # Leaving messages unread holds them at the broker, where none is lost.
        reading = self._has_room()
        readable, _, _ = select.select(
            [self._wake_reader, connected] if reading else [self._wake_reader],
            [connected] if client.has_unsent else [],
            [],
            POLL_S if reading else BUSY_POLL_S,
        )
        if self._wake_reader in readable:
            self._wake_reader.recv(4096)
        with self._io:
            if connected in readable and not client.read():
                return False
            return not client.loop_misc() and client.write()

    def _leave(self, client: BufferedClient) -> None:
        with self._io:
            if not (self._closing.is_set() and client.is_connected()):
                return
            deadline = time.monotonic() + LEAVING_S / 2
            while client.holds_messages_back and time.monotonic() < deadline:
                if not self._pump(client):
                    return
            client.disconnect()
            connected: Any = client.socket()
            deadline = time.monotonic() + LEAVING_S
            while client.write() and client.has_unsent and time.monotonic() < deadline:
                select.select([], [connected], [], BUSY_POLL_S)
            _await_hang_up(connected.fileno(), deadline)

    def _connected(self, client: Client, _: Any, flags: Any, code: ReasonCode, props: Any) -> None:
        self._heard_back = str(code) != "Unsupported protocol version"
        if code.is_failure:
            self._reason = explain_refusal(str(code))
            return
        if self._protocol == V5:  # A later silence is a restart, and no reason to downgrade.
            self._versions = [V5]
        if self._identity.durable and self.connects and not flags.session_present:
            log.warning("the broker lost this session and its queue", id=self._identity.client_id)
        if packet_limit := getattr(props, "MaximumPacketSize", None):
            self._max_payload = packet_limit - 16  # Room for the packet's header.
        if self._obsolete and flags.session_present:
            client.unsubscribe(list(self._obsolete))
        if self._subscriptions:
            client.subscribe([(topic, 1) for topic in self._subscriptions])
        else:
            self._subscribed(client, None, 0, [], None)

    def _subscribed(self, _client: Client, _: Any, _id: int, codes: Any, _props: Any) -> None:
        refused = [t for t, code in zip(self._subscriptions, codes, strict=True) if code.is_failure]
        if refused:
            self._report(f"it refused the subscription to {', '.join(refused)}; check its ACL")
            return
        self.ready, self.problem = True, None
        self.connects += 1
        if self._identity.durable or self._identity.will:
            version = "5" if self._protocol == V5 else "3.1.1"
            log.info("connected", id=self._identity.client_id, mqtt=version)
        self._on_change()

    def _disconnected(self, _client: Client, _: Any, flags: Any, code: ReasonCode, __: Any) -> None:
        if flags.is_disconnect_packet_from_server:
            self._reason = f"it ended the connection ({code})"

    def _received(self, client: Client, _: Any, packet: MQTTMessage) -> None:
        message = Message(
            packet.topic,
            bytes(packet.payload),
            time.time(),
            time.monotonic(),
            bool(packet.retain),
            bool(packet.dup),
        )
        self._on_message(message, Receipt(client, packet.mid) if packet.qos else None)

    def _report(self, reason: str) -> None:
        problem = f"Cannot use the broker at {self._config.address}: {reason}"
        if problem != self.problem and (self._identity.durable or self._identity.will):
            log.error(problem, id=self._identity.client_id)
        self.problem = problem
        self._on_change()


def _await_hang_up(handle: int, deadline: float) -> None:
    """Closing a socket with unread bytes resets it, and the broker then discards the last
    acknowledgements. So read on, below any TLS.
    """
    with suppress(OSError):
        while time.monotonic() < deadline:
            if select.select([handle], [], [], BUSY_POLL_S)[0] and not os.read(handle, 1 << 16):
                return
