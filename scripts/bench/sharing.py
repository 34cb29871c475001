"""Three peers, each taught a third of the classes, against one daemon taught them all.

python -m scripts.bench.sharing cifar10.zip

The zip holds train/<class>/ and test/<class>/. All goes through a real mosquitto.
"""

import argparse
import json
import random
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from scripts.bench.image_sets import zipped_split
from scripts.rig import Broker, Daemon, Probe, wait_until
from scripts.trials.common import IMAGE_MODEL
from scripts.web_rig import Http

ALONE = IMAGE_MODEL + "classification.adapt = false\n"
PEER = ALONE + 'sharing.exchange = "line"\n'
IN_FLIGHT = 50
PATIENCE_S = 600


def read_split(archive, split):
    frames = list(zipped_split(archive, split))
    random.Random(0).shuffle(frames)
    return frames


def stream(probe, device, frames, *, labelled):
    """The answers, in order."""
    base = f"edged/{device}/parts"
    heard = probe.heard[f"{base}/prediction"]
    heard.clear()
    for sent, (label, frame) in enumerate(frames):
        wait_until(lambda sent=sent: sent - len(heard) < IN_FLIGHT, PATIENCE_S)
        probe.publish(f"{base}/sample/{label}" if labelled else f"{base}/sample", frame)
    wait_until(lambda: len(heard) == len(frames), PATIENCE_S)
    return [json.loads(payload) for payload in heard]


def pooled(daemon):
    classes = Http(daemon).ask("classes")["classes"]
    return Counter({each["label"]: each["count"] + each["peer_count"] for each in classes})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    archive = parser.parse_args().data
    train, test = read_split(archive, "train"), read_split(archive, "test")
    sizes = Counter(label for label, _ in train)
    classes = sorted(sizes)
    lessons = {"alone": classes} | {f"peer{n}": classes[n::3] for n in range(3)}
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = stack.enter_context(Broker(scratch))
        topics = ["edged/+/parts/prediction", "edged/+/parts/statistics/line"]
        probe, daemons = stack.enter_context(Probe(broker, topics)), {}
        for name, taught in lessons.items():
            settings = ALONE if name == "alone" else PEER
            daemons[name] = stack.enter_context(
                Daemon(scratch / name, broker, settings, device=name)
            )
            stream(probe, name, [each for each in train if each[0] in taught], labelled=True)
        print("device  taught  answered  accuracy  unknown")
        for name, daemon in daemons.items():
            wait_until(lambda daemon=daemon: pooled(daemon) == sizes, PATIENCE_S)
            answers = stream(probe, name, test, labelled=False)
            best = [answer["top"][0]["label"] for answer in answers]
            right = sum(said == label for said, (label, _) in zip(best, test, strict=True))
            unknown = sum(answer["unknown"] for answer in answers)
            print(
                f"{name:8}{len(lessons[name]):6}{len(set(best)):10}"
                f"{right / len(test):10.2%}{unknown / len(test):9.2%}"
            )
        size = len(probe.heard["edged/peer0/parts/statistics/line"][-1])
        print(f"One device's statistics: {size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
