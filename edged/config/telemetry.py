"""What the daemon says about itself."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from edged.config.base import Duration, Section


class TelemetryConfig(Section):
    """The `telemetry` topic and /metrics."""

    interval: Duration = Field(default="10s", gt=0, description="Time between reports.")
    sysfs: Path = Field(
        default="/sys", description="Where the kernel shows the board's sensors and memory limits."
    )


class LogConfig(Section):
    """The log, written to standard error."""

    level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="Least severe level that is written."
    )
    format: Literal["text", "json"] = Field(default="text", description="Form of each line.")
