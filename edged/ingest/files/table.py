"""A table once looked over: its columns, its rows of data, and what else is in the file."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import Path

from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest.files.cells import NO_CELL, is_switch, is_wording, parse_amount
from edged.ingest.files.columns import Column, fold
from edged.ingest.files.grid import read_grid
from edged.ingest.files.headers import Line
from edged.ingest.values import quote

_SAMPLE_CELLS = 20_000  # Shared among the columns, to judge what each holds.
_LEAST_SAMPLE = 100
_MOST_FOOTNOTES = 100
_SUMMARIES = {"total", "totals", "sum", "subtotal", "grand total", "average", "mean", "summe"}
_SUMMARIES |= {"min", "max", "minimum", "maximum", "median", "avg", "std", "stdev", "count"}
_MOST_UNIT_ROWS = 2  # Data loggers add a second, for how each value was taken.
_LEAST_ADDENDS = 4


class Table:
    def __init__(self, path: Path, limits: Limits) -> None:
        self.path, self.limits = path, limits
        self._grid = read_grid(path, limits)
        self.separator, self.last = self._grid.separator, self._grid.last
        self.columns = [Column(index, name, []) for index, name in enumerate(self._grid.names)]
        self.notes: list[str] = []
        self.count = 0
        self._skipped: set[int] = set()
        head = list(islice(self.rows(), 5))
        for line in head[:-1][:_MOST_UNIT_ROWS] if self.separator else ():
            if not _holds_units(line[1], head[-1][1]):
                break
            self._skip(line, "units")
        self._look_over()
        if not self.count:
            raise InputError("no_rows", f"{path} has no rows", "Give a table with data in it")

    def rows(self) -> Iterator[Line]:
        return (line for line in self._grid.rows() if line[0] not in self._skipped)

    def _skip(self, line: Line, what: str) -> None:
        self._skipped.add(line[0])
        self.notes.append(f"Left out line {line[0]}, which holds {what}.")

    def _look_over(self) -> None:
        """Count the rows, and take each column's first cells, however far down they start."""
        wanted = max(_SAMPLE_CELLS // max(len(self.columns), 1), _LEAST_SAMPLE)
        hungry = self.columns
        for line in self._above_footnotes():
            self.count += 1
            row = line[1]
            for column in hungry:
                if (cell := row[column.index]).lower() not in NO_CELL:
                    column.sample.append(cell[: self.limits.text + 1])
            if hungry and self.count >= wanted:
                hungry = [column for column in hungry if len(column.sample) < wanted]
        if self.separator and self.count > _LEAST_ADDENDS and self._is_total(line):
            self._skip(line, "the totals of the rows above")
            self.count -= 1

    def _is_total(self, last: Line) -> bool:
        """Whether every number in the last row is the sum of its column."""
        for mark in ".,":
            totals = {i: total for i, cell in enumerate(last[1]) if (total := _amount(cell, mark))}
            firsts = {
                i: [_amount(cell, mark) for cell in self.columns[i].sample[:-1][:_LEAST_SAMPLE]]
                for i in totals
            }
            if not _may_add_up(firsts, totals):
                continue
            sums = dict.fromkeys(totals, 0.0)
            for _, row in takewhile(lambda line: line[0] < last[0], self.rows()):
                for index in sums:
                    sums[index] += _amount(row[index], mark)
            if all(math.isclose(sums[i], totals[i], rel_tol=1e-3) for i in totals):
                return True
        return False

    def _above_footnotes(self) -> Iterator[Line]:
        doubtful: list[Line] = []
        for line in self.rows():
            if self.separator and len(doubtful) < _MOST_FOOTNOTES and _is_footnote(line[1]):
                doubtful.append(line)
                continue
            yield from doubtful
            doubtful.clear()
            yield line
        firsts = Counter(row[0].lower() for _, row in doubtful if any(row[1:]))
        firsts.update(cell.lower() for column in self.columns[:1] for cell in column.sample)
        for line in doubtful:
            if firsts[line[1][0].lower()] > 1:  # "average" may be a grade like any other.
                yield line
            else:
                self._skip(line, "a total or a remark")

    def find(self, name: str) -> Column | None:
        """The column of that name, give or take letter case. It takes on the spelling asked for."""
        exact = [column for column in self.columns if column.name == name]
        loose = [it for it in self.columns if fold(it.name) == fold(name) and not it.is_named]
        column = exact[0] if exact else loose[0] if len(loose) == 1 else None
        if column:
            column.name, column.is_named = name, True
        return column

    def require(self, name: str) -> Column:
        if column := self.find(name):
            return column
        known = ", ".join(quote(column.name) for column in self.columns[:30] if column.name)
        raise InputError(
            "no_column", f"{self.path} has no column {quote(name)}", f"It has {known}; use those"
        )


def _amount(cell: str, mark: str) -> float:
    return (parse_amount(cell, mark) or (0.0, ""))[0]


def _may_add_up(firsts: dict[int, list[float]], totals: dict[int, float]) -> bool:
    """Adding up takes another pass over the file, which its first rows nearly always rule out."""
    pairs = [(firsts[index], total) for index, total in totals.items() if firsts[index]]
    reached = all(min(first) < 0 or sum(first) <= 1.01 * total for first, total in pairs)
    return reached and any(abs(total) > 2 * max(map(abs, first)) for first, total in pairs)


def _is_footnote(row: list[str]) -> bool:
    return row[0].lower().rstrip(":") in _SUMMARIES or (not any(row[1:]) and is_wording(row[0]))


def _holds_units(row: list[str], data: list[str]) -> bool:
    """Whether a row has no numbers, and something other than a gap above numbers or nothing."""
    if any(cell and (is_switch(cell) or not is_wording(cell)) for cell in row):
        return False
    pairs = [(cell, below) for cell, below in zip(row, data, strict=True) if cell and below]
    is_gap = all(cell.lower() in NO_CELL for cell in row)
    return is_gap or any(cell.lower() not in NO_CELL and not is_wording(it) for cell, it in pairs)
