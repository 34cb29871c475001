"""What every format is read into."""

from typing import Any, TypeAlias

from msgspec import Struct

from edged.errors import InputError


class PayloadRow(Struct):
    document: Any  # JSON values, or one bare value.
    time: float | None = None  # The time that the format itself defines.
    tags: dict[str, Any] = {}  # What tells this row's sender from others on the topic.
    metrics: dict[str, Any] | None = None  # The readings alone, if the format sets them apart.
    backfill: bool = False  # An old value, which must not be taken for the present one.
    offline: bool = False  # The sender has gone, and its values are no longer known.


Rows: TypeAlias = list[PayloadRow | InputError]


def metric_row(
    name: object, tags: dict[str, Any], fields: dict[str, Any], stamp: object, time: float | None
) -> PayloadRow:
    """A Telegraf metric. A field or tag is found by its own name, or under `fields` or `tags`."""
    whole = {"name": name, "timestamp": stamp, "tags": tags, "fields": fields}
    return PayloadRow(whole | tags | fields, time, {"name": name} | tags, fields)
