"""ONNX operators in torch. Each takes the node's attributes, then its inputs."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.nn import functional

Attributes: TypeAlias = Mapping[str, Any]


def conv_input(attrs: Attributes, x: Tensor) -> tuple[Tensor, dict[str, Any]]:
    """The input and options to give torch, which pads both sides of an axis alike."""
    top, left, bottom, right = attrs.get("pads", (0, 0, 0, 0))
    if (top, left) != (bottom, right):
        x, top, left = functional.pad(x, (left, right, top, bottom)), 0, 0
    options = {"stride": attrs.get("strides", 1), "dilation": attrs.get("dilations", 1)}
    return x, {**options, "padding": (top, left)}


def is_pointwise(attrs: Attributes, weight: Tensor) -> bool:
    """Whether a convolution is only a matrix product over the channels."""
    return (
        weight.shape[2:] == (1, 1)
        and attrs.get("group", 1) == 1
        and not any(attrs.get("pads", ()))
        and max(attrs.get("strides", (1,))) == 1
    )


def _conv(attrs: Attributes, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if is_pointwise(attrs, weight) and x.shape[2:] == (1, 1):  # torch is slow on a lone pixel.
        return functional.linear(x.movedim(1, -1), weight.flatten(1), bias).movedim(-1, 1)
    x, options = conv_input(attrs, x)
    return functional.conv2d(x, weight, bias, groups=attrs.get("group", 1), **options)


def _gemm(attrs: Attributes, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return functional.linear(x, weight if attrs.get("transB") else weight.T, bias)


def _batch_norm(attrs: Attributes, x: Tensor, *statistics: Tensor) -> Tensor:
    scale, shift, mean, variance = statistics
    return functional.batch_norm(x, mean, variance, scale, shift, eps=attrs.get("epsilon", 1e-5))


def _clip(
    attrs: Attributes, x: Tensor, low: Tensor | None = None, high: Tensor | None = None
) -> Tensor:
    return x.clamp(
        attrs.get("min", -torch.inf) if low is None else low.item(),
        attrs.get("max", torch.inf) if high is None else high.item(),
    )


def _hard_sigmoid(attrs: Attributes, x: Tensor) -> Tensor:
    return torch.clamp(x * attrs.get("alpha", 0.2) + attrs.get("beta", 0.5), 0, 1)


def _axes(attrs: Attributes, axes: Tensor | None) -> list[int] | None:
    """Older opsets give axes as an attribute, and newer ones as an input."""
    return attrs.get("axes") if axes is None else axes.tolist()


def _reduction(reduce: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def operator(attrs: Attributes, x: Tensor, axes: Tensor | None = None) -> Tensor:
        return reduce(x, dim=_axes(attrs, axes), keepdim=bool(attrs.get("keepdims", 1)))

    return operator


def _global_pool(attrs: Attributes, x: Tensor) -> Tensor:
    """Channels last, or the gradient would come back in another layout than the activations'."""
    return x.movedim(1, -1).mean(list(range(1, x.ndim - 1)), keepdim=True).movedim(-1, 1)


def _window(attrs: Attributes) -> dict[str, Any]:
    return {
        "kernel_size": attrs["kernel_shape"],
        "stride": attrs.get("strides", 1),
        "padding": attrs.get("pads", (0, 0))[:2],
        "ceil_mode": bool(attrs.get("ceil_mode")),
    }


def _reshape(attrs: Attributes, x: Tensor, shape: Tensor) -> Tensor:
    return x.reshape([size or x.shape[axis] for axis, size in enumerate(shape.tolist())])


def _squeeze(attrs: Attributes, x: Tensor, axes: Tensor | None = None) -> Tensor:
    return x.squeeze(_axes(attrs, axes) or list(range(1, x.ndim)))


OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Conv": _conv,
    "Gemm": _gemm,
    "MatMul": lambda _, x, y: x @ y,
    "BatchNormalization": _batch_norm,
    "Add": lambda _, x, y: x + y,
    "Sub": lambda _, x, y: x - y,
    "Mul": lambda _, x, y: x * y,
    "Div": lambda _, x, y: x / y,
    "Sqrt": lambda _, x: x.sqrt(),
    "Relu": lambda _, x: x.relu(),
    "LeakyRelu": lambda attrs, x: functional.leaky_relu(x, attrs.get("alpha", 0.01)),
    "Clip": _clip,
    "Sigmoid": lambda _, x: x.sigmoid(),
    "Tanh": lambda _, x: x.tanh(),
    "Erf": lambda _, x: x.erf(),
    "HardSigmoid": _hard_sigmoid,
    "HardSwish": lambda _, x: functional.hardswish(x),
    "GlobalAveragePool": _global_pool,
    "ReduceMean": _reduction(torch.mean),
    "ReduceL2": _reduction(torch.linalg.vector_norm),
    "MaxPool": lambda attrs, x: functional.max_pool2d(
        x, dilation=attrs.get("dilations", 1), **_window(attrs)
    ),
    "AveragePool": lambda attrs, x: functional.avg_pool2d(
        x, count_include_pad=bool(attrs.get("count_include_pad")), **_window(attrs)
    ),
    "Flatten": lambda attrs, x: x.reshape(x.shape[: attrs.get("axis", 1)].numel(), -1),
    "Reshape": _reshape,
    "Squeeze": _squeeze,
    "Concat": lambda attrs, *parts: torch.cat(parts, attrs["axis"]),
    "Identity": lambda _, x: x,
}
