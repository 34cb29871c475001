"""What the trials share: models, their rows, a daemon to send them to, and a look at its state."""

import hashlib
import io
import math
import random
from contextlib import contextmanager, suppress

import msgspec
import numpy as np
import psutil

from edged.storage.checkpoint import read_checkpoint
from scripts.rig import BASE, Broker, ForkedDaemon, Probe
from scripts.wire import Wire

SENSOR_MODEL = '[models.nox]\ntask = "regression"\ntarget = "y"\n'
IMAGE_MODEL = '[models.parts]\ntask = "classification"\ninput = "image"\n'


@contextmanager
def under_load(folder, settings, kind=ForkedDaemon):
    """A broker, a daemon, a probe for its requests, and a wire that hears its predictions."""
    with (
        Broker(folder) as broker,
        Probe(broker, [f"{BASE}/response/#"]) as probe,
        kind(folder, broker, settings) as daemon,
        Wire(broker, f"{BASE}/+/prediction") as wire,
    ):
        yield broker, daemon, probe, wire


def rows(count, seed=0, *, start=0, labelled=True):
    chance = random.Random(f"{seed} {start}")
    for number in range(start, start + count):
        row = {f"x{index}": chance.uniform(-2, 2) for index in range(8)}
        truth = math.sin(row["x0"] * 2) + row["x1"] * row["x2"] + chance.gauss(0, 0.1)
        yield {"id": f"row-{number}", **row, **({"y": truth} if labelled else {})}


def learner_digest(daemon, model="nox"):
    """A hash of every weight, prototype and random state in the newest checkpoint."""
    snapshot = read_checkpoint(max((daemon.state / model).glob("checkpoint-*.safetensors")))
    digest = hashlib.sha256(msgspec.msgpack.encode(snapshot.meta["learner"], order="sorted"))
    for name, array in sorted(snapshot.arrays.items()):
        if name.startswith("learner."):
            digest.update(array.tobytes())
    return digest.hexdigest()


def photo(size, seed):
    """A JPEG about as large, and as hard to decode, as a camera's."""
    from PIL import Image

    from edged.demo.simulated import PARTS, draw_part

    part = Image.open(io.BytesIO(draw_part(PARTS[seed % len(PARTS)], str(seed)))).resize(size)
    grain = np.random.default_rng(seed).integers(-12, 13, (size[1], size[0], 1))
    file = io.BytesIO()
    Image.fromarray((np.asarray(part) + grain).clip(0, 255).astype("u1")).save(file, "JPEG")
    return file.getvalue()


def payloads(stream):
    return [msgspec.json.encode(row) for row in stream]


def resident(daemon):
    return psutil.Process(daemon.process.pid).memory_info().rss


def folder_size(folder):
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # The daemon is deleting old files meanwhile.
            total += path.stat().st_size
    return total
