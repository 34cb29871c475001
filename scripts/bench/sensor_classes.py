"""Test-then-train accuracy on streams of sensor rows: edged, River's forest and the last label.

    python -m scripts.bench.sensor_classes STREAM.csv... [--seeds 3] [--learners edged arf last]

Every row counts, and a row with no answer yet is wrong. At delay d, a row is answered knowing the
labels up to d rows before it.
"""

import argparse
from pathlib import Path
from statistics import fmean

from edged.config.limits import Limits
from edged.config.settings import Settings
from edged.evaluation.job import Job, evaluate
from edged.ingest.files import open_source, to_reading

DELAYS = (1, 100)


def read(path):
    source = open_source(path, target=None, task="classification", limits=Limits())
    readings = [to_reading(record, 0.0) for record in source]
    rows = [{name: float(value) for name, value in each.values.items()} for each in readings]
    return rows, [str(each.target) for each in readings]


def edged(path, seed):
    for delay in DELAYS:
        job = Job(path, task="classification", delay=delay, seed=seed)
        yield evaluate(job, Settings()).reports["stream"].figures["accuracy"]


def arf(path, seed):
    """One pass serves every delay, since answering does not change the forest."""
    from river.forest import ARFClassifier

    rows, labels = read(path)
    forest, right = ARFClassifier(seed=seed), dict.fromkeys(DELAYS, 0)
    for index, (row, label) in enumerate(zip(rows, labels, strict=True)):
        forest.learn_one(row, label)
        for delay in DELAYS:
            if index + delay < len(rows):
                right[delay] += forest.predict_one(rows[index + delay]) == labels[index + delay]
    return [count / len(rows) for count in right.values()]


def last(path, seed):
    labels = read(path)[1]
    return [sum(map(str.__eq__, labels, labels[delay:])) / len(labels) for delay in DELAYS]


LEARNERS = {"edged": edged, "arf": arf, "last": last}


def summary(accuracies):
    low, mean, high = (100 * statistic(accuracies) for statistic in (min, fmean, max))
    return f"{mean:.2f}" + (f" ({low:.2f} to {high:.2f})" if low < high else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("streams", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    args = parser.parse_args()
    print("| Stream | Learner |", *(f"Delay {delay} |" for delay in DELAYS))
    print("|---" * (2 + len(DELAYS)) + "|")
    for path in args.streams:
        for name in args.learners:
            runs = [list(LEARNERS[name](path, seed)) for seed in range(args.seeds)]
            cells = (f"{summary(column)} |" for column in zip(*runs, strict=True))
            print(f"| {path.name.partition('.')[0]} | {name} |", *cells, flush=True)


if __name__ == "__main__":
    main()
