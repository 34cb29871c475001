"""Sparkplug B. A birth message gives the names and types that later data messages leave out."""

from collections.abc import Iterator
from typing import Any

import msgspec

from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest.documents import check_rows
from edged.ingest.formats.rows import PayloadRow, Rows
from edged.ingest.times import from_epoch
from edged.ingest.values import quote, too_long
from edged.samples import Message

NAMESPACE = "spBv1.0/"
_SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}  # By datatype: Int8 to Int64.
_GOOD_QUALITY = range(192, 256)
_MOST_METRICS = 100_000  # Of all senders together.
_MOST_SENDERS = 2000
_LARGEST = 2 << 20  # A payload of empty metrics takes sixty times its size once parsed.


class Birth(msgspec.Struct):
    aliases: dict[int, str] = {}
    types: dict[str, int] = {}
    session: int | None = None  # A node's bdSeq, which its death message repeats.


def is_sparkplug(topic: str) -> bool:
    return topic.startswith(NAMESPACE)


def related_topics(topic: str) -> tuple[list[str], list[str]]:
    """The filters that carry a field's values or their end, and those that only explain them."""
    levels = topic.split("/")
    if not is_sparkplug(topic) or len(levels) < 4:
        return [topic], []
    group, node, device = levels[1], levels[3], levels[4:]
    scope = "D" if device or (node == "#" and levels[2].startswith("D")) else "N"

    def named(kind: str, *rest: str) -> str:
        return "/".join([f"{NAMESPACE}{group}", kind, node, *rest])

    own = [named(scope + kind, *device) for kind in ("DATA", "BIRTH", "DEATH")]
    return ([*own, named("NDEATH")], [named("NBIRTH")]) if scope == "D" else (own, [])


class Sparkplug:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self.births: dict[str, Birth] = {}
        self.changed = False

    def read(self, message: Message) -> Rows:
        from edged.ingest.formats.sparkplug_schema import parse  # protobuf is slow to import.

        _, group, kind, *rest = [*message.topic.split("/"), ""]
        if kind[1:] not in ("BIRTH", "DATA", "DEATH") or kind[0] not in "ND":
            return []
        if len(message.payload) > _LARGEST:
            raise InputError(
                "too_large", f"A Sparkplug payload may have {_LARGEST} bytes", "Send fewer metrics"
            )
        payload, sender = parse(message.payload), "/".join([group, *rest[:-1]])
        if kind.endswith("DEATH"):
            return self._death(sender, payload)
        if kind.endswith("BIRTH"):
            self._birth(sender, payload)
        return self._rows(payload, sender)

    def _death(self, sender: str, payload: Any) -> Rows:
        """A broker may publish the will of an old session after the node is back."""
        living, dead = self.births.get(sender, Birth()).session, _session(payload)
        is_stale = living is not None and dead is not None and living != dead
        return [] if is_stale else [PayloadRow(None, offline=True)]

    def _birth(self, sender: str, payload: Any) -> None:
        # The old aliases are wrong from here on, even if this birth is refused.
        previous = self.births.pop(sender, None)
        was_changed, self.changed = self.changed, True
        birth = Birth(session=_session(payload))
        for name, metric in self._named(payload.metrics, birth):
            birth.types[name] = metric.datatype
            if metric.HasField("alias"):
                birth.aliases[metric.alias] = name
            if len(birth.types) + len(birth.aliases) > _MOST_METRICS:
                raise InputError("too_many_fields", "This birth has too many metrics", "Split it")
        self.births[sender] = birth
        self.changed = was_changed or birth != previous
        held = sum(len(it.types) + len(it.aliases) for it in self.births.values())
        while held > _MOST_METRICS or len(self.births) > _MOST_SENDERS:
            oldest = self.births.pop(next(iter(self.births)))
            held -= len(oldest.types) + len(oldest.aliases)

    def _named(self, metrics: Any, birth: Birth, prefix: str = "") -> Iterator[tuple[str, Any]]:
        """Each metric with its name. A template's members are named `template/member`."""
        check_rows(metrics, self._limits)
        longest = self._limits.text
        for metric in metrics:
            if given := metric.name:
                name = prefix + given.decode(errors="replace")
            elif metric.alias in birth.aliases:
                name = birth.aliases[metric.alias]
            else:
                raise _no_birth(f"alias {metric.alias}")
            if len(name) > longest:
                raise too_long("A metric's name", name, longest)
            yield name, metric
            if metric.HasField("template_value") and not metric.template_value.is_definition:
                yield from self._named(metric.template_value.metrics, birth, f"{name}/")

    def _rows(self, payload: Any, sender: str) -> Rows:
        """One row for each time, oldest first."""
        birth = self.births.get(sender, Birth())
        groups: dict[tuple[bool, int], dict[str, Any]] = {}
        for name, metric in self._named(payload.metrics, birth):
            if (value := _value(name, metric, birth)) is not msgspec.UNSET:
                stamp = metric.timestamp or payload.timestamp
                groups.setdefault((not metric.is_historical, stamp), {})[name] = value
        check_rows(groups, self._limits)
        return [
            PayloadRow(metrics, _seconds(stamp), metrics=metrics, backfill=not live)
            for (live, stamp), metrics in sorted(groups.items())
        ]


def _seconds(milliseconds: int) -> float | None:
    return from_epoch(milliseconds) if milliseconds >= 10**12 else None


def _session(payload: Any) -> int | None:
    found = (it.long_value or it.int_value for it in payload.metrics if it.name == b"bdSeq")
    return next(found, None)


def _value(name: str, metric: Any, birth: Birth) -> Any:
    if metric.is_null or (metric.HasField("properties") and _is_bad(metric.properties)):
        return None
    kind = metric.WhichOneof("value")
    if kind in (None, "template_value"):
        return msgspec.UNSET
    if kind in ("int_value", "long_value"):
        number: int = getattr(metric, kind)
        datatype = metric.datatype or birth.types.get(name)
        if not datatype and number >= 2**31:
            raise _no_birth(f"the type of {quote(name)}")
        # Signed numbers travel as unsigned ones, in two's complement.
        bits = _SIGNED_BITS.get(datatype or 0)
        return (number + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1) if bits else number
    value = getattr(metric, kind)
    return value.decode(errors="replace") if kind == "string_value" else value


def _is_bad(properties: Any) -> bool:
    pairs = zip(properties.keys, properties.values, strict=False)
    return any(key == b"Quality" and it.int_value not in _GOOD_QUALITY for key, it in pairs)


def _no_birth(what: str) -> InputError:
    return InputError(
        "unknown_alias",
        f"No Sparkplug birth message has given {what}",
        "Restart the edge node, or have its host application ask it for a rebirth",
    )
