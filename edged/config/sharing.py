"""What a model shares with other devices, through the broker."""

from typing import Self

from pydantic import Field, model_validator

from edged.config.base import Duration, Section
from edged.config.names import Name


class SharingConfig(Section):
    """What a model shares with other devices, through the broker. By default, nothing."""

    publish: bool = Field(default=False, description="Publish snapshots for replicas to follow.")
    follow: Name | None = Field(
        default=None,
        description="Be a replica of this device's model of the same name: answer with its "
        "snapshots, and learn nothing.",
    )
    pool: Name | None = Field(
        default=None,
        description="For a replica: the name that stands for the device in the topics that the "
        "replicas split. Default: `follow` with `-replicas` after it.",
    )
    exchange: Name | None = Field(
        default=None,
        description="Exchange class statistics with the image models that name this group.",
    )
    interval: Duration = Field(
        default="30s", description="Least time between two snapshots, or two sets of statistics."
    )

    @model_validator(mode="after")
    def _check_role(self) -> Self:
        if self.follow and (self.publish or self.exchange):
            raise ValueError("a replica learns nothing, so set publish or exchange on its trainer")
        if self.pool and not self.follow:
            raise ValueError("pool needs follow")
        if self.pool and self.pool == self.follow:
            raise ValueError("pool should differ from follow, or the trainer would answer too")
        return self
