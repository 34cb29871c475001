"""The daemon's own MQTT session: its status, its telemetry, and requests."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
import structlog

from edged.config.settings import Settings
from edged.daemon.reports import Reports
from edged.daemon.requests import Requests, refusal
from edged.errors import EdgedError
from edged.mqtt.connection import Connection, Outgoing, Receipt
from edged.mqtt.dial import Identity
from edged.mqtt.discovery import Discovery
from edged.mqtt.topics import Topics
from edged.samples import Message

MAX_WAITING = 64

log = structlog.get_logger()


class _Sender(msgspec.Struct):
    instance: str


class Control:
    """Runs on the daemon's main thread, through `serve`. Requests, which may wait for a model or
    the disk, are answered in order by a thread of their own.
    """

    def __init__(
        self, settings: Settings, reports: Reports, requests: Requests, wake: Callable[[], None]
    ) -> None:
        self._topics, self._interval = Topics(settings.device), settings.telemetry.interval
        self._reports, self._requests, self._wake = reports, requests, wake
        self._waiting: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._asked: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._discovery = Discovery(settings) if settings.home_assistant.discovery else None
        filters = [self._topics.request("#"), self._topics.status, self._topics.telemetry]
        self._announced: tuple[int, bool] | None = None
        self._reported_at = self._clashed_at = float("-inf")
        # The id is unique so that two daemons with one name can both stay connected to say so.
        self.connection = Connection(
            settings.mqtt,
            Identity(
                f"edged:{settings.device}::{reports.instance}",
                will=(self._topics.status, "offline"),
            ),
            filters + (self._discovery.subscriptions if self._discovery else []),
            self._keep,
            on_change=wake,
            has_room=lambda: self._waiting.qsize() + self._asked.qsize() < MAX_WAITING,
        )
        threading.Thread(target=self._answer_requests, name="requests", daemon=True).start()

    def _keep(self, message: Message, receipt: Receipt | None) -> None:
        if receipt:
            self.connection.send(acks=[receipt])
        if not f"{message.topic}/".startswith(self._topics.request("")):
            self._waiting.put(message)
            self._wake()
        elif not message.retained:  # A retained request would be obeyed at every reconnect.
            self._asked.put(message)

    def _answer_requests(self) -> None:
        while request := self._asked.get():
            verb = request.topic[len(self._topics.request("")) :]
            try:
                self._reply(verb, self._requests.answer(verb, request.payload, "mqtt"))
            except (ValueError, RecursionError) as error:  # Such as a topic one byte too long.
                log.warning("cannot send a reply", reason=str(error))

    def _reply(self, verb: str, reply: dict[str, Any]) -> None:
        topic, payload = self._topics.response(verb), msgspec.json.encode(reply)
        if not self.connection.accepts(topic, payload):
            cause = f"It was done, but the broker takes no reply of {len(payload)} bytes"
            error = EdgedError("too_large", cause, "Ask over HTTP, or raise its max_packet_size")
            payload = msgspec.json.encode({**refusal(error), "transaction": reply["transaction"]})
        self.connection.send([Outgoing(topic, payload, qos=1)])

    def seconds_to_telemetry(self) -> float:
        if not self.connection.ready:
            return self._interval
        return max(0, self._reported_at + self._interval - time.monotonic())

    def serve(self, *, online: bool) -> None:
        for _ in range(self._waiting.qsize()):
            self._dispatch(self._waiting.get())
        if not self.connection.ready:
            return
        if self._announced != (self.connection.connects, online):
            if self._discovery:
                self.connection.send(self._discovery.announcements())
            self._announce(online)
            self._reported_at = float("-inf")
            if online:
                log.info("online", topic=self._topics.status)
        if self.seconds_to_telemetry() == 0:
            self._publish_telemetry()

    def close(self) -> None:
        self._announce(online=False)
        self.connection.close()

    def _announce(self, online: bool) -> None:
        self._announced = (self.connection.connects, online)
        status = "online" if online else "offline"
        self.connection.send([Outgoing(self._topics.status, status, qos=1, retain=True)])

    def _publish_telemetry(self) -> None:
        self._reported_at = time.monotonic()
        self._reports.name_clash = self._reported_at - self._clashed_at < 3 * self._interval
        report = msgspec.json.encode(self._reports.collect())
        self.connection.send([Outgoing(self._topics.telemetry, report)])

    def _dispatch(self, message: Message) -> None:
        if message.topic not in (self._topics.telemetry, self._topics.status):
            if self._discovery:
                self.connection.send(self._discovery.react(message))
        elif message.retained:
            return
        elif message.topic == self._topics.telemetry:
            self._check_sender(message)
        elif message.payload != b"online" and self._announced and self._announced[1]:
            # After a power cut, the will of the old connection can arrive after this one's start.
            self._announce(online=True)

    def _check_sender(self, telemetry: Message) -> None:
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            sender = msgspec.json.decode(telemetry.payload, type=_Sender)
            if sender.instance == self._reports.instance:
                return
            self._clashed_at = time.monotonic()
            if not self._reports.name_clash:
                log.error(
                    f"Another daemon uses the device name '{self._topics.device}', and each will"
                    " miss messages. Give one of them another `device`."
                )
                self._publish_telemetry()  # So that the other one finds out too.
