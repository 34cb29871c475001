"""Make the small state folder that later releases must open: `python -m scripts.stored_state`.

It holds one model of each kind, taught simulated data. The daemon is killed at the end, so the
folder has a journal to replay. The backbone is a few thousand random numbers.
"""

import io
import json
import shutil
import tempfile
import time
from base64 import b64encode
from pathlib import Path

import numpy as np
from PIL import Image

from edged.storage.checkpoint import FORMAT_VERSION
from scripts.rig import Broker, Daemon, Probe
from scripts.trials.common import rows
from tests.vision.tiny import frame, tiny_onnx

FOLDER = Path(__file__).parents[1] / f"tests/storage/format{FORMAT_VERSION}"
SETTINGS = """\
[models.nox]
task = "regression"
target = "y"
label_window = "36500d"  # The test labels one of these rows, however many years later.
regression.width = 16

[models.mode]
task = "classification"

[models.parts]
task = "classification"
input = "image"
backbone = "backbone.onnx"
"""


def samples(model, count, start=0):
    """Rows as JSON, each with its label."""
    for number, row in enumerate(rows(count, start=start), start):
        name, truth, kind = row["id"], row["y"], number % 3
        if model == "nox":
            yield {"id": name, "x0": row["x0"], "x1": row["x1"], "x2": row["x2"]}, "y", truth
        elif model == "mode":
            yield {"id": name, "x0": row["x0"] + 8 * kind, "x1": row["x1"]}, "label", f"k{kind}"
        else:
            file = io.BytesIO()
            Image.fromarray(frame(kind, np.random.default_rng(number))).save(file, "JPEG")
            yield {"id": name, "image": b64encode(file.getvalue()).decode()}, "label", f"k{kind}"


def teach(probe, counts, learned):
    for model, count in counts.items():
        for row, target, label in samples(model, count, learned[model]):
            probe.send(f"{model}/sample", {**row, target: label})
        learned[model] += count
        probe.wait_learned(model, learned[model])


def make(work):
    learned = {"nox": 0, "mode": 0, "parts": 0}
    tiny_onnx(work / "backbone.onnx")
    with Broker(work) as broker, Probe(broker) as probe, Daemon(work, broker, SETTINGS) as daemon:
        teach(probe, {"nox": 300, "mode": 60, "parts": 18}, learned)
        assert probe.request("snapshot", model="parts", name="kept")["status"] == "ok"
        assert daemon.command("export", work / "nox.edged", "-m", "nox").returncode == 0
        daemon.stop()
        daemon.start()
        teach(probe, {"nox": 5, "mode": 6, "parts": 6}, learned)
        assert probe.request("rename_class", model="parts", label="k0", to="nut")["status"] == "ok"
        expected = {}
        for model in learned:
            questions, heard = [s[0] for s in samples(model, 3, 900)], probe.count(topic(model))
            for question in questions:
                probe.send(f"{model}/sample", question)
            answers = [each["value"] for each in probe.wait(topic(model), heard + 3)[heard:]]
            expected[model] = {"learned": learned[model], "asked": questions, "answers": answers}
        time.sleep(1)  # For the questions, which await labels, to reach the journal.
    (work / "expected.json").write_text(json.dumps(expected, indent=1))


def topic(model):
    return f"{model}/prediction"


if __name__ == "__main__":
    FOLDER.mkdir()  # Fails if this format has its folder, which must never change.
    with tempfile.TemporaryDirectory() as work:
        make(Path(work))
        for name in ("edged.toml", "backbone.onnx", "nox.edged", "expected.json", "state"):
            shutil.move(Path(work) / name, FOLDER)
