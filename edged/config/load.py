"""Read settings from a TOML file, systemd credentials and the environment; the last one wins."""

import difflib
import os
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from edged.config.backbone import FILE_SUFFIXES
from edged.config.settings import Settings
from edged.errors import SetupError

ENV_PREFIX = "EDGED_"
SECRETS = ("password", "token")
PATH_SETTINGS = (
    "storage.dir",
    "mqtt.ca_file",
    "mqtt.cert_file",
    "mqtt.key_file",
    "models.*.history",
    "models.*.backbone",
    "models.*.backbone.model",
)
_REASONS = {
    "missing": "is required",
    "string_type": "should be text, in quotes",
    **dict.fromkeys(("model_type", "dict_type"), "should be a table, as in { key = value }"),
}


def load_settings(path: Path | None, environ: Mapping[str, str] = os.environ) -> Settings:
    """Raise SetupError naming every bad setting. No error quotes a value: it may be a secret."""
    tree = _read_toml(path) if path else {}
    if path:
        for setting in PATH_SETTINGS:
            _anchor(tree, setting.split("."), path.absolute().parent)
    for keys, text in (*_credentials(environ), *_variables(environ)):
        _override(tree, keys, text)
    try:
        return Settings.model_validate(tree)
    except ValidationError as error:
        raise SetupError(
            "bad_settings",
            f"The settings are not valid: {describe_faults(error)}",
            f"Correct {path or 'them'} or the {ENV_PREFIX} variables that override them",
        ) from None


def _read_text(path: Path, if_absent: str) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        cause, remedy = f"Cannot read {path}: {error.strerror}", if_absent
    except UnicodeDecodeError:
        cause, remedy = f"{path} is not UTF-8 text", "Save it again with the UTF-8 encoding"
    raise SetupError("bad_settings", cause, remedy)


def _read_toml(path: Path) -> dict[str, Any]:
    text = _read_text(path, "Name the settings file with -c")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        cause = f"{path} is not valid TOML: {error}"
        raise SetupError("bad_settings", cause, _toml_remedy(text, error)) from None


def _toml_remedy(text: str, error: Exception) -> str:
    """What pasting from a page or a chat leaves behind is hard to see, so it is named."""
    place = re.search(r"line (\d+), column (\d+)", str(error))
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    if found == "`":
        return "Remove the ``` lines around the settings"
    if found and not found.isascii() and not found.isalnum():
        return f"Replace the {unicodedata.name(found, 'character').lower()} there with a plain one"
    if "twice" in str(error) or "overwrite" in str(error):
        return "Give each table and each key once"
    return "Put text in straight quotes, and text with backslashes in single ones"


def _anchor(table: dict[str, Any], keys: list[str], folder: Path) -> None:
    """A path in the file is relative to the file, wherever the service was started from."""
    for key in table if keys[0] == "*" else table.keys() & {keys[0]}:
        value = table[key]
        if len(keys) > 1 and isinstance(value, dict):
            _anchor(value, keys[1:], folder)
        elif len(keys) == 1 and isinstance(value, str):
            is_name = key in ("backbone", "model") and not value.lower().endswith(FILE_SUFFIXES)
            table[key] = value if is_name else str(folder / _as_path(key, value))


def _as_path(key: str, text: str) -> Path:
    if not text.strip():  # It would mean the settings' own folder.
        cause, remedy = "is empty", "Give a path, or remove it"
    elif re.search(r"[\0-\x1f]", text):  # As "C:\temp" has, in double quotes.
        cause, remedy = "holds a control character", "Put a path with backslashes in single quotes"
    else:
        with suppress(RuntimeError):
            return Path(text).expanduser()
        cause, remedy = "names a home folder that is not known", "Give the full path"
    raise SetupError("bad_settings", f"The setting `{key}` {cause}", remedy)


def _credentials(environ: Mapping[str, str]) -> Iterator[tuple[list[str], str]]:
    """A credential is named after its setting: `LoadCredential=mqtt.password:/some/file`."""
    if folder := environ.get("CREDENTIALS_DIRECTORY"):
        for file in sorted(Path(folder).iterdir()):
            keys = file.name.split(".")
            if keys[0] not in Settings.model_fields:
                continue
            if text := _read_text(file, "Check LoadCredential in the unit").rstrip("\r\n"):
                yield keys, str(file) if keys[-1].endswith("_file") else text


def _variables(environ: Mapping[str, str]) -> Iterator[tuple[list[str], str]]:
    for name, text in sorted(environ.items()):
        keys = name.removeprefix(ENV_PREFIX).lower().split("__")
        # Others with the prefix, such as EDGED_CACHE, are not settings.
        if name.startswith(ENV_PREFIX) and (keys[0] in Settings.model_fields or len(keys) > 1):
            yield keys, text


def _override(table: dict[str, Any], keys: list[str], text: str) -> None:
    # A variable's name can carry neither letter case nor a hyphen.
    key = next((k for k in table if k.lower().replace("-", "_") == keys[0]), keys[0])
    if len(keys) > 1:
        if not isinstance(table.get(key), dict):
            table[key] = {}
        _override(table[key], keys[1:], text)
        return
    table[key] = text
    if text.startswith(("[", "{")) and key not in SECRETS:
        with suppress(tomllib.TOMLDecodeError):  # "[::1]:9464" is text, not a list.
            table[key] = tomllib.loads(f"value = {text}")["value"]


def describe_faults(error: ValidationError) -> str:
    return "; ".join(map(_explain, error.errors()))


def _explain(fault: ErrorDetails) -> str:
    keys = [str(key) for key in fault["loc"] if key != "[key]"]
    reason = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if fault["type"] == "extra_forbidden":
        reason = f"is not a setting ({_hint(keys[:-1], keys[-1].lower())})"
    reason = _REASONS.get(fault["type"], reason)
    return f"{'.'.join(keys)}: {reason}" if keys else reason


def _hint(table: list[str], key: str) -> str:
    if key in Settings.model_fields and table:  # TOML puts a key in the last table above it.
        return f"put {key} above the first [table]"
    names = _names_under(table)
    close = difflib.get_close_matches(key, names, n=1)
    return f"did you mean {close[0]}?" if close else f"there are {', '.join(names)}"


def _names_under(keys: list[str]) -> list[str]:
    section: type[BaseModel] = Settings
    for key in keys:  # Keys that users chose, such as a model's name, match no field.
        if field := section.model_fields.get(key):
            section = section_of(field.annotation) or section
    return list(section.model_fields)


def section_of(annotation: object) -> type[BaseModel] | None:
    """The settings section that a field holds, looking inside tables, lists and options."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(section_of, get_args(annotation))), None)
