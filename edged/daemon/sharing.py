"""A model's link to other devices: snapshots for replicas, and class statistics for peers.

Both travel as retained messages, so the broker brings a newcomer up to date. Only the latest
counts, which makes repeats and their order harmless.
"""

import hashlib
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, cast

import msgspec
import structlog

from edged.config.settings import Settings
from edged.daemon.model import Model
from edged.daemon.teaching import restoring
from edged.daemon.worker import Worker
from edged.errors import EdgedError
from edged.learners.classification.corrections import SharesStatistics
from edged.mqtt.connection import Connection, Outgoing, Receipt
from edged.mqtt.dial import Identity
from edged.mqtt.topics import Topics
from edged.pipeline.corrections import set_share
from edged.pipeline.knowledge import knowledge_of
from edged.samples import Message
from edged.storage.folder import write_whole
from edged.storage.model_file import decode_model, encode_model

T = TypeVar("T")

TICK_S = 0.25
SETTLE_S = 1.0  # Someone who teaches five frames should not wait an interval for the last four.
MOST_WAITING_BYTES = 64_000_000
RECORD = "published.json"

log = structlog.get_logger()


@dataclass
class _Publication:
    """A retained message that follows the model, but no more often than the interval."""

    topic: str
    version_of: Callable[[Model], int]
    make: Callable[[], bytes]
    sent: tuple[int, int] | None = None  # The connection's number, and the model's version.
    sent_at: float = float("-inf")
    seen: int = -1
    seen_at: float = 0.0
    stale_since: float | None = None

    def is_due(self, connects: int, version: int, interval: float) -> bool:
        now = time.monotonic()
        if version != self.seen:
            self.seen, self.seen_at = version, now
        if self.sent == (connects, version):
            self.stale_since = None
            return False
        if self.sent is None or self.sent[0] != connects:  # The broker may have lost it.
            return True
        self.stale_since = self.stale_since or now
        has_settled = now - self.seen_at >= SETTLE_S or now - self.stale_since >= interval
        return has_settled and now - self.sent_at >= interval


class Link:
    """Has a thread and a broker session of its own, so that megabytes hold up no prediction."""

    def __init__(self, settings: Settings, worker: Worker) -> None:
        self._settings, self._worker, self._name = settings, worker, worker.name
        self._config = config = settings.models[worker.name].sharing
        self._topics = Topics(settings.device)
        self._publications: list[_Publication] = []
        self._filters: list[str] = []
        if config.publish:
            topic = self._topics.snapshot(self._name)
            self._publications.append(_Publication(topic, lambda m: m.version, self._snapshot))
        if config.exchange:
            topic = self._topics.statistics(self._name, config.exchange)
            self._publications.append(_Publication(topic, lambda m: m.revision, self._statistics))
            self._filters.append(Topics("+").statistics("+", config.exchange))
        if config.follow:
            self._filters.append(Topics(config.follow).snapshot(self._name))
        self._record = settings.storage.dir / self._name / RECORD
        self._waiting: dict[str, bytes] = {}
        self._taken: dict[str, bytes] = {}  # By topic, a digest of what the model holds from it.
        self._problems: dict[str, str] = {}
        self._taken_count = self._sent_count = 0
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"{self._name}-link", daemon=True)

    @property
    def is_needed(self) -> bool:
        return bool(self._publications or self._filters or self._record.exists())

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(timeout=5)

    def _run(self) -> None:
        while self._worker.state == "loading":
            if self._closing.wait(0.05):
                return
        while self._worker.state == "running" and self.is_needed and not self._closing.is_set():
            try:
                self._serve(self._on_model(lambda model: model))
            except Exception:
                log.error(
                    "sharing failed, and will be tried again", model=self._name, exc_info=True
                )
                self._closing.wait(max(self._config.interval, 10))

    def _serve(self, model: Model) -> None:
        """Until the learner is replaced. Subscribing afresh then brings it all that is retained."""
        generation, self._taken = model.generation, {}
        for publication in self._publications:
            publication.sent = None
        if model.is_replica and model.pipeline.learned:
            self._worker.connection.release()
        connection = Connection(
            self._settings.mqtt,
            Identity(f"edged:{self._settings.device}:{self._name}:link"),
            self._filters,
            lambda message, receipt: self._keep(connection, message, receipt),
        )
        connection.start()
        try:
            has_withdrawn = False
            while model.generation == generation and not self._closing.wait(TICK_S):
                if connection.ready:
                    has_withdrawn = has_withdrawn or self._withdraw(connection)
                    self._publish(model, connection)
                while self._waiting and not model.pipeline.frozen:
                    self._take(model, connection, *self._waiting.popitem())
                model.sharing = self._report(connection)
                if not (self._publications or self._filters) and has_withdrawn:
                    return
        finally:
            connection.close()

    def _on_model(self, job: Callable[[Model], T]) -> T:
        return self._worker.submit(job).result()

    def _keep(self, connection: Connection, message: Message, receipt: Receipt | None) -> None:
        if receipt:
            connection.send(acks=[receipt])
        others = sum(
            len(it) for topic, it in self._waiting.copy().items() if topic != message.topic
        )
        is_own = any(message.topic == each.topic for each in self._publications)
        if not is_own and others < MOST_WAITING_BYTES:
            self._waiting[message.topic] = message.payload

    def _take(self, model: Model, connection: Connection, topic: str, payload: bytes) -> None:
        digest = hashlib.sha256(payload).digest()
        if self._taken.get(topic) == digest:
            return
        source = "/".join(topic.split("/")[1:3])
        try:
            if self._config.follow:
                self._follow(model, payload)
            else:
                self._on_model(lambda model: _set_share(model, source, payload))
        except EdgedError as error:
            if self._problems.get(topic) != str(error) and len(self._problems) < 100:
                log.error(f"Refused what {source} shares. {error}", model=self._name)
                self._problems[topic] = str(error)
            refusal = {"code": error.code, "message": str(error), "topic": topic}
            errors = self._topics.model(self._name, "error")
            connection.send([Outgoing(errors, msgspec.json.encode(refusal))])
        else:
            self._problems.pop(topic, None)
            self._taken_count += 1
            if payload:
                self._taken[topic] = digest
            else:
                self._taken.pop(topic, None)

    def _follow(self, model: Model, payload: bytes) -> None:
        if payload:  # A trainer that stops publishing leaves its replicas with what they have.
            knowledge = decode_model(payload, "The snapshot")
            empty = model.new_learner()  # Here, since opening a backbone would hold up answers.
            self._on_model(lambda model: restoring.follow(model, empty, knowledge))
            self._worker.connection.release()

    def _publish(self, model: Model, connection: Connection) -> None:
        for each in self._publications:
            connects, version = connection.connects, each.version_of(model)
            if each.is_due(connects, version, self._config.interval):
                connection.send([Outgoing(each.topic, each.make(), qos=1, retain=True)])
                each.sent, each.sent_at = (connects, version), time.monotonic()
                self._sent_count += 1

    def _snapshot(self) -> bytes:
        return encode_model(self._on_model(lambda m: knowledge_of(m.pipeline, to_serve=True)))

    def _statistics(self) -> bytes:
        return self._on_model(lambda m: cast(SharesStatistics, m.pipeline.learner).own_statistics())

    def _withdraw(self, connection: Connection) -> bool:
        """Take off the broker what earlier settings put there."""
        wanted, before = [each.topic for each in self._publications], _topics_in(self._record)
        connection.send(Outgoing(t, b"", qos=1, retain=True) for t in before if t not in wanted)
        with suppress(OSError):
            if not wanted:
                self._record.unlink(missing_ok=True)
            elif wanted != before:
                write_whole(self._record, msgspec.json.encode(wanted))
        return True

    def _report(self, connection: Connection) -> dict[str, object]:
        refusals = (f"{topic}: {problem}" for topic, problem in self._problems.items())
        return {
            "shares_sent": self._sent_count,
            "shares_taken": self._taken_count,
            "sharing_problem": connection.problem or next(refusals, None),
        }


def links_for(settings: Settings, workers: Mapping[str, Worker]) -> list[Link]:
    links = (Link(settings, worker) for worker in workers.values())
    return [link for link in links if link.is_needed]


def _set_share(model: Model, peer: str, statistics: bytes) -> None:
    set_share(model.pipeline, peer, statistics or None)
    model.refinements += 1
    model.store.changed = True  # It is in no journal, since the broker has it.


def _topics_in(record: Path) -> list[str]:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(record.read_bytes(), type=list[str])
    return []
