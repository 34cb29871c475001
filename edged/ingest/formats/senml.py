"""SenML packs in JSON (RFC 8428)."""

from typing import Any

import msgspec

from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest.formats.rows import PayloadRow, Rows
from edged.ingest.times import from_epoch
from edged.ingest.values import quote, to_text

_RELATIVE = 2**28  # Smaller times are seconds from now.
_VERSIONS = {*range(11), 26}  # 26 adds only more units (RFC 9100).
_BASE_KEYS = {"bn", "bt", "bver"}
_VALUE_KEYS = {"v", "vb", "vs", "vd", "s"}


class _Record(msgspec.Struct):
    bn: str | None = None
    bt: float | None = None
    bv: float | None = None
    bs: float | None = None
    bver: int = 10
    n: str = ""
    t: float = 0
    v: float | msgspec.UnsetType | None = msgspec.UNSET
    vb: bool | None = None
    vs: str | None = None
    vd: str | None = None
    s: float | None = None


def is_pack(items: list[Any]) -> bool:
    first = items[0]
    is_record = isinstance(first.get("n"), str) and not _VALUE_KEYS.isdisjoint(first)
    return is_record or not _BASE_KEYS.isdisjoint(first)


def _records(items: list[Any]) -> list[_Record]:
    try:
        records = msgspec.convert(items, list[_Record])
    except (msgspec.ValidationError, OverflowError) as error:
        raise InputError(
            "bad_payload", f"This is not valid SenML ({error})", "See RFC 8428"
        ) from None
    # A label that ends in an underscore changes the meaning, so must be understood.
    if label := next((key for item in items for key in item if key.endswith("_")), None):
        raise InputError("bad_payload", f"SenML label {quote(label)} is not known", "Leave it out")
    if newer := next((it for it in records if it.bver not in _VERSIONS), None):
        cause = f"SenML version {quote(newer.bver)} is not known"
        raise InputError("bad_payload", cause, "Send version 10")
    return records


def read(items: list[Any], arrived: float, limits: Limits) -> Rows:
    """One row for each time in the pack, oldest first."""
    base = _Record(bn="", bt=0, bv=0, bs=0)
    by_time: dict[float, dict[str, Any]] = {}
    for record in _records(items):
        for key in ("bn", "bt", "bv", "bs"):
            if (given := getattr(record, key)) is not None:
                setattr(base, key, given)
        if (value := _value(record, base)) is not msgspec.UNSET:
            name = to_text("A SenML name", f"{base.bn}{record.n}", limits.text)
            by_time.setdefault((base.bt or 0) + record.t, {})[name] = value
    return [
        PayloadRow(metrics, _absolute(time, arrived), metrics=metrics)
        for time, metrics in sorted(by_time.items(), key=lambda entry: entry[0])
    ]


def _value(record: _Record, base: _Record) -> Any:
    if record.v is not msgspec.UNSET:
        return None if record.v is None else record.v + (base.bv or 0)
    if record.s is not None:
        return record.s + (base.bs or 0)
    return next((it for it in (record.vb, record.vs, record.vd) if it is not None), msgspec.UNSET)


def _absolute(time: float, arrived: float) -> float | None:
    """A device with no clock gives times up to now. One ahead is an unset clock's count."""
    if time >= _RELATIVE:
        return from_epoch(time)
    return from_epoch(arrived + time) if time < 0 else None
