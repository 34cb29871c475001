"""JSON documents: parsing within limits, and naming the values inside them."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence, Sized
from typing import Any

from pydantic_core import from_json

from edged.config.limits import Limits
from edged.errors import InputError

ABSENT: Any = object()
# C's printf writes these in lower case. Strings are matched only so as to be stepped over.
_PRINTF_NAN = re.compile(rb'("(?:[^"\\]++|\\.?)*+"?)|-?\b(?:nan|inf)\b', re.DOTALL)
_PATH_STEP = re.compile(r'\[(-?\d+)\]|\["(.*?)"\]|((?:[^.[]|\[(?!-?\d+\]|".*?"\]))+)')
_BUFFER = re.compile(rb'\{\s*+"type"\s*+:\s*+"Buffer"\s*+,\s*+"data"\s*+:\s*+\[[\d\s,]*+\]\s*+\}')
_GROUPS = frozenset({dict, list})
_SMALL = 65_536
# A message may hold this many of each for every row that limits.rows allows.
_GROUPS_PER_ROW, _VALUES_PER_ROW = 10, 50


def looks_like_json(payload: bytes) -> bool:
    return payload[:256].removeprefix(BOM_UTF8).lstrip().startswith((b"{", b"["))


def parse_json(payload: bytes, limits: Limits) -> Any:
    """Any JSON value. NaN and Infinity are let through, for the caller to judge."""
    check_bulk(payload, limits)
    payload = payload.removeprefix(BOM_UTF8).rstrip(b"\0")
    try:
        document = from_json(payload)
    except ValueError as error:
        document = _parse_printf_nan(payload, error, limits)
    if payload.count(b"{") + payload.count(b"[") > limits.json_depth:
        _check_depth(document, limits)
    return document


def _parse_printf_nan(payload: bytes, error: ValueError, limits: Limits) -> Any:
    if "recursion limit" in str(error):
        raise _too_deep(limits)
    if payload.startswith((b"\xff\xd8\xff", b"\x89PNG")):
        remedy = 'Send it to a model that has input = "image"'
        raise InputError("bad_json", "This is an image, where JSON is due", remedy)
    if len(payload) < _SMALL:
        try:
            return from_json(_PRINTF_NAN.sub(lambda match: match[1] or b"NaN", payload))
        except ValueError:
            pass
    raise InputError("bad_json", f"This is not valid JSON ({error})", "Send JSON in UTF-8")


def check_bulk(payload: bytes, limits: Limits) -> None:
    """Count before parsing, since tiny values take a hundred times their size in memory."""
    most = _GROUPS_PER_ROW * limits.rows + limits.fields
    if len(payload) <= most:
        return
    if payload.count(b"{") + payload.count(b"[") > most:
        raise _too_bulky(f"{most} objects and arrays", limits)
    in_buffers = sum(payload.count(b",", *it.span()) for it in _BUFFER.finditer(payload))
    check_values(payload.count(b",") - in_buffers, limits)


def check_values(count: int, limits: Limits) -> None:
    if count > (most := _VALUES_PER_ROW * limits.rows + limits.fields):
        raise _too_bulky(f"{most} values", limits)


def _too_bulky(amount: str, limits: Limits) -> InputError:
    return InputError(
        "too_many_rows",
        f"This message has over {amount}, the most for limits.rows = {limits.rows}",
        "Send it in smaller messages, or raise that limit",
    )


def _check_depth(document: Any, limits: Limits) -> None:
    level = [document] if isinstance(document, dict | list) else []
    for _ in range(limits.json_depth):
        groups = (node.values() if isinstance(node, dict) else node for node in level)
        level = [child for group in groups for child in group if type(child) in _GROUPS]
    if level:
        raise _too_deep(limits)


def _too_deep(limits: Limits) -> InputError:
    return InputError(
        "too_deep",
        f"This JSON is nested more deeply than limits.json_depth, {limits.json_depth}",
        "Flatten it, or raise that limit",
    )


def check_rows(rows: Sized, limits: Limits) -> None:
    if len(rows) > limits.rows:
        raise InputError(
            "too_many_rows",
            f"This message has more rows than limits.rows, {limits.rows}",
            "Send it in smaller messages, or raise that limit",
        )


def check_fields(count: int, limits: Limits) -> None:
    if count > limits.fields:
        raise InputError(
            "too_many_fields",
            f"There are more fields than limits.fields, {limits.fields}",
            "Send fewer, or raise that limit",
        )


def is_buffer(node: object) -> bool:
    """Whether this is how Node.js writes bytes in JSON."""
    return isinstance(node, dict) and node.get("type") == "Buffer" and "data" in node


def flatten(row: dict[str, Any], limits: Limits) -> dict[str, Any]:
    """Every single value of a row, by its path.

    >>> flatten({"a": {"b": [1, 2]}, "c": None}, Limits())
    {'a.b[0]': 1, 'a.b[1]': 2, 'c': None}
    """
    if _GROUPS.isdisjoint(map(type, row.values())):
        check_fields(len(row), limits)
        return row
    leaves: dict[str, Any] = {}

    def visit(path: str, node: Any) -> None:
        path = path[: limits.text + 1]  # Too long either way, and each child would copy it.
        if isinstance(node, list):
            check_fields(len(node), limits)
            for index, child in enumerate(node):
                visit(f"{path}[{index}]", child)
        elif isinstance(node, dict) and not is_buffer(node):
            check_fields(len(node), limits)
            for key, child in node.items():
                visit(f"{path}.{key}", child)
        else:
            leaves[path] = node
            check_fields(len(leaves), limits)

    for key, node in row.items():
        visit(key, node)
    return leaves


class JsonPath:
    """Keys joined by dots, with `[0]` for an index. A key may itself hold dots.

    >>> JsonPath("air.pm2.5[1]").find({"air": {"pm2.5": [7, 9]}})
    9
    >>> JsonPath('["a.b"].c').find({"a": {"b": {"c": 1}}, "a.b": {"c": 2}})
    2
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self._steps: list[int | str] = [
            int(index) if index else quoted or key
            for index, quoted, key in _PATH_STEP.findall(text.removeprefix("$."))
        ]

    def find(self, document: Any) -> Any:
        """The value at this path, or ABSENT."""
        if type(document) is dict and self.text in document:
            return document[self.text]
        node = document
        for step in self._steps:  # Nearly every path is plain keys, and needs no search.
            if type(node) is not dict or step not in node:
                return _walk(document, self._steps)
            node = node[step]
        return node


def _walk(node: Any, steps: Sequence[int | str]) -> Any:
    if not steps:
        return node
    if isinstance(index := steps[0], int):
        inside = isinstance(node, list) and -len(node) <= index < len(node)
        return _walk(node[index], steps[1:]) if inside else ABSENT
    if isinstance(node, dict):
        key = ""
        for used, step in enumerate(steps, 1):
            key += f"[{step}]" if isinstance(step, int) else f".{step}" if used > 1 else step
            if key in node and (found := _walk(node[key], steps[used:])) is not ABSENT:
                return found
    # A publisher that nulls a whole object says that all of its parts are unknown.
    return None if node is None else ABSENT
