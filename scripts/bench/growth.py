"""How cost grows with features, classes, models and the replay buffer, through a real mosquitto.

    python -m scripts.bench.growth [features|classes|models|buffer...]

A pause is the longest round trip of messages sent one by one, while checkpoints are written as
often as they can be.
"""

import argparse
import io
import tempfile
import time
from contextlib import contextmanager

import numpy as np
from PIL import Image

from scripts.rig import BASE
from scripts.trials.common import IMAGE_MODEL, SENSOR_MODEL, payloads, resident, rows, under_load

OFTEN = '[storage]\ncheckpoint_interval = "1s"\ndaily_writes = "1EB"\n'
MIB = 2**20


@contextmanager
def running(settings):
    with tempfile.TemporaryDirectory() as folder, under_load(folder, OFTEN + settings) as parts:
        yield parts


def pause(exchange):
    times = np.array(exchange.latencies) * 1e3
    return f"median {np.median(times):.1f} ms, longest {times.max():.0f} ms"


def wide_rows(count, width, seed):
    values = np.random.default_rng(seed).normal(size=(count, width)).round(4)
    names = [f"x{index}" for index in range(width)]
    return [dict(zip(names, row, strict=True), y=row[0] * row[1]) for row in values.tolist()]


def pattern(kind, seed):
    """A small JPEG of coloured patches that depend on `kind`, under noise."""
    patches = np.random.default_rng(kind).uniform(0, 255, (4, 4, 3)).repeat(16, 0).repeat(16, 1)
    patches += np.random.default_rng([kind, seed]).normal(0, 25, patches.shape)
    file = io.BytesIO()
    Image.fromarray(patches.clip(0, 255).astype("u1")).save(file, "JPEG")
    return file.getvalue()


def teach(wire, lessons, window, **options):
    topics = [f"{BASE}/parts/sample/{kind}" for kind, _ in lessons]
    return wire.exchange(topics, [pattern(*lesson) for lesson in lessons], window, **options)


def features():
    for width in (8, 80, 800):
        with running(SENSOR_MODEL) as (_, _, _, wire):
            topic = f"{BASE}/nox/sample"
            wire.exchange(topic, payloads(wide_rows(1000, width, 0)), 200)
            rate = wire.exchange(topic, payloads(wide_rows(2000, width, 1)), 200).rate
            singly = wire.exchange(topic, payloads(wide_rows(1000, width, 2)), 1, pause=0.002)
        print(f"{width} features: {rate:,.0f} labelled a second; {pause(singly)}", flush=True)


def classes():
    with running(IMAGE_MODEL) as (_, _, _, wire):
        known = 0
        for count in (10, 100, 1000):
            teach(wire, [(kind, n) for kind in range(known, count - 5) for n in range(2)], 16)
            new = teach(wire, [(k, n) for k in range(count - 5, count) for n in range(40)], 1)
            frames = [pattern(kind % count, 99) for kind in range(400)]
            rate = wire.exchange(f"{BASE}/parts/sample", frames, 16).rate
            print(f"{count} classes: {rate:,.0f} frames a second; labels: {pause(new)}", flush=True)
            known = count


def models():
    for count in (1, 5, 20):
        names = [f"m{index}" for index in range(count)]
        settings = "".join(SENSOR_MODEL.replace("nox", name) for name in names)
        with running(settings) as (_, daemon, _, wire):
            topics = [f"{BASE}/{name}/sample" for name in names]
            for topic in topics:  # A young model trains more often, so all are of one age.
                wire.exchange(topic, payloads(rows(2500)), 500)
            burst = payloads(rows(2000 * count, seed=1))
            busy = wire.exchange(topics * 2000, burst, 250 * count)  # The same backlog for each.
            lone = payloads(rows(1000, seed=2))
            singly = wire.exchange(topics * (1000 // count), lone, 1, pause=0.002)
            memory = resident(daemon) / MIB
        print(
            f"{count} models: {busy.rate:,.0f} labelled a second in all; {pause(singly)};"
            f" resident {memory:.0f} MiB",
            flush=True,
        )


def buffer():
    for size in (64, 640):
        with running(IMAGE_MODEL + f'replay.buffer_size = "{size}MiB"\n') as (_, _, probe, wire):
            taught = 0
            while probe.stats("parts")["buffer_samples"] == taught:  # Until some do not fit.
                teach(wire, [(n % 10, n) for n in range(taught, taught + 1000)], 16)
                taught += 1000
            time.sleep(2)
            singly = teach(wire, [(n % 10, n) for n in range(taught, taught + 300)], 1, pause=0.01)
            held = probe.stats("parts")["buffer_samples"]
        print(f"Buffer of {size} MiB, {held:,.0f} frames: labels: {pause(singly)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["features", "classes", "models", "buffer"])
    for name in parser.parse_args().names:
        globals()[name]()
