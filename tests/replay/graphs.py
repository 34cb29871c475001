"""Small ONNX models with the layers of real backbones, and data to train on."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from edged.learners.classification.replay.buffer import ReplayBuffer

INPUT_SHAPE = (8, 6, 6)


class Builder:
    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.nodes, self.weights = [], []

    def constant(self, array):
        self.weights.append(numpy_helper.from_array(np.asarray(array), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def random(self, *shape):
        spread = (2 / np.prod(shape[1:])) ** 0.5 if len(shape) > 1 else 0.1
        return self.constant(self.rng.normal(0, spread, shape).astype(np.float32))

    def op(self, kind, *inputs, **attributes):
        self.nodes.append(helper.make_node(kind, inputs, [f"v{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def conv(self, x, fan_in, fan_out, size=1, **attributes):
        weight = self.random(fan_out, fan_in // attributes.get("group", 1), size, size)
        return self.op("Conv", x, weight, self.random(fan_out), **attributes)

    def model(self, output):
        source = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", *INPUT_SHAPE])
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "test", [source], [result], self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)


def mobile_tail():
    """An inverted residual block with squeeze and excitation, then MobileNetV3's head."""
    b = Builder()
    wide = b.op("HardSwish", b.conv("x", 8, 24))
    wide = b.conv(wide, 24, 24, 5, group=24, pads=[2, 2, 2, 2])
    wide = b.op("Mul", wide, b.op("Sigmoid", wide))
    squeezed = b.op("Relu", b.conv(b.op("ReduceMean", wide, b.constant([2, 3])), 24, 10))
    gate = b.op("HardSigmoid", b.conv(squeezed, 10, 24), alpha=1 / 6)
    x = b.op("Add", "x", b.conv(b.op("Mul", wide, gate), 24, 8))
    x = b.op("GlobalAveragePool", b.op("HardSwish", b.conv(x, 8, 40)))
    return b.model(b.op("Reshape", b.conv(x, 40, 30), b.constant([-1, 30])))


def residual_tail():
    """A strided ResNet block with uneven padding, then pooling and both kinds of product."""
    b = Builder()
    x = b.op("Relu", b.conv("x", 8, 12, 3, strides=[2, 2], pads=[0, 0, 1, 1]))
    x = b.conv(x, 12, 12, 3, pads=[1, 1, 1, 1], group=3)
    x = b.op("Add", x, b.conv("x", 8, 12, strides=[2, 2]))
    statistics = [b.random(12) for _ in range(3)]
    x = b.op("BatchNormalization", x, *statistics, b.constant(np.full(12, 0.01, np.float32)))
    x = b.op("Clip", x, b.constant(np.float32(0)), b.constant(np.float32(6)))
    largest = b.op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1)
    mean = b.op("AveragePool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1])
    x = b.op("Flatten", b.op("Concat", largest, mean, axis=1))
    x = b.op("LeakyRelu", b.op("Gemm", x, b.random(96, 20), b.random(20)))
    x = b.op("Tanh", b.op("Gemm", x, b.random(20, 20), b.op("Identity", b.random(20)), transB=1))
    return b.model(b.op("MatMul", x, b.random(20, 16)))


def arithmetic_tail():
    """GELU and unit length, spelt out in small operators as exporters do."""
    b = Builder()
    x = b.op("Squeeze", b.op("GlobalAveragePool", b.conv("x", 8, 16)), b.constant([2, 3]))
    root = b.op("Sqrt", b.op("Constant", value=numpy_helper.from_array(np.array(2, np.float32))))
    x = b.op("Mul", x, b.op("Sub", b.op("Erf", b.op("Div", x, root)), b.constant(np.float32(-1))))
    return b.model(b.op("Div", x, b.op("ReduceL2", x, b.constant([1]))))


TAILS = [mobile_tail, residual_tail, arithmetic_tail]


def decoder(*shape):
    return lambda blobs: np.stack([np.frombuffer(blob, np.float32) for blob in blobs]).reshape(
        -1, *shape
    )


def random_buffer(*shape, classes=3, count=24):
    rng = np.random.default_rng(0)
    buffer = ReplayBuffer(10**8)
    for index in range(count):
        buffer.add(rng.standard_normal(shape, np.float32).tobytes(), index % classes)
    return buffer
