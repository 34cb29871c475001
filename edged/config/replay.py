"""Settings of replay training."""

from typing import Literal, TypeAlias

from pydantic import Field

from edged.config.base import Section, Size

MethodName: TypeAlias = Literal["er", "der", "der++", "er-ace", "co2l", "cba", "siesta"]
MOST_SPARSITY = 0.95


class ReplayConfig(Section):
    """How a classifier trains its network on new samples and stored ones."""

    method: MethodName | None = Field(
        default=None,
        description="The replay method. Unset, it is `er-ace`, or with the `paper` preset `der++`.",
    )
    sparsity: float = Field(
        default=0.75,
        ge=0,
        le=MOST_SPARSITY,
        description="Share of the weights that a step leaves alone. Higher is faster.",
    )
    buffer_size: Size = Field(default="64MiB", description="Most memory for stored samples.")
    buffer_samples: int | None = Field(
        default=None,
        ge=0,
        description="Most stored samples. Unset, it is 300 with the `paper` preset, 2000 for "
        "sensor rows, and otherwise as many as fit in `buffer_size`.",
    )
    batch_size: int = Field(
        default=16,
        ge=2,
        le=1024,
        description="New samples in a training step. As many stored ones are replayed with them.",
    )
    learning_rate: float = Field(
        default=0.3,
        gt=0,
        le=10,
        description="Longest move of a channel in one step, as a multiple of its typical weight.",
    )
    logit_weight: float = Field(
        default=0.1,
        ge=0,
        description="How firmly `der` and `der++` hold stored samples to their old logits "
        "(the paper's gamma).",
    )
    score_fresh: float = Field(
        default=1.0,
        ge=0,
        description="Weight of the gradient on new samples in the importance score (alpha).",
    )
    score_past: float = Field(
        default=1.0,
        ge=0,
        description="Weight of the gradient on stored samples in the importance score (beta).",
    )
    mask_every: int = Field(
        default=30, ge=1, description="Training steps between choices of the channels to train."
    )
    from_scratch: bool = Field(
        default=False,
        description="With the `paper` preset, train a small network from random weights "
        "and use no pretrained backbone.",
    )

    @property
    def needs_logits(self) -> bool:
        return self.method in ("der", "der++")
