"""The time of one training step: dense and sparse on a backbone's tail, and through all of it.

    python -m scripts.bench.sparsity [--backbone default] [--rounds 5]

Every step has 16 new and 16 stored frames. The tail's steps include decoding them from the buffer
and their share of the passes that score channels. Time does not depend on what the frames show.
"""

import argparse
import time

import numpy as np
import timm
import torch

from edged.backbones import open_backbone
from edged.backbones.presets import PRESETS
from edged.config.backbone import BackboneConfig
from edged.config.replay import ReplayConfig
from edged.learners.classification.frames import FrameCodec
from edged.learners.classification.replay.buffer import ReplayBuffer
from edged.learners.classification.replay.network import Network
from edged.learners.classification.replay.trainer import Trainer
from edged.learners.classification.tails import trainable_tail

SPARSITIES = (0, 0.25, 0.5, 0.75, 0.9)
CLASSES = 10
DEFAULTS = ReplayConfig()


def tail_steps(backbone):
    """For each kind of step on the tail, a function that takes one, and how many to time."""
    shape = (48, *backbone.input_size[::-1], 3)
    encoded = FrameCodec(backbone).encode(np.random.default_rng(0).integers(0, 256, shape, "u1"))
    buffer = ReplayBuffer(2**30)
    for index, data in enumerate(encoded):
        buffer.add(data, index % CLASSES)
    tail = trainable_tail(backbone, encoded[:2])

    def stepper(sparsity):
        trainer = Trainer(Network(tail.graph), ReplayConfig(sparsity=sparsity), tail.inputs)
        return lambda: trainer.rehearse(buffer.entries)

    steps = {f"Tail, sparsity {s:.0%}": (stepper(s), DEFAULTS.mask_every) for s in SPARSITIES}
    return steps | {"Tail, plain autograd": (autograd_step(tail, encoded), 5)}


def autograd_step(tail, encoded):
    """The same layers trained the usual way, which shows that the dense step is a fair match."""
    network, frames = Network(tail.graph), encoded[: 2 * DEFAULTS.batch_size]
    names = [name for layer in network.layers.values() for name in layer.tensors]
    leaves = {name: network.weights[name].clone().requires_grad_() for name in names}
    optimizer = torch.optim.SGD(leaves.values(), lr=1e-4)
    labels = network.tensor(np.arange(len(frames)) % CLASSES)

    def step():
        optimizer.zero_grad()
        features, _ = network.forward(network.tensor(tail.inputs(frames)), instead=leaves)
        torch.nn.functional.cross_entropy(features, labels).backward()
        optimizer.step()

    return step


def whole_network_step(name, size):
    """Plain replay in timm and eager torch, on frames that are already tensors."""
    model = timm.create_model(name, num_classes=CLASSES).to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    frames = torch.randn(2 * DEFAULTS.batch_size, 3, *size).to(memory_format=torch.channels_last)
    labels = torch.arange(len(frames)) % CLASSES

    def step():
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(frames), labels).backward()
        optimizer.step()

    return step


def milliseconds(step, count):
    started = time.process_time()
    for _ in range(count):
        step()
    return 1000 * (time.process_time() - started) / count


def ratio(slower, faster):
    """The median over the rounds, and the range."""
    low, middle, high = np.quantile(slower / faster, [0, 0.5, 1])
    return f"{middle:.2f}x ({low:.2f} to {high:.2f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--backbone", choices=PRESETS, default="default")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    torch.set_num_threads(1)
    backbone = open_backbone(BackboneConfig(model=args.backbone), keep_in=None, threads=1)
    steps = tail_steps(backbone)
    name = PRESETS[args.backbone][0].partition(".")[0]
    steps["Whole network, dense"] = whole_network_step(name, backbone.input_size), 1
    for step, _ in steps.values():
        step()
    rounds = [[milliseconds(*each) for each in steps.values()] for _ in range(args.rounds)]
    times = np.array(rounds).T
    print("| Step | CPU ms | Against the dense tail | Against the whole network |")
    print("|---|---|---|---|")
    for label, own in zip(steps, times, strict=True):
        gains = " | ".join(ratio(dense, own) for dense in times[[0, -1]])
        print(f"| {label} | {np.median(own):.1f} | {gains} |")


if __name__ == "__main__":
    main()
