"""CSV, TSV and JSON Lines as records."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from edged.config.inputs import InputConfig
from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest.files import roles
from edged.ingest.files.columns import Column, NameReader, NumberReader, RowReader, choose_decimals
from edged.ingest.files.grid import at_line
from edged.ingest.files.source import Record, Source, Spellings, Task
from edged.ingest.files.table import Table
from edged.ingest.values import comparables, quote


def open_table(
    path: Path,
    target_name: str | None,
    task: Task | None,
    limits: Limits,
    config: InputConfig,
    like: Source | None,
    *,
    labelled: bool,
) -> Source:
    table = Table(path, limits)
    if not target_name:
        target = roles.default_target(table)
    elif labelled:
        target = table.require(target_name)
    else:
        target = table.find(target_name) or Column(-1, target_name, [])
    task = task or roles.infer_task(table, target)
    features = roles.choose_features(table, target, config, like.columns if like else None)
    spellings = like.spellings if like else Spellings(limits)
    texts = {it.index for it in features if _is_text(it, config)}
    texts |= {target.index} if task == "classification" else set()
    *readers, read_target = _readers(table, [*features, target], texts, config, spellings)
    read_values = RowReader(features, readers)
    used = {column.index for column in (*features, target)}
    read_time = roles.time_reader(
        table, [it for it in table.columns if it.index not in used], config
    )

    def records() -> Iterator[Record]:
        time = None
        for number, row in table.rows():
            try:
                time = read_time(row, time or 0) if read_time else None
                truth = read_target(row[target.index]) if labelled else None
                yield Record(read_values(row), truth, f"line {number}", time)
            except InputError as error:
                raise at_line(path, number, error) from None

    columns = [column.name for column in features]
    return Source(
        "sensors", task, target.name, table.count, records, spellings, columns, table.notes
    )


def _is_text(column: Column, config: InputConfig) -> bool:
    is_flag = column.name in config.learn_when and column.kind == "text"
    return is_flag or column.name in config.categories


def _readers(
    table: Table, columns: list[Column], texts: set[int], config: InputConfig, spellings: Spellings
) -> list[NumberReader | NameReader]:
    numbers = [column for column in columns if column.index not in texts]
    marks = choose_decimals(numbers, table.separator, config.decimal)
    readers: list[NumberReader | NameReader] = []
    suspects = defaultdict(list)
    for column in columns:
        missing = comparables(config.missing_in(column.name))
        if column.index in texts:
            readers.append(NameReader(column, missing, spellings))
            continue
        readers.append(NumberReader(column, marks[column.index], missing))
        if (sentinel := column.likely_sentinel()) and float(sentinel) not in missing:
            suspects[sentinel].append(quote(column.name))
    table.notes += [
        f"{value} recurs in {', '.join(where)}. If it means no reading, set missing = {value}."
        for value, where in suspects.items()
    ]
    return readers
