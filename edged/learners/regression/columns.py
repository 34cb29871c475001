"""Gives each feature, and each category of a text feature, a column."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from edged.learners.regression.arrays import LARGEST, Array, clip
from edged.samples import Row

Key: TypeAlias = str | tuple[str, str]  # A number's name, or a name and one of its categories.

CATEGORIES_PER_FEATURE = 64
CATEGORIES = 512
GLIMPSED = 1024  # Categories seen once, which wait to be seen again.
IDLE_LABELS = 2000  # A column unseen for this long may be given away, if room is short.


@dataclass
class Rearrangement:
    """Column i is now what column `origin[i]` was, or is new where that is -1."""

    origin: Array
    blank: Array  # What each column holds for a row that does not mention it.

    def apply(self, table: Array, fill: Array | float | None = None) -> Array:
        """Rearrange the last axis."""
        result = np.empty((*table.shape[:-1], len(self.origin)), table.dtype)
        result[...] = self.blank if fill is None else fill
        kept = self.origin >= 0
        result[..., kept] = table[..., self.origin[kept]]
        return result


class Columns:
    """A missing number is NaN, and a category that is not the row's is 0."""

    def __init__(self, max_features: int) -> None:
        self._max_features = max_features
        self._glimpsed: dict[Key, None] = {}
        self._arrange([], np.zeros(0, np.int64))

    def __len__(self) -> int:
        return len(self._keys)

    def _arrange(self, keys: list[Key], last_seen: Array) -> None:
        self._keys, self._last_seen = keys, last_seen
        self._places = {key: place for place, key in enumerate(keys)}
        self.numeric = np.array([isinstance(key, str) for key in keys], dtype=bool)
        self._blank = np.where(self.numeric, np.nan, 0.0)
        self._blank_cells = self._blank.tolist()

    def table(self, rows: Sequence[Row]) -> Array:
        """The rows as a matrix. What has no column is left out."""
        table = np.array([self._cells(row) for row in rows], dtype=np.float64)
        return clip(table, -LARGEST, LARGEST)

    def _cells(self, row: Row) -> list[float]:
        if self._is_plain(row):
            return list(row.values())  # type: ignore[arg-type]
        cells: list[float] = self._blank_cells.copy()
        for name, value in row.items():
            key, cell = ((name, value), 1.0) if isinstance(value, str) else (name, value)
            if (place := self._places.get(key)) is not None:
                cells[place] = cell
        return cells

    def _is_plain(self, row: Row) -> bool:
        """Whether the row is the usual one: every column, in order, and no text."""
        return list(row) == self._keys and str not in map(type, row.values())

    def admit(self, rows: Sequence[Row], now: int) -> Rearrangement | None:
        """Make columns for what is new in these rows. `now` counts labels."""
        unusual = [row for row in rows if not self._is_plain(row)]
        if len(unusual) < len(rows):
            self._last_seen[:] = now
        counts = Counter[Key](
            (name, value) if isinstance(value, str) else name
            for row in unusual
            for name, value in row.items()
        )
        self._last_seen[[self._places[key] for key in counts if key in self._places]] = now
        new = [key for key in counts if key not in self._places and self._recurs(key, counts[key])]
        keys = self._make_room(new, now) if new else self._keys
        if keys == self._keys:
            return None
        origin = np.array([self._places.get(key, -1) for key in keys], dtype=np.intp)
        self._arrange(keys, np.append(self._last_seen, now)[origin])
        return Rearrangement(origin, self._blank)

    def _recurs(self, key: Key, count: int) -> bool:
        """A category must come twice, so that serial numbers and free text take no columns."""
        if isinstance(key, str) or count > 1 or key in self._glimpsed:
            return True
        self._glimpsed[key] = None
        if len(self._glimpsed) > GLIMPSED:
            del self._glimpsed[next(iter(self._glimpsed))]
        return False

    def _make_room(self, new: list[Key], now: int) -> list[Key]:
        """Columns in use come first, then new ones, then idle ones, while the limits allow."""
        idle = now - self._last_seen
        by_use = [self._keys[place] for place in np.argsort(idle, kind="stable")]
        in_use = int((idle < IDLE_LABELS).sum())
        numbers, categories, kept = 0, Counter[str](), set()
        for key in by_use[:in_use] + new + by_use[in_use:]:
            if isinstance(key, str):
                if numbers < self._max_features:
                    numbers += 1
                    kept.add(key)
            elif categories[key[0]] < CATEGORIES_PER_FEATURE and len(kept) - numbers < CATEGORIES:
                categories[key[0]] += 1
                kept.add(key)
        return [key for key in self._keys + new if key in kept]

    def describe(self) -> dict[str, Any]:
        """The state, as JSON values."""
        return {
            "keys": [key if isinstance(key, str) else list(key) for key in self._keys],
            "last_seen": self._last_seen.tolist(),
            "glimpsed": [list(key) for key in self._glimpsed],
        }

    def load(self, description: dict[str, Any]) -> None:
        keys = [key if isinstance(key, str) else (key[0], key[1]) for key in description["keys"]]
        self._arrange(keys, np.array(description["last_seen"], np.int64))
        self._glimpsed = dict.fromkeys((name, text) for name, text in description["glimpsed"])
