"""Sensor messages through one mosquitto: edged with its defaults, beside River and a bare echo."""

import argparse
import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from scripts.bench.end_to_end import read_table
from scripts.rig import BASE, Broker, Daemon
from scripts.trials.common import SENSOR_MODEL, payloads
from scripts.wire import Wire

ROUNDS = 5
WINDOW = 500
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
    ):

        def in_turn(other, parts, window, other_parts=None, **options):
            pairs = [
                (wire.exchange(SAMPLE, ours, window, **options), other(theirs, window, **options))
                for ours, theirs in zip(parts, other_parts or parts, strict=True)
            ]
            return zip(*pairs, strict=True)

        def split(messages):
            size = len(messages) // ROUNDS
            return [messages[n * size : (n + 1) * size] for n in range(ROUNDS)]

        ours, theirs = in_turn(river, split(payloads(labelled)), WINDOW)
        compare("Labelled", [e.rate for e in ours], [e.rate for e in theirs], "paho + River ARF")
        print(f"  MAE: edged {error_of(ours, labelled):.4g}, ARF {error_of(theirs, labelled):.4g}")

        ours, theirs = in_turn(echo, [unlabelled] * ROUNDS, WINDOW)
        compare("Unlabelled", [e.rate for e in ours], [e.rate for e in theirs], "paho echo")

        for title, messages in (("unlabelled", unlabelled), ("while learning", payloads(rest))):
            ours, theirs = in_turn(echo, split(messages[:1000]), 1, pause=0.005)
            for percent in (50, 99):
                a, b = (
                    [np.percentile(e.latencies, percent) * 1e3 for e in x] for x in (ours, theirs)
                )
                print(f"Round trip {title}, p{percent} in ms: edged {spread(a)}, echo {spread(b)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tables/")
    parser.add_argument("--table", default="tables/houses.csv.gz")
    arguments = parser.parse_args()
    main(arguments.data / arguments.table)
