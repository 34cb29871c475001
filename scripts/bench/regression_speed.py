"""The regressor's speed beside River's, its longest pauses, and the size of its state.

    python -m scripts.bench.regression_speed rates TABLE.csv.gz
    python -m scripts.bench.regression_speed pauses
    python -m scripts.bench.regression_speed state TABLE.csv.gz

Times are CPU time on one thread.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch

from edged.storage.checkpoint import encode_checkpoint
from scripts.bench import mqtt_sensors
from scripts.bench.regression_runs import as_samples, load, make

spread = partial(mqtt_sensors.spread, form=",.1f")


def seconds(work, *arguments):
    started = time.thread_time()
    work(*arguments)
    return time.thread_time() - started


def in_bursts(learner, samples, targets):
    """`learn` answers each row before it learns it."""
    for start in range(0, len(samples), 256):
        learner.learn(samples[start : start + 256], targets[start : start + 256])


def singly(learner, samples, targets):
    for sample, target in zip(samples, targets, strict=True):
        learner.learn([sample], [target])


def peer_singly(learner, samples, targets):
    for sample, target in zip(samples, targets, strict=True):
        learner.predict([sample])
        learner.learn([sample], [target])


def predict_singly(learner, samples):
    for sample in samples:
        learner.predict([sample])


def rates(args):
    rows, targets = load(args.table, args.rows)
    samples = as_samples(rows)
    ways = {
        "arf": ("arf", peer_singly),
        "linear": ("linear", peer_singly),
        "edged, in bursts": ("default", in_bursts),
        "edged, a row a call": ("default", singly),
    }
    speeds, batched, single = {way: [] for way in ways}, [], []
    for seed in range(args.repeats):
        for way, (name, feed) in ways.items():
            learner = make(name, seed)
            speeds[way].append(len(rows) / seconds(feed, learner, samples, targets))
        batched.append(1e6 * seconds(learner.predict, samples) / len(samples))
        single.append(1e6 * seconds(predict_singly, learner, samples[:1000]) / len(samples[:1000]))
    for way, found in speeds.items():
        print(f"{way}: {spread(found)} rows/s, {spread(np.divide(found, speeds['arf']))} x arf")
    print(f"prediction alone: {spread(batched)} us a row in a batch, {spread(single)} us singly")


def pauses(args):
    for width in (8, 800):
        table = np.random.default_rng(0).normal(size=(2500, width))
        names = [f"f{column}" for column in range(width)]
        samples = as_samples([dict(zip(names, row, strict=True)) for row in table.tolist()])
        learner = make("default", 0)
        calls = [
            1e3 * seconds(learner.learn, [sample], [target])
            for sample, target in zip(samples, (table[:, 0] * table[:, 1]).tolist(), strict=True)
        ]
        # The first calls also pay for torch's one-time set-up.
        first, rest = max(calls[:32]), calls[32:]
        print(
            f"{width} features: longest call {max(rest):.1f} ms, 99th percentile "
            f"{np.percentile(rest, 99):.1f} ms, longest of the first 32 {first:.1f} ms"
        )


def state(args):
    rows, targets = load(args.table, 250_000)
    learner, samples = make("default", 0), as_samples(rows)
    for start in range(0, len(rows), 25_000):
        end = min(start + 25_000, len(rows))
        learner.learn(samples[start:end], targets[start:end])
        size = len(encode_checkpoint(learner.snapshot()))
        print(f"{end:,} rows: {size:,} bytes, {learner.stats()['prototypes']} prototypes")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for measure in (rates, pauses, state):
        command = commands.add_parser(measure.__name__)
        command.set_defaults(measure=measure)
        if measure is not pauses:
            command.add_argument("table", type=Path)
        if measure is rates:
            command.add_argument("--rows", type=int, default=20_000)
            command.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    torch.set_num_threads(1)
    args.measure(args)


if __name__ == "__main__":
    main()
