"""Single values as publishers spell them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any, TypeAlias

from edged.errors import InputError

Value: TypeAlias = float | str | None
Values: TypeAlias = dict[str, Value]

# No sensor reads more, and the networks' 32-bit floats would overflow not far beyond.
LARGEST = 1e30
SWITCH_WORDS = {
    **dict.fromkeys(("on", "true", "yes", "open"), 1.0),
    **dict.fromkeys(("off", "false", "no", "closed"), 0.0),
}
# "None" can be a class or a category, so it means missing only in place of a number.
NO_NAME = frozenset({"", "unavailable", "unknown", "nan", "null"})
NO_NUMBER = NO_NAME | {"none", "undefined", "n/a", "na"}
_WHOLE = re.compile(r"(-?\d+)\.0+")


def quote(value: object) -> str:
    """A user's value, short enough for an error message."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    text = repr(value[:60] if isinstance(value, str | bytes) else value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def parse_number(text: str) -> float | None:
    """
    >>> parse_number(" 1.5e3"), parse_number("1_000"), parse_number("warm")
    (1500.0, None, None)
    """
    try:
        return None if "_" in text else float(text)
    except ValueError:
        return None


def all_numbers(values: dict[str, Any]) -> bool:
    try:
        sum(values.values())  # Several times quicker than asking each for its type.
    except TypeError:
        return False
    return True


def to_float(number: float) -> float:
    """JSON's whole numbers have no bound, so `float` alone can raise."""
    return math.inf if abs(number) > LARGEST else float(number)


def to_number(name: str, raw: object) -> float | None:
    """A reading as a number, which may not be finite, or None if it says that there is none.

    >>> [to_number("x", raw) for raw in ("31.2", "OFF", True, "unavailable", None)]
    [31.2, 0.0, 1.0, None, None]
    """
    if raw is None:
        return None
    if isinstance(raw, int | float):
        return to_float(raw)
    if isinstance(raw, str):
        if (number := parse_number(raw)) is not None:
            return to_float(number)
        word = raw.strip().lower()
        if word in SWITCH_WORDS or word in NO_NUMBER:
            return SWITCH_WORDS.get(word)
    raise not_a_number(name, raw)


def not_a_number(name: str, raw: object) -> InputError:
    return InputError(
        "wrong_type",
        f"Field {quote(name)} should be a number, but is {quote(raw)}",
        "Send a number, or null if there is none. A feature that holds names goes in `categories`",
    )


def not_finite(name: str) -> InputError:
    return InputError(
        "not_finite",
        f"Field {quote(name)} is NaN, infinite or beyond {LARGEST:g}",
        "Send a finite number, or null if there is none",
    )


def to_text(name: str, raw: object, longest: int) -> str:
    """An id or a name. Whole numbers have one spelling."""
    if isinstance(raw, bool):
        return "true" if raw else "false"
    if isinstance(raw, float):
        if not math.isfinite(raw):
            raise not_finite(name)
        raw = int(raw) if raw.is_integer() else raw
    if not isinstance(raw, str | int | float):
        raise InputError(
            "wrong_type",
            f"Field {quote(name)} should be text or a number, but is {quote(raw)}",
            "Send a single value",
        )
    if len(text := str(raw)) > longest:
        raise too_long(quote(name), text, longest)
    return text


def too_long(what: str, text: str, longest: int) -> InputError:
    return InputError(
        "text_too_long",
        f"{what} has {len(text)} characters, and limits.text is {longest}",
        "Shorten it, or raise that limit",
    )


def to_name(name: str, raw: object, longest: int) -> str | None:
    """A class or category, or None if it is blank.

    >>> [to_name("x", raw, 9) for raw in (1, 1.0, "1.0", " 1 ", "007", True, "TRUE", "")]
    ['1', '1', '1', '1', '007', 'true', 'true', None]
    """
    if raw is None:
        return None
    # macOS stores an accent apart from its letter.
    text = unicodedata.normalize("NFC", to_text(name, raw, longest).strip())
    if whole := _WHOLE.fullmatch(text):
        return whole[1]
    return text.lower() if text.lower() in ("true", "false") else text or None


def comparable(raw: object) -> Value:
    """One spelling of a value, so that settings match it however either was written.

    >>> comparable("143") == comparable(143), comparable("OFF") == comparable(False)
    (True, True)
    """
    if isinstance(raw, int | float):
        return to_float(raw)
    if not isinstance(raw, str):
        return None
    word = raw.strip().casefold()
    number = parse_number(word)
    return SWITCH_WORDS.get(word, word) if number is None else number


def comparables(raws: Iterable[object]) -> frozenset[Value]:
    return frozenset(map(comparable, raws))
