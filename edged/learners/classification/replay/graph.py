"""A network as plain data, in ONNX's terms, and the two that start from random weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Node:
    op: str
    inputs: tuple[str, ...]  # An empty name is an optional input left out.
    output: str
    attributes: Mapping[str, Any] = field(default_factory=dict)


@dataclass
class Graph:
    """Nodes in running order. The outputs, flattened and joined, are the features."""

    input: str
    outputs: tuple[str, ...]
    nodes: list[Node] = field(default_factory=list)
    weights: dict[str, NDArray[Any]] = field(default_factory=dict)
    pretrained: bool = False

    def append(self, op: str, *inputs: str, **attributes: Any) -> None:
        """Pass the output through one more operator."""
        output = f"value{len(self.nodes)}"
        self.nodes.append(Node(op, (*self.outputs, *inputs), output, attributes))
        self.outputs = (output,)

    def append_layer(
        self, op: str, shape: tuple[int, ...], rng: np.random.Generator, **attributes: Any
    ) -> None:
        """Append an operator with new weights, drawn as in He et al., ICCV 2015."""
        index = len(self.weights) // 2
        spread = np.sqrt(2 / np.prod(shape[1:]))
        self.weights[f"weight{index}"] = rng.normal(0, spread, shape).astype(np.float32)
        self.weights[f"bias{index}"] = np.zeros(shape[0], np.float32)
        self.append(op, f"weight{index}", f"bias{index}", **attributes)


def mlp(sizes: Sequence[int], seed: int) -> Graph:
    """Fully connected layers with ReLU between them. `sizes` starts with the input's width."""
    rng = np.random.default_rng(seed)
    graph = Graph("input", ("input",))
    for fan_in, fan_out in pairwise(sizes):
        if graph.nodes:
            graph.append("Relu")
        graph.append_layer("Gemm", (fan_out, fan_in), rng, transB=1)
    return graph


def mlp_features(
    weights: Mapping[str, NDArray[np.float32]], rows: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Run an `mlp` without torch, given all of its weights.

    >>> mlp_features(mlp([3, 8, 2], seed=0).weights, np.ones((5, 3), np.float32)).shape
    (5, 2)
    """
    for index in range(len(weights) // 2):
        if index:
            rows = np.maximum(rows, 0)
        rows = rows @ weights[f"weight{index}"].T + weights[f"bias{index}"]
    return rows


def convnet(seed: int) -> Graph:
    """A small network for 32 x 32 colour images."""
    rng = np.random.default_rng(seed)
    graph = Graph("input", ("input",))
    for fan_in, fan_out in pairwise((3, 24, 48, 96)):
        graph.append_layer("Conv", (fan_out, fan_in, 3, 3), rng, pads=[1, 1, 1, 1])
        graph.append("MaxPool", kernel_shape=[2, 2], strides=[2, 2])
        graph.append("Relu")
    graph.append("AveragePool", kernel_shape=[2, 2], strides=[2, 2])
    graph.append("Flatten")
    graph.append_layer("Gemm", (128, 96 * 2 * 2), rng, transB=1)
    return graph
