"""Which of a file's first rows names its columns."""

from typing import TypeAlias

from edged.ingest.files.cells import NO_CELL, is_wording

Line: TypeAlias = tuple[int, list[str]]  # Its number in the file, and its cells.

_ROWS_PER_CLASS = 4


def header_index(rows: list[Line]) -> int | None:
    """The row of names that is about as wide as the rows of data, and above them."""
    data = [cells for _, cells in rows[len(rows) // 2 :]]
    usual = sorted(len(_filled(cells)) for cells in data)[len(data) // 2]
    widest = max(map(len, data))
    best = None
    for index, (_, cells) in enumerate(rows):
        names = _filled(cells)
        if len(names) < max(2, usual - 1):
            continue
        if all(map(is_wording, names)):
            if best is None or _is_better(rows, index, _filled(rows[best][1]), widest):
                best = index
        elif best is None and _names_numbers(cells, [it for _, it in rows[index + 1 :]]):
            best = index
        elif (
            len(names) == 2 and is_wording(names[0]) and (usual > 2 or not is_wording(data[-1][0]))
        ):
            continue  # A detail of the export, such as "Interval,10".
        elif best is not None or (widest >= len(names) >= usual > 2):
            break
    return best


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell]


def _is_better(rows: list[Line], index: int, above: list[str], widest: int) -> bool:
    """Whether the row above was a title. If nothing says so, this one holds units or data."""
    number, cells = rows[index]
    names = _filled(cells)
    if len(names) > len(above):
        return True
    is_sound = len(set(names)) == len(names) and NO_CELL.isdisjoint(map(str.lower, names))
    if not is_sound or index + 1 == len(rows) or all(map(is_wording, _filled(rows[-1][1]))):
        return False
    opens_a_block = number - rows[index - 1][0] > 1 and rows[index + 1][0] - number == 1
    names_groups = 3 * len(set(above)) <= 2 * len(above)
    is_title = len(above) > widest or above[0].endswith(":") or names_groups
    return is_title or (opens_a_block and names != above)


def _names_numbers(cells: list[str], data: list[list[str]]) -> bool:
    """Columns may be called 400, 410, ..., provided that the last is not called like a value."""
    if not (data and len(cells) == len(data[-1]) > 2 and all(cells[1:]) and is_wording(cells[-1])):
        return False
    pairs = zip(cells, data[-1], strict=True)
    if any(is_wording(name) and cell and not is_wording(cell) for name, cell in pairs):
        return True
    classes = {row[-1] for row in data}
    return cells[-1] not in classes and _ROWS_PER_CLASS * len(classes) <= len(data)
