"""Backbones in .tflite files, on LiteRT. They are all trunk."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from edged.backbones.base import (
    Features,
    Pixels,
    check_widths,
    digest,
    image_layout,
    normalisation,
    unusable,
)
from edged.config.backbone import BackboneConfig

if TYPE_CHECKING:
    import onnx

# LiteRT has no annotations.
_Interpreter: Any = Interpreter
_Model: Any = schema.Model
_Op = schema.BuiltinOperator
_AFTER_A_CLASSIFIER = {
    _Op.SOFTMAX,
    _Op.LOG_SOFTMAX,
    _Op.LOGISTIC,
    _Op.RESHAPE,
    _Op.SQUEEZE,
    _Op.QUANTIZE,
    _Op.DEQUANTIZE,
}


class LiteBackbone:
    """Takes a float or quantised model, with its channels first or last."""

    trunk_shape: tuple[int, ...] | None = None

    def __init__(self, path: Path, config: BackboneConfig, *, threads: int) -> None:
        content = bytearray(path.read_bytes())
        try:
            _Interpreter(model_content=bytes(content))  # This checks the file before it is edited.
            _point_output_at_features(content, config)
            self._interpreter = _Interpreter(model_content=bytes(content), num_threads=threads)
            self._fit_input(config)
        except (ValueError, RuntimeError) as error:
            raise unusable(config, f"could not be loaded ({error})") from error
        self._output = self._interpreter.get_output_details()[0]
        self.identity = digest(path, self.input_size, config.mean, config.std, config.output)
        self.threads = threads
        blank = np.zeros((self.input_size[1], self.input_size[0], 3), np.uint8)
        self.widths: tuple[int, ...] = (self.run(blank).embedding[0].size,)
        check_widths(self.widths, config)

    def _fit_input(self, config: BackboneConfig) -> None:
        inputs = self._interpreter.get_input_details()
        if len(inputs) != 1:
            raise unusable(config, f"takes {len(inputs)} inputs")
        self._input, dtype = inputs[0]["index"], np.dtype(inputs[0]["dtype"])
        shape = [int(length) if length > 0 else None for length in inputs[0]["shape_signature"]]
        self._channels_first, (width, height) = image_layout(shape, config)
        self.input_size = (width, height)
        fixed = (1, 3, height, width) if self._channels_first else (1, height, width, 3)
        self._interpreter.resize_tensor_input(self._input, fixed)
        self._interpreter.allocate_tensors()
        scale, zero_point = inputs[0]["quantization"]
        mean, std = normalisation(
            config,
            channels_first=self._channels_first,
            dtype=dtype,
            quantisation=(scale or 1, zero_point),
        )
        self._pixels = Pixels(mean, std, channels_first=self._channels_first, dtype=dtype)

    def run(self, frame: NDArray[np.uint8]) -> Features:
        self._interpreter.set_tensor(self._input, self._pixels(frame))
        self._interpreter.invoke()
        values = self._interpreter.get_tensor(self._output["index"]).astype(np.float32)
        scale, zero_point = self._output["quantization"]
        values = (values - zero_point) * (scale or 1)
        if values.ndim == 4:
            values = values.mean(self._picture_axes(values.shape))
        return Features([values.ravel()], None)

    def _picture_axes(self, shape: tuple[int, ...]) -> tuple[int, int]:
        """A map's layout need not be the input's, but its rows and columns have the same ratio."""
        width, height = self.input_size
        return min((1, 2), (2, 3), key=lambda a: abs(shape[a[0]] / shape[a[1]] - height / width))

    def tail(self) -> "onnx.ModelProto":
        raise NotImplementedError("A .tflite backbone is all trunk.")


def _point_output_at_features(content: bytearray, config: BackboneConfig) -> None:
    """Make the first output the features, in place. Class scores describe a frame poorly."""
    model = _Model.GetRootAs(content)
    graph = model.Subgraphs(0)
    outputs = graph.OutputsAsNumpy()  # A view into `content`.
    if config.output:
        names = [graph.Tensors(index).Name() for index in range(graph.TensorsLength())]
        if config.output.encode() not in names:
            raise unusable(config, f"has no tensor named {config.output!r}")
        outputs[0] = names.index(config.output.encode())
    else:
        outputs[0] = _before_classifier(model, graph, int(outputs[0]))


def _before_classifier(model: Any, graph: Any, output: int) -> int:
    tensor = output
    for index in reversed(range(graph.OperatorsLength())):
        operator = graph.Operators(index)
        if operator.Outputs(0) != tensor:
            continue
        codes = model.OperatorCodes(operator.OpcodeIndex())
        code = max(codes.BuiltinCode(), codes.DeprecatedBuiltinCode())
        tensor = operator.Inputs(0)
        if code in _AFTER_A_CLASSIFIER:
            continue
        shape = graph.Tensors(tensor).ShapeAsNumpy()
        on_one_pixel = code == _Op.CONV_2D and math.prod(shape[:-1]) == 1
        return tensor if code == _Op.FULLY_CONNECTED or on_one_pixel else output
    return output
