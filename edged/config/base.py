"""The base of every settings section, and the units that settings are written in."""

import re
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ByteSize, ConfigDict, Field

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


def _to_seconds(value: object) -> object:
    """
    >>> _to_seconds("1.5h"), _to_seconds("250ms"), _to_seconds(30)
    (5400.0, 0.25, 30)
    """
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)?\s*", value)
    if not match:
        raise ValueError('should be seconds, or a duration such as "250ms", "10m", "2h" or "7d"')
    return float(match[1]) * _SECONDS[match[2] or "s"]


Duration = Annotated[float, BeforeValidator(_to_seconds), Field(ge=0)]
Size = Annotated[ByteSize, Field(gt=0)]


class Section(BaseModel):
    """Refuses unknown keys. Defaults are validated, so they can be written as users would."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        validate_default=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
        defer_build=True,
    )
