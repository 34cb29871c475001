"""Frames that a tiny random backbone tells apart, and short ways to teach and question a daemon."""

import io

import numpy as np
from PIL import Image

from scripts.trials.common import IMAGE_MODEL
from tests.vision.tiny import frame

KINDS = {"nut": 0, "bolt": 1, "washer": 2, "screw": 3}
SMALL = IMAGE_MODEL + 'backbone = "small"\nclassification.adapt = false\n'
REGRESSOR = '[models.nox]\ntask = "regression"\ntarget = "y"\n'


def photo(part, seed):
    file = io.BytesIO()
    pixels = frame(KINDS[part], np.random.default_rng([KINDS[part], seed]))
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def teach(http, *parts, seeds=range(5)):
    """The step of each frame, in order."""
    return [
        http.upload(photo(part, seed), model="parts", label=part)["step"]
        for seed in seeds
        for part in parts
    ]


def ranking(http, part):
    return http.upload(photo(part, 999), model="parts")["predictions"][0]["top"]


def recognise(http, part):
    return ranking(http, part)[0]["label"]


def counts(http, model="parts", key="count"):
    return {each["label"]: each[key] for each in http.ask("classes", model=model)["classes"]}
