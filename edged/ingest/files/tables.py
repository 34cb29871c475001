"""CSV, TSV and JSON Lines as records: which column is the target, the time or a feature."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from edged.config.inputs import InputConfig
from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest import names
from edged.ingest.files import dates
from edged.ingest.files.cells import NO_CELL, is_wording
from edged.ingest.files.columns import Column, NameReader, NumberReader, choose_decimals, fold
from edged.ingest.files.grid import Grid, Line, at_line, read_grid
from edged.ingest.files.source import Record, Source, Task
from edged.ingest.values import Value, comparables, quote

_SAMPLE_CELLS = 20_000  # Shared among the columns, to judge what each holds.
_LEAST_SAMPLE = 100
_SUMMARIES = {"total", "totals", "sum", "subtotal", "grand total", "average", "mean"}


def open_table(
    path: Path, target: str | None, task: str | None, limits: Limits, config: InputConfig
) -> Source:
    return _Table(path, limits, config).source(target, task)


class _Table:
    def __init__(self, path: Path, limits: Limits, config: InputConfig) -> None:
        self._path, self._limits, self._config = path, limits, config
        self._grid: Grid = read_grid(path, limits)
        self._notes: list[str] = []
        self._skipped: set[int] = set()
        self._find_furniture()
        self._count, self._columns = self._survey()
        self._kinds = {column.index: column.kind for column in self._columns}

    def _rows(self) -> Iterator[Line]:
        return (line for line in self._grid.rows() if line[0] not in self._skipped)

    def _find_furniture(self) -> None:
        """Note a row of units under the header, and totals or remarks under the last row."""
        head = list(islice(self._grid.rows(), 2))
        if len(head) == 2 and self._grid.separator:
            units = all(is_wording(it) or not it for it in head[0][1])
            numbers = [it for it, below in zip(head[0][1], head[1][1], strict=True) if below]
            if (
                units
                and not _is_remark(head[1][1])
                and not all(map(is_wording, filter(None, head[1][1])))
                and not {it.lower() for it in numbers} <= NO_CELL
            ):
                self._skip(head[0], "units")

    def _skip(self, line: Line, what: str) -> None:
        self._skipped.add(line[0])
        self._notes.append(f"Left out line {line[0]}, which holds {what}.")

    def _survey(self) -> tuple[int, list[Column]]:
        """Count the rows, and take each column's first cells, however far down they start."""
        columns = [Column(index, name, []) for index, name in enumerate(self._grid.names)]
        wanted = max(_SAMPLE_CELLS // max(len(columns), 1), _LEAST_SAMPLE)
        hungry, count = columns, 0
        ending: list[Line] = []
        for line in self._rows():
            if self._grid.separator and _is_remark(line[1]) and len(ending) < _LEAST_SAMPLE:
                ending.append(line)
                continue
            count += 1 + len(ending)
            for _, row in (*ending, line) if hungry else ():
                for column in hungry:
                    if row[column.index].lower() not in NO_CELL:
                        column.sample.append(row[column.index][: self._limits.text + 1])
            ending.clear()
            if hungry and count >= wanted:
                hungry = [column for column in hungry if len(column.sample) < wanted]
        for line in ending:
            self._skip(line, "a total or a remark")
        if not count:
            raise InputError("no_rows", f"{self._path} has no rows", "Give a table with data in it")
        return count, columns

    def _find(self, name: str) -> Column | None:
        exact = [column for column in self._columns if column.name == name]
        loose = [column for column in self._columns if fold(column.name) == fold(name)]
        return exact[0] if exact else loose[0] if len(loose) == 1 else None

    def _require(self, name: str) -> Column:
        if column := self._find(name):
            return column
        known = ", ".join(quote(column.name) for column in self._columns[:30] if column.name)
        raise InputError(
            "no_column", f"{self._path} has no column {quote(name)}", f"Name one of {known}"
        )

    def _target_column(self, name: str | None) -> Column:
        if name:
            column = self._require(name)
            column.name = name
            return column
        column = next((it for it in reversed(self._columns) if it.name), self._columns[-1])
        kind = self._kinds[column.index]
        if kind in ("date", "time of day", "empty") or column.is_clock():
            raise InputError(
                "no_target",
                f"The last column of {self._path}, {quote(column.name)}, is "
                f"{'empty' if kind == 'empty' else 'a time'}",
                "Name the column to predict with --target",
            )
        return column

    def _infer_task(self, target: Column) -> Task:
        if self._kinds[target.index] in ("text", "switch"):
            return "classification"
        flags = {"0", "1"}
        if set(target.sample) <= flags:
            seen = {row[target.index].lower() for _, row in self._rows()} - NO_CELL
            return "classification" if seen == flags else "regression"
        return "regression"

    def _named_columns(self) -> set[int]:
        """The columns that settings name. They take the settings' spelling."""
        config, named = self._config, set()
        for name in (*config.fields, *config.learn_when, *config.lagged, *config.ignore):
            if column := self._find(name):
                column.name = name
                named.add(column.index)
        for name in (*config.features, *config.categories):
            column = self._require(name)
            column.name = name
            named.add(column.index)
        return named

    def _why_left_out(self, column: Column) -> str | None:
        kind = self._kinds[column.index]
        if kind == "empty" or not column.name:
            return "it is empty" if kind == "empty" else "it has no name"
        if kind in ("date", "time of day") or column.is_clock():
            return "it is a date or time"
        if names.is_id(column.name):
            return "it is an id"
        if kind == "text":
            return "it is text; name it in `categories` to use it"
        numeric = sum(kind in ("number", "switch") for kind in self._kinds.values())
        if column.index == 0 and numeric > 2 and column.sample[0] in ("0", "1"):
            return "it numbers the rows" if column.counts_rows() else None
        return None

    def _feature_columns(self, target: Column) -> list[Column]:
        named, kept = self._named_columns(), []
        for column in self._columns:
            if column is target or column.name in self._config.ignore:
                continue
            if column.index in named or not (reason := self._why_left_out(column)):
                kept.append(column)
            elif column.name or column.sample:
                shown = quote(column.name) if column.name else column.index + 1
                self._notes.append(f"Left out column {shown}: {reason}.")
        for name, count in Counter(column.name for column in (*kept, target)).items():
            if count > 1:
                raise InputError(
                    "bad_header", f"{self._path} has two columns named {quote(name)}", "Rename one"
                )
        if not kept and not self._config.uses_time:
            raise InputError(
                "no_features",
                f"{self._path} has no column of numbers besides the target {quote(target.name)}",
                "Check its separator and header, or name text columns in `categories`",
            )
        return kept

    def _is_text(self, column: Column) -> bool:
        is_flag = column.name in self._config.learn_when and self._kinds[column.index] == "text"
        return is_flag or column.name in self._config.categories

    def _readers(
        self, columns: list[Column], texts: set[int]
    ) -> list[tuple[str, int, Callable[[str], Value]]]:
        config, limits = self._config, self._limits
        numbers = [column for column in columns if column.index not in texts]
        marks = choose_decimals(numbers, self._grid.separator, config.decimal)
        readers: list[tuple[str, int, Callable[[str], Value]]] = []
        suspects: dict[str, list[str]] = {}
        for column in columns:
            own = config.fields[column.name].missing if column.name in config.fields else []
            missing = comparables([*config.missing, *own])
            if column.index in texts:
                reader = NameReader(column, missing, limits.text, limits.classes)
                readers.append((column.name, column.index, reader))
                continue
            readers.append(
                (column.name, column.index, NumberReader(column, marks[column.index], missing))
            )
            if (sentinel := column.likely_sentinel()) and float(sentinel) not in missing:
                suspects.setdefault(sentinel, []).append(quote(column.name))
        self._notes += [
            f"{sentinel} recurs in {', '.join(where)}. If it means no reading, "
            f"set missing = {sentinel}."
            for sentinel, where in suspects.items()
        ]
        return readers

    def source(self, target_name: str | None, task_name: str | None) -> Source:
        target = self._target_column(target_name)
        task: Task = "regression" if task_name == "regression" else "classification"
        if task_name is None:
            task = self._infer_task(target)
        features = self._feature_columns(target)
        texts = {column.index for column in features if self._is_text(column)}
        if task == "classification":
            texts.add(target.index)
        *readers, (_, _, read_target) = self._readers([*features, target], texts)
        others = [it for it in self._columns if it is not target and it not in features]
        read_time = self._time_reader(others)

        def records() -> Iterator[Record]:
            for number, row in self._rows():
                try:
                    values = {name: read(row[index]) for name, index, read in readers}
                    time = read_time(row) if read_time else None
                    yield Record(values, read_target(row[target.index]), None, time)
                except InputError as error:
                    raise at_line(self._path, number, error) from None

        return Source("sensors", task, target.name, self._count, records, self._notes)

    def _time_reader(self, columns: list[Column]) -> Callable[[list[str]], float | None] | None:
        config, kinds = self._config, self._kinds
        dated = [it for it in columns if kinds[it.index] == "date"]
        dated += [
            it
            for it in columns
            if it.is_clock() and it.sample and dates.parse_date(it.sample[0], True, None)
        ]
        day_first = config.day_first
        if dated and day_first is None:
            day_first = dates.shows_day_first(row[dated[0].index] for _, row in self._rows())
        if not dated or day_first is None:
            if not config.uses_time:
                return None
            if not dated:
                raise InputError(
                    "no_time",
                    f"{self._path} has no column of times, which horizons, lags and rates need",
                    "Add a column `time`, written as 2024-02-01T10:00:00Z",
                )
            raise InputError(
                "ambiguous_date",
                f"{quote(dated[0].sample[0])} in {self._path} could have the day or the month first",
                "Set day_first, or write dates as 2024-02-01",
            )
        parts = [dated[0].index]
        if kinds[parts[0]] == "date" and ":" not in dated[0].sample[0]:
            parts += [it.index for it in columns if kinds[it.index] == "time of day"][:1]

        def read(row: list[str]) -> float | None:
            text = " ".join(row[index] for index in parts).strip()
            time = dates.parse_date(text, day_first, config.timezone)
            if time is None and config.uses_time:
                raise InputError(
                    "bad_cell", f"{quote(text)} is not a believable time", "Correct or remove it"
                )
            return time

        return read


def _is_remark(row: list[str]) -> bool:
    first = row[0].lower()
    return first.rstrip(":") in _SUMMARIES or (not any(row[1:]) and is_wording(first))
