"""A timm name, an ONNX file or a .tflite file gives the features that its own runtime would."""

import subprocess
import sys

import numpy as np
import pytest

from edged.backbones import open_backbone
from edged.backbones.runtime import open_session
from edged.backbones.store import copy_backbone
from edged.config.backbone import BackboneConfig
from edged.errors import SetupError
from tests.vision.lessons import classifier, lessons, right, teach
from tests.vision.tiny import SIDE, frame, tiny_onnx
from tests.vision.tiny_lite import WIDTH, tiny_tflite

FRAME = frame(0, np.random.default_rng(0))
HALVES = {"mean": (0.5,) * 3, "std": (0.5,) * 3}


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGED_CACHE", str(tmp_path / "cache"))


def opened(model, keep_in=None, **settings):
    return open_backbone(BackboneConfig(model=str(model), **settings), keep_in=keep_in, threads=1)


def features(backbone, pixels=FRAME):
    return backbone.run(pixels).embedding[-1]


def test_a_timm_name_gives_timms_features():
    import timm
    import torch

    name = "mobilenetv3_small_100.lamb_in1k"
    backbone, pixels = opened(name, size=64), FRAME.repeat(2, 0).repeat(2, 1)
    network = timm.create_model(name, pretrained=True).eval()
    mean, std = (network.pretrained_cfg[key] for key in ("mean", "std"))
    batch = torch.tensor((pixels / 255 - mean) / std).float().permute(2, 0, 1)[None]
    expected = network.forward_features(batch).mean((2, 3))[0].detach()
    np.testing.assert_allclose(features(backbone, pixels), expected, atol=1e-3)


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("has_classifier", [False, True])
def test_an_onnx_file_is_read_before_its_classifier(
    prepared, tmp_path, channels_last, has_classifier
):
    plain = open_session(tiny_onnx(tmp_path / "plain.onnx"), 1)
    batch = (FRAME / np.float32(127.5) - 1).transpose(2, 0, 1)[None]
    backbone = prepared(
        config=BackboneConfig(**HALVES), channels_last=channels_last, classifier=has_classifier
    )
    expected = plain.run(None, {"image": batch})[0][0]
    np.testing.assert_allclose(features(backbone), expected, atol=1e-5)


def test_the_tail_carries_on_from_the_trunk(backbone):
    tail = open_session(backbone.tail().SerializeToString(), 1)
    embedding, trunk = backbone.run(FRAME)
    (batch,) = tail.run(None, {tail.get_inputs()[0].name: np.stack([trunk] * 2)})
    np.testing.assert_allclose(batch[1].ravel(), embedding[-1], atol=1e-5)


def test_only_an_open_input_takes_a_size(prepared):
    assert prepared(config=BackboneConfig(size=48), side=None).input_size == (48, 48)
    with pytest.raises(SetupError, match=f"only {SIDE} x {SIDE}"):
        prepared(config=BackboneConfig(size=48))


@pytest.mark.usefixtures("empty_cache")
def test_a_model_keeps_its_backbone_and_a_copy_is_the_same(tmp_path):
    path, state = tiny_onnx(tmp_path / "mine.onnx"), tmp_path / "state"
    first = opened(path, state)
    copy = opened(copy_backbone(BackboneConfig(model=str(path)), tmp_path / "copy.onnx"))
    next(state.iterdir()).write_bytes(b"worn out")
    repaired = opened(path, state)
    tiny_onnx(path, seed=1)
    assert opened(path).identity != first.identity
    path.unlink()
    for same in (copy, repaired, opened(path, state)):
        assert same.identity == first.identity
        np.testing.assert_equal(features(same), features(first))


@pytest.mark.parametrize("channels_first", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
def test_every_form_of_a_tflite_file_gives_the_same_features(tmp_path, dtype, channels_first):
    expected = features(opened(tiny_tflite(tmp_path / "plain.tflite")))
    path = tiny_tflite(tmp_path / "other.tflite", dtype=dtype, channels_first=channels_first)
    assert expected.shape == (WIDTH,) and expected.std() > 0.05
    np.testing.assert_allclose(features(opened(path, **HALVES)), expected, atol=0.02)
    if dtype != "float32":  # Whole numbers need no mean or spread.
        np.testing.assert_allclose(features(opened(path)), expected, atol=0.02)


def test_a_quantised_tflite_file_can_be_taught(tmp_path):
    backbone = opened(tiny_tflite(tmp_path / "m.tflite", dtype="int8"), tmp_path / "state")
    learner = teach(classifier(backbone), lessons(backbone, [0, 1, 2] * 5))
    assert right(learner, lessons(backbone, [0, 1, 2] * 10, seed=1)).all()


def test_a_named_tflite_map_is_pooled(tmp_path):
    path = tiny_tflite(tmp_path / "m.tflite")
    pooled = features(opened(path, output="map"))
    np.testing.assert_allclose(pooled, features(opened(path)), atol=1e-5)
    with pytest.raises(SetupError, match="no tensor named 'mop'"):
        opened(path, output="mop")


@pytest.mark.usefixtures("empty_cache")
@pytest.mark.parametrize("name", ["m.onnx", "m.tflite"])
def test_a_missing_or_broken_file_is_named(tmp_path, name):
    with pytest.raises(SetupError, match=f"no readable backbone file at .*{name}"):
        opened(tmp_path / name)
    (tmp_path / name).write_text("<html>Not found</html>")
    with pytest.raises(SetupError, match=f"{name} could not be loaded"):
        opened(tmp_path / name)


def test_opening_a_backbone_turns_usage_reports_off_and_needs_no_torch(tmp_path):
    script = f"""
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
os.environ["EDGED_CACHE"] = {str(tmp_path)!r}
from edged.backbones import open_backbone
from edged.config.backbone import BackboneConfig
from tests.vision.lessons import classifier, lessons, teach

config = BackboneConfig(model={str(tiny_onnx(tmp_path / "m.onnx"))!r})
backbone = open_backbone(config, keep_in=None, threads=1)
learner = teach(classifier(backbone, adapt=False), lessons(backbone, [0, 1] * 200))
assert not learner.adapt()
assert not {{"torch", "timm"}} & set(sys.modules)
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""
    subprocess.run([sys.executable, "-c", script], check=True)
