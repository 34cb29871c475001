"""Learning cifar100 class by class: `edged evaluate` beside Avalanche, on the same backbone.

Each runs in a process of its own, on one thread, and is timed from its first image file to its
last. Avalanche needs many packages, so give it an environment of its own:

    python -m venv peers && peers/bin/pip install avalanche-lib timm
    python -m scripts.bench.avalanche_race DATA --python peers/bin/python
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from itertools import groupby, islice
from pathlib import Path

from edged.backbones.presets import PRESETS
from edged.evaluation.orders import class_groups
from scripts.bench.image_sets import zipped_split
from scripts.bench.mqtt_sensors import spread
from scripts.trials.common import IMAGE_MODEL

PEERS = {
    "lda": "streaming LDA",
    "replay": "Replay",
    "tuned_replay": "Replay, with its network in channels-last memory",
}


def unpack(archive, folder, per_class):
    for split, most in (("train", per_class), ("test", None)):
        for label, frames in groupby(zipped_split(archive, split), lambda frame: frame.label):
            (folder / split / label).mkdir(parents=True)
            for number, frame in enumerate(islice(frames, most)):
                (folder / split / label / f"{number:04}.png").write_bytes(frame.data)


def report_of(*command):
    env = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True)
    report = json.loads(done.stdout.splitlines()[-1])
    return report["samples_per_s"], 100 * report["test"]["accuracy"]


def ours(folder, *, adapt):
    (settings := folder / "edged.toml").write_text(f"{IMAGE_MODEL}classification.adapt = {adapt}\n")
    evaluate = [sys.executable, "-m", "edged", "evaluate", folder / "train", "--order", "classes"]
    return report_of(*evaluate, "--test", folder / "test", "--json", "-c", settings)


def theirs(folder, kind, python):
    backbone, side = PRESETS["default"]
    tasks = class_groups(sorted(path.name for path in (folder / "train").iterdir()), seed=0)
    job = {"kind": kind, "folder": str(folder), "backbone": backbone, "side": side, "tasks": tasks}
    program = Path(__file__).with_name("avalanche_peers.py")
    return report_of(python, "-Wignore", program, json.dumps(job))


def race(folder, kinds, python):
    """edged runs before and after each peer, and its ratios are over all of those runs."""
    runs, peers = [ours(folder, adapt="true")], {}
    for kind in kinds:
        peers[kind] = theirs(folder, kind, python)
        runs.append(ours(folder, adapt="true"))
    rates, accuracies = zip(*runs, strict=True)
    frozen_rate, frozen_accuracy = ours(folder, adapt="false")
    print(f"{len(list(folder.glob('train/*/*'))):,} images")
    print(f"  edged: {spread(rates, '.0f')} a second, {accuracies[0]:.1f}%")
    print(f"  edged with adapt = false: {frozen_rate:.0f} a second, {frozen_accuracy:.1f}%")
    for kind, (rate, accuracy) in peers.items():
        print(
            f"  Avalanche's {PEERS[kind]}: {rate:.1f} a second, {accuracy:.1f}%;"
            f" ratio {spread([each / rate for each in rates], '.1f')},"
            f" and {frozen_rate / rate:.1f} with adapt = false"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds images/")
    parser.add_argument("--python", default=sys.executable, help="one that has avalanche-lib")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--per-class", type=int, help="training images a class; default: all")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        unpack(args.data / "images/cifar100.zip", Path(folder), args.per_class)
        race(Path(folder), args.peers, args.python)


if __name__ == "__main__":
    main()
