"""paho's client, with buffers between it and its socket."""

import io
import time
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import MessageState, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.properties import VariableByteIntegers

CHUNK_BYTES = 65536


class BufferedClient(Client):
    """paho makes four system calls to read a packet and one to write it, and each hands the
    interpreter to another thread. That was a third of the cost of a sensor message.

    The caller drives it with `read` and `write`, from one thread at a time.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._incoming, self._incoming_size = io.BytesIO(), 0
        self._outgoing = bytearray()
        self._version = self._protocol

    def _sock_recv(self, bufsize: int) -> bytes:
        if data := self._incoming.read(bufsize):
            return data
        chunk = super()._sock_recv(max(bufsize, CHUNK_BYTES))
        self._incoming, self._incoming_size = io.BytesIO(chunk), len(chunk)
        return self._incoming.read(bufsize)

    def _packet_queue(
        self, command: int, packet: bytes | bytearray, *_: Any, **__: Any
    ) -> MQTTErrorCode:
        self._outgoing += packet
        return MQTTErrorCode.MQTT_ERR_SUCCESS

    def _handle_publish(self) -> MQTTErrorCode:
        """Leave MQTT 5 properties at the head of the payload: paho is slow to parse even none."""
        self._protocol = MQTTProtocolVersion.MQTTv311
        try:
            return super()._handle_publish()
        finally:
            self._protocol = self._version

    def _handle_on_message(self, message: MQTTMessage) -> None:
        self._protocol = self._version
        if self._version == MQTTProtocolVersion.MQTTv5:
            sizes = VariableByteIntegers.decode(message.payload[:4])  # type: ignore[no-untyped-call]
            message.payload = message.payload[sum(sizes) :]  # The properties, and their length.
        if self.on_message:
            self.on_message(self, None, message)

    def post(self, topic: str, payload: bytes | str, qos: int, retain: bool) -> None:
        """Publish, sparing paho the lock that it makes for each message's sender to wait on."""
        if qos or isinstance(payload, str):
            self.publish(topic, payload, qos, retain)
        else:
            self._send_publish(0, topic.encode(), payload, retain=retain)

    @property
    def has_unsent(self) -> bool:
        return bool(self._outgoing)

    @property
    def holds_messages_back(self) -> bool:
        """Whether some wait for the broker to acknowledge those before them."""
        return any(
            each.state == MessageState.MQTT_MS_QUEUED for each in self._out_messages.values()
        )

    def read(self) -> bool:
        """Handle every packet that one read brings. False once the connection is over."""
        while self.loop_read() == MQTTErrorCode.MQTT_ERR_SUCCESS:
            connected: Any = self.socket()
            # TLS may hold decrypted bytes that select cannot see.
            is_pending = hasattr(connected, "pending") and connected.pending()
            if self._incoming.tell() >= self._incoming_size and not is_pending:
                return True
        return False

    def write(self) -> bool:
        """Send what the socket takes without waiting. False once the connection is over."""
        try:
            if self._outgoing:
                del self._outgoing[: self._sock_send(bytes(self._outgoing[: 16 * CHUNK_BYTES]))]
                self._last_msg_out = time.monotonic()  # Or paho would ping a busy broker.
        except BlockingIOError:
            pass
        except OSError:
            return False
        return True
