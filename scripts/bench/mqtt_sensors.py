"""Sensor messages through one mosquitto: edged with its defaults, beside River and a bare echo."""

import argparse
import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from scripts.bench.end_to_end import read_table
from scripts.rig import BASE, Broker, Daemon
from scripts.trials.common import SENSOR_MODEL, payloads
from scripts.wire import Wire

ROUNDS = 5
WINDOW = 500
TURN = 50
SAMPLE = f"{BASE}/nox/sample"


@contextmanager
def peer(broker, kind, *arguments):
    command = [sys.executable, "-m", "scripts.bench.mqtt_peers", kind, str(broker.port), *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            with Wire(broker, f"{kind}/prediction") as wire:
                yield lambda *given, **options: wire.exchange(f"{kind}/sample", *given, **options)
        finally:
            process.kill()


def spread(values, form=".2f"):
    return f"{np.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def compare(title, ours, theirs, name):
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    print(
        f"{title}: edged {np.median(ours):,.0f} a second, {name} {np.median(theirs):,.0f};"
        f" ratio {spread(ratios)}",
        flush=True,
    )


def error_of(exchanges, rows):
    values = [json.loads(reply)["value"] for each in exchanges for reply in each.replies]
    return np.mean([abs((value or 0) - row["y"]) for value, row in zip(values, rows, strict=True)])


def round_trips(title, answerers, messages, pause):
    """They take short turns, since a shared machine's speed changes from second to second."""
    times = {name: [] for name in answerers}
    for start in range(0, len(messages), TURN):
        for name, exchange in answerers.items():
            times[name] += exchange(messages[start : start + TURN], 1, pause=pause).latencies
    rounds = {name: 1e3 * np.reshape(each, (ROUNDS, -1)) for name, each in times.items()}
    print(f"Round trip in ms, {title}")
    for name, each in rounds.items():
        p50, p99 = np.percentile(each, [50, 99], axis=1)
        extra = p50 - np.median(rounds["echo"], axis=1)
        print(f"  {name}: p50 {spread(p50)}, over the echo {spread(extra)}; p99 {spread(p99)}")


def main(table):
    rows = [
        {"id": str(number), **dict(zip([*list(row)[:-1], "y"], row.values(), strict=True))}
        for number, row in enumerate(read_table(table))
    ]
    labelled, rest = rows[:10_000], rows[10_000:]
    unlabelled = payloads({k: v for k, v in row.items() if k != "y"} for row in rows[:10_000])
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(folder) as broker,
        Daemon(folder, broker, SENSOR_MODEL),
        Wire(broker, f"{BASE}/nox/prediction") as wire,
        peer(broker, "river") as river,
        peer(broker, "echo") as echo,
        peer(broker, "numpy", str(len(rows[0]) - 2)) as bare_numpy,
    ):

        def in_turn(other, parts):
            pairs = [(wire.exchange(SAMPLE, part, WINDOW), other(part, WINDOW)) for part in parts]
            return zip(*pairs, strict=True)

        def split(messages):
            size = len(messages) // ROUNDS
            return [messages[n * size : (n + 1) * size] for n in range(ROUNDS)]

        ours, theirs = in_turn(river, split(payloads(labelled)))
        compare("Labelled", [e.rate for e in ours], [e.rate for e in theirs], "paho + River ARF")
        in_all = sum(e.seconds for e in theirs) / sum(e.seconds for e in ours)
        print(f"  Ratio over all {len(labelled):,}: {in_all:.2f}")
        print(f"  MAE: edged {error_of(ours, labelled):.4g}, ARF {error_of(theirs, labelled):.4g}")

        ours, theirs = in_turn(echo, [unlabelled] * ROUNDS)
        compare("Unlabelled", [e.rate for e in ours], [e.rate for e in theirs], "paho echo")

        answerers = {"echo": echo, "edged": partial(wire.exchange, SAMPLE), "River": river}
        for title, pause in (("back to back", 0), ("5 ms apart", 0.005)):
            everyone = answerers | {"bare numpy": bare_numpy}
            round_trips(f"unlabelled, {title}", everyone, unlabelled[:1000], pause)
        round_trips("while learning, 5 ms apart", answerers, payloads(rest[:1000]), 0.005)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tables/")
    parser.add_argument("--table", default="tables/houses.csv.gz")
    arguments = parser.parse_args()
    main(arguments.data / arguments.table)
