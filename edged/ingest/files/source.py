"""What every kind of file gives, and how its records enter a model."""

import base64
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from edged.config.inputs import IMAGE
from edged.config.limits import Limits
from edged.ingest.values import Values, to_name
from edged.samples import Reading, Target

Task = Literal["regression", "classification"]


@dataclass(slots=True)
class Record:
    values: Values
    target: Target | None
    id: str | None = None  # Where it is in its file, for people.
    time: float | None = None
    load_image: Callable[[], bytes] | None = None


class Spellings:
    """Names that differ only in letter case, spacing or a full stop are one, spelled as first."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._known: dict[tuple[str, str], str | None] = {}

    def name(self, column: str, text: str) -> str | None:
        key = column, " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")
        if key in self._known:
            return self._known[key]
        name = to_name(column, " ".join(text.split()), self._limits.text)
        if len(self._known) < self._limits.classes + self._limits.fields:
            self._known[key] = name
        return name


@dataclass
class Source:
    """Each iteration reads from the start, and raises InputError at a row that makes no sense."""

    input: Literal["sensors", "image"]
    task: Task
    target: str
    count: int | None
    records: Callable[[], Iterator[Record]]
    spellings: Spellings
    columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    test: "Source | None" = None

    def __iter__(self) -> Iterator[Record]:
        return self.records()

    def check(self) -> None:
        """Raise now what would otherwise be raised part of the way through."""
        for _ in self:
            pass


def to_reading(record: Record, arrived: float, uptime: float | None = None) -> Reading:
    image = record.load_image() if record.load_image else None
    uptime = arrived if uptime is None else uptime
    return Reading(
        "sample", arrived, uptime, record.values, record.target, time=record.time, image=image
    )


def to_message(record: Record, target_name: str, labelled: bool) -> dict[str, Any]:
    """The JSON object that gives the same reading on a model's `sample` topic."""
    message: dict[str, Any] = dict(record.values)
    if record.time is not None:
        message["time"] = datetime.fromtimestamp(record.time, UTC).isoformat()
    if record.load_image:
        message[IMAGE] = base64.b64encode(record.load_image()).decode()
    if labelled and record.target is not None:
        message[target_name] = record.target
    return message
