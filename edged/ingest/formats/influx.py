"""InfluxDB line protocol: `measurement,tag=a field=1.5,count=2i,mode="low" 1781517600000000000`."""

import re
from typing import Any

from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest.documents import check_fields, check_rows, check_values
from edged.ingest.formats.rows import PayloadRow, Rows, metric_row
from edged.ingest.times import parse_time
from edged.ingest.values import quote

_WORD = r"(?:[^\\,= \n]++|\\.)++"
_FLOAT = r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?"
_MEASUREMENT = re.compile(r"(?:[^\\, \n]++|\\.)++")
_TAG = re.compile(rf",({_WORD})=({_MEASUREMENT.pattern})")
_FIELD = re.compile(
    rf'({_WORD})=(?:({_FLOAT})(?![^, \r\n])|("(?:[^\\"]++|\\.)*+"|[^", \r\n]++))(,?)'
)
_ENDING = re.compile(r"(?: ++(-?[0-9]{1,19}))?[ \r]*+(?:\n|\Z)")
_SPACES = re.compile(r" ++")
_SKIPPED = re.compile(r"(?:\s++|#.*+)*+")
_OPENING = re.compile(rf"{_SKIPPED.pattern}(?:[^\\ \n]|\\.)++ ++{_WORD}=")
_INTEGER = re.compile(r"[+-]?[0-9]{1,20}[iu]")
_BOOLEANS = {
    **dict.fromkeys(("t", "T", "true", "True", "TRUE"), True),
    **dict.fromkeys(("f", "F", "false", "False", "FALSE"), False),
}
_HEAD = 65_536


def is_line_protocol(text: str) -> bool:
    return bool(_OPENING.match(text, 0, _HEAD))


def read(text: str, limits: Limits) -> Rows:
    check_values(text.count("="), limits)
    rows: Rows = []
    position = 0
    while True:
        skipped = _SKIPPED.match(text, position)
        position = skipped.end() if skipped else position
        if position >= len(text):
            return rows
        try:
            row, position = _line(text, position, limits)
            rows.append(row)
        except ValueError:
            end = text.find("\n", position) % (len(text) + 1)
            cause = f"{quote(text[position:end])} is not valid line protocol"
            rows.append(InputError("bad_payload", cause, "Send `name,tag=a field=1 time`"))
            position = end
        check_rows(rows, limits)


def _expect(pattern: re.Pattern[str], text: str, position: int) -> re.Match[str]:
    if not (match := pattern.match(text, position)):
        raise ValueError(position)
    return match


def _unescape(word: str) -> str:
    return re.sub(r"\\([,= ])", r"\1", word) if "\\" in word else word


def _line(text: str, position: int, limits: Limits) -> tuple[PayloadRow, int]:
    name = _expect(_MEASUREMENT, text, position)
    position = name.end()
    tags: list[tuple[str, str]] = []
    while tag := _TAG.match(text, position):
        tags.append((_unescape(tag[1]), _unescape(tag[2])))
        check_fields(len(tags), limits)
        position = tag.end()
    position = _expect(_SPACES, text, position).end()
    fields: dict[str, Any] = {}
    more = ","
    while more:
        field = _expect(_FIELD, text, position)
        key, number, other, more = field.groups()
        fields[_unescape(key)] = float(number) if number else _value(other)
        position = field.end()
    check_fields(len(fields), limits)
    ending = _expect(_ENDING, text, position)
    stamp = int(ending[1]) if ending[1] else None
    row = metric_row(_unescape(name[0]), dict(tags), fields, stamp, parse_time(stamp, None))
    return row, ending.end()


def _value(word: str) -> Any:
    """Any field value but a float."""
    if word.startswith('"'):
        return re.sub(r'\\(["\\])', r"\1", word[1:-1])
    if word in _BOOLEANS:
        return _BOOLEANS[word]
    if word.lower().lstrip("+-") in ("nan", "inf"):  # Not allowed, but printf writes them.
        return None
    if not _INTEGER.fullmatch(word):
        raise ValueError(word)
    return int(word[:-1])
