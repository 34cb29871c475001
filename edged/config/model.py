"""One `[models.<name>]` table."""

from pydantic import Field

from edged.config.backbone import BackboneConfig
from edged.config.classification import ClassificationConfig
from edged.config.inputs import InputConfig
from edged.config.regression import RegressionConfig
from edged.config.replay import ReplayConfig


class ModelConfig(InputConfig):
    """One model: what it reads, and how it learns."""

    seed: int = Field(default=0, ge=0, description="Seed of the model's random choices.")
    regression: RegressionConfig = Field(default_factory=RegressionConfig)
    classification: ClassificationConfig = Field(default_factory=ClassificationConfig)
    replay: ReplayConfig = Field(default_factory=ReplayConfig)
    backbone: BackboneConfig = Field(default_factory=BackboneConfig)
