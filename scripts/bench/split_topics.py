"""A table sent as one topic for each sensor, with its truth late, against `edged evaluate`.

    python -m scripts.bench.split_topics DATA/streams/gas_turbine_nox.csv.gz

It runs the real daemon on a real mosquitto, and fails if either error is over 2% from evaluate's.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np

from edged.config.limits import Limits
from edged.ingest.files import open_source
from scripts.rig import Broker, Daemon, Probe, wait_until

START, INTERVAL = 1_300_000_000, 3600
UNANSWERED_ROWS = 40  # Well inside the 1,000 messages that mosquitto queues.
ALLOWED = 0.02


def settings_for(features, target, join, trigger):
    lines = ["[models.split]", 'task = "regression"', f"target = {json.dumps(target)}"]
    lines += [f"trigger = {json.dumps(features[-1])}"] if trigger == "last" else []
    lines += ["[models.split.fields]"]
    for number, name in enumerate([*features, target]):
        lines += [f'{json.dumps(name)} = {{ topic = "plant/{number}", {join} = "{join}" }}']
    return "\n".join(lines)


def through_topics(folder, rows, settings, delay, answers_per_row):
    """The last prediction published for each row."""
    width = len(rows[0]) - 1
    with (
        Broker(folder / "broker") as broker,
        Probe(broker) as probe,
        Daemon(folder / "daemon", broker, settings),
    ):

        def publish(index, column):
            message = {"id": index, "time": START + index * INTERVAL, "value": rows[index][column]}
            probe.publish(f"plant/{column}", message)

        for index in range(len(rows) + delay):
            if index >= delay:
                publish(index - delay, width)
            if index < len(rows):
                due = (index - UNANSWERED_ROWS) * answers_per_row
                wait_until(lambda due=due: probe.count("split/prediction") >= due)
                for column in range(width):
                    publish(index, column)
        learned = probe.wait_learned("split", len(rows))["learned"]
        predictions = probe.wait("split/prediction", len(rows) * answers_per_row)
        print(f"{len(rows)} rows, {learned} learned, {probe.count('split/error')} errors")
    return [it["value"] for it in predictions[answers_per_row - 1 :: answers_per_row]]


def through_evaluate(folder, names, rows, delay):
    with (folder / "rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows([names, *rows])
    command = [sys.executable, "-m", "edged", "evaluate", "rows.csv", f"--delay={delay}", "--json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])["stream"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--rows", type=int, help="use only the first so many")
    parser.add_argument("--delay", type=int, default=100)
    parser.add_argument("--join", choices=["time", "id"], default="time")
    parser.add_argument("--trigger", choices=["last", "any"], default="last")
    args = parser.parse_args()

    source = open_source(args.table, target=None, task="regression", limits=Limits())
    rows = [[*record.values.values(), record.target] for record in islice(source, args.rows)]
    settings = settings_for(source.columns, source.target, args.join, args.trigger)
    answers_per_row = len(source.columns) if args.trigger == "any" else 1
    with tempfile.TemporaryDirectory() as name:
        values = through_topics(Path(name), rows, settings, args.delay, answers_per_row)
        expected = through_evaluate(Path(name), [*source.columns, source.target], rows, args.delay)

    pairs = zip(values, rows, strict=True)
    errors = np.array([value - row[-1] for value, row in pairs if value is not None])
    figures = {"mae": np.abs(errors).mean(), "mse": np.square(errors).mean()}
    gaps = {name: figure / expected[name] - 1 for name, figure in figures.items()}
    for name, gap in gaps.items():
        print(f"{name}: topics {figures[name]:.4f}, evaluate {expected[name]:.4f} ({gap:+.2%})")
    return any(abs(gap) > ALLOWED for gap in gaps.values())


if __name__ == "__main__":
    sys.exit(main())
