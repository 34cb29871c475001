"""The classifier's settings."""

from typing import Literal

from pydantic import Field, field_validator

from edged.config.base import Section

Crop = tuple[float, float, float, float]


class ClassificationConfig(Section):
    """The classifier's settings."""

    preset: Literal["default", "paper"] = Field(
        default="default",
        description="`default` is the two-speed learner. `paper` is sparse replay with "
        "Euclidean class means, as published.",
    )
    adapt: bool = Field(
        default=True,
        description="Train a network on the replay buffer: for images, the backbone's last "
        "layers, when idle. Off, the model answers from class statistics and never loads torch.",
    )
    crop: Crop | None = Field(
        default=None,
        description="The part of each frame to look at: left, top, right and bottom, "
        "as fractions of the upright frame.",
    )
    debounce: int = Field(
        default=1,
        ge=1,
        description="How many answers in a row must agree before the published value changes.",
    )
    unknown_rate: float = Field(
        default=0.02,
        ge=0,
        le=0.5,
        description="Share of samples of taught classes that may be answered `unknown`. "
        "Higher catches more strange ones; 0 never answers `unknown`.",
    )
    undo: int = Field(
        default=1000,
        ge=1,
        le=100_000,
        description="How many of the latest labelled samples can be forgotten or relabelled.",
    )

    @field_validator("crop")
    @classmethod
    def _is_a_box(cls, crop: Crop | None) -> Crop | None:
        if crop and not (0 <= crop[0] < crop[2] <= 1 and 0 <= crop[1] < crop[3] <= 1):
            raise ValueError(
                "should be [left, top, right, bottom] from 0 to 1, such as [0.25, 0, 0.75, 1]"
            )
        return crop
