"""Teach a running daemon a regressor and an image model, and check its answers."""

import base64
import io
import time

import numpy as np
from PIL import Image, ImageDraw

from scripts.rig import wait_until

REGRESSOR = '[models.nox]\ntask = "regression"\ntarget = "y"\n'
IMAGES = '[models.parts]\ntask = "classification"\ninput = "image"\n'
COLOURS = {"red": (110, 0, 0), "green": (0, 110, 0), "blue": (0, 0, 110)}
CHUNK = 50


def frame(rng, label, size=(320, 240)):
    """Tinted blotches and shapes, varied since near duplicates cannot judge a round of training."""
    blotches = rng.integers(0, 145, (*rng.integers(2, 24, 2), 3)) + COLOURS[label]
    image = Image.fromarray(blotches.astype(np.uint8)).resize(size, rng.choice([0, 2]))
    for _ in range(rng.integers(3, 8)):
        corners = rng.random((rng.integers(3, 7), 2)) * size
        colour = rng.integers(0, 145, 3) + COLOURS[label]
        ImageDraw.Draw(image).polygon(corners.ravel().tolist(), tuple(colour))
    image.save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def ask(probe, model, sample, timeout):
    name = f"asked-{time.monotonic_ns()}"
    probe.send(f"{model}/sample", {"id": name, **sample})
    predictions = f"{model}/prediction"
    return wait_until(
        lambda: [p for p in probe.wait(predictions, 1, timeout)[-3:] if p["id"] == name],
        timeout,
        f"an answer from {model}",
    )[0]


def teach_regressor(probe, rows=400, timeout=120):
    rng, before = np.random.default_rng(0), probe.stats("nox")["learned"]
    for a, b in rng.random((rows, 2)).tolist():
        probe.send("nox/sample", {"a": a, "b": b, "y": 10 * a + 5 * b})
    assert probe.wait_learned("nox", before + rows, timeout)["training_steps"] > 0


def check_regressor(probe, timeout=120):
    for a, b in [(0.2, 0.2), (0.8, 0.6)]:
        answer = ask(probe, "nox", {"a": a, "b": b}, timeout)
        assert abs(answer["value"] - (10 * a + 5 * b)) < 1.5, answer


def teach_images(probe, frames=250, timeout=120):
    rng, before = np.random.default_rng(0), probe.stats("parts")["learned"]
    for sent in range(1, frames + 1):
        label = list(COLOURS)[sent % len(COLOURS)]
        probe.send(f"parts/sample/{label}", frame(rng, label))
        if sent % CHUNK == 0 or sent == frames:  # A camera does not send them all at once.
            probe.wait_learned("parts", before + sent, timeout)


def wait_for_tail_training(probe, timeout=300):
    def finished():
        time.sleep(1)
        return probe.stats("parts")["adaptations"]

    wait_until(finished, timeout, "a round of background training")
    stats = probe.stats("parts")
    assert stats["training_steps"] > 0, stats
    assert stats["recoveries"] == 0, stats


def check_images(probe, timeout=120):
    rng = np.random.default_rng(1)
    for label in COLOURS:
        image = base64.b64encode(frame(rng, label)).decode()
        answer = ask(probe, "parts", {"image": image}, timeout)
        assert answer["top"][0]["label"] == label, answer


def teach_and_check_both(probe, timeout=300):
    teach_regressor(probe, timeout=timeout)
    teach_images(probe, timeout=timeout)
    wait_for_tail_training(probe, timeout)
    check_regressor(probe, timeout)
    check_images(probe, timeout)
