"""The names of devices, models and groups."""

import re
from typing import Annotated

from pydantic import AfterValidator

# A name becomes one level of a topic, and a folder.
NAME = re.compile(r"\w[\w.-]{0,63}")
NAME_RULE = "a name has up to 64 letters, digits, '_', '-' or '.', and no spaces"


def _check_name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise ValueError(NAME_RULE)
    return name


Name = Annotated[str, AfterValidator(_check_name)]
