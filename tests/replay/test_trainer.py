import subprocess
import sys

import numpy as np
import pytest
import torch

from edged.config.replay import ReplayConfig
from edged.learners.classification.replay import mask
from edged.learners.classification.replay.buffer import ReplayBuffer
from edged.learners.classification.replay.graph import convnet, mlp
from edged.learners.classification.replay.methods import METHODS
from edged.learners.classification.replay.network import Network
from edged.learners.classification.replay.onnx_graph import read_graph
from edged.learners.classification.replay.trainer import Trainer
from tests.replay.graphs import INPUT_SHAPE, decoder, mobile_tail, random_buffer

WIDTH = 24


def make_trainer(seed=0, **settings):
    network = Network(mlp([WIDTH, 48, 32], seed=0))
    return Trainer(network, ReplayConfig(**settings), decoder(WIDTH), seed=seed)


def rows_of(labels, rng):
    """Four quiet features tell the class, and twenty loud ones hide it from class means."""
    rows = rng.standard_normal((len(labels), WIDTH), np.float32)
    rows[:, :4] = 0.1 * rows[:, :4] + np.eye(4)[labels]
    return rows


def teach(trainer, buffer, batches, rng):
    for classes in batches:
        labels = rng.choice(classes, 16)
        rows = rows_of(labels, rng)
        fresh = [buffer.add(row.tobytes(), int(y)) for row, y in zip(rows, labels, strict=True)]
        trainer.learn(fresh, buffer.entries)


def class_mean_accuracy(network):
    labels = np.arange(800) % 4
    features = network.features(rows_of(labels, np.random.default_rng(9)))
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    means = np.stack([features[labels == label].mean(0) for label in range(4)])
    return (np.linalg.norm(features[:, None] - means, axis=2).argmin(1) == labels).mean()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("sparsity", [0, 0.5])
def test_every_method_learns_classes_that_arrive_in_turn(method, sparsity):
    trainer = make_trainer(method=method, sparsity=sparsity)
    before = class_mean_accuracy(trainer.network)
    teach(trainer, ReplayBuffer(10**6), [(0, 1)] * 60 + [(2, 3)] * 60, np.random.default_rng(0))
    assert class_mean_accuracy(trainer.network) > before + 0.1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("stored", [0, 1])
def test_every_method_runs_with_next_to_no_buffer(method, stored):
    trainer = make_trainer(method=method, sparsity=0.9)
    teach(trainer, ReplayBuffer(10**6, stored), [(3,)] * 5 + [(0, 1)] * 5, np.random.default_rng(0))
    assert all(np.isfinite(weights).all() for weights in trainer.weights().values())
    assert trainer.steps == {"siesta": 8 * stored}.get(method, 10)


@pytest.mark.parametrize("method", METHODS)
def test_a_restart_does_not_change_what_is_learned_next(method):
    steady, restarted = (make_trainer(seed, method=method, mask_every=7) for seed in (1, 2))
    buffer, copy = ReplayBuffer(10**6, 40), ReplayBuffer(10**6, 40)
    warm_up = 102 if method == "co2l" else 12  # Past the first copy that Co2L distils.
    teach(steady, buffer, [(0, 1)] * warm_up, np.random.default_rng(0))
    restarted.restore(steady.snapshot())
    copy.restore(buffer.snapshot())
    teach(steady, buffer, [(1, 2)] * 12, np.random.default_rng(1))
    teach(restarted, copy, [(1, 2)] * 12, np.random.default_rng(1))
    np.testing.assert_equal(restarted.snapshot().arrays, steady.snapshot().arrays)


def test_the_methods_differ():
    results = set()
    for method in METHODS:
        trainer = make_trainer(method=method)
        teach(trainer, ReplayBuffer(10**6), [(0, 1)] * 4 + [(2, 3)] * 4, np.random.default_rng(0))
        results.add(trainer.network.weights["weight1"].sum().item())
    assert len(results) == len(METHODS)


def test_der_holds_stored_samples_near_their_logits():
    def drift(logit_weight):
        trainer, buffer = make_trainer(method="der", logit_weight=logit_weight), ReplayBuffer(10**6)
        teach(trainer, buffer, [(0, 1)] * 30 + [(2, 3)] * 30, np.random.default_rng(0))
        old = buffer.entries[320:480]
        features = trainer.network.features(decoder(WIDTH)([entry.data for entry in old]))
        logits = trainer.logits(trainer.network.tensor(features), trainer.dense["classes"])
        return np.abs(logits.detach().cpu().numpy()[:, :2] - [e.logits for e in old]).mean()

    assert drift(0.3) < 0.6 * drift(0)


@pytest.mark.parametrize("sparsity", [0.25, 0.5, 0.75, 0.9])
def test_a_step_changes_the_share_of_weights_that_was_asked_for(sparsity):
    graph = read_graph(mobile_tail())
    network = Network(graph)
    trainer = Trainer(network, ReplayConfig(sparsity=sparsity), decoder(*INPUT_SHAPE))
    trainer.rehearse(random_buffer(*INPUT_SHAPE).entries)
    changed = [
        network.weights[name].cpu().numpy() != graph.weights[name] for name in network.layers
    ]
    share = sum(part.sum() for part in changed) / sum(part.size for part in changed)
    assert share == pytest.approx(1 - sparsity, abs=0.05)


def test_the_backward_pass_ends_at_the_first_layer_that_trains():
    network = Network(read_graph(mobile_tail()))
    trainer = Trainer(network, ReplayConfig(sparsity=0.9), decoder(*INPUT_SHAPE))
    trainer.rehearse(random_buffer(*INPUT_SHAPE).entries)
    _, records = network.forward(network.tensor(np.ones((1, *INPUT_SHAPE), "f")), trainer.mask)
    assert list(records) == list(network.layers)[-2:]
    assert next(iter(records.values())).output.is_leaf


@pytest.mark.parametrize(("sparsity", "layers"), [(0.75, 4), (0.9, 2)])
def test_random_layers_are_left_out_only_at_high_sparsity(sparsity, layers):
    trainer = Trainer(Network(convnet(0)), ReplayConfig(sparsity=sparsity), decoder(3, 32, 32))
    trainer.rehearse(random_buffer(3, 32, 32).entries)
    assert list(trainer.mask) == list(trainer.network.layers)[-layers:]


def test_each_term_of_the_score_has_its_say():
    weights, fresh, past = torch.eye(3)[:, :, None]

    def best(**settings):
        return mask.most_important(weights, fresh, past, 1, ReplayConfig(**settings)).tolist()

    assert best(score_fresh=0.5, score_past=0.5) == [0]
    assert best(score_fresh=2) == [1]
    assert best(score_past=2) == [2]


@pytest.mark.parametrize("poison", [np.nan, np.inf, 1e30])
def test_a_batch_that_overflows_is_skipped_and_bad_weights_are_reported(poison):
    trainer, buffer = make_trainer(), ReplayBuffer(10**6)
    teach(trainer, buffer, [(0, 1)], np.random.default_rng(0))
    before = trainer.weights()
    trainer.learn([buffer.add(np.full(WIDTH, poison, np.float32).tobytes(), 2)], [])
    np.testing.assert_equal(trainer.weights(), before)

    trainer.network.weights["weight1"].fill_(np.nan)
    with pytest.raises(FloatingPointError):
        trainer.rehearse(buffer.entries[:16])


def test_training_leaves_global_state_and_heavy_modules_alone():
    script = """
import sys
import numpy as np
import edged.learners.classification.replay.buffer, edged.learners.classification.replay.onnx_graph
assert "torch" not in sys.modules
import torch
from tests.replay.graphs import INPUT_SHAPE, decoder, mobile_tail, random_buffer
from edged.config.replay import ReplayConfig
from edged.learners.classification.replay import methods, network, onnx_graph, trainer
before = torch.get_rng_state(), np.random.get_state()[1].copy()
for method in methods.METHODS:
    net = network.Network(onnx_graph.read_graph(mobile_tail()))
    loop = trainer.Trainer(net, ReplayConfig(method=method), decoder(*INPUT_SHAPE))
    loop.rehearse(random_buffer(*INPUT_SHAPE).entries)
assert torch.equal(torch.get_rng_state(), before[0])
assert (np.random.get_state()[1] == before[1]).all()
assert not {"torch._dynamo", "sympy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
