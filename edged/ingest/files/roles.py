"""Which column of a table is the target, which are features, and which tells the time."""

from collections import Counter
from collections.abc import Callable

from edged.config.inputs import InputConfig
from edged.errors import InputError
from edged.ingest import names
from edged.ingest.files import dates
from edged.ingest.files.cells import NO_CELL
from edged.ingest.files.columns import Column
from edged.ingest.files.source import Task
from edged.ingest.files.table import Table
from edged.ingest.values import parse_number, quote

_MANY = 20
_HALF_HOUR = 1800
_CLASS_COLUMNS = {"label", "class", "category"}
_MOST_NUMBERED_CLASSES = 50
_REMARKS = {"remark", "remarks", "note", "notes", "comment", "comments", "description"}


def default_target(table: Table) -> Column:
    """The last column, unless it is someone's remarks."""
    named = [column for column in table.columns[: table.last + 1] if column.name]
    while len(named) > 1 and named[-1].name.lower() in _REMARKS:
        named.pop()
    if not named or named[-1].kind == "empty":
        fault = "is empty"
    elif named[-1].tells_time() or names.is_id(named[-1].name):
        fault = f"is {quote(named[-1].name)}, a time or an id"
    else:
        return named[-1]
    raise InputError(
        "no_target",
        f"The last column of {table.path} {fault}",
        "Name the column to predict with --target",
    )


def infer_task(table: Table, target: Column) -> Task:
    if target.kind == "text" and len(set(target.sample)) > max(_MANY, 0.9 * len(target.sample)):
        raise InputError(
            "no_target",
            f"Column {quote(target.name)} of {table.path} has other text on nearly every row, "
            f"such as {quote(target.sample[0])}",
            "Name the column to predict with --target, or give --task classification",
        )
    if target.kind in ("text", "switch"):
        return "classification"
    names_classes = target.name.lower() in _CLASS_COLUMNS
    most = _MOST_NUMBERED_CLASSES if names_classes else 2
    seen = set()
    for _, row in table.rows():
        if (cell := row[target.index].lower()) not in NO_CELL:
            seen.add(number := parse_number(cell))
            if number is None or not number.is_integer() or len(seen) > most:
                return "regression"
    are_numbered = names_classes and 1 < len(seen) <= table.count / 2
    return "classification" if seen == {0, 1} or are_numbered else "regression"


def _why_left_out(table: Table, column: Column) -> str | None:
    if column.kind == "empty" or not column.name:
        return "it is empty" if column.name else "it has no name"
    if column.tells_time():
        return "it is a date or time"
    if names.is_id(column.name):
        return "it is an id"
    if column.kind == "text":
        return "it is text; name it in `categories` to use it"
    if column.is_serial() or (column.index == 0 and column.counts_rows()):
        numeric = sum(it.kind in ("number", "switch") for it in table.columns)
        return "it numbers the rows" if numeric > 2 else None
    return None


def choose_features(
    table: Table, target: Column, config: InputConfig, wanted: list[str] | None
) -> list[Column]:
    """Those in `wanted`; or else those that settings name, and any others that hold numbers."""
    for name in (*(wanted or ()), *config.features, *config.categories):
        table.require(name)
    for name in (*config.fields, *config.learn_when, *config.lagged, *config.ignore):
        table.find(name)
    kept = []
    for column in table.columns:
        if column is target or column.name in config.ignore:
            continue
        if wanted is not None or config.features:
            kept += [column] if column.is_named else []
        elif column.is_named or not (reason := _why_left_out(table, column)):
            kept.append(column)
        elif column.name or column.sample:
            shown = quote(column.name) if column.name else column.index + 1
            table.notes.append(f"Left out column {shown}: {reason}.")
    _check_features(table, kept, target, config)
    return kept


def _check_features(table: Table, kept: list[Column], target: Column, config: InputConfig) -> None:
    counts = Counter(column.name for column in table.columns)
    if twin := next((it for it in (*kept, target) if counts[it.name] > 1), None):
        raise InputError(
            "bad_header", f"{table.path} has two columns named {quote(twin.name)}", "Rename one"
        )
    if not kept and not config.uses_time:
        raise InputError(
            "no_features",
            f"{table.path} has no column of numbers besides the target {quote(target.name)}",
            "Check its separator and header, or name text columns in `categories`",
        )


def time_reader(
    table: Table, columns: list[Column], config: InputConfig
) -> Callable[[list[str], float], float | None] | None:
    """Reads a row's time, given the one before. Times must be clear only if the model uses them."""
    dated = [it for it in columns if it.kind == "date"] or [it for it in columns if it.is_epoch()]
    day_first = config.day_first
    if dated and day_first is None:
        day_first = dates.shows_day_first(row[dated[0].index] for _, row in table.rows())
    if not dated or day_first is None:
        if config.uses_time:
            raise _no_time(table, dated)
        return None
    parts = [dated[0].index]
    if dated[0].kind == "date" and ":" not in dated[0].sample[0]:
        parts += [it.index for it in columns if it.kind == "time of day"][:1]

    uses_time, looks_back = config.uses_time, config.looks_back

    def read(row: list[str], previous: float) -> float | None:
        text = " ".join([row[index] for index in parts]).strip()
        time = dates.parse_date(text, day_first, config.timezone, previous + _HALF_HOUR)
        if time is None and uses_time:
            raise InputError(
                "bad_cell",
                f"{quote(text)} is not a time from 1971 to 2099",
                "Correct it. January 2000 also counts as the date of an unset clock",
            )
        if looks_back and time is not None and time < previous:
            raise InputError(
                "wrong_order",
                f"{quote(text)} is earlier than the row above, and this model looks back in time",
                "Sort the rows, oldest first, or set `timezone` if the clocks went back",
            )
        return time

    return read


def _no_time(table: Table, dated: list[Column]) -> InputError:
    if dated:
        return InputError(
            "ambiguous_date",
            f"{quote(dated[0].sample[0])} in {table.path} could have the day or the month first",
            "Set day_first, or write dates as 2024-02-01",
        )
    return InputError(
        "no_time",
        f"{table.path} has no column of times, which horizons, lags and rates need",
        "Add a column `time`, written as 2024-02-01T10:00:00Z",
    )
