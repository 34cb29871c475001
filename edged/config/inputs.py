"""What a model reads, and how its samples and their labels are put together."""

from typing import Literal

from pydantic import Field

from edged.config.base import Section


class InputConfig(Section):
    task: Literal["regression", "classification"] = Field(
        description="Whether the target is a number or a class."
    )
    input: Literal["sensors", "image"] = Field(default="sensors", description="What a sample is.")
    target: str = Field(default="label", description="The field to predict.")
