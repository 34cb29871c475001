import onnx
import pytest

from edged.backbones.graph import prepare
from edged.backbones.runtime import OnnxBackbone
from edged.config.backbone import BackboneConfig
from tests.vision.tiny import tiny_onnx


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    """Opens a tiny ONNX backbone without the child process and the cache."""

    def prepared(identity="tiny", config=None, **options):
        path = tiny_onnx(tmp_path_factory.mktemp("backbone") / "tiny.onnx", **options)
        onnx.save(prepare(onnx.load(path), config or BackboneConfig(), identity), path)
        return OnnxBackbone(path, threads=1, cuda=True)

    return prepared


@pytest.fixture(scope="session")
def backbone(prepared):
    return prepared()
