"""What every backbone offers, whichever runtime it is on."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from edged.config.backbone import BackboneConfig
from edged.errors import SetupError

if TYPE_CHECKING:
    import onnx

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_LARGEST_EMBEDDING = 8192


class Features(NamedTuple):
    embedding: list[NDArray[np.float32]]  # A vector from each layer that is read, deepest last.
    trunk: NDArray[np.float32] | None  # What the tail takes; None if the model is all trunk.


class Backbone(Protocol):
    """A frozen feature extractor, cut into a trunk and, where it can be, a trainable tail."""

    identity: str  # Equal for two backbones only if their weights and preprocessing are.
    input_size: tuple[int, int]  # Width and height.
    widths: tuple[int, ...]  # The length of each vector of an embedding.
    trunk_shape: tuple[int, ...] | None  # Without the batch axis; None if the model is all trunk.
    threads: int

    def run(self, frame: NDArray[np.uint8]) -> Features:
        """Take one height x width x RGB frame. On a CPU, a batch would only overflow the cache."""

    def tail(self) -> "onnx.ModelProto":
        """The graph from a batch of trunk outputs to their features."""


class Pixels:
    """Turns a frame into a model's input: its layout, normalisation and number type."""

    def __init__(
        self,
        mean: Sequence[float],
        std: Sequence[float],
        *,
        channels_first: bool,
        dtype: np.dtype[Any],
    ) -> None:
        shape = (3, 1, 1) if channels_first else (3,)
        self._gain = (1 / (255 * np.array(std))).astype(np.float32).reshape(shape)
        self._offset = (-np.array(mean) / std).astype(np.float32).reshape(shape)
        self._channels_first, self._dtype = channels_first, dtype

    def __call__(self, frame: NDArray[np.uint8]) -> NDArray[Any]:
        values = (frame.transpose(2, 0, 1) if self._channels_first else frame).astype(
            np.float32, order="C"
        )
        values *= self._gain
        values += self._offset
        if self._dtype.kind != "f":
            limits = np.iinfo(self._dtype)
            values = np.rint(values).clip(limits.min, limits.max)
        return values.astype(self._dtype, copy=False)[np.newaxis]


def image_layout(
    shape: Sequence[int | None], config: BackboneConfig
) -> tuple[bool, tuple[int, int]]:
    """Whether an input of this shape has its channels first, and the width and height to use.

    >>> image_layout([None, 3, 96, 128], BackboneConfig())
    (True, (128, 96))
    """
    if len(shape) != 4 or 3 not in (shape[1], shape[3]) or shape[0] not in (None, 1):
        raise unusable(config, f"takes a tensor of shape {list(shape)}, not one RGB image")
    channels_first = shape[1] == 3
    height, width = shape[2:] if channels_first else shape[1:3]
    if config.size and {height, width} - {None, config.size}:
        raise SetupError(
            "backbone_size",
            f"The backbone {config.model} takes only {width} x {height} pixels",
            "Remove backbone.size",
        )
    return channels_first, (width or config.size or 224, height or config.size or 224)


def normalisation(
    config: BackboneConfig,
    *,
    channels_first: bool,
    dtype: np.dtype[Any],
    quantisation: tuple[float, int] = (1, 0),
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The mean and spread that take a pixel from 0 to 1 to the number that a file's input wants."""
    if dtype.kind != "f" and not (config.mean or config.std):
        # An integer input's range was fitted to the pixels' range, however they were normalised.
        return (-np.iinfo(dtype).min / 255,) * 3, (1 / 255,) * 3
    mean, std = (IMAGENET_MEAN, IMAGENET_STD) if channels_first else ((0.5,) * 3, (0.5,) * 3)
    scale, zero_point = quantisation
    step = np.array(config.std or std) * scale
    return tuple(((config.mean or mean) - zero_point * step).tolist()), tuple(step.tolist())


def check_widths(widths: Sequence[int], config: BackboneConfig) -> None:
    if not 1 < sum(widths) <= _LARGEST_EMBEDDING:
        raise unusable(config, f"gives {sum(widths):,} features, not 2 to {_LARGEST_EMBEDDING:,}")


def digest(path: Path, *settings: object) -> str:
    with path.open("rb") as file:
        hashed = hashlib.file_digest(file, "sha256")
    hashed.update(repr(settings).encode())
    return hashed.hexdigest()[:32]


def unusable(config: BackboneConfig, fault: str) -> SetupError:
    return SetupError(
        "bad_backbone",
        f"The backbone {config.model} {fault}",
        "Give an image classifier or feature extractor with one RGB input, or use a preset",
    )


def missing_extra(error: ImportError, extra: str) -> SetupError:
    return SetupError(
        "missing_extra",
        f"This backbone needs the package {error.name}, which is not installed",
        f'Run pip install ".[{extra}]" in edged\'s folder',
    )
