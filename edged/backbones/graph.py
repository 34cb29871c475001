"""Choose what to read from an ONNX graph, and where to cut it into a trunk and a tail."""

import math
from pathlib import Path

import msgspec
import numpy as np
import onnx
from onnx import helper
from onnx.utils import Extractor

from edged.backbones.base import Pixels, check_widths, image_layout, normalisation, unusable
from edged.backbones.runtime import METADATA_KEY, About, open_session
from edged.config.backbone import BackboneConfig

# Middle layers know textures that ImageNet's last layer has thrown away.
_LAYERS_READ = 3
_LARGEST_TRUNK_OUTPUT = 32_768  # Bytes for each buffered frame.
_AFTER_A_CLASSIFIER = {"Softmax", "LogSoftmax", "Sigmoid", "Identity", "Cast", "Add"}

Shape = tuple[int, ...]


def prepare(model: onnx.ModelProto, config: BackboneConfig, identity: str) -> onnx.ModelProto:
    """The graph that `OnnxBackbone` runs: fixed in size, with its outputs chosen and described."""
    if any(entry.key == METADATA_KEY for entry in model.metadata_props):
        return model
    image = _image_input(model, config)
    dims = image.type.tensor_type.shape.dim
    channels_first, (width, height) = image_layout([d.dim_value or None for d in dims], config)
    fixed = (1, 3, height, width) if channels_first else (1, height, width, 3)
    for dim, length in zip(dims, fixed, strict=True):
        dim.dim_value = length
    dtype = np.dtype(helper.tensor_dtype_to_np_dtype(image.type.tensor_type.elem_type))
    mean, std = normalisation(config, channels_first=channels_first, dtype=dtype)

    vectors, trunk = _Surgery(model).outputs(config)
    prepared = _extract(model, image.name, [*vectors, trunk] if trunk else vectors)
    pixels = Pixels(mean, std, channels_first=channels_first, dtype=dtype)
    outputs = open_session(prepared.SerializeToString(), 1).run(
        None, {image.name: pixels(np.zeros((height, width, 3), np.uint8))}
    )
    widths = tuple(output.size for output in outputs[: len(vectors)])
    check_widths(widths, config)
    about = About(
        identity=identity,
        input_size=(width, height),
        channels_first=channels_first,
        dtype=dtype.name,
        mean=mean,
        std=std,
        widths=widths,
        trunk_shape=outputs[-1].shape[1:] if trunk else None,
    )
    helper.set_model_props(prepared, {METADATA_KEY: msgspec.json.encode(about).decode()})
    return prepared


def load_tail(path: Path) -> onnx.ModelProto:
    """The part of a prepared graph from the trunk's output to the deepest vector."""
    model = onnx.load(path)
    *_, features, trunk = (output.name for output in model.graph.output)
    tail = _extract(model, trunk, [features])
    del tail.graph.value_info[:]
    for end in (*tail.graph.input, *tail.graph.output):
        end.type.tensor_type.shape.dim[0].dim_param = "batch"
    return tail


def _image_input(model: onnx.ModelProto, config: BackboneConfig) -> onnx.ValueInfoProto:
    weights = {tensor.name for tensor in model.graph.initializer}  # Old files list these too.
    inputs = [entry for entry in model.graph.input if entry.name not in weights]
    if len(inputs) != 1:
        raise unusable(config, f"takes {len(inputs)} inputs")
    return inputs[0]


def _extract(model: onnx.ModelProto, start: str, ends: list[str]) -> onnx.ModelProto:
    part = Extractor(onnx.shape_inference.infer_shapes(model)).extract_model([start], ends)
    part.ir_version = max(part.ir_version, 4)  # Before 4, weights had to be listed as inputs.
    return part


class _Surgery:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._graph = model.graph
        del self._graph.value_info[:]  # These may describe another input size.
        for output in self._graph.output:
            output.type.tensor_type.ClearField("shape")
        inferred = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
        self._shapes: dict[str, Shape] = {
            entry.name: tuple(dim.dim_value for dim in entry.type.tensor_type.shape.dim)
            for entry in (*inferred.value_info, *inferred.output)
        }
        self._makers = {name: node for node in self._graph.node for name in node.output}
        convolved = {self._shape(n.output[0]) for n in self._graph.node if "Conv" in n.op_type}
        self._map_shapes = {s for s in convolved if len(s) == 4 and s[2] * s[3] > 1}

    def outputs(self, config: BackboneConfig) -> tuple[list[str], str | None]:
        """The tensors that make up the embedding, and the trunk's output if there is a tail."""
        if config.output and config.output not in self._makers:
            raise unusable(config, f"has no tensor named {config.output!r}")
        features = config.output or self._before_classifier(self._graph.output[0].name)
        if self._shape(features) in self._map_shapes:
            features = self._pool(features)
        nodes = self._ancestors(features)
        for node in nodes:
            self._name_global_pool(node)
        pools = [node for node in nodes if node.op_type == "GlobalAveragePool"]
        ends_in_pool = pools and not any(
            self._is_map(node.output[0]) for node in nodes[nodes.index(pools[-1]) :]
        )
        if not ends_in_pool:
            return [features], None
        if config.output:
            return [features], self._cut(nodes)
        nodes = self._ancestors(pools[-1].output[0])
        return [*self._middle_vectors(nodes), pools[-1].output[0]], self._cut(nodes)

    def _shape(self, name: str) -> Shape:
        return self._shapes.get(name, ())

    def _is_map(self, name: str) -> bool:
        return self._shape(name) in self._map_shapes

    def _before_classifier(self, output: str) -> str:
        """What the final linear layer takes. Class scores are a poor description of a frame."""
        node = self._makers.get(output)
        while node is not None and node.op_type in _AFTER_A_CLASSIFIER:
            node = next((self._makers[name] for name in node.input if name in self._makers), None)
        is_linear = node is not None and node.op_type in ("Gemm", "MatMul")
        return node.input[0] if node is not None and is_linear else output

    def _ancestors(self, name: str) -> list[onnx.NodeProto]:
        """The nodes that lead from the image to this tensor, in running order."""
        wanted, nodes = {name}, []
        for node in reversed(self._graph.node):
            if wanted.intersection(node.output):
                wanted.update(node.input)
                nodes.append(node)
        weights = {tensor.name for tensor in self._graph.initializer}
        live = {entry.name for entry in self._graph.input} - weights
        reached = []
        for node in reversed(nodes):
            if live.intersection(node.input):
                live.update(node.output)
                reached.append(node)
        return reached

    def _name_global_pool(self, node: onnx.NodeProto) -> None:
        """Spell a mean over the picture as GlobalAveragePool, which ONNX Runtime runs faster."""
        if node.op_type not in ("ReduceMean", "AveragePool") or not self._is_map(node.input[0]):
            return
        pooled = self._shape(node.input[0])[:2]
        if self._shape(node.output[0]) == (*pooled, 1, 1):
            node.op_type = "GlobalAveragePool"
            del node.attribute[:], node.input[1:]

    def _pool(self, name: str) -> str:
        node = helper.make_node("GlobalAveragePool", [name], [f"{name}/edged_pooled"])
        self._graph.node.append(node)
        return node.output[0]

    def _middle_vectors(self, nodes: list[onnx.NodeProto]) -> list[str]:
        """The last map of each of the next widest widths, pooled, as it may be already."""
        maps = {
            self._shape(n.output[0])[1]: n.output[0] for n in nodes if self._is_map(n.output[0])
        }
        pooled = {
            self._shape(node.input[0])[1]: node.output[0]
            for node in nodes
            if node.op_type == "GlobalAveragePool" and self._is_map(node.input[0])
        }
        last_shape = self._shape(nodes[-1].input[0])
        widths = sorted(width for width in maps if last_shape and width != last_shape[1])
        return [pooled.get(w) or self._pool(maps[w]) for w in widths[1 - _LAYERS_READ :]]

    def _cut(self, nodes: list[onnx.NodeProto]) -> str | None:
        """The smallest map that everything passes through and a convolution follows."""
        last_use = {name: index for index, node in enumerate(nodes) for name in node.input}
        last_conv = max((i for i, n in enumerate(nodes) if n.op_type == "Conv"), default=0)
        cuts, needed_until = [], 0
        for index, node in enumerate(nodes[:last_conv]):
            if needed_until <= index and self._is_map(node.output[0]):
                cuts.append(node.output[0])
            needed_until = max(needed_until, *(last_use.get(name, 0) for name in node.output))
        sizes = {name: math.prod(self._shape(name)) for name in cuts}
        small = [name for name in cuts if sizes[name] <= _LARGEST_TRUNK_OUTPUT]
        return min(small, key=sizes.__getitem__, default=None)
