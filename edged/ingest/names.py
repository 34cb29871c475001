"""What a field's name says about whether it is a measurement."""

import re
from typing import Literal

from edged.ingest.times import from_epoch

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_UNITS = {"s", "sec", "secs", "seconds", "ms", "us", "ns", "utc", "local"}
_ID_ENDINGS = {"id", "uuid", "guid", "serial", "seq", "seqno", "sequence", "fcnt", "nonce"}
_ID_NAMES = {"index", "idx", "row", "rowid", "rownames", "rownumber", "rownum", "unnamed", "fcnt"}
_ID_NAMES |= {"serialnumber", "serialno", "sequencenumber", "seqnum", "deviceid", "msgid"}
_CLOCK_ENDINGS = {"timestamp", "datetime", "date", "uptime", "epoch", "unixtime"}
_CLOCK_NAMES = {"time", "timestamp", "ts", "millis", "micros", "lastseen", "datum", "zeit"}
_CLOCK_NAMES |= {"zeitstempel", "fecha", "horodatage"}
_TIME_WORDS = {"time", "ts", "t", "at", "stamp", "clock", "seen", "updated", "created", "unix"}
_TALLY_WORDS = {"n", "i", "no", "nr", "num", "number", "count", "cnt", "index", "step", "obs"}
_TALLY_WORDS |= {"sample", "record", "frame", "packet", "msg", "message", "reading", "entry"}
_TOTAL_WORDS = {"counter", "total", "kwh", "wh", "odometer", "tick", "ticks", "elapsed"}


def words_of(name: str) -> list[str]:
    """
    >>> words_of("Timestamp [ms]"), words_of("deviceID"), words_of("meta.uptime_s")
    (['timestamp'], ['device', 'id'], ['meta', 'uptime'])
    """
    words = [word.lower() for word in _WORD.findall(name)]
    while len(words) > 1 and words[-1] in _UNITS:
        words.pop()
    return words


def is_id(name: str) -> bool:
    words = words_of(name)
    return bool(words) and (words[-1] in _ID_ENDINGS or "".join(words) in _ID_NAMES)


def is_calendar(name: str) -> bool:
    return is_clock(name) or words_of(name)[-1:] == ["day"]


def is_clock(name: str, value: float | None = None) -> bool:
    """
    >>> is_clock("last_seen"), is_clock("sent_at", 1.7e9), is_clock("cycle_time", 4.2)
    (True, True, False)
    """
    words = words_of(name)
    # TS in capitals is as likely a surface temperature or total solids.
    named = "".join(words) in _CLOCK_NAMES and name not in ("TS", "Ts", "T_s", "T_S")
    if named or _CLOCK_ENDINGS.intersection(words[-1:]):
        return True
    return bool(value and from_epoch(value) and _TIME_WORDS.intersection(words))


def suspicion(name: str, value: float) -> Literal["tally", "total"] | None:
    """How a field would move if it were a counter: by one each row, or never down."""
    words = words_of(name)
    if from_epoch(value) or _TOTAL_WORDS.intersection(words[-1:]) or "cumulative" in words:
        return "total"
    if {"total", "energy"} <= set(words):
        return "total"
    return "tally" if value.is_integer() and _TALLY_WORDS.intersection(words[-1:]) else None
