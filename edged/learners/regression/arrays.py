"""Array types, and how the regressor's parts save their arrays."""

from collections.abc import Mapping
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
State: TypeAlias = dict[str, Array]

# Values are held within these, so that no difference, sum or reciprocal of them overflows.
LARGEST = 1e300
SMALLEST = 1e-300


class Saved:
    """A part whose state is the arrays and numbers named in `saved`."""

    saved: ClassVar[tuple[str, ...]]

    def state(self) -> State:
        return {name: np.array(getattr(self, name), order="C") for name in self.saved}

    def load(self, state: Mapping[str, Array]) -> None:
        for name in self.saved:
            is_array = isinstance(getattr(self, name), np.ndarray)
            setattr(self, name, state[name].copy() if is_array else state[name].item())


def nest(parts: Mapping[str, State]) -> State:
    return {f"{part}.{key}": each for part, state in parts.items() for key, each in state.items()}


def within(state: Mapping[str, Array], part: str) -> State:
    """
    >>> within(nest({"tree": {"cuts": 1}, "other": {"cuts": 2}}), "tree")
    {'cuts': 1}
    """
    prefix = f"{part}."
    return {key[len(prefix) :]: each for key, each in state.items() if key.startswith(prefix)}


def clip(values: Array, low: Array | float, high: Array | float) -> Array:
    """np.clip at a third of its cost on small arrays."""
    clipped: Array = np.minimum(np.maximum(values, low), high)
    return clipped


def times(rows: Array, matrix: Array) -> Array:
    """rows @ matrix, one row at a time.

    A plain product rounds differently with the number of rows, and so with how samples happen
    to be batched. Replaying a journal would then not give the same model.
    """
    product: Array = (np.ascontiguousarray(rows)[:, None, :] @ matrix)[:, 0]
    return product


def squared_distances(first: Array, second: Array) -> Array:
    distances: Array = (-2 * first) @ second.T
    distances += np.einsum("ij,ij->i", first, first)[:, None]
    distances += np.einsum("ij,ij->i", second, second)
    np.maximum(distances, 0, out=distances)
    return distances
