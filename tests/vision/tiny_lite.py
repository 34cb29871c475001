"""A small random .tflite classifier, written with LiteRT's own schema."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.vision.tiny import SIDE

WIDTH = 24
_TYPES = {"float32": "FLOAT32", "int32": "INT32", "int8": "INT8", "uint8": "UINT8"}


def _filled(made, **fields):
    vars(made).update(fields)
    return made


def tiny_tflite(path, *, dtype="float32", channels_first=False):
    """A convolution, a mean and a linear layer, the same in every form. Pixels go from -1 to 1."""
    rng = np.random.default_rng(0)
    graph = _filled(schema.SubGraphT(), tensors=[], operators=[])
    model = _filled(
        schema.ModelT(), version=3, subgraphs=[graph], buffers=[schema.BufferT()], operatorCodes=[]
    )
    is_float, middle = dtype == "float32", 128 * (dtype == "uint8")

    def tensor(name, shape, scale=None, kind=dtype, values=None):
        made = _filled(schema.TensorT(), name=name, shape=list(shape))
        made.type = getattr(schema.TensorType, _TYPES[kind])
        zero = middle * (kind == dtype)
        if scale and not is_float:
            made.quantization = schema.QuantizationParametersT()
            _filled(made.quantization, scale=[scale], zeroPoint=[zero])
            values = None if values is None else np.rint(values / scale) + zero
        if values is not None:
            made.buffer = len(model.buffers)
            data = np.frombuffer(np.asarray(values).astype(kind).tobytes(), np.uint8)
            model.buffers.append(_filled(schema.BufferT(), data=data))
        graph.tensors.append(made)
        return len(graph.tensors) - 1

    def whole_numbers(name, *values):
        return tensor(name, [len(values)], kind="int32", values=values)

    def weights(name, shape, input_scale):
        values, bias_kind = rng.uniform(-0.3, 0.3, shape), dtype if is_float else "int32"
        return (
            tensor(name, shape, 1 / 400, values=values),
            tensor(f"{name} bias", shape[:1], input_scale / 400, bias_kind, np.zeros(shape[0])),
        )

    def apply(op, inputs, output, options=None, **fields):
        code = getattr(schema.BuiltinOperator, op)
        made = _filled(schema.OperatorT(), inputs=inputs, outputs=[output])
        made.opcodeIndex = len(model.operatorCodes)
        if options:
            made.builtinOptionsType = getattr(schema.BuiltinOptions, options)
            made.builtinOptions = _filled(getattr(schema, f"{options}T")(), **fields)
        codes = {"builtinCode": code, "deprecatedBuiltinCode": code}
        model.operatorCodes.append(_filled(schema.OperatorCodeT(), **codes))
        graph.operators.append(made)
        return output

    last = (1, SIDE, SIDE, 3)
    x = tensor("image", (1, 3, SIDE, SIDE) if channels_first else last, 1 / 127.5)
    graph.inputs = [x]
    if channels_first:
        order = whole_numbers("order", 0, 2, 3, 1)
        x = apply("TRANSPOSE", [x, order], tensor("turned", last, 1 / 127.5))
    x = apply(
        "CONV_2D",
        [x, *weights("kernel", (WIDTH, 3, 3, 3), 1 / 127.5)],
        tensor("map", (1, SIDE, SIDE, WIDTH), 1 / 64),
        "Conv2DOptions",
        strideW=1,
        strideH=1,
        fusedActivationFunction=schema.ActivationFunctionType.RELU,
    )
    pooled = tensor("pooled", (1, WIDTH), 1 / 128)
    x = apply("MEAN", [x, whole_numbers("axes", 1, 2)], pooled, "ReducerOptions")
    inputs, scores = [x, *weights("linear", (5, WIDTH), 1 / 128)], tensor("scores", (1, 5), 1 / 32)
    graph.outputs = [apply("FULLY_CONNECTED", inputs, scores, "FullyConnectedOptions")]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    path.write_bytes(builder.Output())
    return path
