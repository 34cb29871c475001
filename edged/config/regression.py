"""The regressor's settings."""

from typing import Annotated, Literal

from pydantic import Field

from edged.config.base import Section


class RegressionConfig(Section):
    """The regressor's settings."""

    preset: Literal["default", "paper"] = Field(
        default="default", description="A bundle of the settings below."
    )
    quantiles: tuple[Annotated[float, Field(ge=0.001, le=0.999)], ...] = Field(
        default=(), max_length=32, description="Quantiles to publish with each prediction."
    )
    components: bool = Field(default=False, description="Publish the mixture's components.")
    width: int = Field(default=128, ge=4, le=1024, description="Units in each hidden layer.")
    mixture: int = Field(default=5, ge=1, le=16, description="Components of the mixture.")
    bins: int = Field(default=16, ge=0, le=64, description="Most pieces in a feature's encoding.")
    batch: int = Field(default=32, ge=1, le=128, description="Most labels between training steps.")
    learning_rate: float = Field(default=0.003, gt=0, le=0.1, description="Step size.")
