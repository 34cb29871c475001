"""Both learners in one daemon with default settings, on real data, before and after a restart.

    python -m scripts.bench.end_to_end DATA

DATA holds tables/california_housing.csv.gz and images/trashnet.zip.
"""

import argparse
import csv
import gzip
import json
import random
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from scripts.rig import BASE, Broker, Daemon
from scripts.wire import Wire

SETTINGS = """
[models.homes]
task = "regression"
target = "MedHouseVal"

[models.trash]
task = "classification"
input = "image"
"""
LEAST_R2, LEAST_ACCURACY = 0.74, 0.80


def read_table(path, seed=0):
    with gzip.open(path, "rt") as file:
        table = [{name: float(v) for name, v in row.items()} for row in csv.DictReader(file)]
    random.Random(seed).shuffle(table)
    return table


def read_images(path, part):
    """(class, file's bytes), one class after another."""
    with zipfile.ZipFile(path) as archive:
        names = sorted(n for n in archive.namelist() if n.startswith(part) and n[-1] != "/")
        return [(name.split("/")[1], archive.read(name)) for name in names]


def ask(broker, model, topics, payloads):
    with Wire(broker, f"{BASE}/{model}/prediction") as wire:
        replies = wire.exchange(topics, payloads, window=100).replies
    return [json.loads(reply)["value"] for reply in replies]


def main(data):
    table = read_table(data / "tables/california_housing.csv.gz")
    train, test = table[: len(table) * 4 // 5], table[len(table) * 4 // 5 :]
    truth = np.array([row.pop("MedHouseVal") for row in test])
    lessons, exam = (read_images(data / "images/trashnet.zip", p) for p in ("train", "test"))

    def send_rows(rows):
        return ask(broker, "homes", f"{BASE}/homes/sample", [json.dumps(r).encode() for r in rows])

    def passes(moment):
        r2 = 1 - np.mean((send_rows(test) - truth) ** 2) / truth.var()
        values = ask(broker, "trash", f"{BASE}/trash/sample", [image for _, image in exam])
        accuracy = np.mean([value == label for value, (label, _) in zip(values, exam, strict=True)])
        print(f"{moment:<18} R2 {r2:.3f}   accuracy {accuracy:.1%} ({values.count(None)} unknown)")
        return r2 >= LEAST_R2 and accuracy >= LEAST_ACCURACY

    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(folder) as broker,
        Daemon(folder, broker, SETTINGS) as daemon,
    ):
        send_rows(train)
        topics = [f"{BASE}/trash/sample/{label}" for label, _ in lessons]
        ask(broker, "trash", topics, [image for _, image in lessons])
        results = [passes("after teaching")]
        for moment, stop in (("after kill -9", daemon.kill), ("after a restart", daemon.stop)):
            stop()
            daemon.start()
            results.append(passes(moment))
    return 0 if all(results) else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    raise SystemExit(main(parser.parse_args().data))
