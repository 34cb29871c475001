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

ROWS, REPEATS = 3000, 5
SAMPLE = "edged/d/m/sample"


def make_rows(width):
    draw = random.Random(0)
    names = [*(f"f{column}" for column in range(width)), "y"]
    return [{name: round(draw.uniform(0, 100), 3) for name in names} for _ in range(ROWS)]


def line_protocol(row):
    return "plant,unit=a " + ",".join(f"{name}={value}" for name, value in row.items())


def cases():
    """Name, rows, topic, payloads and field settings."""
    for width in (9, 128):
        rows = make_rows(width)
        payloads = [json.dumps({"id": index} | row) for index, row in enumerate(rows)]
        yield f"sample, {width} features", rows, SAMPLE, payloads, {}
    rows = make_rows(9)
    batches = [json.dumps(rows[start : start + 100]) for start in range(0, ROWS, 100)]
    yield "sample, 100 rows a message", rows, SAMPLE, batches, {}
    nested = {name: {"topic": "t", "path": f"data.{name}"} for name in rows[0]}
    yield (
        "existing topic, nested JSON",
        rows,
        "t",
        [json.dumps({"data": it}) for it in rows],
        nested,
    )
    named = {name: {"topic": "t"} for name in rows[0]}
    yield "existing topic, line protocol", rows, "t", list(map(line_protocol, rows)), named


def cpu_seconds(work, items):
    started = time.process_time()
    for item in items:
        work(item)
    return time.process_time() - started


def read_all(messages, fields):
    config = InputConfig(task="regression", target="y", fields=fields)
    decoder, assembler = Decoder(config, Limits(), "edged/d/m"), Assembler(config, Limits())
    seconds = cpu_seconds(lambda it: list(map(assembler.add, decoder.decode(it))), messages)
    assert assembler.next_step == ROWS
    return seconds


def main():
    for name, rows, topic, payloads, fields in cases():
        messages = [Message(topic, it.encode(), 1.8e9 + n, n) for n, it in enumerate(payloads)]
        plain = [json.dumps(row).encode() for row in rows]
        runs = [
            (read_all(messages, fields), cpu_seconds(json.loads, plain)) for _ in range(REPEATS)
        ]
        each = statistics.median(ours for ours, _ in runs) / ROWS * 1e6
        ratios = sorted(ours / theirs for ours, theirs in runs)
        print(
            f"{name:32} {each:6.1f} us a row, {statistics.median(ratios):.1f}x json.loads "
            f"({ratios[0]:.1f} to {ratios[-1]:.1f})"
        )


if __name__ == "__main__":
    main()
