"""Labelled rows and frames, and the classifiers that learn them."""

import numpy as np

from edged.config.limits import Limits
from edged.config.model import ModelConfig
from edged.pipeline.factory import build_learner
from edged.samples import Sample
from edged.telemetry.quality import best_class
from tests.vision.tiny import frame

LONG_AFTER = 10**6  # A step at which the latest labels say nothing.


def classifier(limits=None, **settings):
    return build_learner(ModelConfig(task="classification", **settings), limits or Limits())


def numbered(inputs, start=0):
    return [Sample(step, str(step), step, each) for step, each in enumerate(inputs, start)]


def accuracy(learner, inputs, labels):
    answers = learner.predict(numbered(inputs, LONG_AFTER))
    return np.mean([best_class(a) == label for a, label in zip(answers, labels, strict=True)])


def as_rows(points):
    return [{f"x{column}": value for column, value in enumerate(row)} for row in points.tolist()]


def blobs(kinds, seed=0):
    """Each class is high in its own two of eight features."""
    centres = np.repeat(np.eye(4), 2, axis=1)[list(kinds)]
    points = np.random.default_rng(seed).normal(centres, 0.12)
    return as_rows(points), [f"kind{kind}" for kind in kinds]


def rings(count, seed=0):
    """Three classes with one mean."""
    rng = np.random.default_rng(seed)
    ring, angle = rng.integers(3, size=count), rng.uniform(0, 2 * np.pi, count)
    radius = rng.normal(1 + ring, 0.12)
    points = np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1)
    return as_rows(points), [f"ring{each}" for each in ring]


def chequers(count, seed=0):
    """Two classes of eight blobs each."""
    rng = np.random.default_rng(seed)
    squares = rng.integers(4, size=(count, 2))
    return as_rows(rng.normal(squares, 0.15)), [f"colour{each % 2}" for each in squares.sum(1)]


def frames(learner, kinds, seed=0):
    rng = np.random.default_rng(seed)
    return learner.encode([frame(kind, rng) for kind in kinds]), [f"kind{kind}" for kind in kinds]
