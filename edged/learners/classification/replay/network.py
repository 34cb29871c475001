"""Runs a `Graph` in torch, and gives weight gradients for chosen output channels only."""

from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.grad import conv2d_weight

from edged.learners.classification.replay.graph import Graph, Node
from edged.learners.classification.replay.operators import OPERATORS, conv_input, is_pointwise

# Some output channels of a layer, in rising order, or all of them.
Channels = Tensor | slice
ALL = slice(None)


class Gradient(NamedTuple):
    rows: Tensor  # One for each chosen channel.
    bias: Tensor
    mean_input: Tensor  # What each weight of a row multiplies, on average.
    input_power: Tensor  # The mean square of those inputs.


@dataclass
class Layer:
    """A convolution or matrix product whose weights can be trained."""

    node: Node
    rows: Tensor  # A view of the weights, with one row for each output channel.
    bias: Tensor | None
    tensors: tuple[str, ...]  # The names of those two in the graph.
    kernel: Tensor  # The weights in the graph's own shape.

    def gradient(self, x: Tensor, upstream: Tensor, channels: Channels) -> Gradient:
        """From the layer's input and the gradient at its output. Other channels cost nothing."""
        attrs = self.node.attributes
        if self.node.op == "Conv":
            if not is_pointwise(attrs, self.kernel):
                return self._conv_gradient(x, _take(upstream, channels), channels)
            x, upstream = x.movedim(1, -1), upstream.movedim(1, -1)
        upstream = _columns(upstream.flatten(0, -2), channels)
        x = x.flatten(0, -2)
        return Gradient(upstream.T @ x, upstream.sum(0), x.mean(0), _power(x))

    def _conv_gradient(self, x: Tensor, upstream: Tensor, channels: Channels) -> Gradient:
        count = upstream.shape[1]
        depthwise = self.node.attributes.get("group", 1) > 1
        x, options = conv_input(self.node.attributes, _take(x, channels) if depthwise else x)
        shape = (count, *self.kernel.shape[1:])
        rows = conv2d_weight(x, shape, upstream, groups=count if depthwise else 1, **options)
        if depthwise:  # Each row has an input of its own, so no one mean serves them.
            mean, power = x.new_zeros(1), x.square().mean((0, 2, 3))
        else:
            mean, power = x.mean((0, 2, 3)), _power(x)
        spread = mean.repeat_interleave(shape[2] * shape[3])
        return Gradient(rows.flatten(1), upstream.sum((0, 2, 3)), spread, power)


def _take(images: Tensor, channels: Channels) -> Tensor:
    """Some channels, still last in memory: convolutions are far slower in the other layout."""
    pixels = images.movedim(1, -1)
    return _columns(pixels.flatten(0, 2), channels).view(*pixels.shape[:3], -1).movedim(-1, 1)


def _columns(matrix: Tensor, channels: Channels) -> Tensor:
    return matrix.index_select(1, channels) if isinstance(channels, Tensor) else matrix


def _power(x: Tensor) -> Tensor:
    length: Tensor = torch.linalg.vector_norm(x)
    return length * length / x.numel()


class Record(NamedTuple):
    """What went into a layer and came out of it, in one forward pass."""

    input: Tensor
    output: Tensor


class Network:
    """No weight requires a gradient. Autograd reaches only the outputs of the layers that are
    watched, so the backward pass ends at the first of them and forms no weight gradient itself.
    """

    def __init__(self, graph: Graph) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.pretrained = graph.pretrained
        self._input, self._outputs = graph.input, graph.outputs
        self.weights = {name: self.tensor(array) for name, array in graph.weights.items()}
        self._nodes = [node for node in graph.nodes if node.op != "Constant"]
        self._last_use = {name: node for node in self._nodes for name in node.inputs}
        uses = Counter(name for node in self._nodes for name in node.inputs)
        # A tensor that two nodes share has no single layer's gradient, so it stays as it is.
        own = {name: tensor for name, tensor in self.weights.items() if uses[name] == 1}
        self.layers = {
            layer.tensors[0]: layer for node in self._nodes if (layer := _as_layer(node, own))
        }
        for node in graph.nodes:
            if node.op == "Constant":
                (value,) = node.attributes.values()
                self.weights[node.output] = self.tensor(value)

    def tensor(self, array: Any) -> Tensor:
        """A copy on this network's device."""
        return torch.tensor(array, device=self.device)

    def forward(
        self,
        inputs: Tensor,
        watch: Container[str] = (),
        instead: Mapping[str, Tensor] | None = None,
    ) -> tuple[Tensor, dict[str, Record]]:
        """The features, and a record of each watched layer. `instead` stands in for weights."""
        if inputs.ndim == 4:
            inputs = inputs.contiguous(memory_format=torch.channels_last)
        values = {**self.weights, **(instead or {}), self._input: inputs}
        records = {}
        for node in self._nodes:
            arguments = [values[name] if name else None for name in node.inputs]
            output = values[node.output] = OPERATORS[node.op](node.attributes, *arguments)
            if len(node.inputs) > 1 and node.inputs[1] in watch:
                source = values[node.inputs[0]].detach()
                records[node.inputs[1]] = Record(source, output.requires_grad_())
            for name in node.inputs:
                if self._last_use[name] is node and name not in self._outputs:
                    values.pop(name, None)
        return torch.cat([values[name].flatten(1) for name in self._outputs], 1), records

    def features(
        self, inputs: NDArray[np.float32], instead: Mapping[str, Tensor] | None = None
    ) -> NDArray[np.float32]:
        with torch.inference_mode():
            return self.forward(self.tensor(inputs), instead=instead)[0].cpu().numpy()

    def agrees_with(self, inputs: NDArray[np.float32], expected: NDArray[np.float32]) -> bool:
        """Whether these inputs give the features that another runtime gave for them."""
        try:
            features = self.features(inputs)
        except (RuntimeError, TypeError, IndexError):  # An operator in a form not foreseen.
            return False
        expected = expected.reshape(len(expected), -1)
        # Wide enough for the shorter mantissa that CUDA uses in convolutions.
        tolerance = 5e-3 * float(np.abs(expected).max())
        return features.shape == expected.shape and np.allclose(features, expected, 0, tolerance)


def _as_layer(node: Node, own: Mapping[str, Tensor]) -> Layer | None:
    if node.op not in ("Conv", "Gemm", "MatMul") or node.inputs[1] not in own:
        return None
    kernel = own[node.inputs[1]]
    if node.op == "Conv":
        groups = node.attributes.get("group", 1)
        if groups > 1 and kernel.shape[:2] != (groups, 1):
            return None  # Gradients pass through other grouped convolutions, which stay frozen.
        rows = kernel.view(len(kernel), -1)
    elif kernel.ndim == 2:
        rows = kernel if node.attributes.get("transB") else kernel.T
    else:
        return None
    bias = own.get(node.inputs[2]) if len(node.inputs) > 2 else None
    if bias is None or bias.shape != (len(rows),):
        return Layer(node, rows, None, node.inputs[1:2], kernel)
    return Layer(node, rows, bias, node.inputs[1:3], kernel)
