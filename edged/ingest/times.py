"""Times as payloads spell them."""

from datetime import datetime, tzinfo

from edged.errors import InputError
from edged.ingest.values import NO_NUMBER, parse_number, quote

_YEAR_1971, _YEAR_2100 = 31_536_000, 4_102_444_800
# Clock chips that have lost power start again in the year 2000.
_JANUARY_2000 = (946_684_800 - 86_400, 949_363_200)
_LEAST_SHIFT = 1800  # No zone puts its clocks back by less.


def from_epoch(number: float) -> float | None:
    """Unix seconds from s, ms, us or ns. Smaller numbers count from a boot, not from 1970.

    >>> from_epoch(1781517600250), from_epoch(48211)
    (1781517600.25, None)
    """
    for unit in (1, 10**3, 10**6, 10**9):
        if 10**9 * unit <= number < _YEAR_2100 * unit:
            return number / unit
    return None


def from_datetime(moment: datetime, zone: tzinfo | None, near: float = 0) -> float | None:
    """Unix seconds, or None for a date that an unset clock would give.

    When clocks go back, a local time comes twice, and the one closer to `near` is meant.
    """
    if not 1970 < moment.year < 2100:
        return None
    seconds = (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
    if not moment.tzinfo and near - seconds > _LEAST_SHIFT / 2:
        again = moment.replace(tzinfo=zone, fold=1).timestamp()
        seconds = again if 0 < again - seconds < 2 * (near - seconds) else seconds
    unset = seconds < _YEAR_1971 or _JANUARY_2000[0] <= seconds < _JANUARY_2000[1]
    return None if unset else seconds


def parse_time(raw: object, zone: tzinfo | None, near: float = 0) -> float | None:
    """Unix seconds, or None if `raw` is not a believable time.

    >>> parse_time("2026-06-15T12:00:00+02:00", None), parse_time("1970-01-01T00:00:14", None)
    (1781517600.0, None)
    """
    if isinstance(raw, int | float):
        return from_epoch(raw)
    if not isinstance(raw, str):
        return None
    if ":" not in raw and (number := parse_number(raw)) is not None:
        return from_epoch(number)
    moment = _from_iso(raw)
    return from_datetime(moment, zone, near) if moment else None


def check_spelling(raw: object) -> None:
    """Refuse text in no known form. An unset clock's time is well spelled, and so is a blank."""
    if not isinstance(raw, str) or raw.strip().lower() in NO_NUMBER:
        return
    if parse_number(raw) is None and not _from_iso(raw):
        raise InputError(
            "bad_time",
            f"The time {quote(raw)} cannot be read, and this model depends on its samples' times",
            "Write it as 2024-02-01T10:00:00Z or as Unix time, or leave it out to use its arrival",
        )


def _from_iso(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text.strip().upper().replace(" UTC", "Z"))
    except ValueError:
        return None
