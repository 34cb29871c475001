"""Where state is kept, and how often it is written."""

import os
from pathlib import Path

from pydantic import Field

from edged.config.base import Duration, Section, Size


def _default_dir() -> Path:
    if given_by_systemd := os.environ.get("STATE_DIRECTORY"):
        return Path(given_by_systemd)
    return Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser() / "edged"


class StorageConfig(Section):
    """What was learned. Labelled samples are always stored before they are acknowledged."""

    dir: Path = Field(
        default_factory=_default_dir,
        description="State folder. Default: systemd's, else `edged` in `$XDG_STATE_HOME` or "
        "`~/.local/state`.",
    )
    checkpoint_interval: Duration = Field(
        default="1h", description="Least time between routine checkpoints of a changed model."
    )
    daily_writes: Size = Field(
        default="20MB", description="What one model's routine checkpoints may write in a day."
    )
    max_age: Duration = Field(
        default="7d", gt=0, description="Longest time that a raw row stays in the journal."
    )
    repeat_window: Duration = Field(
        default="1h", description="A sample with the same id and content is learned once within it."
    )
