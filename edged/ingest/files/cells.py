"""Numbers as spreadsheets and people write them."""

import re
from collections.abc import Iterable
from functools import lru_cache

from edged.ingest.values import LARGEST, NO_NUMBER, SWITCH_WORDS

NO_CELL = NO_NUMBER | {"-", "--", "\u2013", "\u2014", "?", ".", "#n/a", "<na>", "\\n", "n.a."}
NO_CELL |= {"#div/0!", "#value!", "#num!", "#ref!", "inf", "-inf", "infinity", "-infinity"}
_SPELLINGS = str.maketrans("\u2212\u2013\u2019\u00a0\u202f\u2009", "--'   ", "\u200b\u200e\ufeff")
_SPELLINGS |= {0xFEE0 + code: code for code in range(ord("!"), ord("~"))}  # Full-width forms.
# With no space before it, only a unit that would not also end a code such as 2A or 1st.
_CLOSE_UNIT = r"[kMm]?(?:V|Wh?|Hz|Pa|bar)|[km][Agm]|cm|ms|ppm|rpm|dB|hPa"
_AMOUNT = re.compile(
    r"(?P<open>\()?(?P<sign>[+-]?)(?P<prefix>[$€£¥]?) ?(?P<late_sign>-?)"
    r"(?P<digits>[0-9][0-9.,' ]*?|[.,][0-9]+)(?P<exponent>[eE][+-]?[0-9]+)?"
    rf"(?P<last_sign>-?)(?P<unit> ?[%$€£¥℃]| ?°[CF]?|{_CLOSE_UNIT}| [^\W\d][\w/²³]{{0,7}})?"
    r"(?(open)\))"
)
_DIGITS = {
    ".": re.compile(r"(?:[0-9]*|[1-9][0-9]{0,2}(?:[,' ][0-9]{2,3})*[,' ][0-9]{3})(?:\.[0-9]*)?"),
    ",": re.compile(r"(?:[0-9]*|[1-9][0-9]{0,2}(?:[.' ][0-9]{3})+)(?:,[0-9]*)?"),
}
_LONGEST = 64
# Cells that differ only in these digits are written alike, so one can be judged for all.
_SHAPE = str.maketrans("23456789", "1" * 8)
_DATE_OR_TIME = re.compile(r"\d{1,4}[-/.:]\d{1,2}[-/.:]\d|\d{1,2}:\d\d")


def _match(cell: str) -> re.Match[str] | None:
    bare = cell[:_LONGEST].translate(_SPELLINGS).strip("'\"=")  # Excel keeps ="007" as text.
    return _AMOUNT.fullmatch(bare) if len(cell) < _LONGEST else None


def parse_amount(cell: str, decimal: str) -> tuple[float, str] | None:
    """A number and its unit, or None if the cell is not one under this decimal mark.

    >>> parse_amount("1.234,5", ","), parse_amount("(12.5 kW)", "."), parse_amount("2,6", ".")
    ((1234.5, ''), (-12.5, 'kW'), None)
    """
    match = _match(cell)
    if not match or not _DIGITS[decimal].fullmatch(match["digits"]):
        return None
    digits = re.sub(f"[^0-9{decimal}]", "", match["digits"]).replace(",", ".")
    number = float(digits + (match["exponent"] or ""))
    negative = match["open"] or "-" in match["sign"] + match["late_sign"] + match["last_sign"]
    unit = match["prefix"] + (match["unit"] or "").strip()
    return (-number if negative else number, unit) if number <= LARGEST else None


def decimal_marks(cells: Iterable[str]) -> tuple[set[str], str | None]:
    """The marks that these cells prove to be decimal, and a cell that could be read either way."""
    proven, doubtful = set(), None
    for cell in {cell.translate(_SHAPE): cell for cell in cells}.values():
        if cell.isdecimal() or not (match := _match(cell)):
            continue
        fitting = [mark for mark, digits in _DIGITS.items() if digits.fullmatch(match["digits"])]
        if len(fitting) == 1:
            proven.add(fitting[0])
        elif fitting and re.search("[.,]", match["digits"]):
            doubtful = doubtful or cell
    return proven, doubtful


def is_number(cell: str) -> bool:
    return len(cell) < _LONGEST and _is_number(cell.translate(_SHAPE))


@lru_cache(4096)
def _is_number(shape: str) -> bool:
    return bool(parse_amount(shape, ".") or parse_amount(shape, ","))


def is_switch(cell: str) -> bool:
    return cell.lower() in SWITCH_WORDS


def is_wording(cell: str) -> bool:
    """Whether a cell could be a column's name rather than a number or a date."""
    return bool(cell) and not is_number(cell) and not _DATE_OR_TIME.match(cell)
