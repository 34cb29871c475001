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
import zipfile
from collections import Counter
from pathlib import Path

from edged.backbones.presets import PRESETS
from edged.evaluation.orders import class_groups
from scripts.trials.common import IMAGE_MODEL

PEERS = {"lda": "streaming LDA", "replay": "Replay"}


def unpack(archive, folder, limits):
    """The first images of each class, up to each split's limit."""
    taken = Counter()
    with zipfile.ZipFile(archive) as zipped:
        for name in sorted(name for name in zipped.namelist() if not name.endswith("/")):
            *_, split, label, file = name.split("/")
            taken[split, label] += 1
            if taken[split, label] <= limits[split]:
                (folder / split / label).mkdir(parents=True, exist_ok=True)
                (folder / split / label / file).write_bytes(zipped.read(name))


def report_of(*command):
    env = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True)
    report = json.loads(done.stdout.splitlines()[-1])
    return report["samples_per_s"], 100 * report["test"]["accuracy"]


def race(kind, folder, python):
    backbone, side = PRESETS["default"]
    tasks = class_groups(sorted(path.name for path in (folder / "train").iterdir()), seed=0)
    job = {"kind": kind, "folder": str(folder), "backbone": backbone, "side": side, "tasks": tasks}
    rate, accuracy = report_of(
        python, "-Wignore", Path(__file__).with_name("avalanche_peers.py"), json.dumps(job)
    )
    images = len(list(folder.glob("train/*/*")))
    print(f"{images:,} images. Avalanche's {PEERS[kind]}: {rate:.1f} a second, {accuracy:.1f}%")
    evaluate = [sys.executable, "-m", "edged", "evaluate", folder / "train", "--order", "classes"]
    evaluate += ["--test", folder / "test", "--json", "-c", settings := folder / "edged.toml"]
    for adapt in ("true", "false"):
        settings.write_text(f"{IMAGE_MODEL}classification.adapt = {adapt}\n")
        ours, our_accuracy = report_of(*evaluate)
        print(
            f"  edged, adapt = {adapt}: {ours:.0f} a second, {our_accuracy:.1f}%; "
            f"ratio {ours / rate:.1f}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds images/")
    parser.add_argument("--python", default=sys.executable, help="one that has avalanche-lib")
    parser.add_argument("--lda", type=int, default=30, help="images a class, or 0 to leave it out")
    parser.add_argument("--replay", type=int, default=10, help="the same for Replay, which is slow")
    parser.add_argument("--test", type=int, default=10, help="test images a class")
    args = parser.parse_args()
    for kind in PEERS:
        if per_class := getattr(args, kind):
            with tempfile.TemporaryDirectory() as folder:
                limits = {"train": per_class, "test": args.test}
                unpack(args.data / "images/cifar100.zip", Path(folder), limits)
                race(kind, Path(folder), args.python)


if __name__ == "__main__":
    main()
