"""A load generator that writes MQTT 3.1.1 packets itself.

paho spends as long on a message as the programs that are being timed, and on a small machine
would take their CPU and set the pace.
"""

import socket
import time
from dataclasses import dataclass


def _packet(kind, body):
    length, remaining = b"", len(body)
    while True:
        remaining, digit = divmod(remaining, 128)
        length += bytes([digit | (128 if remaining else 0)])
        if not remaining:
            return bytes([kind]) + length + body


def _text(text):
    return len(text.encode()).to_bytes(2) + text.encode()


@dataclass
class Exchange:
    replies: list[bytes]
    latencies: list[float]  # Each reply is taken to answer the oldest unanswered message.
    seconds: float

    @property
    def rate(self):
        return len(self.replies) / self.seconds


class Wire:
    """Publishes at QoS 1, and hears one topic filter at QoS 0."""

    def __init__(self, broker, replies):
        self._socket = socket.create_connection(("127.0.0.1", broker.port), timeout=120)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._unread = b""
        self._socket.sendall(
            _packet(0x10, _text("MQTT") + b"\x04\x02\x00\x00" + _text(""))
            + _packet(0x82, b"\x00\x01" + _text(replies) + b"\x00")
        )
        while not any(kind == 0x90 for kind, _ in self._packets()):
            pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._socket.close()

    def _packets(self):
        data, at = self._unread + (more := self._socket.recv(1 << 20)), 0
        if not more:
            raise ConnectionError("the broker hung up")
        packets = []
        while True:
            end, length, shift = at + 1, 0, 0
            while end < len(data) and data[end] & 128:
                length, shift, end = length | (data[end] & 127) << shift, shift + 7, end + 1
            if end >= len(data) or end + 1 + (length := length | data[end] << shift) > len(data):
                self._unread = data[at:]
                return packets
            packets.append((data[at], data[end + 1 : end + 1 + length]))
            at = end + 1 + length

    def exchange(self, topic, payloads, window, pause=0.0):
        """Keep `window` messages unanswered until all are. `topic` may be a list, one for each."""
        topics = [topic] * len(payloads) if isinstance(topic, str) else topic
        packets = [
            _packet(0x32, _text(name) + (index % 65535 + 1).to_bytes(2) + payload)
            for index, (name, payload) in enumerate(zip(topics, payloads, strict=True))
        ]
        sent_at, replies, latencies, started = [], [], [], time.perf_counter()
        while len(replies) < len(packets):
            if due := packets[len(sent_at) : len(replies) + window]:
                if pause:
                    time.sleep(pause)
                sent_at += [time.perf_counter()] * len(due)
                self._socket.sendall(b"".join(due))
            for kind, body in self._packets():
                if kind >> 4 == 3:
                    latencies.append(time.perf_counter() - sent_at[len(replies)])
                    replies.append(body[2 + int.from_bytes(body[:2]) :])
        return Exchange(replies, latencies, time.perf_counter() - started)
