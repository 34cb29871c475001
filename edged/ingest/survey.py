"""What is on some topics: each field's path, type and rate."""

import math
import statistics
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal, TypeAlias

from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest import documents, formats, frames, names
from edged.ingest.filters import without_overlap
from edged.ingest.formats.rows import PayloadRow, Rows
from edged.ingest.formats.sparkplug import Sparkplug, is_sparkplug, related_topics
from edged.ingest.times import from_epoch, parse_time
from edged.ingest.values import SWITCH_WORDS, comparable, quote, to_number
from edged.samples import Message

Kind: TypeAlias = Literal["number", "on/off", "counter", "time", "id", "text", "image", "missing"]
Where: TypeAlias = tuple[tuple[str, Any], ...]

_IMAGE_STARTS = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"RIFF")
_SENSOR_KEYS = ("model", "id", "channel")  # How rtl_433 tells its sensors apart.
_MOST_FIELDS = 2000
_REMEMBERED = 50


@dataclass
class Finding:
    topic: str
    where: Where
    path: str | None
    batched: bool = False  # Its rows come several to a message, so need their own times.
    count: int = 0
    example: str = ""
    kinds: Counter[Kind] = field(default_factory=Counter)
    arrivals: deque[float] = field(default_factory=lambda: deque(maxlen=_REMEMBERED))
    numbers: deque[float] = field(default_factory=lambda: deque(maxlen=_REMEMBERED))

    @property
    def label(self) -> str:
        return self.path or self.topic

    @property
    def kind(self) -> Kind:
        known = [kind for kind, _ in self.kinds.most_common() if kind != "missing"]
        if not known or ("text" in known and "on/off" in known):
            return "text" if known else "missing"
        if known[0] == "number" and self._is_counter():
            return "counter"
        return known[0]

    def _is_counter(self) -> bool:
        """Only one that has been seen to rise, or whose name leaves no doubt."""
        rises = [after - before for before, after in pairwise(self.numbers)]
        if any(rise < 0 for rise in rises):
            return False
        is_energy = names.words_of(self.label)[-1:] == ["energy"] and any(rises)
        return is_energy or names.suspicion(self.label, 0.5) == "total"

    @property
    def gaps(self) -> list[float]:
        return [after - before for before, after in pairwise(self.arrivals)]

    @property
    def interval(self) -> float | None:
        return statistics.median(self.gaps) if self.gaps else None

    def see(self, raw: object, arrived: float | None) -> None:
        kind = _kind_of(self.label, raw)
        self.count += 1
        self.kinds[kind] += 1
        if kind != "missing" or not self.example:
            self.example = "" if kind == "image" else quote(raw)
        if kind == "number" and isinstance(number := comparable(raw), float):
            self.numbers.append(number)
        if arrived is not None and arrived not in self.arrivals:
            self.arrivals.append(arrived)


def _is_image(raw: object) -> bool:
    with suppress(InputError):
        return frames.unwrap_field(raw).startswith(_IMAGE_STARTS)
    return False


def _kind_of(name: str, raw: object) -> Kind:
    if _is_image(raw):
        return "image"
    if names.is_id(name):
        return "id"
    try:
        number = to_number(name, raw)
    except InputError:
        return "time" if names.is_clock(name) or parse_time(raw, None) else "text"
    if number is None or not math.isfinite(number):
        return "missing"
    if isinstance(raw, bool) or str(raw).strip().lower() in SWITCH_WORDS:
        return "on/off"
    is_time = names.is_clock(name, number) or names.is_clock(name.rpartition(".")[2], number)
    return "time" if is_time or (from_epoch(number) and "time" in name) else "number"


def subscriptions(topics: list[str]) -> list[str]:
    """Sparkplug data makes no sense without its births."""
    return without_overlap(it for topic in topics for it in (topic, *related_topics(topic)[0]))


class Survey:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._sparkplug = Sparkplug(limits)
        self._findings: dict[tuple[str, str, str | None], Finding] = {}
        self.problems: dict[str, str] = {}
        self.messages = 0

    @property
    def findings(self) -> list[Finding]:
        return sorted(self._findings.values(), key=lambda it: (it.topic, repr(it.where)))

    def observe(self, message: Message) -> None:
        self.messages += 1
        try:
            rows = self._rows(message) if message.payload else []
            for row in rows:
                if isinstance(row, InputError):
                    raise row
                self._observe_row(message, row, batched=len(rows) > 1)
        except InputError as error:
            if len(self.problems) < _MOST_FIELDS:
                self.problems[message.topic] = str(error)

    def _rows(self, message: Message) -> Rows:
        if len(message.payload) > self._limits.payload:
            raise InputError("too_large", "A message is over limits.payload", "Raise that limit")
        if is_sparkplug(message.topic):
            return self._sparkplug.read(message)
        if message.payload.startswith(_IMAGE_STARTS):
            return [PayloadRow(message.payload)]
        return formats.read_rows(message, "auto", self._limits)

    def _observe_row(self, message: Message, row: PayloadRow, *, batched: bool) -> None:
        if row.offline:
            return
        topic = message.topic
        if is_sparkplug(topic):
            topic = topic.replace("BIRTH/", "DATA/", 1)
        where = _sender(row)
        for path, raw in self._leaves(row).items():
            if row.metrics is None and path in dict(where):
                continue
            key = topic, repr(where), path
            if key not in self._findings and len(self._findings) < _MOST_FIELDS:
                self._findings[key] = Finding(topic, where, path)
            if finding := self._findings.get(key):
                finding.batched |= batched and row.time is not None and not is_sparkplug(topic)
                finding.see(raw, None if message.retained else message.uptime)

    def _leaves(self, row: PayloadRow) -> dict[str | None, Any]:
        document = row.document if row.metrics is None else row.metrics
        if isinstance(document, list):
            document = {"": document}
        if not isinstance(document, dict) or documents.is_buffer(document):
            return {None: document}
        leaves = documents.flatten(document, self._limits)
        return {path: raw for path, raw in leaves.items() if 0 < len(path) <= self._limits.text}


def _sender(row: PayloadRow) -> Where:
    tags, document = row.tags, row.document
    if not tags and isinstance(document, dict) and {"model", "time"} <= document.keys():
        tags = {key: document[key] for key in _SENSOR_KEYS if key in document}
    simple = ((key, it) for key, it in tags.items() if isinstance(it, str | int))
    return tuple((key, it) for key, it in simple if len(f"{key}{it}") < 200)[:16]
