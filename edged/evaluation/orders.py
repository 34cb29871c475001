"""The orders in which a data set can be streamed."""

import math
import os
import random
import tempfile
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Literal, TypeVar

import msgspec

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


def arrange(records: Iterable[Record], order: Order, seed: int) -> Iterator[Record]:
    """For any order but the file's, the rows wait in a temporary file and not in memory."""
    if order == "file":
        yield from records
        return
    with tempfile.TemporaryFile() as file:
        shelf = _Shelf(file)
        labels: dict[str, int] = {}
        label_of = array("l")
        for record in records:
            shelf.add(record)
            label = str(record.target) if order == "classes" else ""
            label_of.append(labels.setdefault(label, len(labels)))
        indices = array("l", range(len(label_of)))
        random.Random(seed).shuffle(indices)
        for group in class_groups(sorted(labels), seed):
            wanted = {labels[label] for label in group}
            yield from (shelf.get(index) for index in indices if label_of[index] in wanted)


class _Shelf:
    """Records by their number."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._ends = array("q", [0])
        self._loaders: list[Callable[[], bytes] | None] = []

    def add(self, record: Record) -> None:
        packed = msgspec.msgpack.encode((record.values, record.target, record.id, record.time))
        self._ends.append(self._ends[-1] + self._file.write(packed))
        self._loaders.append(record.load_image)

    def get(self, index: int) -> Record:
        self._file.flush()
        start, end = self._ends[index : index + 2]
        packed = os.pread(self._file.fileno(), end - start, start)
        values, target, id, time = msgspec.msgpack.decode(packed)
        return Record(values, target, id, time, self._loaders[index])
