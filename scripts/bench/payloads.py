"""CPU time from a message to its event, for each kind of payload.

    python -m scripts.bench.payloads

The yardstick is `json.loads` alone on the same row, which is the least that a script would do.
"""

import json
import random
import statistics
import time

from edged.config.inputs import InputConfig
from edged.config.limits import Limits
from edged.ingest.assembler import Assembler
from edged.ingest.decoder import Decoder
from edged.samples import Message
from tests.ingest.harness import as_bytes, metric, sparkplug

CELLS, REPEATS = 20_000, 5
SAMPLE = "edged/d/m/sample"


def make_rows(width, count):
    draw = random.Random(0)
    names = [*(f"f{column}" for column in range(width)), "y"]
    return [{name: round(draw.uniform(0, 100), 3) for name in names} for _ in range(count)]


def line_protocol(row):
    return "plant,unit=a " + ",".join(f"{name}={value}" for name, value in row.items())


def telegraf(row):
    return {"name": "plant", "tags": {"unit": "a"}, "fields": row}


def senml(row):
    return [{"n": name, "v": value} for name, value in row.items()]


def sparkplug_data(row):
    return sparkplug(*(metric(name=name, type=10, double=value) for name, value in row.items()))


def cases():
    """Name, rows, messages as topic and payload, and field settings."""
    for width in (9, 128):
        rows = make_rows(width, CELLS // (width + 1))
        yield "sample", rows, [(SAMPLE, {"id": n} | it) for n, it in enumerate(rows)], {}
        batches = [rows[start : start + 100] for start in range(0, len(rows), 100)]
        yield "sample, 100 rows a message", rows, [(SAMPLE, it) for it in batches], {}
        for name, topic, write, prefix in (
            ("nested JSON", "t", lambda row: {"data": row}, "data."),
            ("Telegraf", "t", telegraf, ""),
            ("line protocol", "t", line_protocol, ""),
            ("SenML", "t", senml, ""),
            ("Sparkplug B", "spBv1.0/g/NDATA/n", sparkplug_data, ""),
        ):
            fields = {key: {"topic": topic, "path": prefix + key} for key in rows[0]}
            yield name, rows, [(topic, write(it)) for it in rows], fields
        bare = [pair for row in rows for pair in row.items()]
        yield "a topic for each value", rows, bare, {key: {"topic": key} for key in rows[0]}


def cpu_seconds(work, items):
    started = time.process_time()
    for item in items:
        work(item)
    return time.process_time() - started


def read_all(messages, fields, count):
    trigger = "f0" if fields else None
    config = InputConfig(task="regression", target="y", fields=fields, trigger=trigger)
    decoder, assembler = Decoder(config, Limits(), "edged/d/m"), Assembler(config, Limits())
    seconds = cpu_seconds(lambda it: list(map(assembler.add, decoder.decode(it))), messages)
    assert assembler.next_step >= count
    return seconds


def report(name, count, runs, yardstick):
    """Each run is our seconds and the yardstick's."""
    each = statistics.median(ours for ours, _ in runs) / count * 1e6
    ratios = sorted(ours / theirs for ours, theirs in runs)
    print(
        f"{name:44} {each:7.1f} us a row, {statistics.median(ratios):.1f}x {yardstick} "
        f"({ratios[0]:.1f} to {ratios[-1]:.1f})"
    )


def main():
    for name, rows, sent, fields in cases():
        messages = [Message(to, as_bytes(it), 1.8e9 + n, n) for n, (to, it) in enumerate(sent)]
        plain = list(map(as_bytes, rows))
        runs = [
            (read_all(messages, fields, len(rows)), cpu_seconds(json.loads, plain))
            for _ in range(REPEATS)
        ]
        report(f"{name}, {len(rows[0]) - 1} features", len(rows), runs, "json.loads")


if __name__ == "__main__":
    main()
