"""What each column of a table holds, and how its cells are read."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

from edged.errors import InputError
from edged.ingest import names
from edged.ingest.files import cells, dates
from edged.ingest.files.source import Spellings
from edged.ingest.times import from_epoch, parse_time
from edged.ingest.values import LARGEST, SWITCH_WORDS, Value, Values, comparable, quote

Kind = Literal["number", "switch", "date", "time of day", "text", "empty"]
_TESTS: dict[Kind, Callable[[str], bool]] = {
    "number": cells.is_number,
    "switch": cells.is_switch,
    "date": dates.is_date,
    "time of day": dates.is_time_of_day,
}
_JUDGED = 100
_SENTINELS = ("-200", "-999", "-9999", "-99999", "-999.9", "-99.9", "-127", "9999", "65535")
_LEAST_RUN = 5
_NO_NAME = {"", "nan", "null", "na", "n/a", "#n/a", "<na>", "?", "unavailable"}


def fold(name: str) -> str:
    """A name without the differences that people do not mean: case, spaces and hyphens."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name)).casefold()


@dataclass
class Column:
    index: int
    name: str
    sample: list[str]  # Its first cells that are not blank or missing.
    is_named: bool = False  # Whether settings or options ask for it.

    @cached_property
    def kind(self) -> Kind:
        """What most of its cells are."""
        judged = self.sample[:: len(self.sample) // _JUDGED + 1]
        if not judged:
            return "empty"
        if names.is_calendar(self.name) and all(map(dates.is_day_number, judged)):
            return "date"
        if all(map(dates.is_compact_date, judged)):
            return "date"
        passed = (kind for kind, test in _TESTS.items() if 2 * sum(map(test, judged)) > len(judged))
        kind: Kind = next(passed, "text")
        # A sensor that mostly says "ERR" still measures.
        distinct = set(judged)
        if kind == "text" and sum(map(cells.is_number, distinct)) >= 0.75 * len(distinct):
            return "number"
        # A mode that is mostly "off" is still a set of names.
        others = (cell for cell in self.sample if not cells.is_switch(cell))
        return "text" if kind == "switch" and not all(map(cells.is_number, others)) else kind

    def tells_time(self) -> bool:
        return self.kind in ("date", "time of day") or names.is_clock(self.name) or self.is_epoch()

    def is_epoch(self) -> bool:
        first = parse_time(self.sample[0], None) if self.sample else None
        return first is not None and names.is_clock(self.name, first)

    def counts_rows(self) -> bool:
        """Whether it starts at 0 or 1 and goes up by one on every row."""
        if len(self.sample) < _LEAST_RUN or self.sample[0] not in ("0", "1"):
            return False
        return all(cell == str(row) for row, cell in enumerate(self.sample, int(self.sample[0])))

    def is_serial(self) -> bool:
        """Whether it always rises, and is named like a count of rows or is as large as a time."""
        if len(self.sample) < _LEAST_RUN or not all(map(str.isdecimal, self.sample)):
            return False
        numbers = list(map(float, self.sample))
        suspect = from_epoch(numbers[0]) or names.suspicion(self.name, numbers[0]) == "tally"
        return bool(suspect) and all(before < after for before, after in pairwise(numbers))

    def likely_sentinel(self) -> str | None:
        suspects = (cell for cell in self.sample if cell.startswith(_SENTINELS))
        counts = Counter(re.sub(r"[.,]0+$", "", cell) for cell in suspects)
        return next((cell for cell in counts if cell in _SENTINELS and counts[cell] > 1), None)


class NumberReader:
    def __init__(self, column: Column, decimal: str, missing: frozenset[Value]) -> None:
        self._name = column.name
        self.decimal = decimal
        self.missing = missing
        self._unit = ""
        self.is_plain = column.kind == "number"
        if share := next((cell for cell in column.sample if cell.endswith("%")), None):
            self._refuse_fractions(column, share)

    def _refuse_fractions(self, column: Column, share: str) -> None:
        """Beside 20%, a spreadsheet's 0.2 is as likely to mean the same."""
        for cell in column.sample:
            number, unit = cells.parse_amount(cell, self.decimal) or (0, "")
            if not unit and 0 < number <= 1:
                raise InputError(
                    "ambiguous_number",
                    f"Column {quote(self._name)} has both {quote(share)} and {quote(cell)}",
                    "Write all of its cells as percentages, or none",
                )

    def __call__(self, cell: str) -> float | None:
        if "_" not in cell and (self.decimal == "." or "." not in cell):
            try:
                number = float(cell.replace(self.decimal, "."))
            except ValueError:
                pass
            else:
                if abs(number) <= LARGEST:
                    return None if number in self.missing else number
        return self._read_slowly(cell)

    def _read_slowly(self, cell: str) -> float | None:
        word = cell.lower()
        if word in cells.NO_CELL or (word[:1].isalpha() and comparable(word) in self.missing):
            return None
        if word in SWITCH_WORDS:
            return SWITCH_WORDS[word]
        amount = cells.parse_amount(cell, self.decimal)
        if amount is None:
            if comparable(word) in self.missing:
                return None
            raise InputError(
                "bad_cell",
                f"{quote(cell)} in column {quote(self._name)} is not a number "
                f"with {self.decimal!r} as its decimal mark",
                "Correct it or leave it blank, or name it in `missing`",
            )
        number, unit = amount
        self._unit = self._unit or unit
        if unit and unit != self._unit:
            raise InputError(
                "bad_cell",
                f"Column {quote(self._name)} has both {self._unit} and {unit}",
                "Give all of its cells in one unit",
            )
        return None if number in self.missing else number


class NameReader:
    def __init__(self, column: Column, missing: frozenset[Value], spellings: Spellings) -> None:
        self._name = column.name
        self._missing = missing
        self._spellings = spellings
        for cell, _ in Counter(column.sample).most_common():  # So the usual spelling wins.
            with suppress(InputError):  # It is refused later, with its line.
                self(cell)

    def __call__(self, cell: str) -> str | None:
        if cell.lower() in _NO_NAME or comparable(cell) in self._missing:
            return None
        return self._spellings.name(self._name, cell)


class RowReader:
    """Reads a row's features, all at once if they are plain numbers."""

    def __init__(self, columns: list[Column], readers: list[NumberReader | NameReader]) -> None:
        self._names = [column.name for column in columns]
        self._indices = [column.index for column in columns]
        self._readers = readers
        plain = [it for it in readers if isinstance(it, NumberReader) and it.is_plain]
        marks = {it.decimal for it in plain}
        self._mark = marks.pop() if len(marks) == 1 and len(plain) == len(readers) else None
        self._sentinels = frozenset[Value]().union(*(it.missing for it in plain))

    def _at_once(self, cells: list[str]) -> list[float] | None:
        joined = "\0".join(cells)  # A separated file that holds one is refused.
        if "_" in joined or (self._mark == "," and "." in joined):
            return None
        if self._mark == ",":
            cells = joined.replace(",", ".").split("\0")
        try:
            numbers = list(map(float, cells))
        except ValueError:
            return None
        has_gap = self._sentinels and not self._sentinels.isdisjoint(numbers)
        return numbers if math.hypot(*numbers) <= LARGEST and not has_gap else None

    def __call__(self, row: list[str]) -> Values:
        cells = [row[index] for index in self._indices]
        if self._mark and (numbers := self._at_once(cells)):
            return dict(zip(self._names, numbers, strict=True))
        triples = zip(self._names, self._readers, cells, strict=True)
        return {name: read(cell) for name, read, cell in triples}


def choose_decimals(
    columns: Sequence[Column], separator: str | None, stated: str | None
) -> dict[int, str]:
    """Each column's decimal mark: what its own cells prove, or else what the others' do."""
    if stated or separator is None:
        return {column.index: stated or "." for column in columns}
    findings = [cells.decimal_marks(column.sample) for column in columns]
    everywhere = set().union(*(proven for proven, _ in findings))
    marks = {}
    for column, (proven, doubtful) in zip(columns, findings, strict=True):
        known = proven or everywhere
        if len(known) == 1:
            marks[column.index] = min(known)
        elif proven:  # The first cell with the rarer mark is refused, by its line.
            commas = sum("," in cell for cell in column.sample)
            marks[column.index] = "," if 2 * commas > len(column.sample) else "."
        elif doubtful and ("," in doubtful or separator == ";"):
            raise InputError(
                "ambiguous_number",
                f"{quote(doubtful)} in column {quote(column.name)} could be a fraction or a "
                "number in the thousands",
                'Save it without thousands separators, or set decimal = "." or ","',
            )
        else:
            marks[column.index] = "."
    return marks
