"""A small random backbone and frames that it can tell apart, for tests that need no network."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SIDE = 32


def tiny_onnx(path, *, channels_last=False, classifier=False, activation="Relu", side=SIDE, seed=0):
    """Write a convolutional network with one residual block. A `side` of None leaves it open."""
    rng = np.random.default_rng(seed)
    nodes, weights = [], []

    def apply(op, *inputs, **attributes):
        nodes.append(helper.make_node(op, inputs, [f"t{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def weight(*shape):
        values = rng.normal(0, np.sqrt(2 / np.prod(shape[1:])), shape).astype(np.float32)
        weights.append(numpy_helper.from_array(values, f"w{len(weights)}"))
        return weights[-1].name

    def conv(x, fan_in, fan_out, kernel, stride=1):
        pads = [kernel // 2] * 4
        x = apply(
            "Conv", x, weight(fan_out, fan_in, kernel, kernel), strides=[stride] * 2, pads=pads
        )
        return apply(activation, x)

    x = apply("Transpose", "image", perm=[0, 3, 1, 2]) if channels_last else "image"
    x = conv(conv(conv(x, 3, 12, 3, 2), 12, 24, 3, 2), 24, 16, 3, 2)
    x = apply("Add", x, conv(conv(x, 16, 32, 3), 32, 16, 1))
    x = apply("Flatten", apply("GlobalAveragePool", conv(x, 16, 48, 1)))
    if classifier:
        x = apply("Softmax", apply("Gemm", x, weight(5, 48), transB=1))
    height, width = side or "height", side or "width"
    shape = ["batch", height, width, 3] if channels_last else ["batch", 3, height, width]
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(x, TensorProto.FLOAT, ["batch", 5 if classifier else 48])],
        weights,
    )
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def frame(kind, rng):
    """Stripes whose colour and direction depend on `kind`, under noise."""
    own = np.random.default_rng([kind, 7])
    rows, columns = np.indices((SIDE, SIDE))
    wave = np.sin(own.uniform(-1.5, 1.5, 2) @ [rows.ravel(), columns.ravel()] + rng.uniform(0, 7))
    picture = own.uniform(50, 200, 3) + 50 * wave.reshape(SIDE, SIDE, 1)
    return (picture + rng.normal(0, 12, picture.shape)).clip(0, 255).astype(np.uint8)
