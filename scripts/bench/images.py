"""The default image classifier's accuracy: class by class, in one pass, as `edged evaluate` does.

python -m scripts.bench.images DATA [final|buffer|frozen|few|unknown|cost...]
"""

import argparse
import io
import random
import time
import timeit
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from edged.backbones import open_backbone
from edged.config.backbone import BackboneConfig
from edged.config.classification import ClassificationConfig
from edged.config.replay import ReplayConfig
from edged.evaluation.orders import class_groups
from edged.evaluation.stream import Lulls
from edged.learners.classification.images import ImageClassifier
from edged.samples import Sample
from scripts.bench.image_sets import Frame, encode, encoded

SETS = ("cifar10", "cifar100", "tinyimagenet", "trashnet")
MEASURES = ("final", "buffer", "frozen", "few", "unknown", "cost")
RED = np.array([200, 45, 30])


def class_by_class(frames, seed):
    shuffled = random.Random(seed).sample(frames, len(frames))
    groups = class_groups(sorted({frame.label for frame in frames}), seed)
    return [frame for group in groups for frame in shuffled if frame.label in group]


def first_of_each(frames, count):
    labels = dict.fromkeys(frame.label for frame in frames)
    return [f for label in labels for f in [f for f in frames if f.label == label][:count]]


def samples(frames):
    return [Sample(n, str(n), n, frame.data) for n, frame in enumerate(frames)]


def taught(backbone, frames, seed, *, adapt=True, **replay):
    settings = ClassificationConfig(adapt=adapt), ReplayConfig(**replay)
    learner = ImageClassifier(backbone, *settings, seed=seed, max_classes=1000)
    lulls = Lulls()
    for sample, frame in zip(samples(frames), frames, strict=True):
        learner.learn([sample], [frame.label])
        if lulls.ends_with(frame.label) or frame is frames[-1]:
            while learner.adapt():
                pass
    return learner


def scored(learner, frames):
    """In percent: accuracy, expected calibration error in ten bins, and the share refused."""
    details = [answer.details for answer in learner.predict(samples(frames))]
    right = np.array([d["top"][0]["label"] for d in details]) == [f.label for f in frames]
    confidence = np.array([d["confidence"] for d in details])
    gaps = np.bincount((confidence * 10).astype(int).clip(0, 9), confidence - right)
    return {
        "accuracy": 100 * right.mean(),
        "calibration error": 100 * np.abs(gaps).sum() / len(frames),
        "refused": 100 * np.mean([d["unknown"] for d in details]),
    }


def covered_lenses(count):
    """JPEGs of one colour, or of a dark or finger-red glow, most with sensor noise."""
    rng = np.random.default_rng(0)
    rows, columns = np.indices((240, 320)) / 320
    for number in range(count):
        blank = rng.choice([0, 128, 255]) * np.ones(3) if number % 8 else rng.uniform(0, 255, 3)
        colour = [blank, blank, rng.uniform(3, 30) * np.ones(3), rng.uniform(0.3, 1) * RED]
        x, y = rng.random(2)
        glow = 1 - (number % 4 > 1) * 0.6 * np.hypot(rows - y, columns - x)
        pixels = colour[number % 4] * glow[..., None]
        pixels += rng.normal(0, rng.choice([0, 2, 6]), pixels.shape)
        file = io.BytesIO()
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=85)
        yield file.getvalue()


def cpu_milliseconds(backbone):
    frame = np.random.default_rng(0).integers(256, size=(*backbone.input_size[::-1], 3), dtype="u1")
    return 100 * min(timeit.repeat(lambda: backbone.run(frame), timer=time.process_time, number=10))


class Bench:
    """Each measure gives the figures of one seed on one data set."""

    def __init__(self, data, backbone):
        self.backbone = backbone
        self.frames = cache(lambda name, split: encoded(backbone, data, name, split))

    def learner(self, name, seed, per_class=None, **settings):
        frames = class_by_class(self.frames(name, "train"), seed)
        frames = first_of_each(frames, per_class) if per_class else frames
        return taught(self.backbone, frames, seed, **settings)

    def final(self, name, seed, **settings):
        learner = self.learner(name, seed, **settings)
        serving = {"second head serves": 100 * learner.stats()["adapted"]}
        return scored(learner, self.frames(name, "test")) | serving

    def buffer(self, name, seed):
        return self.final(name, seed, buffer_samples=300)

    def frozen(self, name, seed):
        return self.final(name, seed, adapt=False)

    def few(self, name, seed):
        return self.final(name, seed, per_class=5)

    def unknown(self, name, seed):
        strangers = {
            "known": self.frames(name, "test"),
            "covered": [Frame("", encode(self.backbone, jpeg)) for jpeg in covered_lenses(100)],
            "cifar10": self.frames("cifar10", "test"),
        }
        figures = {}
        for per_class in (None, 20, 5):
            learner = self.learner(name, seed, per_class)
            for kind, frames in strangers.items():
                title = f"{kind} refused, {per_class or 'all'} taught a class"
                figures[title] = scored(learner, frames)["refused"]
        return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds images/")
    parser.add_argument("measures", nargs="*", default=MEASURES)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--backbone", default="default")
    parser.add_argument("--size", type=int)
    args = parser.parse_args()
    config = BackboneConfig(model=args.backbone, size=args.size)
    bench = Bench(args.data, open_backbone(config, keep_in=None, threads=1))
    for measure in args.measures:
        if measure == "cost":
            print(f"One frame: {cpu_milliseconds(bench.backbone):.1f} ms of CPU", flush=True)
            continue
        for name in ["trashnet"] if measure == "unknown" else args.sets:
            runs = [getattr(bench, measure)(name, seed) for seed in range(args.seeds)]
            print(f"{measure}, {name}, in percent")
            for figure in runs[0]:
                values = [run[figure] for run in runs]
                print(f"  {figure}: {np.mean(values):.1f} ({min(values):.1f} to {max(values):.1f})")
            print(end="", flush=True)


if __name__ == "__main__":
    main()
