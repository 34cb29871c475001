"""The orders in which a data set can be streamed."""

import math
import random
from collections.abc import Iterable, Sequence
from typing import Literal, TypeVar

from edged.ingest.files import Record

T = TypeVar("T")
Order = Literal["file", "shuffled", "classes"]
MOST_TASKS = 10


def class_groups(classes: Sequence[T], seed: int) -> list[list[T]]:
    """Deal the classes into at most ten tasks of two or more.

    >>> [len(group) for group in class_groups(range(7), seed=0)]
    [2, 2, 3]
    """
    dealt = random.Random(seed).sample(list(classes), len(classes))
    size = max(2, math.ceil(len(dealt) / MOST_TASKS))
    groups = [dealt[start : start + size] for start in range(0, len(dealt), size)]
    if len(groups) > 1 and len(groups[-1]) == 1:
        groups[-2:] = [groups[-2] + groups[-1]]
    return groups


def arrange(records: Iterable[Record], order: Order, seed: int) -> Iterable[Record]:
    """Only the file's own order is streamed; the others hold the rows, though not the images."""
    if order == "file":
        return records
    rows = list(records)
    random.Random(seed).shuffle(rows)
    if order == "classes":
        groups = class_groups(sorted({str(row.target) for row in rows}), seed)
        task_of = {label: task for task, group in enumerate(groups) for label in group}
        rows.sort(key=lambda row: task_of[str(row.target)])
    return rows
