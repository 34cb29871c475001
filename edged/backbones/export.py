"""Makes a prepared ONNX file. It runs as a child process, so the daemon never holds timm.

Usage: python -m edged.backbones.export SETTINGS_AS_JSON DESTINATION
A fault is reported as a last line of JSON, with the three parts of a SetupError.
"""

import io
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edged.backbones.base import digest, missing_extra, unusable
from edged.backbones.presets import EIGHT_BIT, PRESETS
from edged.config.backbone import BackboneConfig
from edged.errors import SetupError

if TYPE_CHECKING:
    import onnx


def _from_file(config: BackboneConfig) -> "onnx.ModelProto":
    import onnx

    from edged.backbones.graph import prepare

    path = Path(config.model).expanduser()
    identity = digest(path, config.size, config.mean, config.std, config.output)
    return prepare(onnx.load(path), config, identity)


def _from_timm(config: BackboneConfig) -> "onnx.ModelProto":
    import onnx
    import timm
    import torch

    from edged.backbones.graph import prepare

    name, preset_size = PRESETS.get(config.model, (config.model, None))
    try:
        published = timm.models.get_pretrained_cfg(name, allow_unregistered=False)
    except RuntimeError:
        published = None
    if published is None or not published.hf_hub_id:
        raise SetupError(
            "unknown_backbone",
            f"{config.model!r} is not a preset, a pretrained timm model or a model file",
            f"Use {', '.join(PRESETS)}, a name such as resnet18.a1_in1k, "
            "or a path that ends in .onnx or .tflite",
        )
    weights = _fetch(published.hf_hub_id)
    size = config.size or preset_size or published.input_size[-1]
    sized: dict[str, Any] = {"img_size": size} if published.fixed_input_size else {}
    network = timm.create_model(
        name,
        pretrained=True,
        num_classes=0,
        pretrained_cfg_overlay={"file": str(weights), "custom_load": False},
        **sized,
    )
    exported = io.BytesIO()
    example = (torch.zeros(1, 3, size, size),)
    torch.onnx.export(network.eval(), example, exported, dynamo=False, opset_version=17)  # type: ignore[arg-type]
    mean, std = config.mean or published.mean, config.std or published.std
    # The exported bytes vary with torch's version and the processor, but what they mean does not.
    origin = published.hf_hub_id + (" in 8 bits" if config.model in EIGHT_BIT else "")
    identity = digest(weights, origin, size, mean, std, config.output)
    settled = config.model_copy(update={"size": size, "mean": mean, "std": std})
    model = prepare(onnx.load_from_string(exported.getvalue()), settled, identity)
    return _in_eight_bits(model) if config.model in EIGHT_BIT else model


def _in_eight_bits(model: "onnx.ModelProto") -> "onnx.ModelProto":
    """Activations are scaled as they come, so this needs no sample images."""
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "quantised.onnx")
        # At their full range, sums overflow on x86 processors that lack VNNI.
        quantize_dynamic(model, path, ["MatMul"], per_channel=True, reduce_range=True)
        return onnx.load(path)


def _fetch(repository: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(repository, "model.safetensors")
    try:
        return Path(
            cached if isinstance(cached, str) else hf_hub_download(repository, "model.safetensors")
        )
    except Exception as error:  # The hub's client lets its HTTP library's errors through.
        raise SetupError(
            "backbone_download",
            f"Could not download {repository} from huggingface.co ({type(error).__name__})",
            "Check the network, or run `edged backbone --output FILE` on another machine "
            "and set backbone to a copy of that file",
        ) from error


def _make(config: BackboneConfig) -> bytes:
    is_file = config.model.lower().endswith(".onnx")
    try:
        model: bytes = (_from_file if is_file else _from_timm)(config).SerializeToString()
    except ImportError as error:
        raise missing_extra(error, "vision-runtime" if is_file else "vision") from error
    except SetupError:
        raise
    except Exception as error:  # torch, onnx and ONNX Runtime each have errors of their own.
        reason = str(error).strip().partition("\n")[0][:300]
        raise unusable(config, f"could not be loaded ({reason})") from error
    return model


def main(settings: str, destination: str) -> int:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        Path(destination).write_bytes(_make(BackboneConfig.model_validate_json(settings)))
    except SetupError as error:
        cause, _, remedy = str(error).removesuffix(".").rpartition(". ")
        print(json.dumps([error.code, cause, remedy]))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
