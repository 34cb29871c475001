"""When background training gives way."""

from typing import Self

from pydantic import Field, model_validator

from edged.config.base import Duration, Section, Size


class GovernorConfig(Section):
    """Slows, then pauses, background training. Predictions and labels are never held back."""

    enabled: bool = Field(default=True, description="Off, training takes all idle time.")
    slow_celsius: float = Field(default=75, description="Chip temperature at which it slows.")
    pause_celsius: float = Field(default=80, description="Chip temperature at which it pauses.")
    low_memory: Size = Field(
        default="200MiB", description="Available memory under which it slows. It pauses at half."
    )
    extra_latency: Duration = Field(
        default="50ms",
        gt=0,
        description="Rise in a model's mean latency at which it slows. It pauses at twice that.",
    )
    slow_share: float = Field(
        default=0.25, gt=0, lt=1, description="Share of idle time that slowed training takes."
    )
    interval: Duration = Field(default="3s", gt=0, description="Time between decisions.")
    resume_after: Duration = Field(
        default="15s", description="How long a cause must be gone before each step back up."
    )

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.slow_celsius > self.pause_celsius:
            raise ValueError("slow_celsius should be at most pause_celsius")
        return self
