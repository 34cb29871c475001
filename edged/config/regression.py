"""The regressor's settings."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from edged.config.base import Section

# Table II of the prototype replay paper; docs/regression.md lists what it leaves open.
PAPER: dict[str, Any] = {
    "width": 512,
    "towers": 2,
    "bins": 0,
    "optimiser": "adam",
    "learning_rate": 0.0005,
    "squared_error": 0,
    "averaging": 1,
    "batch": 16,
    "revisit": 0,
    "memory": "xuilvq",
    "capacity": 1000,
    "replay_share": 0.5,
    "train_only_on_novelty": True,
    "correction": False,
}


class RegressionConfig(Section):
    """The regressor's settings."""

    preset: Literal["default", "paper"] = Field(
        default="default",
        description="`paper` changes the defaults below to those of the published method. "
        "A setting that you give still wins.",
    )
    quantiles: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = Field(
        default=(),
        max_length=32,
        description="Levels, such as `[0.1, 0.5, 0.9]`, to publish under `quantiles`.",
    )
    components: bool = Field(
        default=False, description="Publish each component of the mixture under `components`."
    )
    correction: bool = Field(
        default=True,
        description="While errors run in streaks, correct predictions by the latest known ones.",
    )
    memory: Literal["prototypes", "xuilvq", "reservoir", "none"] = Field(
        default="prototypes",
        description="What is replayed: merging prototypes, the paper's pruned ones, "
        "a sample of raw rows, or nothing.",
    )
    capacity: int = Field(
        default=300, ge=16, le=10_000, description="Most prototypes or rows in the memory."
    )
    replay_share: float = Field(
        default=0.33, ge=0, le=0.9, description="Share of a training batch that is replayed."
    )
    batch: int = Field(
        default=64,
        ge=1,
        le=128,
        description="Most labels between training steps. Fewer when young or after drift.",
    )
    revisit: int = Field(
        default=96,
        ge=0,
        le=512,
        description="Rows drawn again from the latest 256 for each training batch.",
    )
    train_only_on_novelty: bool = Field(
        default=False, description="Skip a training step unless its rows added a prototype."
    )
    width: int = Field(
        default=128,
        ge=4,
        le=1024,
        description="Units in each of the two hidden layers. Fixed for a model's life.",
    )
    mixture: int = Field(
        default=5, ge=1, le=16, description="Components of the mixture. Fixed for a model's life."
    )
    towers: int = Field(
        default=1,
        ge=1,
        le=2,
        description="2 gives the components' weights a network of their own. "
        "Fixed for a model's life.",
    )
    bins: int = Field(
        default=16,
        ge=0,
        le=64,
        description="Most linear pieces in a feature's encoding. 0 only standardises it.",
    )
    optimiser: Literal["soap", "adam"] = Field(
        default="soap", description="`soap` learns more from each row; `adam` costs less a step."
    )
    learning_rate: float = Field(default=0.006, gt=0, le=0.1, description="Size of a step.")
    squared_error: float = Field(
        default=0.8,
        ge=0,
        lt=1,
        description="Share of the loss that is the mean's squared error, and not likelihood.",
    )
    averaging: int = Field(
        default=50,
        ge=1,
        description="Most training steps over which the weights that answer are averaged.",
    )

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, settings: Any) -> Any:
        if isinstance(settings, dict) and settings.get("preset") == "paper":
            return PAPER | settings
        return settings
