"""What the trials share: a regression model, its rows, and a look at its stored state."""

import hashlib
import math
import random

import msgspec

from edged.storage.checkpoint import read_checkpoint

SENSOR_MODEL = '[models.nox]\ntask = "regression"\ntarget = "y"\n'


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
