"""Backbones on ONNX Runtime."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from edged.backbones.base import Features, Pixels

if TYPE_CHECKING:
    import onnx

# A prepared graph says under this metadata key how to feed it and where it is cut.
METADATA_KEY = "edged"


class About(msgspec.Struct):
    """Kept in a prepared graph, which outputs the embedding's vectors and then the trunk's map."""

    identity: str
    input_size: tuple[int, int]
    channels_first: bool
    dtype: str
    mean: tuple[float, ...]
    std: tuple[float, ...]
    widths: tuple[int, ...]
    trunk_shape: tuple[int, ...] | None
    version: int = 1


def open_session(model: bytes | Path, threads: int, *, cuda: bool = False) -> Any:
    """An ONNX Runtime session, on CUDA if that is allowed and present."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Spinning would burn the cores that other models and idle training need.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    providers: list[Any] = ["CPUExecutionProvider"]
    if cuda and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        # TF32 keeps only 10 bits of each number, so results would differ from the CPU's.
        providers.insert(0, ("CUDAExecutionProvider", {"use_tf32": 0}))
    return onnxruntime.InferenceSession(model, options, providers=providers)


class OnnxBackbone:
    """Runs a graph that `edged.backbones.graph.prepare` has made."""

    def __init__(self, path: Path, *, threads: int, cuda: bool) -> None:
        self._path = path
        self._session = open_session(path, threads, cuda=cuda)
        metadata = self._session.get_modelmeta().custom_metadata_map
        about = msgspec.json.decode(metadata[METADATA_KEY], type=About)
        self._pixels = Pixels(
            about.mean, about.std, channels_first=about.channels_first, dtype=np.dtype(about.dtype)
        )
        self._input = self._session.get_inputs()[0].name
        self.identity, self.input_size = about.identity, about.input_size
        self.widths, self.trunk_shape = about.widths, about.trunk_shape
        self.threads = threads

    def run(self, frame: NDArray[np.uint8]) -> Features:
        outputs = self._session.run(None, {self._input: self._pixels(frame)})
        outputs = [output.astype(np.float32, copy=False) for output in outputs]
        trunk = outputs.pop()[0] if self.trunk_shape else None
        return Features([output.ravel() for output in outputs], trunk)

    def tail(self) -> "onnx.ModelProto":
        from edged.backbones.graph import load_tail

        return load_tail(self._path)
