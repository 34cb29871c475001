"""Every method in a real daemon, on rows and on frames."""

import io

import numpy as np
from PIL import Image

from edged.learners.classification.replay.methods import METHODS
from tests.replay.streams import blobs
from tests.vision.tiny import frame, tiny_onnx

IN_TURN = [0, 1] * 36 + [2, 3] * 36  # Long enough for SIESTA to sleep once.
MODEL = """
[models.{name}]
task = "classification"
replay = {{ method = "{method}", sparsity = {sparsity}, buffer_samples = 48 }}
"""
PAPER_IMAGES = 'input = "image"\nbackbone = "{}"\nclassification.preset = "paper"\n'


def png(kind, rng):
    file = io.BytesIO()
    Image.fromarray(frame(kind, rng)).save(file, "png")
    return file.getvalue()


def check_each_method(make_daemon, probe, more_settings, teach, questions):
    """One daemon has a model for each method. It is killed once they have all learned."""
    names = {method.replace("++", "pp"): method for method in METHODS}
    settings = "".join(
        MODEL.format(name=name, method=method, sparsity=0.15 * index) + more_settings
        for index, (name, method) in enumerate(names.items())
    )
    daemon = make_daemon(settings, forked=True).start()

    def ask(name):
        start = probe.count(f"{name}/prediction")
        for question in questions:
            probe.send(f"{name}/sample", question)
        return [a["top"][0]["label"] for a in probe.wait(f"{name}/prediction", start + 4)[start:]]

    truths = [f"kind{kind}" for kind in range(4)]
    for name in names:
        teach(name)
        probe.wait(f"{name}/prediction", len(IN_TURN))
        stats = probe.wait_learned(name, len(IN_TURN))
        assert (stats["recoveries"], stats["buffer_samples"]) == (0, 48), name
        assert stats["training_steps"] > 0, name
        assert ask(name) == truths, name
    daemon.kill()
    daemon.start()
    for name in names:
        assert ask(name) == truths, name
        assert probe.stats(name)["learned"] == len(IN_TURN)


def test_each_method_on_rows(make_daemon, probe):
    lessons = [row | {"label": label} for row, label in zip(*blobs(IN_TURN), strict=True)]

    def teach(name):
        probe.send(f"{name}/sample", lessons)

    check_each_method(make_daemon, probe, "", teach, blobs(range(4), seed=1)[0])


def test_each_method_on_frames(make_daemon, probe, tmp_path):
    rng = np.random.default_rng(0)
    lessons = [(kind, png(kind, rng)) for kind in IN_TURN]

    def teach(name):
        for kind, image in lessons:
            probe.send(f"{name}/sample/kind{kind}", image)

    settings = PAPER_IMAGES.format(tiny_onnx(tmp_path / "tiny.onnx"))
    check_each_method(make_daemon, probe, settings, teach, [png(kind, rng) for kind in range(4)])
