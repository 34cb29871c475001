"""The layers that adaptation trains, and how they run afterwards without torch."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from edged.backbones import Backbone
from edged.backbones.runtime import open_session
from edged.learners.classification.frames import FrameCodec
from edged.learners.classification.replay.graph import Graph, mlp, mlp_features

Weights = Mapping[str, NDArray[Any]]
Runner = Callable[[bytes], NDArray[np.float32]]  # From an encoded frame to its features.

_HIDDEN_WIDTHS = (512, 256)


class Tail(Protocol):
    kind: str
    graph: Graph

    def inputs(self, encoded: list[bytes]) -> NDArray[np.float32]: ...

    def runner(self, weights: Weights) -> Runner:
        """With these tensors in place of the graph's own."""


class BackboneTail:
    """The backbone's own last layers. Trained weights go back into its ONNX graph."""

    kind = "backbone"

    def __init__(self, backbone: Backbone) -> None:
        from edged.learners.classification.replay.onnx_graph import read_graph

        self._model, self._threads = backbone.tail(), backbone.threads
        self._codec = FrameCodec(backbone)
        self.graph = read_graph(self._model)

    def inputs(self, encoded: list[bytes]) -> NDArray[np.float32]:
        return self._codec.trunks(encoded)

    def runner(self, weights: Weights) -> Runner:
        from edged.learners.classification.replay.onnx_graph import write_weights

        model = write_weights(self._model, weights)
        session, name = open_session(model.SerializeToString(), self._threads), self.graph.input
        return lambda data: session.run(None, {name: self.inputs([data])})[0].ravel()


class AddedTail:
    """A small network after a backbone that has no trainable tail."""

    kind = "added"

    def __init__(self, backbone: Backbone) -> None:
        self._codec = FrameCodec(backbone)
        self.graph = mlp([backbone.widths[-1], *_HIDDEN_WIDTHS], 0)

    def inputs(self, encoded: list[bytes]) -> NDArray[np.float32]:
        rows = self._codec.embeddings(encoded)
        rows /= np.sqrt(np.square(rows).mean(1, keepdims=True)) + 1e-12
        return rows

    def runner(self, weights: Weights) -> Runner:
        merged = {**self.graph.weights, **weights}
        return lambda data: mlp_features(merged, self.inputs([data]))[0]


def named_tail(kind: str, backbone: Backbone) -> Tail:
    return BackboneTail(backbone) if kind == BackboneTail.kind else AddedTail(backbone)


def trainable_tail(backbone: Backbone, examples: list[bytes]) -> Tail:
    """The backbone's own, if torch gives what ONNX Runtime does for it. This imports torch."""
    from edged.learners.classification.replay.network import Network

    if backbone.trunk_shape:
        from edged.learners.classification.replay.onnx_graph import unsupported

        if not unsupported(backbone.tail()):
            tail = BackboneTail(backbone)
            expected = np.stack(list(map(tail.runner({}), examples)))
            network = Network(tail.graph)
            if network.layers and network.agrees_with(tail.inputs(examples), expected):
                return tail
    return AddedTail(backbone)
