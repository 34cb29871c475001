"""Dates as spreadsheets and people write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo

from edged.ingest.times import from_datetime, parse_time

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = r"(\d\d?)[:.](\d\d)(?:[:.](\d\d)([.,]\d+)?)? ?([ap]m)?"
_DATE = re.compile(
    rf"(\d{{1,4}}|[a-z]{{3,9}})[-/. ]+(\d\d?|[a-z]{{3,9}})[-/., ]+(\d{{1,4}})(?:[t, ]+{_CLOCK})?"
)
# A spreadsheet's count of days, from 1982 to 2064; or 20240201, with or without 103000.
_SERIAL = re.compile(r"[3-5]\d{4}(?:[.,]\d+)?")
_COMPACT = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d(?:\d{6})?")
_ISO = re.compile(r"\d{4}-\d\d-\d\d")


def is_date(cell: str) -> bool:
    for day_first in (True, False):
        with suppress(ValueError):
            return bool(_moment(cell, day_first))
    return False


def is_day_number(cell: str) -> bool:
    return bool(_SERIAL.fullmatch(cell) or _COMPACT.fullmatch(cell))


def is_compact_date(cell: str) -> bool:
    return bool(_COMPACT.fullmatch(cell)) and is_date(cell)


def is_time_of_day(cell: str) -> bool:
    return bool(
        re.fullmatch(r"\d\d?(:\d\d(:\d\d([.,]\d+)?)?|\.\d\d\.\d\d) ?([ap]m)?", cell.lower())
    )


def shows_day_first(cells: Iterable[str]) -> bool | None:
    """None if every date could be read either way."""
    for cell in cells:
        if match := _DATE.fullmatch(cell.lower()):
            first, second = match[1], match[2]
            if len(first) > 2 or not second.isdecimal() or int(first) > 12 or "." in cell[:3]:
                return True
            if int(second) > 12:
                return False
        elif _ISO.match(cell) or cell[:9].isdecimal() or is_day_number(cell):
            return True
    return None


def parse_date(cell: str, day_first: bool, zone: tzinfo | None, near: float) -> float | None:
    """Unix seconds, or None if the cell is not a believable time."""
    with suppress(ValueError):
        return parse_time(cell, zone, near) or from_datetime(_moment(cell, day_first), zone, near)
    return None


def _moment(cell: str, day_first: bool) -> datetime:
    day, _, clock = cell.partition(" ")
    if _SERIAL.fullmatch(day) and not clock:
        days = float(day.replace(",", "."))
        return datetime(1899, 12, 30) + timedelta(seconds=round(days * 86_400))
    if _COMPACT.fullmatch(day):
        clock = ":".join(re.findall("..", day[8:])) or clock
        cell = f"{day[:4]}-{day[4:6]}-{day[6:8]} {clock}".strip()
    match = _DATE.fullmatch(cell.lower())
    if not match:
        return datetime.fromisoformat(cell.replace(" UTC", "Z") if _ISO.match(cell) else "")
    first, second, third, hours, minutes, seconds, fraction, half = match.groups()
    if first.isdecimal() and len(first) == 4:
        year, month, day = first, second, third
    elif first.isalpha() or not (day_first or second.isalpha()):
        month, day, year = first, second, third
    else:
        day, month, year = first, second, third
    if len(year) not in (2, 4):
        raise ValueError(year)
    hour = int(hours or 0) % 12 + 12 * (half == "pm") if half else int(hours or 0)
    return datetime(
        int(year) + (0 if len(year) == 4 else 1900 if int(year) >= 70 else 2000),
        _MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month),
        int(day),
        hour,
        int(minutes or 0),
        int(seconds or 0),
        int((fraction or ".0")[1:7].ljust(6, "0")),
    )
