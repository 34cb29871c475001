"""Packed files that would unpack to far more than any data does."""

import gzip
from pathlib import Path

from edged.errors import InputError

# Tables pack by 3 to 30 times, and deflate can reach 1,030.
_MOST_RATIO = 200
_HARMLESS = 1 << 20


def check_ratio(path: Path, packed: int, unpacked: int) -> None:
    if unpacked > max(_HARMLESS, _MOST_RATIO * packed):
        raise InputError(
            "too_large",
            f"{path} unpacks to over {_MOST_RATIO} times its size",
            "If it is real data, unpack it first",
        )


def check_gzip(path: Path) -> None:
    """A gzip file's own note of its size cannot be trusted, so it is unpacked and counted."""
    with path.open("rb") as packed, gzip.open(packed) as file:
        while file.read(_HARMLESS):
            check_ratio(path, packed.tell(), file.tell())
