import numpy as np
import onnx
import pytest
import torch

from edged.backbones.runtime import open_session
from edged.config.replay import ReplayConfig
from edged.errors import SetupError
from edged.learners.classification.replay.graph import mlp, mlp_features
from edged.learners.classification.replay.network import ALL, Network
from edged.learners.classification.replay.onnx_graph import (
    SUPPORTED,
    read_graph,
    unsupported,
    write_weights,
)
from edged.learners.classification.replay.operators import OPERATORS
from edged.learners.classification.replay.trainer import Trainer
from tests.replay.graphs import INPUT_SHAPE, TAILS, Builder, decoder, random_buffer

INPUTS = np.random.default_rng(1).standard_normal((5, *INPUT_SHAPE), np.float32)


def run_onnx(model):
    return open_session(model.SerializeToString(), 1).run(None, {"x": INPUTS})[0]


def test_every_supported_operator_is_implemented_and_exercised():
    assert {*OPERATORS, "Constant"} == SUPPORTED
    assert {node.op_type for tail in TAILS for node in tail().graph.node} == SUPPORTED


@pytest.mark.parametrize("tail", TAILS)
def test_interpreter_matches_onnx_runtime(tail):
    network, expected = Network(read_graph(tail())), run_onnx(tail())
    np.testing.assert_allclose(network.features(INPUTS), expected, atol=1e-4)
    assert network.agrees_with(INPUTS, expected)
    assert not network.agrees_with(INPUTS, expected * 1.05)
    assert not network.agrees_with(INPUTS[:, :3], expected)


@pytest.mark.parametrize("tail", TAILS)
def test_trained_weights_go_back_into_the_graph(tail):
    model = tail()
    network = Network(read_graph(model))
    trainer = Trainer(network, ReplayConfig(sparsity=0.5), decoder(*INPUT_SHAPE))
    for _ in range(3):
        trainer.rehearse(random_buffer(*INPUT_SHAPE).entries)
    trained = run_onnx(write_weights(model, trainer.weights()))
    np.testing.assert_allclose(network.features(INPUTS), trained, atol=1e-4)
    assert np.abs(trained - run_onnx(model)).max() > 1e-3


@pytest.mark.parametrize("tail", TAILS)
@pytest.mark.parametrize("sparsity", [0, 0.25, 0.5, 0.75, 0.9])
def test_sparse_gradients_equal_dense_autograd_under_the_same_mask(tail, sparsity):
    network = Network(read_graph(tail()))
    trainer = Trainer(network, ReplayConfig(sparsity=sparsity), decoder(*INPUT_SHAPE))
    trainer.rehearse(random_buffer(*INPUT_SHAPE).entries)
    inputs = network.tensor(INPUTS)

    features, records = network.forward(inputs, trainer.mask)
    sparse, _ = trainer.gradients(features.sin().sum(), records, trainer.mask)

    leaves = {
        name: network.weights[name].clone().requires_grad_()
        for layer in network.layers.values()
        for name in layer.tensors
    }
    network.forward(inputs, instead=leaves)[0].sin().sum().backward()
    assert sparse
    for name, channels in trainer.mask.items():
        layer, dense = network.layers[name], leaves[name].grad
        by_row = layer.node.op == "Conv" or layer.node.attributes.get("transB")
        rows = dense.flatten(1) if by_row else dense.T
        torch.testing.assert_close(sparse[name].rows, rows[channels], atol=1e-4, rtol=1e-4)
        if layer.bias is not None:
            bias = leaves[layer.tensors[1]].grad
            torch.testing.assert_close(sparse[name].bias, bias[channels], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("tail", TAILS[:2])
def test_convolution_gradients_for_any_choice_of_channels(tail):
    network = Network(read_graph(tail()))
    features, records = network.forward(network.tensor(INPUTS), network.layers)
    upstream = torch.autograd.grad(features.sin().sum(), [r.output for r in records.values()])
    channels = network.tensor([1, 4, 7])
    for (name, record), slope in zip(records.items(), upstream, strict=True):
        some, every = (
            network.layers[name].gradient(record.input, slope, chosen) for chosen in (channels, ALL)
        )
        torch.testing.assert_close(some.rows, every.rows[channels], atol=1e-4, rtol=1e-4)


def test_other_operators_are_named():
    b = Builder()
    model = b.model(b.op("Softmax", b.conv("x", 8, 8, 3, auto_pad="SAME_UPPER")))
    assert unsupported(model) == ["Conv with automatic padding", "Softmax"]
    with pytest.raises(SetupError, match="Softmax"):
        read_graph(model)


def test_a_weight_that_two_layers_share_stays_frozen():
    b = Builder()
    shared = b.random(8, 8, 1, 1)
    model = b.model(b.conv(b.op("Conv", b.op("Conv", "x", shared), shared), 8, 4))
    onnx.checker.check_graph(onnx.shape_inference.infer_shapes(model).graph)
    layers = Network(read_graph(model)).layers
    assert len(layers) == 1
    assert shared not in layers


def test_numpy_and_torch_run_an_mlp_alike():
    graph, rows = mlp([36, 16, 8], seed=0), INPUTS[:, 0].reshape(5, 36)
    expected = Network(graph).features(rows)
    np.testing.assert_allclose(mlp_features(graph.weights, rows), expected, atol=1e-5)
