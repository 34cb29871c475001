"""A table's header and rows, found among titles, blank lines and comments."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest import documents
from edged.ingest.files.cells import is_wording
from edged.ingest.files.headers import Line, header_index
from edged.ingest.files.packing import check_gzip
from edged.ingest.values import quote

_SEPARATORS = (";", "\t", ",", "|", " ")  # In order of preference, where several fit.
_HEAD_LINES = 200
_LONGEST_LINE = 1 << 20
_JSON = {".jsonl", ".ndjson", ".json"}
_SPREADSHEETS = {".xlsx", ".xls", ".xlsm", ".ods", ".numbers", ".parquet"}


@dataclass
class Grid:
    names: list[str]
    rows: Callable[[], Iterator[Line]]  # Each as wide as `names`.
    separator: str | None  # None for JSON, whose numbers have one spelling.
    last: int  # The column that the first row ends with.


def read_grid(path: Path, limits: Limits) -> Grid:
    if path.suffix.lower() in _SPREADSHEETS:
        raise InputError("bad_file", f"{path} is not a text file", "Save it as CSV UTF-8")
    if path.exists() and not path.is_file():
        cause = f"{path} is a pipe or a device, and a table is read more than once"
        raise InputError("bad_file", cause, "Save it to a file")
    if _is_gzip(path):
        with _reading(path):
            check_gzip(path)
    head = list(_head(path))
    first = next((line.strip() for line in head if line.strip()), None)
    if first is None:
        raise InputError("no_rows", f"{path} is empty", "Give a table with a header and rows")
    if re.match(r"\[\s*(\{|$)", first):
        raise InputError(
            "bad_file",
            f"{path} is one JSON array",
            "Put one object on each line, as `jq -c '.[]'` does",
        )
    if first.startswith("{") or _JSON.intersection(map(str.lower, path.suffixes[-2:])):
        return _json_grid(path, limits)
    return _separated_grid(path, head, limits)


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _head(path: Path) -> Iterator[str]:
    room = _LONGEST_LINE
    for line in islice(_lines(path), _HEAD_LINES):
        yield line
        if (room := room - len(line)) < 0:
            return


def _lines(path: Path) -> Iterator[str]:
    opener = gzip.open if _is_gzip(path) else open
    with _reading(path), opener(path, "rt", encoding="utf-8-sig") as file:
        for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), ""), 1):
            if len(line) == _LONGEST_LINE or "\0" in line:
                fault = "NUL bytes" if "\0" in line else f"over {_LONGEST_LINE} characters"
                raise InputError(
                    "bad_file", f"{path}, line {number} has {fault}", "Save it as CSV UTF-8"
                )
            yield line


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise InputError("bad_file", f"{path} is not UTF-8 text", "Save it as CSV UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            "bad_file", f"Cannot read {path} ({reason})", "Check the path, and that it is whole"
        ) from None


def _json_grid(path: Path, limits: Limits) -> Grid:
    def objects() -> Iterator[tuple[int, dict[str, object]]]:
        for number, line in enumerate(_lines(path), 1):
            if not line.strip():
                continue
            try:
                row = documents.parse_json(line.encode(), limits)
                if not isinstance(row, dict):
                    raise InputError("bad_row", f"It is {quote(row)}", "Put an object on each line")
                yield number, documents.flatten(row, limits)
            except InputError as error:
                if error.code == "bad_json":  # Its remedy and its line number are a message's.
                    cause = f"{quote(line.strip())} is not valid JSON"
                    error = InputError("bad_row", cause, "Put one whole object on each line")
                raise at_line(path, number, error) from None

    names: dict[str, object] = {}
    first_width = 0
    for _, row in objects():  # A field may first appear on any line.
        names |= row
        first_width = first_width or len(row)
        documents.check_fields(len(names), limits)

    def rows() -> Iterator[Line]:
        for number, row in objects():
            yield number, ["" if it is None else str(it) for it in map(row.get, names)]

    return Grid(list(names), rows, None, first_width - 1)


def at_line(path: Path, number: int, error: InputError) -> InputError:
    error.args = (f"{path}, line {number}: {error}",)
    return error


def _split(lines: Iterator[str], separator: str, *, strict: bool) -> Iterator[Line]:
    """Rows with something in them, less comments."""
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 1
    for row in reader:
        cells = list(map(str.strip, row))
        if strict and reader.line_num - start > 0 and _has_swallowed_rows(cells, separator):
            raise csv.Error(f"the quotation mark on line {start} is never closed")
        is_comment = bool(cells) and cells[0].startswith("#") and not any(cells[1:])
        if any(cells) and not is_comment:
            yield start, cells
        start = reader.line_num + 1


def _has_swallowed_rows(cells: list[str], separator: str) -> bool:
    """A quoted cell may run over several lines, but not over lines that are whole rows."""
    least = max(len(cells) - 1, 1)
    later = (line for cell in cells for line in cell.split("\n")[1:])
    return any(line.count(separator) >= least and re.search(r"\d", line) for line in later)


def _fit(head: list[str], separator: str) -> tuple[bool, float]:
    """Whether a separator gives a header, and the share of rows that it makes equally wide."""
    try:
        rows = list(_split(iter(head), separator, strict=False))
    except csv.Error:
        return False, 0
    widths = Counter(len(cells) for _, cells in rows)
    if not rows or widths[1] > len(rows) / 2 + 2:
        return False, 0
    inner = [cell for _, cells in rows for cell in cells[:-1]]
    if 2 * sum(cell.endswith(",") for cell in inner) > len(inner):
        return False, 0  # It only pads the commas.
    share = max((count for width, count in widths.items() if width > 1), default=0) / len(rows)
    return header_index(rows) is not None, share


def _separated_grid(path: Path, head: list[str], limits: Limits) -> Grid:
    fits = {separator: _fit(head, separator) for separator in _SEPARATORS}
    usable = [separator for separator, (headed, _) in fits.items() if headed]
    if not usable:
        raise InputError(
            "no_header",
            f"{path} has no line that names two or more columns above its rows",
            "Add a header, with commas, semicolons or tabs between the names",
        )
    separator = max(usable, key=lambda it: (it != " ", fits[it][1]))
    rows = list(_split(iter(head), separator, strict=False))
    index = header_index(rows) or 0
    header_line, header = rows[index]
    while not header[-1]:
        header = header[:-1]
    documents.check_fields(len(header), limits)
    body = [cells for _, cells in rows[index + 1 :]]
    names = [" ".join(name.lstrip("#").split()) for name in header]
    if body and all(len(cells) == len(names) + 1 for cells in body) and _has_row_names(body):
        names.insert(0, "")

    def read() -> Iterator[Line]:
        try:
            for number, cells in _split(_lines(path), separator, strict=True):
                if number <= header_line:
                    continue
                if len(cells) != len(names):
                    cells = _fitted(path, number, cells, len(names))
                # Files that were joined end to end repeat their header.
                if cells[0].lstrip("\ufeff") != header[0] or cells[1 : len(header)] != header[1:]:
                    yield number, cells
        except csv.Error as error:
            raise InputError("bad_file", f"{path} is not valid CSV: {error}", "Mend it") from None

    return Grid(names, read, separator, len(names) - 1)


def _has_row_names(body: list[list[str]]) -> bool:
    """R writes a name before each row, and no heading above them."""
    firsts = [cells[0] for cells in body]
    distinct = len(set(firsts)) == len(firsts) and any(cells[-1] for cells in body)
    if all(first.isdecimal() and len(first) < 19 for first in firsts):
        return distinct and firsts == sorted(firsts, key=int)
    return distinct and all(map(is_wording, firsts))


def _fitted(path: Path, number: int, cells: list[str], width: int) -> list[str]:
    if len(cells) > width and not any(cells[width:]):
        return cells[:width]
    if is_wording(cells[0]) and not any(cells[1:]):
        return cells + [""] * (width - len(cells))
    raise InputError(
        "bad_row",
        f"{path}, line {number}: {quote(cells[0])} starts a row of {len(cells)} cells, "
        f"but the header has {width}",
        "Give every row a cell for each column, and quote cells that hold the separator",
    )
