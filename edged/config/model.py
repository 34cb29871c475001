"""One `[models.<name>]` table."""

from typing import Self

from pydantic import Field, model_validator

from edged.config.backbone import BackboneConfig
from edged.config.classification import ClassificationConfig
from edged.config.inputs import InputConfig
from edged.config.regression import RegressionConfig
from edged.config.replay import ReplayConfig
from edged.config.sharing import SharingConfig
from edged.config.teaching import ReviewConfig


class ModelConfig(InputConfig):
    """One model: what it reads, and how it learns."""

    unit: str | None = Field(
        default=None, description="The target's unit, for the page and Home Assistant."
    )
    seed: int = Field(default=0, ge=0, description="Seed of the model's random choices.")
    regression: RegressionConfig = Field(default_factory=RegressionConfig)
    classification: ClassificationConfig = Field(default_factory=ClassificationConfig)
    replay: ReplayConfig = Field(default_factory=ReplayConfig)
    backbone: BackboneConfig = Field(default_factory=BackboneConfig)
    review: ReviewConfig = Field(default_factory=ReviewConfig)
    sharing: SharingConfig = Field(default_factory=SharingConfig)

    @property
    def has_class_statistics(self) -> bool:
        return self.input == "image" and self.classification.preset == "default"

    @model_validator(mode="after")
    def _check_sharing(self) -> Self:
        if self.sharing.exchange and not self.has_class_statistics:
            raise ValueError("sharing.exchange is for image models with the default preset")
        topics = {field.topic for field in self.topic_fields.values()}
        rates = any(field.rate for field in self.fields.values())
        if self.sharing.follow and (self.lags or self.rolling or rates or len(topics) > 1):
            raise ValueError(
                "a replica sees only some of the messages, so it cannot join topics, "
                "or use lags, rolling or rates"
            )
        return self
