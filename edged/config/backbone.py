"""Which feature extractor an image model uses."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, model_validator

from edged.config.base import Section

FILE_SUFFIXES = (".onnx", ".tflite")
_Spread = Annotated[float, Field(gt=0)]


class BackboneConfig(Section):
    """Which feature extractor an image model uses. `backbone = "small"` sets `model` alone."""

    model: str = Field(
        default="default",
        min_length=1,
        description="A preset (`small`, `default` or `accurate`), a timm model's name, "
        "or the path of an `.onnx` or `.tflite` file.",
    )
    size: int | None = Field(
        default=None,
        ge=16,
        le=1024,
        description="Side in pixels that frames are scaled to. "
        "Default: the preset's, the file's, or the one that the timm model was trained at.",
    )
    mean: tuple[float, float, float] | None = Field(
        default=None,
        description="For a file: what to subtract from red, green and blue, each from 0 to 1. "
        "Default: ImageNet's for a channels-first model, and 0.5 for a channels-last one.",
    )
    std: tuple[_Spread, _Spread, _Spread] | None = Field(
        default=None, description="For a file: what to divide by after subtracting `mean`."
    )
    output: str | None = Field(
        default=None,
        description="For a file: the tensor that holds the features. "
        "Default: what goes into its final classifier layer, or else its first output.",
    )
    device: Literal["auto", "cpu"] = Field(
        default="auto", description="`auto` runs on CUDA if ONNX Runtime has it."
    )

    @property
    def file(self) -> Path | None:
        """The user's own file, unless `model` is a name."""
        path = Path(self.model).expanduser()
        return path if path.suffix.lower() in FILE_SUFFIXES else None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        return {"model": value} if isinstance(value, str) else value
