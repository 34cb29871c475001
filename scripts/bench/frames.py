"""Frames through one mosquitto: edged with its defaults, beside eager timm and ONNX Runtime.

python -m scripts.bench.frames DATA [rates|adapting|first_round|alone|memory...]
"""

import argparse
import io
import json
import random
import tempfile
import time
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from edged.backbones import backbone_file
from edged.backbones.presets import PRESETS
from edged.backbones.runtime import open_session
from edged.config.backbone import BackboneConfig
from edged.config.governor import GovernorConfig
from edged.config.limits import Limits
from edged.config.model import ModelConfig
from edged.daemon.heap import TRIM_EVERY_S
from edged.pipeline.factory import build_learner
from edged.pipeline.pipeline import Pipeline
from edged.samples import Message
from scripts.bench.image_sets import files
from scripts.bench.mqtt_peers import eager_timm
from scripts.bench.mqtt_sensors import ROUNDS, compare, peer, spread
from scripts.rig import BASE, Daemon, wait_until
from scripts.trials.common import IMAGE_MODEL, resident, under_load

SAMPLE = f"{BASE}/parts/sample"
WINDOW = 16
VGA, FULL_HD = (640, 480), (1920, 1080)
NAME, SIDE = PRESETS["default"]
NAMES = ["rates", "adapting", "first_round", "alone", "memory"]


def photos(data, split, size, step):
    """Every `step`th trashnet photo, as a camera's JPEG of that size."""
    taken = []
    for label, image in list(files(data, "trashnet", split))[::step]:
        file = io.BytesIO()
        Image.open(io.BytesIO(image)).resize(size).save(file, "JPEG", quality=85)
        taken.append((label, file.getvalue()))
    return taken


def questions(data, size, count):
    return ([jpeg for _, jpeg in photos(data, "test", size, 12)] * count)[:count]


def teach(wire, lessons, window=WINDOW, **options):
    topics = [f"{SAMPLE}/{label}" for label, _ in lessons]
    return wire.exchange(topics, [image for _, image in lessons], window, **options)


@contextmanager
def running(settings=""):
    with (
        tempfile.TemporaryDirectory() as folder,
        under_load(folder, IMAGE_MODEL + settings, Daemon) as parts,
    ):
        yield parts


def rate(work, items):
    started = time.perf_counter()
    for item in items:
        work(item)
    return len(items) / (time.perf_counter() - started)


def rates(data):
    session = open_session(backbone_file(BackboneConfig()), 1)
    tensor = np.random.default_rng(0).standard_normal((1, 3, SIDE, SIDE), np.float32)
    feeds = [{session.get_inputs()[0].name: tensor}] * 200
    with running() as (broker, _, _, wire), peer(broker, "timm", NAME, str(SIDE)) as timm:
        teach(wire, photos(data, "train", VGA, 5))
        for size, count in ((VGA, 200), (FULL_HD, 80)):
            frames, title = questions(data, size, count), "{} x {}".format(*size)
            turns = [
                (
                    wire.exchange(SAMPLE, frames, WINDOW).rate,
                    timm(frames[: count // 2], WINDOW).rate,
                    rate(lambda feed: session.run(None, feed), feeds),
                )
                for _ in range(1 + ROUNDS)
            ]
            ours, theirs, ceiling = zip(*turns[1:], strict=True)  # The first warms them up.
            compare(title, ours, theirs, "paho + Pillow + eager timm")
            compare(title, ours, ceiling, "ONNX Runtime alone")


def adapting(data):
    """Frames come singly, at random gaps that are long enough for training steps to start."""
    frames, gaps = questions(data, VGA, 20), np.random.default_rng(0).uniform(0.012, 0.04, 400)
    lessons = list(files(data, "cifar10", "train"))[::3]

    def latencies(wire):
        exchanges = (
            wire.exchange(SAMPLE, [frames[n % len(frames)]], 1, pause=gap)
            for n, gap in enumerate(gaps)
        )
        return np.array([exchange.latencies[0] for exchange in exchanges]) * 1e3

    with running() as (_, _, probe, wire):
        teach(wire, lessons[::20])
        idle = latencies(wire)
        teach(wire, lessons)
        # The burst of lessons may have made the governor hold training back for a while.
        time.sleep(2 * GovernorConfig().interval)
        wait_until(lambda: probe.stats("parts")["training_share"] == 1, 120, "the governor")
        wait_until(lambda: probe.stats("parts")["training_steps"], what="training to start")
        before, busy, after = probe.stats("parts"), latencies(wire), probe.stats("parts")
        for percent in (50, 99):
            a, b = (np.percentile(times, percent) for times in (busy, idle))
            print(f"p{percent} in ms: adapting {a:.1f}, idle {b:.1f}; ratio {a / b:.2f}")
        steps, ended = (after[key] - before[key] for key in ("training_steps", "adaptations"))
        print(f"  {steps:.0f} training steps ran meanwhile, and {ended:.0f} rounds ended")
        assert steps > len(gaps) / 4, "too little training ran for these figures to count"

        times = []
        for label, jpeg in dict(photos(data, "train", VGA, 50)).items():
            taught = wire.exchange([f"{SAMPLE}/{label}", SAMPLE], [jpeg] * 2, 1)
            assert json.loads(taught.replies[1])["value"] == label
            times.append(taught.seconds * 1e3)
        print(f"From a new class's first frame to an answer that names it, in ms: {spread(times)}")


def first_round(data):
    """It loads torch. The lessons are far enough apart to leave time for training."""
    lessons = list(files(data, "cifar10", "train"))
    lessons = iter(random.Random(0).sample(lessons, len(lessons)))
    with running() as (_, _, probe, wire):
        times = []
        while not (stats := probe.stats("parts"))["adaptations"]:
            times += teach(wire, list(islice(lessons, 100)), 1, pause=0.02).latencies
    assert stats["training_steps"], "the round trained nothing"
    longest = ", ".join(f"{1e3 * each:.0f}" for each in sorted(times)[:-4:-1])
    print(f"Longest round trips of {len(times)} labels through the first round, in ms: {longest}")


def alone(data):
    """One image in this process, from its JPEG to its answer."""
    config = ModelConfig(task="classification", input="image")
    pipeline = Pipeline(config, Limits(), build_learner(config, Limits()), base_topic="m")

    def answer(jpeg, topic="m/sample"):
        (event,) = pipeline.handle([Message(topic, jpeg, time.time(), time.monotonic())]).events
        assert event.sample.answer

    for label, jpeg in photos(data, "train", VGA, 5):
        answer(jpeg, f"m/sample/{label}")
    frames, timm = questions(data, VGA, 100), eager_timm(NAME, SIDE)
    turns = [(rate(answer, frames), rate(timm, frames)) for _ in range(1 + ROUNDS)]
    compare("In process, 640 x 480", *zip(*turns[1:], strict=True), "Pillow + eager timm")


def memory(data):
    with running("classification.adapt = false\n") as (_, daemon, _, wire):

        def report(after):
            time.sleep(2 * TRIM_EVERY_S)
            has_torch = "libtorch" in Path(f"/proc/{daemon.process.pid}/maps").read_text()
            print(f"After {after}: {resident(daemon) / 2**20:.0f} MiB; torch loaded: {has_torch}")

        teach(wire, (photos(data, "train", VGA, 2) * 4)[:1000])
        report("1,000 labelled frames with adaptation off")
        wire.exchange(SAMPLE, questions(data, VGA, 2000), WINDOW)
        report("2,000 unlabelled ones")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds images/")
    parser.add_argument("names", nargs="*", default=NAMES)
    arguments = parser.parse_args()
    for name in arguments.names:
        globals()[name](arguments.data)
