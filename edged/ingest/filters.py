"""MQTT topic filters."""

from collections.abc import Iterable
from itertools import zip_longest


def overlap(first: str, second: str) -> bool:
    """Whether some topic matches both. A topic is itself a filter, so this also tests a match.

    >>> overlap("a/+/c", "a/b/+"), overlap("a/#", "a"), overlap("a/+", "a/b/c")
    (True, True, False)
    """
    if first.startswith("$") != second.startswith("$"):  # No wildcard matches $SYS.
        return False
    for left, right in zip_longest(first.split("/"), second.split("/")):
        if "#" in (left, right):
            return True
        if left is None or right is None or (left != right and "+" not in (left, right)):
            return False
    return True


def _cover(first: str, second: str) -> str:
    levels: list[str] = []
    for left, right in zip_longest(first.split("/"), second.split("/")):
        if "#" in (left, right):
            return "/".join([*levels, "#"])
        levels.append(left if left == right else "+")
    return "/".join(levels)


def without_overlap(filters: Iterable[str]) -> list[str]:
    """Filters that match all that these do, and no topic twice: MQTT 5 would deliver it twice.

    >>> without_overlap(["a/+/c", "x", "a/b/+", "x"])
    ['a/+/+', 'x']
    """
    kept: list[str] = []
    for new in filters:
        while (other := next((it for it in kept if overlap(it, new)), None)) is not None:
            kept.remove(other)
            new = _cover(other, new)
        kept.append(new)
    return kept
