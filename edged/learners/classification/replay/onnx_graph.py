"""Between an ONNX model and a `Graph`. No torch, so a graph can be vetted without loading it."""

from collections.abc import Mapping
from typing import Any

import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from edged.errors import SetupError
from edged.learners.classification.replay.graph import Graph, Node

SUPPORTED = frozenset(
    {"Conv", "Gemm", "MatMul", "BatchNormalization", "Add", "Sub", "Mul", "Div", "Sqrt"}
    | {"Relu", "LeakyRelu", "Clip", "Sigmoid", "Tanh", "Erf", "HardSigmoid", "HardSwish"}
    | {"GlobalAveragePool", "ReduceMean", "ReduceL2", "MaxPool", "AveragePool"}
    | {"Flatten", "Reshape", "Squeeze", "Concat", "Identity", "Constant"}
)
_WINDOWED = ("Conv", "MaxPool", "AveragePool")


def unsupported(model: onnx.ModelProto) -> list[str]:
    """What in this model cannot be trained through; empty if all of it can."""
    return sorted({fault for node in model.graph.node if (fault := _fault(node))})


def read_graph(model: onnx.ModelProto) -> Graph:
    if faults := unsupported(model):
        raise SetupError(
            "untrainable_graph",
            f"The network cannot be trained through {', '.join(faults)}",
            "Use it as a frozen backbone, or export it without those operators",
        )
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    (source,) = (value.name for value in model.graph.input if value.name not in weights)
    nodes = [
        Node(node.op_type, tuple(node.input), node.output[0], _attributes(node))
        for node in model.graph.node
    ]
    outputs = tuple(value.name for value in model.graph.output)
    return Graph(source, outputs, nodes, weights, pretrained=True)


def build_model(graph: Graph) -> onnx.ModelProto:
    """An ONNX model of a graph that did not come from one."""
    nodes = [
        helper.make_node(node.op, node.inputs, [node.output], **node.attributes)
        for node in graph.nodes
    ]
    source, *outputs = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
        for name in (graph.input, *graph.outputs)
    )
    weights = [numpy_helper.from_array(array, name) for name, array in graph.weights.items()]
    body = helper.make_graph(nodes, "edged", [source], outputs, weights)
    return helper.make_model(body, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def write_weights(model: onnx.ModelProto, weights: Mapping[str, NDArray[Any]]) -> onnx.ModelProto:
    """A copy of the model with these initializers replaced."""
    trained = onnx.ModelProto()
    trained.CopyFrom(model)
    for tensor in trained.graph.initializer:
        if tensor.name in weights:
            tensor.CopyFrom(numpy_helper.from_array(weights[tensor.name], tensor.name))
    return trained


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    values = {item.name: helper.get_attribute_value(item) for item in node.attribute}
    return {
        name: numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value
        for name, value in values.items()
    }


def _fault(node: onnx.NodeProto) -> str | None:
    op = node.op_type
    if op not in SUPPORTED or node.domain not in ("", "ai.onnx"):
        return str(op)
    if len(node.output) != 1:
        return f"{op} with several outputs"
    attributes = _attributes(node)
    if op in _WINDOWED:
        if len(attributes.get("kernel_shape", (1, 1))) != 2:
            return f"{op} that is not two-dimensional"
        if attributes.get("auto_pad", b"NOTSET") not in (b"NOTSET", b"VALID"):
            return f"{op} with automatic padding"
        pads = attributes.get("pads", [0] * 4)
        if op != "Conv" and pads[:2] != pads[2:]:
            return f"{op} with uneven padding"
    plain = {"alpha": 1, "beta": 1, "transA": 0}
    if op == "Gemm" and any(attributes.get(key, value) != value for key, value in plain.items()):
        return "Gemm that scales or transposes its input"
    return None
